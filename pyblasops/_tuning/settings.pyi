from contextlib import AbstractContextManager
from typing import Literal

def override(
    kernels: Literal["always", "never"] | None = None,
    own_gemm: Literal["always", "never"] | None = None,
    parallel_ns: float | None = None,
    block: int | None = None,
    candidate: int | None = None,
) -> AbstractContextManager[None]: ...
