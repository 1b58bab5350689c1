"""The rules of the matrix functions and of the polar decomposition."""
