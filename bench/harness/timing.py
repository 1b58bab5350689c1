"""Times the contenders of a case in turn, over several rounds on fresh data."""

import statistics
import time
from collections.abc import Callable, Collection

import numpy as np

from .case import BEST, OURS, Case, Result

SAMPLES = 3
# A peer this many times slower than the best cannot become the best in a later round.
HOPELESS = 2.5


def wait_until_idle() -> None:
    """Thread pools spin for up to 0.1 s after a call, which would slow the next contender."""
    interval = 0.01
    for _ in range(40):
        before = time.process_time()
        time.sleep(interval)
        if time.process_time() - before < interval / 10:
            return


def seconds_per_call(case: Case, call: Callable) -> float:
    """The best of a few samples, or one call if that is slow."""
    number = 1
    elapsed = case.timer(call, number)
    if elapsed > 10 * case.sample_seconds:
        return elapsed
    while elapsed < case.sample_seconds / 2:
        number = int(number * min(case.sample_seconds / max(elapsed, 1e-9), 100))
        elapsed = case.timer(call, number)
    return min(elapsed, *(case.timer(call, number) for _ in range(SAMPLES - 1))) / number


def entrants(case: Case, peers: Collection[str] | None) -> list[str]:
    """The contenders to time. `peers` holds parts of names in lower case, such as "torch"."""
    return [
        name
        for name in case.contenders
        if peers is None
        or name in (OURS, *case.yardsticks)
        or any(peer in name.lower() for peer in peers)
    ]


def worth_repeating(result: Result) -> list[str]:
    named = {target.over for target in result.case.targets} - {BEST}
    limit = HOPELESS * result.seconds.get(result.best_peer, np.inf)
    return [
        name
        for name, seconds in result.seconds.items()
        if name in (OURS, *named, *result.case.yardsticks) or seconds < limit
    ]


def measure(
    suite: str,
    case: Case,
    rng: np.random.Generator,
    rounds: int,
    peers: Collection[str] | None = None,
) -> Result:
    """Each contender's median over the rounds. Its first result is checked before any timing."""
    result = Result(suite, case)
    times: dict[str, list[float]] = {}
    names = entrants(case, peers)
    for _ in range(rounds):
        operands = case.draw(rng)
        for name in rng.permutation(names).tolist():
            try:
                call = case.contenders[name](*operands)
                if name not in times and name not in case.yardsticks:
                    case.check(call(), operands)
                wait_until_idle()
                seconds = seconds_per_call(case, call)
            except Exception as error:
                if name == OURS or not isinstance(error, ModuleNotFoundError):
                    result.failures[name] = f"{type(error).__name__}: {error}".splitlines()[0]
                times.pop(name, None)
            else:
                times.setdefault(name, []).append(seconds)
        result.seconds = {name: statistics.median(values) for name, values in times.items()}
        names = worth_repeating(result)
    return result
