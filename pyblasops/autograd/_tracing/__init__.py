"""The array that a differentiated function sees, and what operators and NumPy do with it."""
