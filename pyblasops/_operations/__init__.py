"""What each operation is: its signature, types, keywords and failures."""
