"""The crossovers that all drivers share. Tests move them, to reach every route on small inputs."""

import contextlib

from pyblasops._simd.table import use_isa  # no-cython-lint

tuning = Tuning(
    kernels=WHERE_FASTER, own_gemm=WHERE_FASTER, parallel_ns=12000, candidate=0, block=0
)


@contextlib.contextmanager
def override(kernels=None, own_gemm=None, parallel_ns=None, block=None, candidate=None):
    """The first two are "always" or "never". Not for use while other threads are in a call."""
    global tuning
    cdef Tuning before = tuning
    policies = {"always": ALWAYS, "never": NEVER}
    if kernels is not None:
        tuning.kernels = policies[kernels]
    if own_gemm is not None:
        tuning.own_gemm = policies[own_gemm]
    if parallel_ns is not None:
        tuning.parallel_ns = parallel_ns
    if block is not None:
        tuning.block = block
    if candidate is not None:
        tuning.candidate = candidate
    try:
        yield
    finally:
        tuning = before
