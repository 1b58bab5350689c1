"""What the benchmark commands share. Import it before NumPy."""

import os
import sys
from pathlib import Path

# These pin OpenBLAS to a slower kernel, and it reads them when it is loaded.
for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)

# A CPU that stops at AVX2 stops there for every library.
if os.environ.get("PYBLASOPS_ISA") == "avx2":
    os.environ["OPENBLAS_CORETYPE"] = "Haswell"

# Results are checked with the tests' residuals, on the tests' layouts.
sys.path.append(str(Path(__file__).resolve().parents[2] / "tests"))

from .case import BEST, EIGEN, OURS, TIE, UNROLLED, Case, Target, Tier  # noqa: E402

__all__ = ["BEST", "EIGEN", "OURS", "TIE", "UNROLLED", "Case", "Target", "Tier"]
