"""Times pyblasops beside NumPy and SciPy, and beside PyTorch and JAX where they are installed.

    python bench/run.py                          every suite, in about five minutes
    python bench/run.py --quick                  the headline cases
    python bench/run.py 'stacked inv' large/svd  cases whose "suite/name" holds a pattern
    python bench/run.py --all 'single/det 1?x'   also the sizes and types between the usual ones

Fixed-size Eigen and unrolled Numba are timed too where they are installed, with targets of their
own. Eigen compiles for some seconds per case, once. `--peers numpy,scipy,torch,jax` omits both.

To add a suite, put a module in bench/suites/ with a function `cases(rng)` that yields
`harness.Case` objects, or nothing if the suite cannot run here. A case brings its own operands,
contenders, check, targets and timer: see bench/harness/case.py.
"""

import argparse
import importlib
import pkgutil
import secrets
import shlex
import sys
import time
from fnmatch import fnmatchcase
from pathlib import Path

from harness import Case, Tier, report, timing

# isort: split
from numpy.random import default_rng

HERE = Path(__file__).parent


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("patterns", nargs="*", default=[""], help="parts of 'suite/name'; * ? and [] are wild")
    add("--quick", dest="tier", action="store_const", const=Tier.QUICK, help="only the headline")
    add("--all", dest="tier", action="store_const", const=Tier.ALL, help="every size and type")
    add("--peers", type=lambda text: text.lower().split(","), help="such as numpy or numpy,torch")
    add("--rounds", type=int, default=3, help="how often each contender is timed (default: 3)")
    add("--seed", type=int, default=secrets.randbelow(10**6), help="default: a new one")
    add("--list", action="store_true", help="name the cases without running them")
    add("--output", type=Path, default=HERE / "results", help="folder for JSON, Markdown and plots")
    parser.set_defaults(tier=Tier.DEFAULT)
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    return options


def chosen_cases(options: argparse.Namespace) -> list[tuple[str, Case]]:
    return [
        (suite, case)
        for _, suite, _ in pkgutil.iter_modules([str(HERE / "suites")])
        for case in importlib.import_module(f"suites.{suite}").cases(default_rng(options.seed))
        if case.tier <= options.tier
        and any(fnmatchcase(f"{suite}/{case.name}", f"*{part}*") for part in options.patterns)
    ]


def main() -> int:
    options = parse_arguments()
    cases = chosen_cases(options)
    if not cases:
        sys.exit("No case matches. `--all --list` names them all.")
    if options.list:
        print("\n".join(f"{suite}/{case.name}" for suite, case in cases))
        return 0

    for key, value in (report.machine() | {"Seed": options.seed}).items():
        print(f"{key}: {value}")
    print("A ratio is the peer's time over ours. Its target is in brackets.")
    start, rng, results = time.monotonic(), default_rng(options.seed), []
    for number, (suite, case) in enumerate(cases, 1):
        if not results or results[-1].suite != suite:
            print(f"\n{suite}")
        print(f"{number:>4}/{len(cases)} ", end="", flush=True)
        results.append(timing.measure(suite, case, rng, options.rounds, options.peers))
        print(report.line(results[-1]), flush=True)

    print(f"\n{report.summary(results)}\n")
    command = shlex.join(["python", "bench/run.py", *sys.argv[1:]])
    setting = report.machine() | {"Command": f"`{command}`", "Seed": str(options.seed)}
    report.write(results, setting, options.output)
    print(f"Took {time.monotonic() - start:.0f} s. JSON, Markdown and plots: {options.output}")
    return any(result.verdict == "FAILED" for result in results)


if __name__ == "__main__":
    sys.exit(main())
