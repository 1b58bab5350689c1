"""Times every route that suits a product, to show what the planner's choice loses.

    python bench/routes.py --cases 3000 --save timings.pickle
    PYBLASOPS_ISA=avx2 python bench/routes.py

The cases are those of sweep.py, on one thread. Run it after changing a product kernel or a weight.
fit_products.py fits a profile to the saved timings.
"""

import argparse
import itertools
import pickle
import secrets
import statistics
import time
from pathlib import Path

from harness import OURS, report

# isort: split
import threadpoolctl
from sweep import draw_case

import pyblasops
from pyblasops._products import costs
from pyblasops._tuning import settings as tuning

ROUNDS = 5
SAMPLE_SECONDS = 5e-5  # so short that the best of the rounds is rarely interrupted
SLOW_SECONDS = 2e-3  # a route that takes longer is timed in two rounds only
PLANNER = 0  # in place of a candidate's number


def find_candidates(call):
    """The plan of each route that can be forced, and what its estimate is made from."""
    for number in itertools.count(1):
        costs.take_forced()
        with tuning.override(candidate=number):
            plan = pyblasops.explain(call.func, *call.args, **call.keywords)
        candidate = costs.take_forced()
        if candidate is None:
            return
        yield plan, candidate


def time_candidate(call, number, repeats):
    with tuning.override(candidate=number):
        start = time.perf_counter()
        for _ in range(repeats):
            call()
        return (time.perf_counter() - start) / repeats


def time_candidates(call, numbers):
    """The best seconds of each. They take turns, so that a slow spell slows them all."""
    best = [time_candidate(call, number, 1) for number in numbers]
    for round_ in range(ROUNDS):
        for place, number in enumerate(numbers):
            if round_ == 0 or best[place] < SLOW_SECONDS:
                repeats = 1 + int(SAMPLE_SECONDS / best[place])
                best[place] = min(best[place], time_candidate(call, number, repeats))
    return best


def time_case(case):
    """None if the planner has no choice."""
    call = case.contenders[OURS](*case.draw(None))
    found = list(find_candidates(call))
    if len(found) < 2:
        return None
    plans, candidates = zip(*found, strict=True)
    planned, *seconds = time_candidates(call, range(PLANNER, len(found) + 1))
    return {
        "name": case.name,
        "planned_route": pyblasops.explain(call.func, *call.args, **call.keywords).route,
        "planned_seconds": planned,
        "count": plans[0].count,
        "routes": [plan.route for plan in plans],
        "candidates": candidates,
        "seconds": seconds,
    }


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--cases", type=int, default=1000, help="how many (default: 1000)")
    add("--seed", type=int, default=secrets.randbelow(10**6))
    add("--cpu-seconds", type=float, default=float("inf"), help="stop early after so many")
    add("--functions", nargs="+", default=["matmul"], metavar="NAME", help="default: matmul")
    add("--save", type=Path, help="a file for the timings")
    options = parser.parse_args()
    threadpoolctl.threadpool_limits(1)
    pyblasops.set_num_threads(1)
    timings = []
    for number in range(options.cases):
        if time.process_time() > options.cpu_seconds:
            break
        if timing := time_case(draw_case(options.seed, number, options.functions)):
            timings.append(timing)
    if options.save:
        isa = pyblasops.show_config("dicts")["isa"]
        options.save.write_bytes(pickle.dumps({"isa": isa, "timings": timings}))
    losses = {}
    for timing in timings:
        least, best = min(zip(timing["seconds"], timing["routes"], strict=True))
        name = f"{timing['name']}: {timing['planned_route']}, not {best}"
        losses[name] = timing["planned_seconds"] / min(least, timing["planned_seconds"])
    print(f"Seed: {options.seed}\nThe worst, as the chosen route's time over the best one's:")
    for name in sorted(losses, key=losses.get, reverse=True)[:15]:
        print(f"{report.times(losses[name]):>7}  {name}")
    print(f"Geometric mean of {len(losses)}: {statistics.geometric_mean(losses.values()):.3f}x")


if __name__ == "__main__":
    main()
