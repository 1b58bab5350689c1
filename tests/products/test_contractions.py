"""einsum, tensordot, multi_dot and matrix_power, against NumPy and exact integers."""

import functools
import itertools
import math
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given, settings
from hypothesis import strategies as st
from layouts import LAYOUTS, gaps_are_untouched
from matrices import FLOATS, conditioned
from numpy.testing import assert_allclose
from support import ROUTES, allocated_by, assert_identical, each_float, tuned

import pyblasops
from pyblasops import einsum, explain, matrix_power, multi_dot, shapes, tensordot

TYPES = [*FLOATS, "float64", "float64", "int64", "int8", "uint16", "bool"]
ISAS = pyblasops.show_config(mode="dicts")["available_isas"]
generators = st.integers(0, 2**32).map(np.random.default_rng)


def whole(rng, shape, dtype="float64"):
    """Small whole numbers, which make every order of the sums exact."""
    values = rng.integers(0 if np.dtype(dtype).kind == "u" else -1, 2, (2, *shape))
    is_complex = np.dtype(dtype).kind == "c"
    return np.asarray(values[0] + 1j * values[1] if is_complex else values[0]).astype(dtype)


def operands_for(rng, subscripts, dtype="float64", side=3, **lengths):
    terms = subscripts.partition("->")[0].split(",")
    return [whole(rng, [lengths.get(x, side) for x in term], dtype) for term in terms]


def order_in_memory(array):
    return [stride for stride, length in zip(array.strides, array.shape, strict=True) if length > 1]


def random_contraction(rng):
    """With diagonals, axes that broadcast, and an ellipsis anywhere."""
    lengths = {}
    while not lengths or math.prod(max(n, 1) for n in lengths.values()) > 30000:
        choices = [1, 2, 2, 3, 3, 4, 5, 9, 17, 70] * 4 + [0]
        lengths = {x: int(rng.choice(choices)) for x in "aBcd.f"[: rng.integers(1, 7)]}
    terms = [
        "".join(rng.choice(list(lengths), rng.integers(5)))
        for _ in range(rng.choice([1, 2, 2, 2, 3, 3, 4, 6, 8]))
    ]
    terms = [term.replace(".", "", term.count(".") - 1) for term in terms]
    kept = [x for x in sorted(set("".join(terms))) if x == "." or rng.random() < 0.55]
    subscripts = ",".join(terms) + ("->" + "".join(rng.permutation(kept))) * (rng.random() < 0.8)
    own = [{x: 1 if rng.random() < 0.07 else n for x, n in lengths.items()} for _ in terms]
    sizes = [[mine[x] for x in term] for mine, term in zip(own, terms, strict=True)]
    return subscripts.replace(".", "..."), sizes


@settings(max_examples=40 * settings().max_examples)
@given(rng=generators, route=st.sampled_from(list(ROUTES)), isa=st.sampled_from(ISAS))
def test_any_subscripts_shapes_strides_and_types(rng, route, isa):
    subscripts, sizes = random_contraction(rng)
    usual, order = rng.choice(TYPES), rng.choice(list("KKKCFA"))
    operands = [whole(rng, x, usual if rng.random() < 0.9 else rng.choice(TYPES)) for x in sizes]
    layouts = [*LAYOUTS.values(), *[LAYOUTS["contiguous"]] * 10]
    operands = [rng.choice(layouts).of(x) for x in operands]
    expected = np.einsum(subscripts, *operands, order=order)
    if not expected.dtype.isnative:  # NumPy gave a view of its operand
        expected = expected.astype(expected.dtype.newbyteorder())
    with tuned(route, isa):
        result = einsum(subscripts, *operands, order=order)
        out = rng.choice(layouts).of(np.ones_like(expected))
        assert einsum(subscripts, *operands, out=out) is out
    assert type(result) is type(expected)
    assert_identical(result, expected)
    assert np.array_equal(out, expected)
    assert out.dtype == bool or gaps_are_untouched(out)  # its filler is no boolean
    assert shapes.einsum(subscripts, *operands).shape == expected.shape
    are_read_as_they_lie = all(x.dtype == expected.dtype and x.flags.aligned for x in operands)
    if len(operands) <= 6 and expected.size and are_read_as_they_lie:
        assert order_in_memory(result) == order_in_memory(expected)


def test_an_empty_diagonal_counts_as_column_major():
    arguments = "aac,b->ba", np.ones((3, 3, 0)), np.ones(2)
    assert einsum(*arguments, order="A").strides == np.einsum(*arguments, order="A").strides


@pytest.mark.parametrize(
    ("subscripts", "lengths"),
    [
        ("nij,njk,nlk->nil", {"n": 2100}),
        ("ij,njk,lk->nil", {"n": 301}),
        ("ijn,jkn,kln->iln", {"n": 301}),
        ("eqai,ijkl,eqbk,eq->eajbl", {"e": 37, "a": 4, "b": 4}),
        ("ni,nj,n->ij", {"n": 2100}),
        ("nij,nkj->ik", {"n": 301}),
        ("ij,ij->j", {"i": 301, "j": 150}),
        ("ij,ji,j->ij", {"i": 70, "j": 45}),
        ("abcd,dbef->feca", {"side": 9}),
        ("ijk,jil->kl", {"side": 20}),
        ("ea,fb,gc,hd,abcd->efgh", {"side": 5}),
        ("ij,jk,kl,l,m->im", {"side": 9, "i": 70}),
        ("nii->n", {"n": 301}),
    ],
)
def test_subscripts_of_real_programs(subscripts, lengths, everywhere, rng):
    for dtype in ("float64", rng.choice(["float32", "complex64", "complex128", "int64"])):
        operands = operands_for(rng, subscripts, dtype, **lengths)
        expected = np.einsum(subscripts, *operands, optimize=True)
        assert_identical(einsum(subscripts, *operands), expected)


@each_float
def test_every_tile_of_the_chain_kernel(dtype, isa, rng):
    for i, k, j in itertools.product(range(1, 10), range(1, 10), [1, 3]):
        a, b, c = operands_for(rng, "nij,njk,n", dtype, n=19, i=i, j=j, k=k)
        with tuned("kernels", isa):
            assert explain(einsum, "nij,njk,n->nik", a, b, c).route == "lanes"
            assert_identical(einsum("nij,njk,n->nik", a, b, c), a @ b * c[:, None, None])


@pytest.mark.parametrize("optimize", [False, True, "optimal", ["einsum_path", (0, 1), (0, 1)]])
def test_operands_are_promoted_before_any_is_multiplied(optimize):
    result = einsum("i,i,j", np.int8([100, 100]), np.int8([2, 2]), [1.0], optimize=optimize)
    assert_identical(result, np.array([400.0]))
    longer = einsum(
        "i,i,j", np.int8([100, 100]), np.int8([2, 2]), np.ones(1, "g"), optimize=optimize
    )
    assert longer[0] == 400
    assert multi_dot([np.int8([100, 100]), np.int8([[2], [2]]), [1.0]]) == 400


def test_promotion_does_not_depend_on_the_order_of_the_operands():
    for types in itertools.permutations(["int8", "uint16", "float32"]):
        assert einsum("i,i,i", *(np.ones(2, x) for x in types)).dtype == "float32"


def test_a_named_axis_of_length_one_broadcasts():
    a, b = np.arange(6.0).reshape(3, 2), np.array([[10.0, 1.0]])
    assert_identical(einsum("ti,ti->t", a, b), np.array([1.0, 23, 45]))
    assert_identical(einsum("ti,ti->i", a, b), np.array([60.0, 9]))


def test_an_ellipsis_is_summed_only_with_optimize_as_in_numpy():
    a = np.ones((20, 30, 40))
    with pytest.raises(ValueError, match="einsum: the output needs an ellipsis"):
        einsum("...i,...i->i", a, a)
    assert_identical(einsum("...i,...i->i", a, a, optimize=True), np.full(40, 600.0))
    assert_identical(einsum("...i->i", a, optimize=True), np.full(40, 600.0))


def test_lists_of_subscripts(rng):
    a, b = whole(rng, (5, 2, 3)), whole(rng, (3, 4))
    assert_identical(einsum(a, [..., 30, 1], b, (1, np.int64(2))), (a @ b).mT)
    assert_identical(einsum(a.tolist(), range(3), b, np.array([2, 3]), [0, 1, 3]), a @ b)
    assert_identical(einsum(b"nij, jk -> nik", a, b), a @ b)


def test_one_operand_that_is_only_rearranged_gives_a_view():
    a = np.zeros((4, 3, 3))
    einsum("nii->ni", a)[...] = 1
    assert_identical(a, np.tile(np.eye(3), (4, 1, 1)))


def test_dtype_casting_and_the_type_of_out():
    a = np.array([2**24, 1, 1], "float32")
    assert_identical(einsum("i,i", a, [1, 1, 1], dtype="float64"), np.float64(2**24 + 2))
    assert einsum("i,i", a, np.ones_like(a), out=np.zeros(())) == 2**24 + 2
    assert einsum("i,i", [1.9, 2.9], [1.9, 1], dtype=int, casting="unsafe") == 3
    out = np.zeros(2, "int16")
    einsum("i,i->i", [1.5, 2.5], [3.0, 3.0], out=out, casting="unsafe")
    assert out.tolist() == [4, 7]


@pytest.mark.parametrize(
    ("arguments", "keywords", "kind", "cause"),
    [
        (("ij,jk",), {}, ValueError, "at least one operand"),
        (("ij,jk", (2, 3)), {}, ValueError, "for 2 operands, but there are 1"),
        (("ij,j", (2, 3), (3, 4)), {}, ValueError, "operand 1 has 2 axes, but 1 subscripts"),
        (("ij,jk", (2, 3), (4, 2)), {}, ValueError, "subscript 'j' do not broadcast.*operand 1"),
        (("ii,i", (1, 3), (3,)), {}, ValueError, "subscript 'i' differ"),
        (("...i,...i", (2, 3), (4, 3)), {}, ValueError, "the ellipsis do not broadcast"),
        (("i$,j", (2, 3), (3,)), {}, ValueError, r"'\$' in the subscripts of operand 0"),
        (("i,..j", (2,), (3,)), {}, ValueError, "operand 1 is not part of an ellipsis"),
        (("i,j->ii", (2,), (3,)), {}, ValueError, "'i' more than once"),
        (("i,j->k", (2,), (3,)), {}, ValueError, "'k' though no operand has it"),
        (((2,), [52]), {}, ValueError, "subscript 52"),
        (((2,), [0.5]), {}, TypeError, "an integer or Ellipsis"),
        (("i,i", (2,), (2,)), {"order": "X"}, ValueError, "order must be"),
        (("i,i", (2,), (2,)), {"casting": "any"}, ValueError, "casting must be"),
        (("i,i", (2,), (2,)), {"dtype": "float32"}, TypeError, "operand 0 needs a cast"),
        (("i,i", (2,), (2,)), {"optimize": 2.5}, TypeError, "optimize=2.5"),
        (("a,a,a,a,a,a,a", *[(2,)] * 6, (3,)), {}, ValueError, "operand 6 has size 3"),
    ],
)
def test_what_einsum_refuses(arguments, keywords, kind, cause):
    with pytest.raises(kind, match=f"einsum: .*{cause}"):
        einsum(*(np.ones(x) if isinstance(x, tuple) else x for x in arguments), **keywords)


@pytest.mark.parametrize("dtype", ["float64", "float16", "int16", "object"])
def test_more_operands_than_the_planner_takes(dtype, rng):
    matrices = [np.eye(3, dtype=int)[rng.permutation(3)].astype(dtype) for _ in range(30)]
    lists = [x for i, matrix in enumerate(matrices) for x in (matrix, [i, i + 1])]
    expected = functools.reduce(np.matmul, matrices)
    paths = [["einsum_path", *[(0, 1)] * 29], ["einsum_path", (3,), tuple(range(30))]]
    for optimize in [True, paths[0]] if dtype == "object" else [False, "greedy", *paths]:
        assert_identical(einsum(*lists, optimize=optimize), expected)
    assert_identical(multi_dot(matrices * 3), expected @ expected @ expected)
    vector, out = np.arange(3).astype(dtype), np.zeros(3, dtype)
    assert multi_dot([vector, *matrices, vector]) == vector @ expected @ vector
    assert multi_dot([*matrices, vector], out=out) is out
    assert_identical(out, expected @ vector)


def test_more_axes_than_there_are_letters(rng):
    a = whole(rng, (2, *[1] * 38, 3))
    b = a.reshape(3, *[1] * 20, 2)
    assert_identical(tensordot(a, b, 1), np.tensordot(a, b, 1))
    assert_identical(einsum("...i,...i", a, a), (a * a).sum(-1))


def test_a_poor_order_is_never_taken():
    """From the left, these need a temporary of 8 TB."""
    column = np.ones((10**6, 1))
    assert_identical(multi_dot([column, column.T, column]), 10**6 * column)
    assert_identical(einsum("ij,jk,kl", column, column.T, column), 10**6 * column)
    chain = [column, column.T] * 4 + [column]
    assert_allclose(multi_dot(chain), 1e24 * column)


@pytest.mark.parametrize(
    ("subscripts", "side", "count"),
    [("nij,njk,nlk->nil", 3, 200000), ("nij,njk,nlk->nil", 16, 8000), ("ni,nj,n->ij", 8, 300000)],
)
def test_a_long_stack_needs_no_long_temporary(subscripts, side, count):
    terms = subscripts.partition("->")[0].split(",")
    operands = [np.ones([count if x == "n" else side for x in term]) for term in terms]
    assert allocated_by(functools.partial(einsum, subscripts, *operands)) < operands[0].nbytes / 6


def test_explain_names_an_operand_that_is_rearranged():
    a = np.ones((20,) * 4)
    assert explain(tensordot, a, a).copies == {}
    assert list(explain(tensordot, a, a, ([2, 3], [0, 2])).copies) == ["b"]


def test_threads_share_a_cache_that_overflows():
    def contract(first):
        for count in range(first, first + 150):
            x = np.full((count, 3), 2.0)
            assert_identical(einsum("ni,ij,nj->n", x, np.eye(3), x), np.full(count, 12.0))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(contract, [1, 100, 200, 3000]))


@settings(max_examples=4 * settings().max_examples)
@given(rng=generators, dtype=st.sampled_from(TYPES))
def test_tensordot_over_any_axes(rng, dtype):
    summed = rng.integers(0, 5, rng.integers(4)).tolist()
    operands, axes = [], []
    for _ in range(2):
        sizes = summed + rng.integers(1, 6, rng.integers(3)).tolist()
        order = rng.permutation(len(sizes))
        operands.append(whole(rng, sizes, dtype).transpose(order))
        axes.append(np.argsort(order)[: len(summed)] - rng.integers(2) * len(sizes))
    expected = np.tensordot(*operands, axes)
    for spelling in (axes, tuple(x.tolist() for x in axes)):
        result = tensordot(*operands, spelling)
        assert type(result) is np.ndarray
        assert_identical(result, expected)


@pytest.mark.parametrize(
    ("axes", "kind", "cause"),
    [
        (1, ValueError, "axis 1 of a has size 1, axis 0 of b has size 3"),
        (3, IndexError, "axis -3 is out of bounds for a"),
        (([0, 0], [0, 1]), ValueError, "duplicate axes"),
        (([0], [0, 1]), ValueError, "1 axes of a, but 2 of b"),
        ((0, 0, 0), ValueError, "a number or a pair"),
        (1.0, TypeError, "takes integers"),
    ],
)
def test_what_tensordot_refuses(axes, kind, cause):
    tensordot(np.ones((2, 3)), np.ones((3, 2)), 1)  # whose axes equal 1.0
    with pytest.raises(kind, match=f"^tensordot: .*{cause}"):
        tensordot(np.ones((3, 1)), np.ones((3, 2)), axes)


@pytest.mark.parametrize("dtype", ["float64", "int8", "longdouble"])
def test_multi_dot_of_two_arrays_is_dot(dtype, rng):
    for first, second in [((), (2, 3)), ((3,), (3,)), ((2, 4, 3), (5, 3, 2)), ((4, 3), (3,))]:
        a, b = whole(rng, first, dtype), whole(rng, second, dtype)
        assert_identical(multi_dot((a, b)), np.linalg.multi_dot((a, b)))


@pytest.mark.parametrize("dtype", ["float64", "longdouble"])
@pytest.mark.parametrize("count", [1, 8])
def test_multi_dot_of_stacks_between_vectors(dtype, count, rng):
    x, stack = whole(rng, (3,), dtype), whole(rng, (5, 3, 3), dtype)
    product = functools.reduce(np.matmul, [stack] * count)
    assert_identical(multi_dot([x, *[stack] * count, x]), x @ product @ x)
    assert_identical(multi_dot([x, *[stack] * count, stack[0]]), x @ product @ stack[0])


def test_what_multi_dot_refuses():
    a = np.ones((2, 2))
    for arrays, kind, cause in [
        (3, TypeError, "must be a sequence"),
        ([a], ValueError, "at least two"),
        ([a, a[0], a], np.linalg.LinAlgError, r"arrays\[1\] must have at least 2 axes"),
        ([a, a[:1], a], ValueError, "the inner sizes differ"),
    ]:
        with pytest.raises(kind, match=f"^multi_dot: .*{cause}"):
            multi_dot(arrays)


@each_float
@pytest.mark.parametrize(("side", "batch"), [(3, ()), (3, (37,)), (7, (2, 9)), (12, (3,))], ids=str)
def test_powers(dtype, side, batch, everywhere, rng):
    a = np.linalg.qr(conditioned(rng, (*batch, side, side), dtype)).Q
    held = rng.choice(list(LAYOUTS.values())).of(a)
    for n in (-3, -1, 0, 1, 2, 4, 7, 22):
        result, expected = matrix_power(held, n), np.linalg.matrix_power(a, n)
        assert result.dtype == dtype
        assert_allclose(result, expected, rtol=0, atol=200 * np.finfo(dtype).eps)


def test_a_power_of_a_long_stack_and_a_huge_exponent(rng):
    a = whole(rng, (5000, 8, 8))
    assert_identical(matrix_power(a, 3), a @ a @ a)
    shifts = np.tile(np.roll(np.eye(3), 1, 0), (20, 1, 1))
    for n in (3 * 2**61 + 1, 3 * 2**100 + 1):
        assert_identical(matrix_power(shifts, n), shifts)


def test_a_negative_power_fails_and_warns_as_inv_does():
    stack = [2 * np.eye(2), np.ones((2, 2))]
    with pytest.raises(np.linalg.LinAlgError, match=r"^matrix_power: Singular") as caught:
        matrix_power(stack, -2)
    assert caught.value.indices == [(1,)]
    good, bad = matrix_power(stack, -2, errors="nan")
    assert (good == np.eye(2) / 4).all() and np.isnan(bad).all()
    with pytest.warns(scipy.linalg.LinAlgWarning, match="^matrix_power: "):
        matrix_power(scipy.linalg.hilbert(13), -1)
    a = scipy.linalg.hilbert(5).astype("float32")
    for precision in ("double", "input"):
        expected = pyblasops.inv(a, precision=precision)
        assert_identical(matrix_power(a, -1, precision=precision), expected)
    assert_identical(matrix_power([[2]], -2), np.array([[0.25]]))


@pytest.mark.parametrize("dtype", np.typecodes["AllInteger"][:10])
def test_a_power_of_integers_is_exact_or_an_error(dtype):
    limits = np.iinfo(dtype)
    bases = [[[1, 1], [1, 0]], [[2]], [[1, 3], [0, 1]]]
    bases += [[[-2]], [[1, -1], [1, 1]], [[3, -7], [1, -2]]] if limits.min else []
    for base, n in itertools.product(bases, [*range(2, 18), 31, 32, 47, 63, 64, 91, 92, 93, 128]):
        exact = np.linalg.matrix_power(np.array(base, object), n)
        if limits.min <= exact.min() and exact.max() <= limits.max:
            assert_identical(matrix_power(np.array(base, dtype), n), exact.astype(dtype))
        else:
            with pytest.raises(OverflowError, match=f"^matrix_power: .* {n} overflows"):
                matrix_power(np.array(base, dtype), n)


def test_a_power_that_fits_is_found_past_steps_that_do_not():
    nilpotent = np.diag([2**40, 2**40], 1)
    assert not matrix_power(nilpotent, 4).any()
    for a, n in [(nilpotent, 2), ([[2**32]], 2), ([[2]], 2**100)]:  # all of which wrap to zeros
        with pytest.raises(OverflowError):
            matrix_power(a, n)


def test_powers_of_other_types():
    assert matrix_power(np.array([[Fraction(1, 3)]]), 4)[0, 0] == Fraction(1, 81)
    assert matrix_power(np.array([[2]], object), 100)[0, 0] == 2**100
    paths = np.eye(4, k=1, dtype=bool)
    assert_identical(matrix_power(paths, 2), np.eye(4, k=2, dtype=bool))
    with pytest.raises(TypeError, match=r"^matrix_power: a has type float16"):
        matrix_power(np.eye(2, dtype="float16"), -1)
    with pytest.raises(TypeError, match=r"^matrix_power: the exponent n takes integers"):
        matrix_power(np.eye(2), 2.0)


def test_a_diagonal_does_not_count_as_column_major():
    operands = np.ones((3, 3, 2), order="F"), np.ones(2)
    for subscripts in ("iij,j->ji", "ikj,j->ji"):
        result, expected = (f(subscripts, *operands, order="A") for f in (einsum, np.einsum))
        assert result.strides == expected.strides
