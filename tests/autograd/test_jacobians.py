"""`jvp`, `jacobian`, `hessian` and `custom_vjp`."""

import numpy as np
import pytest
import scipy.special
from losses import as_function, random_like
from numpy.testing import assert_allclose, assert_array_equal
from operations import DIFFERENTIABLE

from pyblasops import autograd as ag
from pyblasops.autograd import _trace

STEP = 1e-6


def difference(function, args, tangents):
    after, before = (
        function(*(x + step * t for x, t in zip(args, tangents, strict=True)))
        for step in (STEP, -STEP)
    )
    return [(x - y) / (2 * STEP) for x, y in zip(after, before, strict=True)]


@pytest.mark.parametrize(("dtype", "size"), [(float, (5, 3, 2)), (complex, (2, 4, 3))])
@pytest.mark.parametrize("operation", DIFFERENTIABLE, ids=repr)
def test_forward_mode_of_every_operation(operation, dtype, size, rng):
    function, args = as_function(operation, ag, operation.draw(rng, dtype, size, (2,)))
    tangents = [random_like(rng, x) for x in args]
    found = ag.jvp(function, args, tangents)[1]
    for ours, expected in zip(found, difference(function, args, tangents), strict=True):
        assert_allclose(ours, expected, atol=1e-6 * max(abs(expected).max(), 1), strict=True)


def logarithm(a):
    w, v = ag.eigh((a + a.mT) / 2)
    return (v * ag.log(w)[..., None, :]) @ v.mT


def rotation(a):
    u, _, vh = ag.svd(a)
    return u @ vh


def test_forward_mode_at_repeated_values(rng):
    e = rng.standard_normal((3, 3))
    assert_allclose(ag.jvp(logarithm, [np.eye(3)], [e])[1], (e + e.T) / 2, atol=1e-12)
    assert_allclose(ag.jvp(rotation, [np.eye(3)], [e])[1], (e - e.T) / 2, atol=1e-12)
    assert_allclose(ag.jvp(lambda a: ag.svdvals(a).sum(), [np.eye(3)], [e])[1], e.trace())
    top = ag.jvp(lambda a: ag.eigh(a)[1][:, -1], [np.diag([0.0, 0, 2])], [e + e.T])[1]
    assert_allclose(top, (e + e.T)[:, 2] * [0.5, 0.5, 0], atol=1e-12)


@pytest.mark.parametrize(
    ("function", "a"),
    [
        (ag.eigvalsh, np.eye(3)),
        (lambda a: ag.eigh(a)[1], np.eye(3)),
        (lambda a: ag.svd(a).U, np.diag([2.0, 1, 1])),
        (lambda a: ag.svd(a).U, np.eye(4, 2) * [1, 2]),
        (lambda a: ag.qr(a, "complete").Q, np.eye(4, 2) + 1),
        (lambda a: ag.eigh(a)[1], np.array([[1, 2j], [-2j, 3]])),
        (ag.eigvals, np.eye(2)),
    ],
)
def test_results_without_a_derivative_are_refused_in_both_modes(function, a):
    with pytest.raises(np.linalg.LinAlgError):
        ag.jvp(function, [a], [np.ones_like(a)])
    with pytest.raises(np.linalg.LinAlgError):
        ag.jacobian(lambda a: function(a).real.ravel()[-3:])(a)


def test_structures_constants_and_types():
    def function(x, tree):
        return {"product": x * tree["y"], "constant": 2, "sign": x > 0, "same": x}

    x = np.ones(2, "float32")
    value, tangent = ag.jvp(function, (x, {"y": 3.0, "z": 1.0}), (x, {"y": 10, "z": None}))
    assert_array_equal(tangent["product"], [13, 13])
    assert [(x.shape, x.dtype) for x in tangent.values()] == [
        (np.shape(x), np.result_type(x)) for x in value.values()
    ]
    assert tangent["constant"] == 0 and not np.shares_memory(tangent["same"], x)
    blocks = ag.jacobian(function, (0, 1))(x, {"y": 3.0})
    assert_array_equal(blocks["product"][0], 3 * np.eye(2, dtype="float32"), strict=True)
    assert_array_equal(blocks["product"][1]["y"], np.ones(2), strict=True)
    assert type(blocks["constant"][1]["y"]) is np.float64
    assert_array_equal(blocks["sign"][0], np.zeros((2, 2)))


@pytest.mark.parametrize("batch", [(), (5,), (2, 0)])
@pytest.mark.parametrize(
    ("rows", "columns"), [((4, 5), (2,)), ((2,), (3, 4)), ((), ()), ((0,), (2,))]
)
@pytest.mark.parametrize("types", ["dd", "Dd", "dD"])
def test_the_jacobian_of_a_linear_map_is_its_matrix(types, rows, columns, batch, rng):
    is_complex = "D" in types
    matrices = random_like(rng, np.empty(batch + rows + columns, complex if is_complex else float))
    x = random_like(rng, np.empty(batch + columns, types[1]))

    def function(x):
        terms = x.reshape(batch + (1,) * len(rows) + columns).conj() * matrices
        total = terms.sum(tuple(range(-len(columns), 0)))
        return total if types[0] == "D" else total.real

    assert_allclose(ag.jacobian(function, batch_axes=len(batch))(x), matrices, strict=True)


@pytest.mark.parametrize(("rows", "columns", "passes"), [(200, 4, 5), (3, 200, 3)])
def test_the_cheaper_direction_is_taken_once_for_all_samples(rows, columns, passes, monkeypatch):
    calls, propagate = [], _trace.propagate
    monkeypatch.setattr(_trace, "propagate", lambda *args: calls.append("pass") or propagate(*args))

    def function(x):
        calls.append("call")
        return x @ np.ones((columns, rows))

    assert ag.jacobian(function, batch_axes=1)(np.ones((7, columns))).shape == (7, rows, columns)
    assert calls == ["call"] + ["pass"] * passes


def test_hessians(rng):
    a, x = rng.standard_normal((6, 3, 3)), rng.standard_normal((6, 3))
    quadratic = ag.hessian(
        lambda x: (ag.einsum("ni,nij,nj->n", x, a, x), "aux"), has_aux=True, batch_axes=1
    )
    assert_allclose(quadratic(x)[0], a + a.mT)
    assert quadratic(x)[1] == "aux"
    assert ag.hessian(lambda x, y: x**2 * y**3, (0, 1))(1.0, 2.0) == ((16, 24), (24, 12))
    curve = ag.hessian(lambda t: ag.exp(t * np.arange(9)))
    assert_allclose(curve(0.0), np.arange(9) ** 2)


def test_the_tangent_of_a_logarithmic_strain_at_rest():
    def energy(f):
        return (ag.logm(f.mT @ f, hermitian=True) ** 2).sum((-2, -1)) / 4

    eye = np.eye(3)
    expected = np.einsum("ik,jl->ijkl", eye, eye) + np.einsum("il,jk->ijkl", eye, eye)
    found = ag.hessian(energy, batch_axes=1)(np.array([eye, eye]))
    assert_allclose(found, [expected] * 2, atol=1e-14)


def test_the_transforms_nest(rng):
    def function(x):
        return ag.inv(ag.outer(x, x) + np.eye(2)) * ag.sin(x) * np.arange(3)[:, None, None]

    x = rng.standard_normal(2)
    ag.check_grads(ag.jacobian(function), [x], rtol=1e-6)
    ag.check_grads(lambda x, v: ag.jvp(function, [x], [v]), [x, x + 1], rtol=1e-6)
    gradient = ag.grad(lambda x: function(x).sum())
    assert_allclose(ag.jvp(gradient, [x], [x])[1], ag.jacobian(gradient)(x) @ x)
    assert_allclose(
        ag.hessian(lambda x: ag.norm(x) ** 2 * np.ones(9))(np.zeros(2))[0], 2 * np.eye(2)
    )


@pytest.mark.parametrize("copies", [1, 9], ids=["reverse", "forward"])
def test_a_failed_sample_spoils_only_its_own_jacobian(copies):
    def function(a):
        return ag.inv(a, errors="nan") * np.ones(copies)

    found = ag.jacobian(function, batch_axes=1)(np.array([[[2.0]], [[0]]]))
    assert_array_equal(found.reshape(2, copies), [[-0.25] * copies, [np.nan] * copies])


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: ag.jvp(ag.exp, np.ones(1), np.ones(1)), TypeError, "primals must be a tuple"),
        (lambda: ag.jvp(ag.exp, [1.0], []), ValueError, "shaped like the primals"),
        (lambda: ag.jvp(ag.exp, [1.0], [np.ones(2)]), ValueError, r"tangent has shape \(2,\)"),
        (lambda: ag.jvp(ag.exp, [1.0], [1j]), TypeError, "jvp: the tangent is complex"),
        (lambda: ag.jacobian(ag.exp, batch_axes=-1), ValueError, "must not be negative"),
        (lambda: ag.jacobian(ag.exp)(1j), TypeError, "real and imaginary parts"),
        (
            lambda: ag.hessian(ag.sum, batch_axes=1)(np.ones(2)),
            ValueError,
            "hessian: .* same batch",
        ),
    ],
)
def test_bad_calls(call, kind, message):
    with pytest.raises(kind, match=message):
        call()


def with_rule(function, backward):
    custom = ag.custom_vjp(function)
    custom.defvjp(lambda *args, **keywords: (custom(*args, **keywords), args), backward)
    return custom


ERF = with_rule(scipy.special.erf, lambda xs, g: (g * ag.exp(-(xs[0] ** 2)) * 2 / np.sqrt(np.pi),))


def test_a_custom_rule_to_any_order_and_in_both_modes(rng):
    x = rng.standard_normal(3)
    ag.check_grads(lambda x: ERF(x * ERF(x)), [x], order=3, rtol=1e-6)
    assert_allclose(ag.jvp(ERF, [x], [x])[1], ag.jacobian(ERF)(x) @ x)


def test_a_custom_rule_with_containers_constants_and_unused_results():
    def function(tree, label, *, scale):
        return {"product": scale * tree["x"] * tree["y"], "pair": (tree["x"], len(label))}

    def backward(args, g):
        return {"x": 2 * g["product"] * args[0]["y"] + g["pair"][0], "y": None}, None

    custom = with_rule(function, backward)
    assert ag.grad(lambda x: custom({"x": x, "y": 3}, "ab", scale=2)["product"])(5.0) == 6
    assert ag.grad(lambda x: np.prod(custom({"x": x, "y": x}, "ab", scale=2)["pair"]))(5.0) == 2


def test_a_custom_rule_may_overwrite_what_it_is_given():
    def forward(x):
        x *= 2
        return x, None

    def backward(_, g):
        g *= 2
        return (g,)

    double = ag.custom_vjp(lambda x: 2 * x)
    double.defvjp(forward, backward)
    assert_array_equal(ag.grad(lambda x: (x * x + double(x)).sum())(np.ones(2)), [4, 4])


def test_a_rule_that_is_not_linear_serves_only_reverse_mode():
    clipped = with_rule(lambda x: x, lambda _, g: (np.clip(g, -0.1, 0.1),))
    assert_array_equal(ag.jacobian(lambda t: clipped(t * np.ones(9)))(1.0), [0.1] * 9)
    with pytest.raises(TypeError, match="must be linear"):
        ag.jvp(clipped, [1.0], [1.0])


def test_a_custom_rule_in_a_replay():
    def loss(a):
        w, v = ag.eigh(a)
        return ((v * ERF(w)) @ v.T)[0, 1]

    assert_allclose(ag.grad(loss)(np.zeros((2, 2))), (1 - np.eye(2)) / np.sqrt(np.pi), atol=1e-12)


@pytest.mark.parametrize(
    ("function", "kind", "message"),
    [
        (ag.custom_vjp(np.sum), TypeError, "sum: it has no rule yet"),
        (with_rule(np.sum, lambda _, g: g), ValueError, "a gradient or None for each"),
        (with_rule(np.sum, lambda _, g: (g,)), ValueError, r"gradient has shape \(\)"),
        (lambda x: with_rule(lambda y: y @ x, None)(x), TypeError, "not among its positional"),
        (lambda x: with_rule(np.sum, None)(a=x), TypeError, "must be a positional"),
    ],
)
def test_bad_custom_rules(function, kind, message):
    with pytest.raises(kind, match=message):
        ag.grad(function)(np.ones(2))
