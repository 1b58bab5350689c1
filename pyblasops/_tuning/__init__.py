"""The numbers that choose between routes."""
