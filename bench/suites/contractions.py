"""einsum, tensordot, multi_dot and matrix_power: small stacks, one small call, and the rest."""

from functools import partial, reduce

import numpy as np
from harness import BEST, OURS, Case, Target, Tier, peers
from harness.host import STACK_BYTES
from harness.targets import PARITY
from matrices import general

import pyblasops

SMALL_STACK = Target("NumPy", 8), Target(BEST, 2)
SMALL_CALL = (Target("NumPy", 2),)
LONGEST_LOOP = 2e8  # terms, beyond which NumPy's default einsum is too slow to time


def case(name, spell, shapes, targets, tier=Tier.DEFAULT, dtype="float64", others=None):
    """`spell(library)` gives the function of the operands, from a module with NumPy's names."""

    def with_torch(*operands):
        import torch

        return partial(spell(torch), *map(torch.from_numpy, operands))

    def with_jax(*operands):
        import jax

        jax.config.update("jax_enable_x64", True)
        arrays = [jax.device_put(x, jax.devices("cpu")[0]) for x in operands]
        return peers.jitted(spell(jax.numpy), arrays)

    contenders = {
        OURS: lambda *operands: partial(spell(pyblasops), *operands),
        "NumPy": lambda *operands: partial(spell(np), *operands),
        "PyTorch": with_torch,
        "JAX": with_jax,
    } | (others or {})

    def check(result, operands):
        expected = contenders.get("NumPy/optimize", contenders["NumPy"])(*operands)()
        tolerance = np.finfo(dtype).eps ** 0.5 * np.abs(expected).max()
        np.testing.assert_allclose(peers.to_numpy(result), expected, rtol=0, atol=tolerance)

    def draw(rng):
        return tuple(general(rng, shape, dtype) for shape in shapes)

    return Case(f"{name} {dtype}", draw, contenders, check, targets, tier)


def stack_length(side):
    return STACK_BYTES // (8 * side * side)


def einsum(subscripts, side, targets, tier=Tier.DEFAULT, dtype="float64", **lengths):
    """Each subscript has the length `side`, unless it is named."""
    terms = subscripts.partition("->")[0].split(",")
    shapes = [[lengths.get(letter, side) for letter in term] for term in terms]
    name = " ".join([f"einsum {subscripts} {side}", *(f"{x}={n}" for x, n in lengths.items())])
    optimized = partial(partial, np.einsum, subscripts, optimize=True)
    terms_in_all = np.prod([float(lengths.get(x, side)) for x in set("".join(terms))])
    others = {"NumPy/optimize" if terms_in_all < LONGEST_LOOP else "NumPy": optimized}

    def spell(library):
        return partial(library.einsum, subscripts)

    return case(name, spell, shapes, targets, tier, dtype, others)


def linalg_of(library):
    return getattr(library, "linalg", library)


def multi_dot(shapes, targets, tier=Tier.DEFAULT):
    def spell(library):
        function = linalg_of(library).multi_dot
        if library is not pyblasops and len(shapes[0]) > 2:  # only ours takes stacks
            function = partial(reduce, library.matmul)
        return lambda *operands: function(operands)

    name = ", ".join("x".join(map(str, shape)) for shape in shapes)
    return case(f"multi_dot {name}", spell, shapes, targets, tier)


def matrix_power(shape, exponent, targets, tier=Tier.DEFAULT):
    def spell(library):
        function = linalg_of(library).matrix_power
        return lambda a: function(a, exponent)

    return case(
        f"matrix_power {'x'.join(map(str, shape))} {exponent}", spell, [shape], targets, tier
    )


def tensordot(shapes, axes, targets, tier=Tier.DEFAULT):
    def spell(library):
        return lambda a, b: library.tensordot(a, b, axes)

    name = ", ".join("x".join(map(str, shape)) for shape in shapes)
    return case(f"tensordot {name} {axes}", spell, shapes, targets, tier)


def small_stacks():
    for side in range(2, 9):
        tier = Tier.QUICK if side == 3 else Tier.DEFAULT if side == 8 else Tier.ALL
        count, rarer = stack_length(side), max(tier, Tier.DEFAULT)
        yield einsum("nij,njk,nlk->nil", side, SMALL_STACK, tier, n=count)
        yield einsum("ni,nij,nj->n", side, SMALL_STACK, rarer, n=count)
        yield einsum("eqi,eqj,eq->eij", side, SMALL_STACK, rarer, e=count)
        yield multi_dot([(count, side, side)] * 3, SMALL_STACK, rarer)
        yield matrix_power((count, side, side), 5, SMALL_STACK, rarer)
        yield tensordot([(count, side, side), (side, side)], ([1], [0]), SMALL_STACK, rarer)


def small_calls():
    yield einsum("ij,jk->ik", 3, SMALL_CALL, Tier.QUICK)
    yield einsum("i,ij,j->", 4, SMALL_CALL)
    yield multi_dot([(4, 4)] * 3, SMALL_CALL)
    yield matrix_power((4, 4), 5, SMALL_CALL)
    yield tensordot([(3, 3, 3), (3, 3)], 2, SMALL_CALL)


def the_rest():
    yield einsum("ijn,jkn->ikn", 3, PARITY, n=20000)  # the stack last, as in scikit-fem
    yield einsum("eqia,eqij,eqjb,eq->eab", 6, PARITY, e=300, q=8, a=24, b=24)  # stiffness
    yield einsum("fij,fjk->fik", 2, PARITY, dtype="complex128", f=10000)  # two-port networks
    yield einsum("ijkl,akblc->aibjc", 2, PARITY, dtype="complex128", a=64, b=16, c=64)  # a gate
    yield einsum("ea,fb,gc,hd,abcd->efgh", 24, PARITY)  # a change of basis
    yield einsum("ni,nj,n->ij", 8, PARITY, n=100000)
    yield einsum("ij,ij->j", 1000, PARITY)
    yield einsum("i,i->i", 100000, PARITY)
    yield tensordot([(30,) * 4] * 2, ([1, 3], [2, 0]), PARITY)
    yield multi_dot([(300, 20), (20, 400), (400, 400), (400, 30)], PARITY)
    yield matrix_power((300, 300), 10, PARITY)


def cases(rng):
    yield from small_stacks()
    yield from small_calls()
    yield from the_rest()
