"""Functions of matrices, and the polar decomposition."""
