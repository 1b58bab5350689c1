"""The crossovers that all drivers share. Tests move them, to reach every route on small inputs."""

import contextlib

from .._kernels.table import use_isa  # no-cython-lint

tuning = Tuning(WHERE_FASTER, 12000, 0)


@contextlib.contextmanager
def override(kernels=None, parallel_ns=None, block=None):
    """`kernels` is "always" or "never". Not for use while other threads are in a call."""
    global tuning
    cdef Tuning before = tuning
    if kernels is not None:
        tuning.kernels = {"always": ALWAYS, "never": NEVER}[kernels]
    if parallel_ns is not None:
        tuning.parallel_ns = parallel_ns
    if block is not None:
        tuning.block = block
    try:
        yield
    finally:
        tuning = before
