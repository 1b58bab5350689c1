"""The transforms and the tape: arguments, nesting, threads, memory and overwritten arrays."""

import collections
import gc
import subprocess
import sys
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pyblasops
from pyblasops import autograd as ag
from pyblasops.autograd._engine import snapshots
from pyblasops.autograd._rules import products

Pair = collections.namedtuple("Pair", "first second")


def test_argnums_and_keywords():
    def f(x, count, y, *, scale):
        return scale * count * x * y**2

    assert ag.grad(f)(2.0, 1, 3.0, scale=2) == 18
    assert ag.grad(f, -1)(2.0, 1, 3.0, scale=2) == 24
    assert ag.value_and_grad(f, (2, 0))(2.0, 1, 3.0, scale=2) == (36, (24, 18))
    assert ag.grad(f).__name__ == "f"


def test_gradients_have_the_structure_of_their_arguments():
    def f(tree):
        return tree.pop("w")[0].sum() * tree["pair"].first

    tree = {"w": [np.ones(2, "float32"), np.ones((1, 1), complex)], "pair": Pair(3.0, None)}
    gradient = ag.grad(f)(tree)
    assert list(gradient) == list(tree) == ["w", "pair"]
    assert gradient["pair"] == Pair(2, None)
    assert type(gradient["pair"].first) is np.float64
    assert_array_equal(gradient["w"][0], np.full(2, 3, "float32"), strict=True)
    assert_array_equal(gradient["w"][1], np.zeros((1, 1), complex), strict=True)


def test_has_aux():
    def f(x):
        return x * x, {"half": x / 2, "note": "text"}

    aux = {"half": 1.5, "note": "text"}
    assert ag.grad(f, has_aux=True)(3.0) == (6, aux)
    assert ag.value_and_grad(f, has_aux=True)(3.0) == ((9, aux), 6)
    assert type(ag.grad(f, has_aux=True)(3.0)[1]["half"]) is np.float64


def test_a_constant_function_has_zero_gradient():
    assert ag.value_and_grad(lambda x: 1)(2.0) == (1, 0)


def test_a_pullback_can_be_called_again_and_with_parts_left_out():
    value, pullback = ag.vjp(lambda x, y: {"a": (x * y, x[0]), "b": x < 2}, np.array([1.0, 2]), 3.0)
    assert_array_equal(value["a"][0], [3, 6])
    for _ in range(2):
        to_x, to_y = pullback({"a": ([1, 10], 100), "b": None})
        assert (to_x.tolist(), to_y) == ([103, 30], 21)
    assert pullback({"a": (None, 1), "b": None})[0].tolist() == [1, 0]


def test_each_gradient_is_an_array_of_its_own():
    x, cotangent = np.ones((2, 2)), np.ones((2, 2))
    value, pullback = ag.vjp(lambda x, y, z: x + y + z.T, x, x, x)
    arrays = [x, cotangent, value, *pullback(cotangent)]
    for i, array in enumerate(arrays):
        assert array.flags.writeable
        assert not any(np.shares_memory(array, other) for other in arrays[:i])


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: ag.grad(ag.sum)(np.arange(3)), TypeError, "grad: argument 0 has type int64"),
        (lambda: ag.vjp(ag.add, 1.0, [True]), TypeError, "vjp: argument 1 has type bool"),
        (lambda: ag.grad(ag.sum)(object()), TypeError, "expected an array of numbers"),
        (lambda: ag.grad(ag.exp)(np.ones(1)), TypeError, r"real scalar, but returned shape \(1,\)"),
        (lambda: ag.grad(ag.exp)(1j), TypeError, "real scalar.*complex128"),
        (lambda: ag.grad(lambda x: (x, x))(1.0), TypeError, "returned a tuple"),
        (lambda: ag.grad(lambda x: None)(1.0), TypeError, "returned None"),
        (lambda: ag.grad(ag.exp, 1)(1.0), TypeError, "argnums names argument 1"),
        (lambda: ag.grad(ag.exp, (0, -1))(1.0), ValueError, "twice"),
        (lambda: ag.grad(ag.exp, has_aux=True)(1.0), TypeError, r"\(value, aux\)"),
        (lambda: ag.vjp(ag.exp, np.ones(2))[1](1.0), ValueError, r"cotangent has shape \(\)"),
        (lambda: ag.vjp(ag.exp, 1.0)[1](1j), TypeError, "cotangent is complex"),
        (lambda: ag.vjp(ag.qr, np.eye(2))[1]([None]), ValueError, "tuple or list of 2"),
        (lambda: ag.vjp(lambda c: ag.cho_solve((c, True), c), np.eye(2)), TypeError, "SciPy's"),
        (lambda: ag.vjp(lambda c: ag.lu_solve(c, c), np.eye(2)), TypeError, "must be the pair"),
    ],
)
def test_bad_calls(call, kind, message):
    with pytest.raises(kind, match=message):
        call()


def test_the_host_s_functions_are_differentiated():
    assert_allclose(ag.grad(lambda a: pyblasops.inv(a).sum())(np.eye(2)), -np.ones((2, 2)))


def test_nested_gradients_keep_their_variables_apart():
    assert ag.grad(ag.grad(ag.grad(lambda x: x**4)))(2.0) == 48
    assert ag.grad(lambda x: x * ag.grad(lambda y: x + y)(1.0))(1.0) == 1
    assert ag.grad(lambda x: x * ag.grad(lambda y: x * y)(x))(3.0) == 6
    assert ag.grad(lambda x: ag.value_and_grad(lambda y: x * x)(1.0)[0])(3.0) == 6
    _, pullback = ag.vjp(lambda x: x**3, 2.0)
    assert ag.grad(lambda g: pullback(g)[0])(1.0) == 12


def test_stop_gradient_holds_at_every_level():
    def f(x):
        return x * x * ag.stop_gradient({"x": [x]})["x"][0]

    assert (ag.grad(f)(2.0), ag.grad(ag.grad(f))(2.0)) == (8, 4)


def test_a_value_that_outlives_its_function_is_refused():
    kept = []
    ag.grad(lambda x: kept.append(x) or x)(1.0)
    for use in (lambda: kept[0] + 1, lambda: ag.grad(lambda y: kept[0])(1.0)):
        with pytest.raises(RuntimeError, match="after its differentiated function returned"):
            use()
    assert ag.stop_gradient(kept[0]) == 1


def test_a_chain_of_100000_operations():
    def chain(x):
        for _ in range(25_000):
            x = (x * 1.0001 + 1).T[::-1]
        return x.sum()

    assert_allclose(ag.grad(chain)(np.ones(2)), 1.0001**25_000)


def test_threads_with_their_own_tapes_and_with_one_shared():
    def loss(x):
        for _ in range(100):
            x = ag.sin(x)
        return x.sum()

    points = [np.full(3, i / 8) for i in range(16)]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as pool:
            apart = list(pool.map(ag.grad(loss), points))
            shared = ag.grad(lambda xs: sum(pool.map(loss, xs)))(points)
            pullback = ag.vjp(loss, points[1])[1]
            pulled = list(pool.map(pullback, [1.0] * 16))
    finally:
        sys.setswitchinterval(interval)
    expected = list(map(ag.grad(loss), points))
    assert_array_equal(apart, expected)
    assert_array_equal(shared, expected)
    assert_array_equal(pulled, [[expected[1]]] * 16)


def test_only_the_gradients_asked_for_are_computed(monkeypatch):
    a, calls = np.eye(2), []
    _, pullback = ag.vjp(lambda x: (a @ x @ a, x @ x)[0], a)
    monkeypatch.setattr(products, "host_matmul", lambda *args, **_: calls.append(args) or a)
    pullback(a)
    assert len(calls) == 2


def test_saved_values_are_freed_as_the_backward_pass_goes(monkeypatch):
    saved, alive = [], []

    def loss(x):
        x = x @ np.eye(2)
        for _ in range(5):
            x = ag.tanh(x)
            saved.append(weakref.ref(x._value))
        return x.sum()

    def last_step(g, *args, **keywords):
        alive.append(sum(reference() is not None for reference in saved))
        return g

    monkeypatch.setattr(products, "host_matmul", last_step)
    gc.disable()
    try:
        ag.grad(loss)(np.eye(2))
    finally:
        gc.enable()
    assert alive == [0]


@pytest.mark.parametrize("size", [3, 1000], ids=["small", "shared"])
def test_overwritten_arrays_give_the_gradient_at_their_old_values(size):
    x, buffer, index, mask = np.full(size, 2.0), np.zeros(size), [0], np.arange(size) > 0

    def f(x):
        total = x[index] * x[0]
        for factor in (1, 10, 10):
            buffer[:] = factor
            total = total + ag.where(mask, buffer * x * x, 0)
        square = x * x
        ag.stop_gradient(square)[:] = 0
        return total, ag.exp(x - 2), square * square

    value, pullback = ag.vjp(f, x)
    x[:] = buffer[:] = value[1][:] = np.nan
    index[0], mask[:] = 1, False
    assert_array_equal(pullback([np.ones(size)] * 3)[0], [4 * size + 33] + [84 + 33] * (size - 1))


def test_overwritten_pivots_and_cutoffs_do_not_matter():
    a = np.array([[1.0, 2], [3, 4]])
    (_, pivots), pullback = ag.vjp(ag.lu_factor, a)
    expected = pullback((a, None))
    pivots[:] = [0, 1]
    assert_array_equal(pullback((a, None)), expected)


@pytest.mark.parametrize("index", [..., (slice(None, None, -2), slice(1, None))])
def test_an_overwritten_array_too_large_to_copy_is_an_error(index, monkeypatch):
    monkeypatch.setattr(snapshots, "_COPIED_TO_BYTES", 0)
    data = np.arange(10_000.0).reshape(100, 100)[index]
    _, pullback = ag.vjp(lambda x: (x * data).sum(), 1.0)
    assert pullback(1.0) == (data.sum(),)
    data[-1, -1] *= -1
    with pytest.raises(RuntimeError, match="was overwritten"):
        pullback(1.0)


@pytest.mark.parametrize(("read_only", "copies"), [(False, 1), (True, 0)])
def test_a_matrix_used_in_a_loop_is_saved_at_most_once(read_only, copies):
    matrix = np.eye(400)
    matrix.flags.writeable = not read_only

    def loop(x):
        for _ in range(20):
            x = matrix.T @ x
        return x

    tracemalloc.start()
    try:
        kept = ag.vjp(loop, np.ones(400))
        assert tracemalloc.get_traced_memory()[0] // matrix.nbytes == copies
    finally:
        tracemalloc.stop()
    assert_array_equal(kept[1](np.ones(400)), np.ones((1, 400)))


def test_a_read_only_view_of_a_writable_array_is_still_protected():
    data = np.ones(1000)
    _, pullback = ag.vjp(lambda x: (x * np.broadcast_to(data, (2, 1000))).sum(), 1.0)
    data[:] = 0
    assert pullback(1.0) == (2000,)


def test_check_grads_catches_a_wrong_gradient_of_each_order():
    def wrong_slope(x, y):
        return 1e3 * x + y * ag.stop_gradient(y)

    def wrong_curvature(x):
        return 2 * x * ag.stop_gradient(x) - ag.stop_gradient(x) ** 2

    with pytest.raises(AssertionError, match="order 1 for array 1"):
        ag.check_grads(wrong_slope, (1.0, 1.0))
    with pytest.raises(AssertionError, match="order 1"):
        ag.check_grads(lambda z: z.real + 1j * ag.stop_gradient(z.imag), [1j])
    ag.check_grads(wrong_curvature, [np.ones(3)], order=1)
    with pytest.raises(AssertionError, match="order 2"):
        ag.check_grads(wrong_curvature, [np.ones(3)])
    ag.check_grads(lambda x: ag.tanh(x.astype("float32")), [np.ones(3, "float32")], order=1)


def test_host_arrays_import_nothing_for_the_gpu(tmp_path):
    program = """
import sys
from pyblasops import autograd as ag
ag.grad(lambda x: ag.svdvals([[x, 1], [2, 3]]).sum())(1.0)
assert not {"cupy", "pyblasops.gpu"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True, cwd=tmp_path)
