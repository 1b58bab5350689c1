"""What each operation is: its signature, types, keywords and failures."""

from . import contractions, decompositions, functions, norms, products, solvers, tensors
from .record import OPERATIONS

__all__ = [
    "OPERATIONS",
    "contractions",
    "decompositions",
    "functions",
    "norms",
    "products",
    "solvers",
    "tensors",
]
