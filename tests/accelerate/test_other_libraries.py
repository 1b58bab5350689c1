"""Libraries that look NumPy's functions up by identity work, whichever is imported first."""

from importlib.util import find_spec

import pytest
from support import run_python

START = """
import numpy as np, pyblasops
a = np.array([[2.0, 1.0], [1.0, 3.0]])
square, inverse = np.array([[5, 5], [5, 10]]), np.array([[3, -1], [-1, 2]]) / 5
"""
SWITCH_ON = "acceleration = pyblasops.accelerate(); report = acceleration.report()"
END = "a @ a; assert report.entries and not report.left_alone"

PROGRAMS = {
    "astropy.units": """
x = a * astropy.units.m
assert (x @ x).unit == (a @ x @ x).unit == np.dot(x, x).unit == x.dot(x).unit == x.unit**2
assert np.linalg.inv(x).unit == x.unit**-1 and np.linalg.norm(x).unit == x.unit
assert np.allclose(np.linalg.inv(x).value, inverse)
""",
    "pint": """
x = a * pint.UnitRegistry().m
assert (x @ x).units == np.dot(x, x).units == np.einsum("ij,jk", x, x).units == x.units**2
assert np.allclose(np.linalg.solve(x, x).magnitude, np.eye(2))
""",
    "dask.array": """
x = dask.array.from_array(a)
for lazy in x @ x, a @ x, np.dot(x, x), np.einsum("ij,jk", x, x), np.tensordot(x, x, 1):
    assert isinstance(lazy, dask.array.Array) and np.allclose(lazy.compute(), square)
assert np.allclose(np.linalg.inv(x).compute(), inverse)
""",
    "xarray": """
x = xarray.DataArray(a, dims=("i", "j"))
assert x @ x == 15 and np.allclose(np.linalg.inv(x), inverse)
assert xarray.apply_ufunc(np.linalg.inv, x).dims == ("i", "j")
""",
    "pandas": """
x = pandas.DataFrame(a, index=["p", "q"], columns=["p", "q"])
assert (x @ x).loc["q", "q"] == 10 and list((a @ x).columns) == ["p", "q"]
assert np.allclose(np.linalg.inv(x), inverse)
""",
    "numba": """
assert np.allclose(numba.njit(lambda x: np.dot(x, x))(a), square)
""",
    "array_api_compat.numpy": """
xp, report = array_api_compat.numpy, acceleration.report()
assert np.allclose(xp.linalg.solve(a, square * 1.0), a) and xp.linalg.solve(a, a[0])[0] == 1
assert np.allclose(xp.linalg.inv(a), inverse) and np.allclose(xp.matmul(a, a), square)
assert sum(entry.calls for entry in report.entries if entry.taken) == 4
""",
}


@pytest.mark.parametrize("are_first", [True, False], ids=["before", "after"])
def test_installed_libraries(are_first):
    modules = [module for module in PROGRAMS if find_spec(module.partition(".")[0])]
    if not modules:
        pytest.skip("needs one of the libraries")
    steps = [f"import {', '.join(modules)}", SWITCH_ON][:: 1 if are_first else -1]
    run_python("-c", "\n".join([START, *steps, *map(PROGRAMS.get, modules), END]))
