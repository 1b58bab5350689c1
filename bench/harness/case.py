"""What a suite declares, and what is measured of it."""

import enum
import timeit
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

OURS = "pyblasops"
BEST = "best"
TIE = 0.95  # a speed ratio from here up counts as parity
# What an expert would write instead. They are checked, but never count as the best peer.
EXPERTS = EIGEN, UNROLLED = "Eigen", "unrolled Numba"


class Tier(enum.IntEnum):
    QUICK = 0  # in every run
    DEFAULT = 1  # left out by --quick
    ALL = 2  # only with --all


def wall_clock(call: Callable, number: int) -> float:
    """Seconds for `number` calls. A `partial` is unwrapped: it would add 20 ns to a 60 ns call."""
    if not isinstance(call, partial):
        call = partial(call)
    positional = [f"a{index}" for index in range(len(call.args))]
    names = ", ".join(["function", *positional, *call.keywords])
    arguments = ", ".join([*positional, *(f"{name}={name}" for name in call.keywords)])
    values = (call.func, *call.args, *call.keywords.values())
    timer = timeit.Timer(f"function({arguments})", f"{names}, = values", globals={"values": values})
    return timer.timeit(number)


@dataclass(frozen=True)
class Target:
    """The time of `over`, a contender's name or BEST, must be `ratio` times ours or more."""

    over: str
    ratio: float
    alternative: "Target | None" = None  # reaching this one counts too


@dataclass(frozen=True)
class Case:
    """One comparison. Making it must be cheap: arrays and imports belong in the callables."""

    name: str
    # rng -> a tuple of fresh operands, drawn anew for each round.
    draw: Callable
    # name -> (*operands -> the call to time, which takes no arguments). One is named OURS. A
    # library may enter twice, as "NumPy" and "NumPy/dot". One whose import fails is left out.
    contenders: dict[str, Callable]
    # (result, operands) -> None, raising AssertionError if a contender's result is wrong.
    check: Callable
    targets: tuple[Target, ...] = (Target("NumPy", TIE),)
    tier: Tier = Tier.DEFAULT
    # (call, number) -> the seconds that so many calls took.
    timer: Callable[[Callable, int], float] = wall_clock
    sample_seconds: float = 0.005
    # Contenders that compute something else: timed, but neither checked nor counted as the best.
    yardsticks: tuple[str, ...] = ()


@dataclass
class Result:
    suite: str
    case: Case
    seconds: dict[str, float] = field(default_factory=dict)  # per call, by contender
    failures: dict[str, str] = field(default_factory=dict)

    @property
    def best_peer(self) -> str | None:
        others = (OURS, *EXPERTS, *self.case.yardsticks)
        peers = [name for name in self.seconds if name not in others]
        return min(peers, key=self.seconds.__getitem__, default=None)

    def ratio(self, over: str) -> float | None:
        peer = self.best_peer if over == BEST else over
        if OURS not in self.seconds or peer not in self.seconds:
            return None
        return self.seconds[peer] / self.seconds[OURS]

    def misses(self, target: Target) -> bool:
        """False too when the target's peer was not timed."""
        ratio = self.ratio(target.over)
        below = ratio is not None and ratio < target.ratio
        return below and (target.alternative is None or self.misses(target.alternative))

    @property
    def verdict(self) -> str:
        if OURS in self.failures:
            return "FAILED"
        if all(self.ratio(target.over) is None for target in self.case.targets):
            return "no peer"
        return "missed" if any(map(self.misses, self.case.targets)) else "met"
