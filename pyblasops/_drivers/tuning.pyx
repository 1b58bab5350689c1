"""The crossovers that all drivers share. Tests move them, to reach every route on small inputs."""

import contextlib

from .._kernels.table import use_isa  # no-cython-lint

tuning = Tuning(WHERE_FASTER, 12000, 0, 0, 0, 0)


@contextlib.contextmanager
def override(kernels=None, parallel_ns=None, block=None, k0=0, k1=0, k2=0):
    """`kernels` is "always" or "never". Not for use while other threads are in a call."""
    global tuning
    cdef Tuning before = tuning
    if kernels is not None:
        tuning.kernels = {"always": ALWAYS, "never": NEVER}[kernels]
    if parallel_ns is not None:
        tuning.parallel_ns = parallel_ns
    if block is not None:
        tuning.block = block
    tuning.k0, tuning.k1, tuning.k2 = k0, k1, k2
    try:
        yield
    finally:
        tuning = before
