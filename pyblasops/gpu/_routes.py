"""Where our own kernels give way to cuBLAS and cuSOLVER.

These sides are estimates. `bench/fit_gpu.py` times both routes on a device.
"""

from __future__ import annotations

import math

from ._device import PREFIXES, Array
from ._strides import Sizes

# The largest side that a team takes: of one matrix, and of a stack that fills the device. Between
# the two it grows with the root of the length, since a library takes such matrices one by one.
SIDES = {
    "lu": (64, 64),
    "triangular": (48, 48),
    "cholesky": (64, 64),
    "qr": (64, 500),
    "eigh": (64, 64),
    "svd": (64, 400),
    "eig": (64, 500),
    "expm": (48, 48),
}
# The longest sums of a small product, and the most that its result's shorter side may be.
PRODUCT_SIDE = 8
# So many matrices keep every processor busy.
_FULL_STACK = 128
# A thinner matrix leaves threads of its block idle, and so takes no less time per element.
_BUSY_COLUMNS = 32
_INT_LIMIT = 2**31


def suits_teams(family: str, shape: Sizes, columns: int = 0) -> bool:
    """For a stack of that shape. An oblong matrix counts as a square one of as much work.

    `columns` are those of a larger result, such as a complete basis.
    """
    single, most = SIDES[family]
    m, n = shape[-2:]
    work = max(m, n) * min(m, n) * max(min(m, n), columns, _BUSY_COLUMNS)
    if work <= single**3 or 0 in shape:
        return True
    return bool(work <= min(single * math.sqrt(min(math.prod(shape[:-2]), _FULL_STACK)), most) ** 3)


def is_small_product(a: Array, b: Array, c: Array) -> bool:
    return bool(
        a.shape[-1] <= PRODUCT_SIDE >= min(c.shape[-2:])
        and max(c.shape[-2:]) < _INT_LIMIT
        and a.dtype.char in PREFIXES
        and b.dtype.char in PREFIXES
        and c.dtype.char in PREFIXES
    )
