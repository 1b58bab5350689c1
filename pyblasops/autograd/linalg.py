"""`pyblasops.trace` and `pyblasops.diagonal`, which take the last two axes, differentiable.

They stand apart as `numpy.linalg.trace` does from `numpy.trace`. The functions of those names in
`pyblasops.autograd` take the first two axes.
"""

from ._rules.linalg.tensors import diagonal, trace

__all__ = ["diagonal", "trace"]
