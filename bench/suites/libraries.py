"""The programs of bench/jobs, unedited, with and without `accelerate`.

None may fall below 0.97x, and the geometric mean should be 2x. Those whose library is not installed
are left out: bench/jobs/requirements.txt lists them all.
"""

import math
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from harness import OURS, Case, Target

import pyblasops

JOBS = Path(__file__).parent.parent / "jobs"
TOLERANCE = 1e-6  # some jobs iterate until they converge


def accelerated(run, signs):
    with pyblasops.accelerate(signs):
        return run()


def job(name, signs):
    def check(result, operands):
        (run,) = operands
        assert math.isclose(result, expected := run(), rel_tol=TOLERANCE), (result, expected)

    return Case(
        name,
        lambda rng: (import_module(f"jobs.{name}").run,),
        {OURS: lambda run: partial(accelerated, run, signs), "NumPy": partial},
        check,
        (Target("NumPy", 0.97),),
        sample_seconds=0.02,
    )


def cases(rng, signs="numpy"):
    for path in sorted(JOBS.glob("[a-z]*.py")):
        if find_spec(path.stem.rpartition("_")[0]):
            yield job(path.stem, signs)
