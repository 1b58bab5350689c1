"""The speed targets of single and stacked calls, by operation and size."""

from .case import BEST, TIE, Target

PARITY = (Target("NumPy", TIE),)
SOLVERS = ("inv", "solve", "det", "cholesky")
DECOMPOSITIONS = ("svd", "eigh", "qr", "pinv")
IN_PANELS = (*SOLVERS, "qr")
SHORT_STACK = 500

# (functions, largest side, ratio over NumPy, ratio over the best peer); the first match counts.
SINGLE = [
    (("matmul",), 8, 6, 2),
    (("matmul",), 16, 3, 1.5),
    (SOLVERS, 8, 8, 5),
    (("svd", "eigh", "qr"), 4, 4, 3),
]
STACKED = [
    (("matmul",), 4, 8, 2),
    (("matmul",), 64, 1.6, 1.5),
    (SOLVERS, 4, 20, 5),
    (SOLVERS, 16, 8, 3),
    (SOLVERS, 64, 3, 2),
    (DECOMPOSITIONS, 4, 25, 15),
    (DECOMPOSITIONS, 16, 8, 4),
    (DECOMPOSITIONS, 32, 4, 2),
]


def ratios(function: str, sides: tuple[int, ...], count: int | None) -> tuple[float, ...]:
    longest, shortest = max(sides), min(sides)
    if function in IN_PANELS and shortest == longest:
        if count is not None and 65 <= longest <= 128:
            return 3, 3
        if count is None and 48 <= longest <= 2048:
            over_best = 2 if longest <= 200 else 1.5 if longest < 1000 else 1.15
            return (2, max(over_best, 1.3)) if function == "inv" else (over_best, over_best)
    if count is None:
        if function in ("svd", "qr", "lstsq") and sides[0] >= 50 * sides[1]:
            return 2.5, 1.5
        if function in ("matmul", "svd") and shortest >= 256:
            return (0.97,)
    elif function in DECOMPOSITIONS and shortest <= 8 and 16 < longest <= 48:
        longest = 16  # thin matrices are held to the target of small ones
    for functions, largest, *found in SINGLE if count is None else STACKED:
        if function in functions and longest <= largest:
            if count is not None and count <= SHORT_STACK and longest <= 16:
                return tuple(max(ratio / 2, TIE) for ratio in found)
            return tuple(found)
    return (TIE,)


def targets(
    function: str, sides: tuple[int, ...], count: int | None, dtype: str
) -> tuple[Target, ...]:
    """`count` is the length of the stack, or None for a single call."""
    found = ratios(function, sides, count)
    if dtype != "float64":
        found = tuple(ratio / 2 if ratio > 2 else min(ratio, 1) for ratio in found)
    return tuple(map(Target, ("NumPy", BEST), found))
