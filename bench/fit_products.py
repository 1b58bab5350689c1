"""Fits the weights of the products' estimates to timings, and prints them as a profile.

    python bench/routes.py --cases 10000 --save timings.pickle
    python bench/fit_products.py timings.pickle
    python bench/fit_products.py timings.pickle --prune     zero the weights that do not pay

Two cases in three are fitted, and the third is held out. Copy the result into
pyblasops/_tuning/profiles.py only if it is clearly better on those, or as good with fewer weights.
Keep the weights that carry an estimate to larger sizes or to other registers, which one file of
timings cannot judge.
"""

import argparse
import pickle
from pathlib import Path

import numpy as np
from scipy.optimize import nnls

from pyblasops._products.costs import estimate_candidate
from pyblasops._tuning.profiles import PROFILES
from pyblasops._tuning.settings import use_isa
from pyblasops._tuning.weights import active_profile, load_weights

HELD_OUT = 3  # one case in so many
STEPS = 3  # a few weights multiply others, so the linear fit is repeated
NUDGE = 1e-4
# Doubling a weight counts as this relative error in one timing, which holds the rare ones still.
INERTIA = 0.3
HOPELESS = 3  # a route that is so many times slower than the best counts as less of a fit
BAD_LOSS = 1.2
# Weights are dropped while the mean time grows by at most so much, and no case's by more than so.
PRUNED_MEAN, PRUNED_WORST = 1.002, 1.6
LEAST_USES = 200  # the timings cannot judge a weight that fewer estimates pay


class Timings:
    """Every candidate of every case, in flat arrays."""

    def __init__(self, cases, profile):
        self.names = [(group, name) for group in profile for name in profile[group]]
        self.candidates = [candidate for case in cases for candidate in case["candidates"]]
        lengths = [len(case["seconds"]) for case in cases]
        self.case = np.repeat(np.arange(len(cases)), lengths)
        self.starts = np.cumsum([0, *lengths[:-1]])
        self.ns = np.concatenate([np.multiply(c["seconds"], 1e9 / c["count"]) for c in cases])
        self.best_ns = np.minimum.reduceat(self.ns, self.starts)

    def as_profile(self, weights):
        profile = {}
        for (group, name), weight in zip(self.names, weights, strict=True):
            profile.setdefault(group, {})[name] = float(weight)
        return profile

    def estimates(self, weights):
        load_weights(dict.fromkeys(PROFILES, self.as_profile(weights)))
        return np.fromiter(map(estimate_candidate, self.candidates), float)

    def counts(self, weights):
        """How often each estimate pays each weight."""
        base = self.estimates(weights)
        nudged = weights + NUDGE * np.eye(len(weights))
        return np.stack([self.estimates(other) - base for other in nudged], axis=1) / NUDGE

    def losses(self, weights):
        """For each case, the time of the cheapest estimate's route over that of the fastest."""
        chosen = np.lexsort((self.estimates(weights), self.case))[self.starts]
        return self.ns[chosen] / self.best_ns

    def relative_differences(self, columns):
        """Take out what a case's routes have in common, which the estimates leave out."""
        scale = np.minimum(1, HOPELESS * self.best_ns[self.case] / self.ns) / self.ns
        importance = scale[:, None] ** 2
        common = np.add.reduceat(importance * columns, self.starts)
        common /= np.add.reduceat(importance, self.starts)
        return (columns - common[self.case]) * scale[:, None]


def rounded(weights):
    return np.array([float(f"{weight:.2g}") for weight in weights])


def fit(timings, start):
    """Non-negative least squares on the relative errors."""
    weights = start
    inertia = INERTIA * np.diag(1 / np.where(start > 0, start, 1))
    for _ in range(STEPS):
        counts = timings.counts(weights)
        target = timings.ns - timings.estimates(weights) + counts @ weights
        rows = timings.relative_differences(np.column_stack([counts, target]))
        weights = nnls(np.vstack([rows[:, :-1], inertia]), np.r_[rows[:, -1], inertia @ start])[0]
    return rounded(weights)


def describe(losses):
    mean, bad = np.exp(np.log(losses).mean()), np.mean(losses > BAD_LOSS)
    return f"mean {mean:.4f}x, {bad:.1%} over {BAD_LOSS}x, worst {losses.max():.2f}x"


def prune(timings, weights, names):
    """Drop one weight after another. Those of its group take over what they can of its share."""
    base, counts = timings.losses(weights), timings.counts(weights)
    groups = np.array([group for group, _ in timings.names])

    def without(place, weights):
        rows = np.flatnonzero(counts[:, place])
        heirs = (groups == groups[place]) & (weights > 0) & (np.arange(len(weights)) != place)
        relative = counts[rows] / timings.ns[rows, None]
        # An heir must also leave alone the estimates that never paid the dropped weight.
        others = np.delete(counts / timings.ns[:, None], rows, axis=0)[:, heirs]
        shares = np.r_[relative[:, place] * weights[place], np.zeros(len(others))]
        result = weights.copy()
        result[place] = 0
        if heirs.any():
            result[heirs] += nnls(np.vstack([relative[:, heirs], others]), shares)[0]
        return rounded(result)

    def harm(weights):
        change = timings.losses(weights) / base
        return np.exp(np.log(change).mean()) if change.max() <= PRUNED_WORST else np.inf

    judged = np.flatnonzero((np.count_nonzero(counts, axis=0) >= LEAST_USES) & (weights > 0))
    judged = [place for place in judged if not names or ".".join(timings.names[place]) in names]
    for place in sorted(judged, key=lambda place: harm(without(place, weights))):
        if harm(fewer := without(place, weights)) <= PRUNED_MEAN:
            weights = fewer
    return weights


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("file", type=Path, help="saved by routes.py, with this build")
    parser.add_argument(
        "--prune", nargs="*", metavar="GROUP.NAME", help="try to drop these weights, or any"
    )
    options = parser.parse_args()
    saved = pickle.loads(options.file.read_bytes())
    use_isa(saved["isa"])
    profile = PROFILES[active_profile()]
    present = np.array([weight for group in profile.values() for weight in group.values()], float)
    cases = saved["timings"]
    training = Timings([case for n, case in enumerate(cases) if n % HELD_OUT], profile)
    held_out = Timings(cases[::HELD_OUT], profile)
    fitted = (
        fit(training, present) if options.prune is None else prune(training, present, options.prune)
    )
    for group, weights in training.as_profile(fitted).items():
        print(f"{group!r}: {weights},")
    print(f"\nThe chosen route's time over the best one's, on {saved['isa']}:")
    for title, timings in ("fitted", training), ("held-out", held_out):
        print(f"{len(timings.starts)} {title} cases")
        print(f"  present profile: {describe(timings.losses(present))}")
        print(f"  new profile:     {describe(timings.losses(fitted))}")
    change = np.log(held_out.losses(fitted) / held_out.losses(present))
    error = change.std() / np.sqrt(len(change))
    print(
        f"Change on the held-out cases: {change.mean():+.2%}, with a standard error of {error:.2%}"
    )


if __name__ == "__main__":
    main()
