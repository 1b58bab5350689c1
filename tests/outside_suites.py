"""Runs other projects' own tests, unedited, under `python -m pyblasops`.

    python tests/outside_suites.py numpy scipy
    python tests/outside_suites.py --signs canonical scikit-learn
    python tests/outside_suites.py --checkout ../pyRiemann pyriemann

A test that fails is run again without the launcher, and counts against us only if it passes there
and is not listed in `MARGINAL`.
"""

import argparse
import importlib.metadata
import importlib.util
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import pyblasops


class Suite(NamedTuple):
    package: str | None  # None if the installed package lacks the tests
    paths: str  # of those that exercise linear algebra, within the package or the checkout
    keywords: str = ""  # for pytest's -k


SUITES = {
    "numpy": Suite(
        "numpy",
        """linalg/tests matrixlib/tests _core/tests/test_einsum.py _core/tests/test_multiarray.py
        _core/tests/test_numeric.py _core/tests/test_ufunc.py _core/tests/test_overrides.py
        polynomial/tests lib/tests/test_polynomial.py random/tests/test_generator_mt19937.py""",
        "linalg or matrixlib or einsum or matmul or dot or matvec or vecmat or cross or outer or "
        "trace or overrides or polynomial or multivariate_normal",
    ),
    "scipy": Suite(
        "scipy",
        """linalg/tests/test_basic.py linalg/tests/test_decomp.py linalg/tests/test_matfuncs.py
        linalg/tests/test_decomp_cholesky.py linalg/tests/test_decomp_lu.py
        linalg/tests/test_decomp_polar.py linalg/tests/test_procrustes.py
        linalg/tests/test_solvers.py linalg/tests/test_batch.py""",
    ),
    "scikit-learn": Suite(
        "sklearn",
        """covariance/tests cross_decomposition/tests mixture/tests/test_gaussian_mixture.py
        decomposition/tests/test_pca.py decomposition/tests/test_fastica.py
        decomposition/tests/test_factor_analysis.py decomposition/tests/test_kernel_pca.py
        gaussian_process/tests/test_gpr.py linear_model/tests/test_base.py
        linear_model/tests/test_bayes.py linear_model/tests/test_least_angle.py
        linear_model/tests/test_omp.py tests/test_discriminant_analysis.py
        tests/test_kernel_ridge.py utils/tests/test_extmath.py""",
    ),
    "statsmodels": Suite(
        "statsmodels",
        """regression/tests/test_regression.py regression/tests/test_rolling.py
        genmod/tests/test_glm.py multivariate/tests robust/tests/test_rlm.py
        tools/tests/test_tools.py tools/tests/test_linalg.py tsa/vector_ar/tests/test_var.py""",
    ),
    "scikit-rf": Suite(
        "skrf",
        """tests/test_network.py tests/test_mathFunctions.py tests/test_circuit.py
        calibration/tests/test_calibration.py""",
    ),
    "pyriemann": Suite(
        None,
        """tests/test_*_ajd.py tests/test_*_base.py tests/test_*_distance.py tests/test_*_mean.py
        tests/test_*_geodesic.py tests/test_*tangentspace.py tests/test_spatialfilters.py""",
    ),
    "filterpy": Suite(None, "**/test_*.py"),
}

# The ends of the names of tests that fail from rounding alone, and why the original passes.
MARGINAL = {
    "test_solve_discrete_are[11-case11]": "a residual of 2.9e-13 against a bound of 2.5e-13, "
    "which SciPy raised for a new OpenBLAS",
}

OPTIONS = ["-q", "-o", "addopts=", "--tb=line", "-m", "not slow", "--continue-on-collection-errors"]


def failures(launcher: list[str], arguments: list[str], folder: Path) -> set[str]:
    """The names of the tests that fail."""
    command = [sys.executable, *launcher, "-m", "pytest", *OPTIONS, "-rfE", *arguments]
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True)
    if done.returncode not in (0, 1) or not done.stdout:
        sys.exit(f"pytest ended with status {done.returncode}:\n{done.stdout}")
    *lines, summary = done.stdout.splitlines()
    print(f"    {'with' if launcher else 'without'} the launcher: {summary}", flush=True)
    failed = (line.partition(" ")[2] for line in lines if line.startswith(("FAILED ", "ERROR ")))
    return {line.partition(" - ")[0].rpartition("-packages/")[2] for line in failed}


def broken_tests(project: str, options: argparse.Namespace, folder: Path) -> list[str]:
    suite = SUITES[project]
    print(project, importlib.metadata.version(project), flush=True)
    if suite.package:
        root = Path(importlib.util.find_spec(suite.package).origin).parent
    else:
        root = options.checkout.resolve()
    # Versions differ in their files, so a pattern may match none.
    paths = [str(path) for pattern in suite.paths.split() for path in sorted(root.glob(pattern))]
    arguments = [*paths, "-k", suite.keywords, "-o", f"cache_dir={folder / 'cache'}"]
    arguments += ["--rootdir", str(root)]
    failed = failures(["-m", "pyblasops", "--signs", options.signs], arguments, folder)
    if failed:
        failed -= failures([], [*arguments, "--last-failed"], folder)
    return sorted(failed)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("projects", nargs="+", choices=SUITES)
    parser.add_argument("--signs", choices=["numpy", "canonical"], default="numpy")
    parser.add_argument("--checkout", type=Path, help="the source of pyriemann or filterpy")
    options = parser.parse_args()
    if not (options.checkout or all(SUITES[project].package for project in options.projects)):
        parser.error("the tests of pyriemann and filterpy are not installed: give --checkout")
    with pyblasops.accelerate() as report:
        if report.left_alone:
            sys.exit(f"These functions would not be tested: {report.left_alone}")
    unexpected = 0
    for project in options.projects:
        with tempfile.TemporaryDirectory() as folder:
            for name in broken_tests(project, options, Path(folder)):
                cause = next((why for end, why in MARGINAL.items() if name.endswith(end)), None)
                print(f"    {name}: {cause or 'BROKEN by the launcher'}")
                unexpected += cause is None
    return unexpected > 0


if __name__ == "__main__":
    sys.exit(main())
