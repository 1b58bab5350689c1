"""What each operation is: its signature, types, keywords and failures."""

from . import decompositions, products, solvers
from .record import OPERATIONS

__all__ = ["OPERATIONS", "decompositions", "products", "solvers"]
