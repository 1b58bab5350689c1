"""What each operation is: its signature, types, keywords and failures."""

from . import contractions, decompositions, norms, products, solvers, tensors
from .record import OPERATIONS

__all__ = [
    "OPERATIONS",
    "contractions",
    "decompositions",
    "norms",
    "products",
    "solvers",
    "tensors",
]
