"""Runs NumPy's and SciPy's own functions on our drivers: see docs/accelerate.md."""
