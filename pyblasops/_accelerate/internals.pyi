from typing import Any

import numpy as np
from numpy.typing import NDArray

GUFUNCS: str

def find_gufunc(*names: str) -> np.ufunc | None: ...
def run_gufunc(gufunc: np.ufunc | None, a: NDArray[Any]) -> list[NDArray[Any]]: ...
