"""Times pyblasops beside NumPy and SciPy, and beside PyTorch and JAX where they are installed.

    python bench/run.py                          every suite
    python bench/run.py --quick                  the headline cases
    python bench/run.py 'stacked inv' large/svd  cases whose "suite/name" holds a pattern
    python bench/run.py --all 'single/det 1?x'   also the sizes and types between the usual ones
    python bench/run.py --publish                every suite, and then rewrite the manual's figures
    python bench/run.py --publish single large   the same for some suites

Fixed-size Eigen and unrolled Numba are timed too where they are installed, with targets of their
own. Eigen compiles for some seconds per case, once. `--peers numpy,scipy,torch,jax` omits both.

A suite is published whole, with its usual cases and any others that it had before, and only if
every peer is installed. With PYBLASOPS_ISA set, it stands beside the usual run.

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
from itertools import groupby
from pathlib import Path

from harness import Case, Tier, report, timing
from harness.case import Result
from publishing import figures

# isort: split
from numpy.random import default_rng

HERE = Path(__file__).parent
SUITES = [module.name for module in pkgutil.iter_modules([str(HERE / "suites")])]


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
    add("--output", type=Path, default=HERE / "results", help="folder for JSON and Markdown")
    add("--publish", nargs="*", metavar="SUITE", help="rewrite the manual's figures (default: all)")
    parser.set_defaults(tier=Tier.DEFAULT)
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if options.publish is not None:
        if options.patterns != [""] or options.tier == Tier.QUICK or options.peers:
            parser.error("--publish takes whole suites, without patterns, --quick or --peers")
        if unknown := [name for name in options.publish if name not in SUITES]:
            parser.error(f"there is no suite {unknown[0]!r}; the suites are {', '.join(SUITES)}")
    return options


def chosen_cases(options: argparse.Namespace) -> list[tuple[str, Case]]:
    sections = figures.load() if options.publish is not None else {}
    chosen = []
    for suite in dict.fromkeys(options.publish or SUITES):
        section = sections.get(figures.section_name(suite))
        published = {figure.name for figure in section.figures} if section else set()
        chosen += [
            (suite, case)
            for case in importlib.import_module(f"suites.{suite}").cases(default_rng(options.seed))
            if (case.tier <= options.tier or case.name in published)
            and any(fnmatchcase(f"{suite}/{case.name}", f"*{part}*") for part in options.patterns)
        ]
    return chosen


def setting(options: argparse.Namespace) -> dict[str, str]:
    command = shlex.join(["python", "bench/run.py", *sys.argv[1:]])
    return report.machine() | {"Command": f"`{command}`", "Seed": str(options.seed)}


def keep_for_manual(suite: str, results: list[Result], setting: dict[str, str]) -> list[str]:
    """Replaces a suite's published figures, or says why not."""
    name = figures.section_name(suite)
    obstacles = figures.obstacles(results, figures.load().get(name))
    if not obstacles:
        figures.save(name, figures.section_of(results, setting))
    return [f"{suite} is not published: {obstacle}" for obstacle in obstacles]


def main() -> int:
    options = parse_arguments()
    cases = chosen_cases(options)
    if not cases:
        sys.exit("No case matches. `--all --list` names them all.")
    if options.list:
        print("\n".join(f"{suite}/{case.name}" for suite, case in cases))
        return 0
    if options.publish is not None:
        import publish  # it needs Matplotlib, whose lack should show before anything is timed

    for key, value in (report.machine() | {"Seed": options.seed}).items():
        print(f"{key}: {value}")
    print("A ratio is the peer's time over ours. Its target is in brackets.")
    start, rng, results, refusals = time.monotonic(), default_rng(options.seed), [], []
    for suite, group in groupby(cases, key=lambda pair: pair[0]):
        print(f"\n{suite}")
        suite_start, first = time.monotonic(), len(results)
        for _, case in group:
            print(f"{len(results) + 1:>4}/{len(cases)} ", end="", flush=True)
            results.append(timing.measure(suite, case, rng, options.rounds, options.peers))
            print(report.line(results[-1]), flush=True)
        if options.publish is not None:  # at once, so that Ctrl-C keeps the finished suites
            took = {"Took": f"{time.monotonic() - suite_start:.0f} s"}
            refusals += keep_for_manual(suite, results[first:], setting(options) | took)

    print(f"\n{report.summary(results)}\n")
    report.write(results, setting(options), options.output)
    print(f"Took {time.monotonic() - start:.0f} s. JSON and Markdown: {options.output}")
    if options.publish is not None:
        publish.main()
        absent = set(options.publish or SUITES) - {suite for suite, _ in cases}
        notes = [f"{suite} has no case that can run here" for suite in sorted(absent)]
        print(*notes, *refusals, "The manual is rewritten from bench/published.", sep="\n")
    return bool(refusals) or any(result.verdict == "FAILED" for result in results)


if __name__ == "__main__":
    sys.exit(main())
