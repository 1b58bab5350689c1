"""What each operation is: its signature, types, keywords and failures."""

from . import decompositions, norms, products, solvers, tensors
from .record import OPERATIONS

__all__ = ["OPERATIONS", "decompositions", "norms", "products", "solvers", "tensors"]
