"""Shapes, types and layouts drawn anew for each run, so that nothing is tuned to the table."""

from harness.host import host_case
from harness.targets import DECOMPOSITIONS, SOLVERS
from matrices import FLOATS

LAYOUTS = ["contiguous", "transposed", "sliced", "batch-last"]


def cases(rng):
    for function in ("matmul", "matmul", *SOLVERS, *DECOMPOSITIONS):
        for count, largest in ((None, 200), ("many", 24)):
            sides = (2 * (largest / 2) ** rng.random(3)).round().astype(int).tolist()
            if function != "matmul":
                sides = sides[:2] if function in ("svd", "qr", "pinv") else sides[:1] * 2
            dtype = str(rng.choice(FLOATS, p=[0.2, 0.5, 0.1, 0.2]))
            yield host_case(function, tuple(sides), count, dtype, str(rng.choice(LAYOUTS)))
