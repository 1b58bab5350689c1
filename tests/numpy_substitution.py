"""A pytest plugin that runs NumPy's own installed tests with our functions in place of NumPy's.

    python tests/numpy_substitution.py [pytest options]

It fails unless every substituted function was called with floating-point operands, where NumPy has
such a test, and none of those calls was passed on to NumPy. An `einsum` of one operand may be.
"""

import collections
import functools
import os
import sys
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
import pytest

import pyblasops
from pyblasops._operations.subscripts import split_operands

LINALG = [name for name in np.linalg.__all__ if name != "LinAlgError"]
PRODUCTS = {
    name: vars(np)[name]
    for name in ("matmul", "dot", "matvec", "vecdot", "vecmat", "einsum")
    if name in vars(np)
}
# NumPy tests these with integers alone.
ON_INTEGERS = {"cross", "diagonal", "matrix_transpose", "outer", "tensordot", "trace"}

# NumPy's test modules, and what to take from each.
SELECTED = {
    "linalg/tests/test_linalg.py": ["*"],
    "linalg/tests/test_regression.py": ["*"],
    "_core/tests/test_einsum.py": ["*"],
    "_core/tests/test_multiarray.py": [
        "TestDot::*",
        "TestMatmul::*",
        "TestMethods::test_dot*",
        "TestMethods::test_matmul*",
        "test_matmul_axes",
    ],
    "_core/tests/test_ufunc.py": [
        "TestUfunc::test_*vecdot*",
        "TestUfunc::test_*matvec*",
        "TestUfunc::test_*vecmat*",
    ],
}
# By the row of "Differences from NumPy" in docs/switching.md that causes them.
EXCLUDED = {
    "Ufuncs": ["test_matmul_axes", "TestUfunc::test_matvec"],
    "`out`": ["*::test_dot_out_mem_overlap", "TestMatmul::test_out_arg"],
    "int8 products": [
        "TestMatmul::test_result_types",
        "TestEinsum::test_einsum_sums_int8",  # whose oracle is `dot`
    ],
    "`einsum`": ["TestEinsum::test_einsum_0d_out"],
    "Floating-point warnings": ["*::test_dot_errstate*"],
    "Rounding": ["TestLstsq::test_rcond"],
    "Error messages": [
        "test_pinv_rtol_arg",
        "test_unsupported_commontype",
        "TestLstsq::test_incompatible_dims",
        "TestMatmul::test_empty_out",
    ],
}
if np.linalg.eigvals(np.eye(1)).dtype.kind != "c":
    EXCLUDED["`eig` and `eigvals`"] = [
        f"{tests}::{test}"
        for tests in ("TestEig", "TestEigvals")
        for test in ("test_types?float*", "test_0_size")
    ]
# These need 16 GB. test_sizes.py covers such lengths on untouched memory.
TOO_LARGE = ["TestDot::test_huge_vectordot*", "test_blas64_dot"]

called = set()
served = collections.Counter()
delegated = collections.Counter()


def is_floating(array, arguments):
    """NumPy's norm of objects is a float64 too."""
    holds_objects = any(getattr(x, "dtype", None) == np.dtype(object) for x in arguments)
    return getattr(array, "dtype", np.dtype(object)).char in "efdFD" and not holds_objects


def substitute(module, name):
    ours = getattr(pyblasops, name)

    def function(*arguments, **keywords):
        substitutes = {product: getattr(np, product) for product in PRODUCTS}
        vars(np).update(PRODUCTS)  # we pass objects and long doubles on to NumPy's own
        try:
            result = ours(*arguments, **keywords)
        finally:
            vars(np).update(substitutes)
        first = result[0] if isinstance(result, tuple) else result
        called.add(name)
        if is_floating(arguments[0] if name == "matrix_rank" else first, arguments):
            is_ours = pyblasops.explain(ours, *arguments, **keywords).route != "numpy"
            is_no_product = name == "einsum" and len(split_operands(arguments)[1]) == 1
            if is_ours or not is_no_product:
                (served if is_ours else delegated)[name] += 1
        return result

    # Like a ufunc, a partial does not become a method when a test class holds it.
    setattr(module, name, functools.wraps(ours)(functools.partial(function)))


def pytest_configure(config):
    manual = (Path(__file__).parents[1] / "docs" / "switching.md").read_text(encoding="utf-8")
    if missing := [difference for difference in EXCLUDED if f"\n| {difference} |" not in manual]:
        raise pytest.UsageError(f"docs/switching.md lists no such difference: {missing}")
    config.addinivalue_line("filterwarnings", "ignore::scipy.linalg.LinAlgWarning")
    for name in PRODUCTS:
        substitute(np, name)
    for name in LINALG:
        substitute(np.linalg, name)


def matches(item, patterns):
    return any(fnmatchcase(item.nodeid.partition("::")[2], pattern) for pattern in patterns)


def pytest_collection_modifyitems(items):
    root = Path(np.__file__).parent
    items[:] = [
        item
        for item in items
        if matches(item, SELECTED[item.path.relative_to(root).as_posix()])
        and not matches(item, TOO_LARGE)
    ]
    for item in items:
        for difference, patterns in EXCLUDED.items():
            if matches(item, patterns):
                item.add_marker(pytest.mark.skip(reason=f"documented difference: {difference}"))


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(f"floating-point calls served by pyblasops: {dict(served)}")
    terminalreporter.write_line(f"passed on to NumPy: {dict(delegated) or 'none'}")


def pytest_sessionfinish(session):
    never_served = {*PRODUCTS, *LINALG} - set(served) - (ON_INTEGERS & called)
    if delegated or (never_served and not session.config.option.keyword):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


if __name__ == "__main__":
    root = Path(np.__file__).parent
    options = ["-q", "-c", os.devnull, "-p", "no:cacheprovider", f"--rootdir={root}", *sys.argv[1:]]
    modules = [str(root / module) for module in SELECTED]
    sys.exit(pytest.main([*options, *modules], plugins=[sys.modules[__name__]]))
