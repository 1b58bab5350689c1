"""What lets small calls scale where Python has no GIL. With the GIL, it changes nothing."""
