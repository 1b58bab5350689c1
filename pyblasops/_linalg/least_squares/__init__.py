"""The pseudo-inverse and least squares."""
