"""`pyblasops.gpu` beside CuPy and PyTorch, timed with CUDA events. Empty without a device."""

from functools import partial

import numpy as np
import residuals
from harness import BEST, OURS, TIE, Case, Target, Tier, peers
from harness.host import MAKERS
from matrices import general
from operations import TAKE_ERRORS, mapped

from pyblasops import gpu

STACK_BYTES = 128 << 20  # of one operand: beyond any card's cache
CHECKED_ROWS = 24
DISTINCT_MATRICES = 997
PARITY, TWICE = (Target("CuPy", TIE),), (Target("CuPy", 2),)
NEVER_BEHIND, THRICE, TENFOLD = ((Target(BEST, ratio),) for ratio in (0.9, 3, 10))


def event_timer(call, number):
    """PyTorch and CuPy share the default stream, so one pair of events serves both."""
    import cupy

    start, end = cupy.cuda.Event(), cupy.cuda.Event()
    cupy.cuda.Device().synchronize()
    start.record()
    for _ in range(number):
        call()
    end.record()
    end.synchronize()
    return cupy.cuda.get_elapsed_time(start, end) / 1000


def unchanged(xp, *operands):
    return operands


def with_ours(function, view, keywords, *operands):
    import cupy

    keywords = keywords | {"full_matrices": False} if function == "svd" else keywords
    return partial(getattr(gpu, function), *view(cupy, *map(cupy.asarray, operands)), **keywords)


def with_cupy(function, view, *operands):
    import cupy

    arrays = view(cupy, *map(cupy.asarray, operands))
    if arrays[0].dtype == np.int8:  # its int8 product wraps
        return lambda: cupy.matmul(*(x.astype(np.int32) for x in arrays))
    special = {"svd": partial(cupy.linalg.svd, full_matrices=False)}
    return partial(special.get(function) or peers.spelling(cupy, function), *arrays)


def with_torch(function, view, *operands):
    import torch

    tensors = view(torch, *(torch.from_numpy(x).cuda() for x in operands))
    special = {
        "addmm": torch.addmm,
        "bilinear": torch.nn.functional.bilinear,
        "expm": torch.linalg.matrix_exp,
        "svd": partial(torch.linalg.svd, full_matrices=False),
        # These forms do not wait to look for failures.
        "inv": lambda a: torch.linalg.inv_ex(a)[0],
        "solve": lambda a, b: torch.linalg.solve_ex(a, b)[0],
        "cholesky": lambda a: torch.linalg.cholesky_ex(a)[0],
    }
    call = special.get(function) or peers.spelling(torch, function)
    return partial(torch._int_mm if operands[0].dtype == np.int8 else call, *tensors)


def to_host(x):
    return x.get() if hasattr(x, "get") else x.cpu().resolve_conj().numpy()


def checker(function, view, by_row):
    """Checks some items of the result's first axis, which the operands `by_row` share."""

    def check(result, operands):
        operands = list(view(np, *operands))
        result = mapped(to_host, result)
        for index in by_row:
            rows = np.linspace(0, len(operands[index]) - 1, CHECKED_ROWS, dtype=int)
            operands[index] = operands[index][rows]
        if by_row:
            result = mapped(lambda x: x[rows], result)
        if operands[0].dtype == np.int8:
            np.testing.assert_array_equal(result, np.matmul(*operands, dtype=float))
        else:
            residuals.check(function, result, *operands)

    return check


def drawn(rng, dtype, make, shape):
    """A long stack repeats a shorter one, which is quicker to draw."""
    if len(shape) == 3 and shape[0] > DISTINCT_MATRICES:
        return np.resize(make(rng, (DISTINCT_MATRICES, *shape[1:]), dtype), shape)
    return make(rng, shape, dtype)


def case(
    function,
    label,
    shapes,
    dtype,
    targets,
    by_row=(),
    view=unchanged,
    tier=Tier.DEFAULT,
    **keywords,
):
    def draw(rng):
        makers = [MAKERS.get(function, general), *[general] * 3]
        return tuple(map(partial(drawn, rng, dtype), makers, shapes))

    contenders = {
        OURS: partial(with_ours, function, view, keywords),
        "CuPy": partial(with_cupy, function, view),
        "PyTorch": partial(with_torch, function, view),
    }
    if function == "expm":  # CuPy's takes one matrix
        del contenders["CuPy"]
    name = " ".join([function, label, dtype, *(f"{k}={v}" for k, v in keywords.items())])
    check = checker(function, view, by_row)
    return Case(name, draw, contenders, check, targets, tier, event_timer, sample_seconds=0.02)


STACK_VIEWS = {
    "contiguous": unchanged,
    "transposed": lambda xp, a, b: (a.mT, b.mT),
    "sliced": lambda xp, a, b: (a[:, 4:, 4:], b[:, 4:, 4:]),
    "broadcast": lambda xp, a, b: (a, xp.broadcast_to(b[0], b.shape)),
}


def stacked_product(side, dtype, layout, tier=Tier.DEFAULT):
    stored = side + 4 * (layout == "sliced")
    shape = (STACK_BYTES // (stored**2 * np.dtype(dtype).itemsize), stored, stored)
    targets = PARITY if layout == "contiguous" else TWICE
    label, view = f"{layout} stack of {side}x{side}", STACK_VIEWS[layout]
    return case("matmul", label, [shape] * 2, dtype, targets, (0, 1), view, tier)


def products():
    for layout in STACK_VIEWS:
        yield stacked_product(32, "float32", layout, Tier.QUICK)
        yield stacked_product(8, "float64", layout)
        yield stacked_product(64, "float16", layout)
    yield case("matmul", "8x8", [(8, 8)] * 2, "float32", TWICE, tier=Tier.QUICK)
    yield case("matmul", "16 of 8x8", [(16, 8, 8)] * 2, "float32", TWICE)
    for dtype in ("float16", "float32", "float64", "int8"):
        targets = TWICE if dtype == "int8" else PARITY
        yield case("matmul", "4096x4096", [(4096, 4096)] * 2, dtype, targets, (0,))
    yield case("matvec", "8192x4096", [(8192, 4096), (4096,)], "float32", PARITY, (0,))
    yield case("dot", "of 2**24", [(2**24,)] * 2, "float32", PARITY)
    for label, addend, by_row in [("bias", (4096,), (1,)), ("matrix", (8192, 4096), (0, 1))]:
        shapes = [addend, (8192, 32), (32, 4096)]
        yield case("addmm", f"8192x32x4096 {label}", shapes, "float32", TWICE, by_row)
    shapes, targets = (
        [(4096, 128), (4096, 128), (64, 128, 128), (64,)],
        (Target("PyTorch", 2), *PARITY),
    )
    yield case(
        "bilinear", "B=4096 X=Y=128 O=64", shapes, "float32", targets, (0, 1), tier=Tier.QUICK
    )


def factorisation(function, count, sides, targets, dtype="float64", waits=False):
    """Unless it `waits`, it does not look for failures, as the peers do not."""
    batch, sides = (count,) * (count > 1), np.broadcast_to(sides, 2).tolist()
    second = {"solve": [(sides[0], 1)], "matmul": [sides]}.get(function, [])
    shapes = [(*batch, *core) for core in [sides, *second]]
    label, by_row = f"{count} of {sides[0]}x{sides[1]}", range(len(shapes)) if batch else ()
    keywords = {"errors": "nan"} if function in TAKE_ERRORS and not waits else {}
    return case(function, label, shapes, dtype, targets, by_row, **keywords)


def factorisations():
    for function in ("matmul", "inv", "solve", "det", "cholesky", "eigh", "svd", "expm"):
        yield factorisation(function, 100, 4, THRICE)
        yield factorisation(function, 200_000, 3, THRICE)
        yield factorisation(function, 200_000, 4, THRICE, "float32")
        yield factorisation(function, 50_000, 8, THRICE)
        larger = [(10_000, 16), (2000, 32), (1, 32), (1, 128), (1, 1024)]
        # The peers take larger singular value decompositions one by one.
        larger += [(20, 64)] if function == "svd" else [(500, 64), (100, 128)]
        for count, side in larger:
            yield factorisation(function, count, side, NEVER_BEHIND)
    for function in ("inv", "solve", "cholesky"):
        yield factorisation(function, 100, 4, NEVER_BEHIND, waits=True)
        yield factorisation(function, 200_000, 3, NEVER_BEHIND, waits=True)
    # These stacks are short, since the peers loop over them.
    for count, sides in [(500, 4), (500, 16), (200, 64), (500, (200, 10))]:
        yield factorisation("qr", count, sides, TENFOLD)
    yield factorisation("qr", 1, 1024, NEVER_BEHIND)
    for sides in [(40, 3), (500, 8)]:
        yield factorisation("svd", 200, sides, TENFOLD)
    yield factorisation("pinv", 50_000, (6, 4), THRICE)
    yield factorisation("eig", 100, 4, THRICE)
    yield factorisation("eig", 20, 32, NEVER_BEHIND)
    yield factorisation("matrix_norm", 1_000_000, 3, THRICE)


def cases(rng):
    if gpu.is_available():
        yield from products()
        yield from factorisations()
