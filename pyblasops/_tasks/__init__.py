"""Walks the stack of any operation, on one thread or several."""
