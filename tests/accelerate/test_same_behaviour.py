"""Under `accelerate`, every call gives what the original gives, but for rounding."""

from functools import partial

import numpy as np
import pytest
from accelerated_calls import CALLS, PRODUCTS, SIZES, SOLVERS, compare, draw, nl, operand, sl

import pyblasops
from pyblasops._accelerate.table import ROWS

TOLERANCES = {"f": 1e-3, "F": 1e-3, "d": 1e-11, "D": 1e-11}
LAYOUTS = {
    "C": lambda x: x.copy(),
    "Fortran": lambda x: x.copy("F"),
    "transposed": lambda x: x.mT.copy().mT if x.ndim > 1 else x.copy(),
    "reversed": lambda x: x[::-1].copy()[::-1],
    "strided": lambda x: np.repeat(x, 2, axis=-1)[..., ::2],
}


def each(calls):
    return pytest.mark.parametrize(
        ("function", "call", "axes"), calls, ids=[f"{x[0]}-{x[2]}" for x in calls]
    )


def check(call, operands, layout="C", tolerance=1e-11):
    return compare(call, lambda: [LAYOUTS[layout](x) for x in operands], tolerance)


def test_every_function_is_recognised_and_has_a_call():
    with pyblasops.accelerate() as report:
        assert report.left_alone == {}
    public = {row.name for row in ROWS if "._" not in row.name}
    assert public == {function for function, _, _ in CALLS}


@each(CALLS)
def test_usual_calls_are_taken(rng, function, call, axes):
    for dtype, tolerance in TOLERANCES.items():
        assert function in check(call, draw(rng, axes, dtype), tolerance=tolerance), dtype


@each(CALLS)
def test_stacks_and_layouts(rng, function, call, axes):
    for batch in [(), (5,), (2, 3)]:
        operands = draw(rng, axes, "d", batch)
        for layout in LAYOUTS:
            check(call, operands, layout)


@each(CALLS)
def test_other_sizes(rng, function, call, axes):
    for m, n, k in [
        (1, 1, 1),
        (3, 1, 2),
        (3, 0, 2),
        (3, 2, 0),
        (24, 18, 1),
        (150, 3, 3),
        (80, 70, 9),
    ]:
        check(call, draw(rng, axes, "d", (), SIZES | {"m": m, "n": n, "k": k}), tolerance=1e-9)


@each(CALLS)
def test_mixed_and_other_types(rng, function, call, axes):
    first, *others = axes.split()
    for one, other in ["fd", "dD", "Ff", "ld", "ee", "gg", (">d", "d")]:
        operands = [operand(rng, first, one), *(operand(rng, x, other) for x in others)]
        check(call, operands, tolerance=TOLERANCES["f"])


@pytest.mark.parametrize("optimize", [False, True])
def test_drawn_einsums_keep_their_order_in_memory(rng, optimize):
    taken = 0
    for _ in range(150):
        sizes = dict(zip("abcde", rng.integers(1, 6, 5), strict=True))
        terms = [rng.permutation([*sizes])[: rng.integers(1, 5)] for _ in range(rng.integers(2, 4))]
        labels = rng.permutation(np.unique(np.concatenate(terms)))[: rng.integers(5)]
        subscripts = ",".join(map("".join, terms)) + "->" + "".join(labels)
        operands = []
        for term in terms:
            order = rng.permutation(len(term))
            x = rng.standard_normal([sizes[label] for label in term[order]])
            operands.append(x.transpose(np.argsort(order)))
        call = partial(np.einsum, subscripts, optimize=optimize)
        taken += "numpy.einsum" in compare(call, operands.copy, 1e-11)
    assert taken > 30


def with_element(value, place):
    def spoil(x):
        x.flat[place] = value

    return spoil


def scaled(factor):
    def spoil(x):
        x *= factor

    return spoil


def repeat_line(x):
    """Singular, and still Hermitian if it was; the factor leaves rounding errors."""
    if x.ndim > 1:
        x[..., -1, :] = 0.3 * x[..., 0, :]
        x[..., :, -1] = 0.3 * x[..., :, 0]


def scale_line(x):
    if x.ndim > 1:
        x[..., 0, :] *= 1e-17
        x[..., :, 0] *= 1e-17


SPOILERS = [
    *(with_element(x, place) for x in (np.nan, np.inf) for place in (0, -2)),
    *map(scaled, (0, -1, 1e200, 1e-200)),
]


@each(CALLS)
def test_hard_values(rng, function, call, axes):
    for spoil in SPOILERS:
        for spoiled in [slice(0, 1), slice(None)][: len(axes.split())]:
            operands = draw(rng, axes, "d")
            for x in operands[spoiled]:
                spoil(x)
            has_inf = any(np.isinf(x).any() for x in operands)
            if has_inf and any(name in function for name in ("svd", "lstsq", "pinv")):
                continue  # some LAPACKs never return
            # The BLAS multiplies an inf by the zeros that pad its registers, and NumPy reports it.
            # Powers make their own, by overflow.
            is_product = function.endswith(("matmul", "dot", "einsum"))
            is_padded = (has_inf and is_product) or function.endswith(("power", "expm"))
            with np.errstate(all="warn", invalid="ignore" if is_padded else "warn"):
                check(call, operands)


@each([x for x in CALLS if x not in PRODUCTS and not x[0].endswith(("_solve", "_triangular"))])
@pytest.mark.parametrize("spoil", [repeat_line, scale_line])
def test_singular_matrices(rng, function, call, axes, spoil):
    for batch in [(), (), (), (5,)]:
        operands = draw(rng, axes, "d", batch, SIZES | {"m": 4})
        spoil(operands[0][2] if batch and operands[0].ndim > 2 else operands[0])
        check(call, operands)


@each(SOLVERS)
def test_shapes_that_do_not_fit(rng, function, call, axes):
    for shape in [(), (3,), (3, 5), (2, 3, 5)]:
        operands = draw(rng, axes, "d")
        check(call, [np.asarray(rng.standard_normal(shape)), *operands[1:]])


@pytest.mark.parametrize("signs", ["numpy", "canonical"])
@pytest.mark.parametrize("values", [nl.eigvalsh, nl.svdvals, sl.eigvalsh, sl.svdvals, nl.cond])
def test_values_that_are_only_noise_keep_their_bits(rng, values, signs):
    column = rng.standard_normal((4, 1))
    compare(values, lambda: [column * column.T], 0, signs)


def test_one_deficient_matrix_does_not_send_its_stack_away(rng):
    stack = operand(rng, "P", "d", (3, 7))
    repeat_line(stack[1, 2])
    expected = nl.eigvalsh(stack)
    with pyblasops.accelerate() as report:
        found = nl.eigvalsh(stack)
    assert [entry.taken for entry in report.entries] == [True]
    assert (found[1, 2] == expected[1, 2]).all()


def test_an_invalid_product_is_reported():
    with pyblasops.accelerate(), pytest.warns(RuntimeWarning, match="invalid value .* matmul"):
        assert np.isnan(np.full((3, 3), np.inf) @ np.eye(3)).all()


def test_overflow_on_a_worker_is_reported():
    stack = np.ones((200_000, 3, 3))
    stack[-1] = 1e200  # workers take their tiles from the end
    with pyblasops.accelerate(), np.errstate(over="raise"):
        for _ in range(5):
            with pytest.raises(FloatingPointError, match="overflow encountered in matmul"):
                stack @ stack


def test_a_product_in_place_that_overflows_is_computed_from_the_old_values():
    a = np.array([[1e200, 0], [0, 3]])
    with pyblasops.accelerate(), pytest.warns(RuntimeWarning, match="overflow"):
        a @= a
    assert a.tolist() == [[np.inf, 0], [0, 9]]


@pytest.mark.parametrize(
    "call",
    [
        lambda a: np.matmul(a, a, dtype="f"),
        lambda a: np.matmul(a, a, order="F"),
        lambda a: np.matmul(a, a, out=np.empty((2, 4, 4))),
        lambda a: np.matmul(a, a, out=np.empty((4, 4), "f")),
        lambda a: np.matmul(a, a, axes=[(1, 0), (0, 1), (0, 1)]),
        lambda a: np.matmul(a, a, transpose_a=True),
        lambda a: np.dot(a, a, np.empty((4, 4), order="F")),
        lambda a: np.dot(a=a, b=a),
        lambda a: np.dot(np.zeros(1), np.full((1, 4), np.nan)),
        lambda a: a.dot(a, None, None),
        lambda a: a.dot(),
        lambda a: a.astype(np.int8) @ (40 * a).astype(np.int8),
        lambda a: a.__imatmul__(a[0].copy()),
        lambda a: np.cross(a[0, :2], a[1, :2]),
        lambda a: nl.inv(a, out=a),
        lambda a: nl.solve(a, c=a),
        lambda a: nl.cholesky(a=a),
        lambda a: nl.inv(a.tolist()),
        lambda a: nl.inv(np.ma.masked_less(a, 0)),
        lambda a: nl.cond(1j * a, 1),
        lambda a: nl.qr(a, "raw"),
        lambda a: nl.qr(np.array([[1.0, 1, 1], [1, 1, 2], [0, 3, 5]]) / 3),
        lambda a: nl.eigh(a, "u"),
        lambda a: nl.pinv(a, 0.9),
        lambda a: nl.pinv(a, 0.1, rtol=0.1),
        lambda a: nl.lstsq(a, a, 0.9),
        lambda a: nl.lstsq(a, a, -1),
        lambda a: sl.pinv(a, rtol=-1),
        lambda a: sl.pinv(a, atol=6, return_rank=True),
        lambda a: sl.solve(a, a, assume_a="sym"),
        lambda a: sl.solve(np.tril(a @ a.T), a, lower=True, assume_a="pos"),
        lambda a: sl.solve(a, a, transposed=True),
        lambda a: sl.solve(a, a, assume_a="unheard of"),
        lambda a: sl.inv(a.T, overwrite_a=True),
        lambda a: sl.lstsq(a, a, lapack_driver="gelsy"),
        lambda a: sl.qr(a, pivoting=True),
        lambda a: sl.eigvalsh(a, np.stack([a @ a.T, a.T @ a])),
        lambda a: sl.eigh(a, subset_by_index=(0, 1)),
        lambda a: sl.eigvalsh(a, eigvals_only=False),
        lambda a: sl.solve_triangular(np.triu(a, 1), a),
    ],
)
def test_unusual_calls(rng, call):
    check(call, draw(rng, "nn", "d"))
