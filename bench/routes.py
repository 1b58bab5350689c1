"""Times every route that suits a product, to show what the planner's choice loses.

    python bench/routes.py --cases 3000
    PYBLASOPS_ISA=avx2 python bench/routes.py

The cases are those of sweep.py, on one thread. Run it after changing a product kernel or a weight
in pyblasops/_products/costs.pyx.
"""

import argparse
import secrets
import statistics
from dataclasses import replace

from harness import OURS, report, timing

# isort: split
import threadpoolctl
from sweep import draw_case

import pyblasops
from pyblasops._tuning import settings as tuning

CANDIDATES = range(9)  # 0 is the planner's own choice


def time_candidate(case, call, candidate):
    with tuning.override(candidate=candidate):
        route = pyblasops.explain(call.func, *call.args, **call.keywords).route
        return timing.seconds_per_call(case, call), route


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--cases", type=int, default=1000, help="how many (default: 1000)")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    options = parser.parse_args()
    threadpoolctl.threadpool_limits(1)
    losses = {}
    for number in range(options.cases):
        case = replace(draw_case(options.seed, number, ["matmul"]), sample_seconds=0.0002)
        call = case.contenders[OURS](*case.draw(None))
        rounds = [[time_candidate(case, call, n) for n in CANDIDATES] for _ in range(3)]
        times = list(map(min, *rounds))
        (seconds, chosen), (least, best) = times[0], min(times)
        losses[f"{case.name}: {chosen}, not {best}"] = seconds / least
    print(f"Seed: {options.seed}\nThe worst, as the chosen route's time over the best one's:")
    for name in sorted(losses, key=losses.get, reverse=True)[:15]:
        print(f"{report.times(losses[name]):>7}  {name}")
    print(f"Geometric mean: {report.times(statistics.geometric_mean(losses.values()))}")


if __name__ == "__main__":
    main()
