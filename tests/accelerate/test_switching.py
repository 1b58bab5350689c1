"""Switching `accelerate` on and off, whom it reaches, and its report."""

import contextlib
import copy
import inspect
import pickle
import pkgutil
import sys
import threading
import traceback
from types import FunctionType

import numpy as np
import pytest
import scipy.linalg
from numpy.linalg import inv
from scipy.linalg import solve
from support import in_new_process

import pyblasops as la
from pyblasops._accelerate import reasons
from pyblasops._accelerate.recognition import recognise
from pyblasops._accelerate.table import ROWS

A = np.array([[2.0, 1.0], [1.0, 3.0]])


def calls(report):
    return {(entry.function, entry.outcome): entry.calls for entry in report.entries}


def counted():
    return sum(x.calls for hook in recognise()[0].values() for x in hook.tallies.values())


def is_on():
    """NumPy's determinant, a sign times an exponential, is not exact."""
    return np.linalg.det(np.array([[5.0, 0.0], [0.0, 5.0]])) == 25


@in_new_process
def test_importing_does_not_switch_it_on():
    assert not is_on()
    la.accelerate()
    assert is_on()


def test_blocks_nest_and_the_innermost_chooses_the_signs():
    def has_canonical_signs():
        return np.linalg.eigh(A).eigenvectors[0, 0] > 0

    assert not is_on() and not has_canonical_signs()
    with la.accelerate() as outer:
        with la.accelerate("canonical") as inner:
            assert has_canonical_signs()
        assert is_on() and not has_canonical_signs()
    assert not is_on()
    assert calls(inner) == {("numpy.linalg.eigh", reasons.TAKEN): 1}
    assert calls(outer).items() > calls(inner).items()


def test_requests_may_end_in_any_order_and_by_an_exception():
    first, second = la.accelerate(), la.accelerate()
    first.stop()
    first.stop()
    assert is_on()
    with pytest.raises(KeyError), second:
        raise KeyError
    assert not is_on()


@pytest.mark.parametrize("signs", ["lapack", None, np.ones(2)])
def test_bad_signs(signs):
    with pytest.raises(ValueError, match="accelerate: signs must be 'numpy' or 'canonical', got"):
        la.accelerate(signs)
    assert not is_on()


def test_names_bound_earlier_and_warm_call_sites_are_reached():
    method = A.dot

    def program():
        for _ in range(200):  # the interpreter specialises these calls
            inv(A), solve(A, A), method(A), A.dot(A), A @ A

    program()
    with la.accelerate() as report:
        program()
        inside = counted()
    names = ["numpy.linalg.inv", "scipy.linalg.solve", "numpy.ndarray.dot", "numpy.matmul"]
    assert calls(report) == {
        (name, reasons.TAKEN): 400 if name.endswith("dot") else 200 for name in names
    }
    with la.accelerate() as unused:
        pass
    program()
    assert counted() == inside and not unused.entries


@pytest.mark.parametrize("name", [row.name for row in ROWS if "._" not in row.name])
def test_functions_look_the_same(name):
    def looks(function):
        is_python = inspect.isfunction(function)
        signature = inspect.signature(function) if is_python else None
        return function, function.__doc__, function.__name__, repr(function), is_python, signature

    before = looks(pkgutil.resolve_name(name))
    kind = type(before[0])
    with la.accelerate():
        function = pkgutil.resolve_name(name)
        assert looks(function) == before
        assert pickle.loads(pickle.dumps(function)) is function
        assert kind is not FunctionType or copy.deepcopy(function) is function
    assert type(function) is kind


@pytest.mark.parametrize("function", [inv, scipy.linalg.inv, lambda a: a.dot(a[:1])])
def test_a_traceback_has_no_frame_of_ours(function):
    def frames():
        with pytest.raises(ValueError) as caught:
            function(np.ones((2, 2)))
        return traceback.format_tb(caught.tb)

    expected = frames()
    with la.accelerate():
        assert frames() == expected


def test_no_reference_is_gained_or_lost():
    singular, integers = np.ones((2, 2)), np.ones((2, 2), int)

    def counts_after(rounds):
        for _ in range(rounds):
            A @ A, A.dot(A), integers.dot(integers), solve(b=A, a=A), np.linalg.eigh(A)
            with contextlib.suppress(np.linalg.LinAlgError):
                inv(singular)
        watched = A, singular, integers, A.dtype, reasons.TYPE, reasons.SINGULAR
        return list(map(sys.getrefcount, watched))

    with la.accelerate() as report:
        assert counts_after(1) == counts_after(100)
    assert calls(report)["numpy.linalg.inv", reasons.SINGULAR] == 101


def test_our_own_functions_keep_their_manners():
    nearly_singular = np.array([[1, 1], [1, 1 + 2.0**-52]])
    with la.accelerate():
        inv(nearly_singular)
        with pytest.warns(scipy.linalg.LinAlgWarning):
            la.inv(nearly_singular)
        assert la.matmul(A.astype(object), A).tolist() == [[5, 5], [5, 10]]


def test_switching_while_other_threads_compute(rng):
    stack = rng.standard_normal((300, 4, 4)) + 5 * np.eye(4)

    def compute():
        return stack @ stack, inv(stack), np.linalg.svd(stack).U, solve(stack[0], stack[1])

    expected, done, errors = compute(), threading.Event(), []

    def work():
        for _ in range(20):
            errors.extend(np.abs(x - y).max() for x, y in zip(compute(), expected, strict=True))

    def switch():
        while not done.wait(1e-4):
            with la.accelerate() as report:
                done.wait(1e-4)
                str(report)

    workers, switchers = ([threading.Thread(target=x) for _ in range(2)] for x in (work, switch))
    for thread in switchers + workers:
        thread.start()
    for thread in workers:
        thread.join()
    done.set()
    for thread in switchers:
        thread.join()
    assert len(errors) == 2 * 20 * 4 and max(errors) < 1e-11
    assert not is_on()


@in_new_process
def test_what_is_not_recognised_is_left_alone_and_reported():
    original = np.linalg.inv
    np.linalg.inv = lambda a: original(a)
    np.linalg.cholesky = np.linalg.matrix_transpose  # of the expected kind, but with other results
    del scipy.linalg.pinvh
    with la.accelerate() as report:
        np.linalg.inv(A), np.linalg.cholesky(A), A @ A
    assert calls(report) == {("numpy.matmul", reasons.TAKEN): 1}
    assert sorted(report.left_alone) == [
        "numpy.linalg.cholesky",
        "numpy.linalg.inv",
        "scipy.linalg.pinvh",
    ]
    assert "numpy.linalg.inv is left alone: it is a function that we do not" in str(report)


def test_nothing_is_counted_unless_a_report_is_kept():
    before = counted()
    with la.accelerate():
        A @ A
    acceleration = la.accelerate()
    A @ A
    assert counted() == before
    report = acceleration.report()
    A @ A
    acceleration.stop()
    assert calls(report) == {("numpy.matmul", reasons.TAKEN): 1}


@pytest.mark.parametrize(
    ("call", "outcome"),
    [
        (lambda: inv(A.tolist()), reasons.NOT_AN_ARRAY),
        (lambda: inv(A.astype(int)), reasons.TYPE),
        (lambda: inv(A[:0, :0]), reasons.SHAPE),
        (lambda: inv(np.tile(A, (2, 3, 1, 1)).swapaxes(0, 1)), reasons.LAYOUT),
        (lambda: np.matmul(A, A, order="F"), reasons.KEYWORD),
        (lambda: scipy.linalg.inv(A.copy("F"), overwrite_a=True), reasons.IN_PLACE),
        (lambda: np.eye(100) @ np.eye(100), reasons.NO_FASTER),
        (lambda: np.linalg.svd(np.ones((4, 30, 30))), reasons.SIGNS),
        (lambda: np.linalg.svd(A), reasons.SAME_LAPACK),
        (lambda: inv(A * np.nan), reasons.NOT_FINITE),
        (lambda: (1e200 * A) @ (1e200 * A), reasons.ERRSTATE),
        (lambda: np.linalg.det(np.ones((2, 2))), reasons.SINGULAR),
        (lambda: np.linalg.solve(np.array([[1, 1], [1, 1 + 2.0**-52]]), A), reasons.SINGULAR),
    ],
)
def test_outcomes(call, outcome):
    with la.accelerate() as report, np.errstate(all="ignore"):
        call()
    (entry,) = report.entries
    assert (entry.outcome, entry.calls) == (outcome, 1) and entry.seconds > 0
    assert entry.taken == (outcome == reasons.SAME_LAPACK)
    assert outcome in str(report)


def test_the_report_says_what_canonical_signs_would_reach(rng):
    stack = rng.standard_normal((5000, 3, 3))
    for signs in ("numpy", "canonical"):
        with la.accelerate(signs) as report:
            np.linalg.svd(stack)
        assert ("--signs canonical" in str(report)) == (signs == "numpy")
        assert "pyblasops took 1 call " in str(report)
