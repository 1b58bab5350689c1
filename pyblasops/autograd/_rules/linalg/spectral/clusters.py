"""The gradient of a decomposition whose values may repeat.

Within a cluster of equal values any basis is as good as another, and a change of the matrix picks
the one in which that change is diagonal. Along it, the usual rule is right without its terms of the
form 0 / 0. So a gradient exists, and has been found, exactly if it comes out the same in every
basis. A replay in one irregular basis tests that.

The terms 0 / 0 are found by l'Hôpital's rule, from how the cotangents change as the values move
apart. That needs all that depends on the values to go through this decomposition. If some of it
takes another path, such as a second call or a Rayleigh quotient, the test fails.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pyblasops.autograd._engine.backend import namespace
from pyblasops.autograd._engine.replay import Replay, is_loss_hidden, unchanged, untraced
from pyblasops.autograd._engine.tape import Function, Recorded, first_recorded, plain
from pyblasops.autograd._rules.elementwise import where
from pyblasops.autograd._rules.linalg.refusals import (
    SAFETY,
    largest,
    refuse_or_nan,
    rounding_level,
    tolerances,
)

from .bases import Decomposition, Terms, differences
from .gaps import Gaps, cluster_labels, either_side, larger_side, value_scale
from .rotations import pseudo_random, with_rotated_clusters

_ADVICE = "; polar, sqrtm, logm, powm and expm have derivatives of every order at repeated values"
_BASIS = (
    "the loss depends on the basis chosen within a cluster of repeated {0}s, so it has no "
    "gradient, or the matrix also reaches it by another path; take values and vectors from one call"
    + _ADVICE
)
_KINK = (
    "the loss depends on the basis chosen within a cluster of repeated {0}s, since it treats them "
    "unequally or has a kink at 0, so it has no gradient" + _ADVICE
)
_TOO_CLOSE = (
    "{0}s are so nearly repeated that rounding errors would swamp this derivative" + _ADVICE
)
_TOO_DEEP = (
    "repeated {0}s lie too deep among the uses of other repeated values for the gradient to be "
    "checked" + _ADVICE
)
_HIDDEN = (
    "the vectors of a matrix with repeated {0}s are used, and PyTorch does not show enough of the "
    "loss to tell whether it has a gradient" + _ADVICE
)
# The relative amount by which a test moves the values that an outer differentiation traces.
_PERTURBATION = 0.1


def _perturbed(x: Any) -> Any:
    value = untraced(x)
    if not isinstance(x, Recorded):
        return value
    return value + _PERTURBATION * pseudo_random(value.shape, value) * (abs(value) + (value == 0))


def _ranking(decomposition: Decomposition) -> Any:
    """Distinct numbers above 1/2 and up to 1, in the order of the values."""
    values = plain(decomposition.values)
    count = values.shape[-1]
    rising = (namespace(values).arange(count, dtype=values.dtype) + (count + 1)) / (2 * count)
    return rising[::-1] if decomposition.is_svd else rising


def _separation_speeds(decomposition: Decomposition, labels: Any) -> Any:
    """Speeds at which the values of each cluster move apart, and zeros away from 0.

    A cluster's centre stays, which keeps the error small where its values are not quite equal.
    """
    order = _ranking(decomposition)
    same = differences(labels) == 0
    centres = (same * order).sum(-1) / same.sum(-1)
    return (order - centres * (labels != 0)).astype(order.dtype)


class Clusters:
    """One backward step of a decomposition in which `find_narrow_gaps` found narrow gaps."""

    def __init__(
        self,
        decomposition: Decomposition,
        cotangents: Sequence[Any],
        numerators: Terms,
        gaps: Gaps,
        replay: Replay | None,
    ) -> None:
        self._decomposition = decomposition
        self._plain = type(decomposition)([plain(x) for x in decomposition.results])
        self._cotangents, self._numerators, self._replay = cotangents, numerators, replay
        self._to_values = cotangents[decomposition.values_at]
        values = self._plain.values
        self._xp, self._count = namespace(values), values.shape[-1]
        self._tolerance = SAFETY * tolerances(values.dtype).fine
        self._gaps = gaps
        # If the loss used the values, its numerators contain the rounded gaps, and must be divided
        # by those. Otherwise the corrected gaps are more accurate.
        self._corrections = gaps.corrections() if self._to_values is None else None

    def cotangent(self, operation: str, errors: str) -> Any:
        """The cotangent of the matrix, or the failure that `errors` asks for."""
        ties = self._gaps.ties()
        if self._numerators:
            to_a, failures = self._with_vectors(ties)
        else:
            to_a = self._decomposition.assemble(self._to_values, {})
            failures = {_KINK: self._has_kink(ties)} if ties.any() else {}
        for cause, failed in failures.items():
            if is_loss_hidden.get():
                cause = _HIDDEN if cause is _BASIS else cause
            elif self._replay is None:
                cause = _TOO_DEEP
            to_a = refuse_or_nan(
                operation, errors, to_a, failed, cause.format(self._decomposition.noun)
            )
        return to_a

    def _divide(self, numerators: Terms, values: Any, labels: Any) -> Terms:
        """The quotients, with 0 where the divisor is 0 or lies within a cluster."""
        quotients = {}
        for divisor, numerator in numerators.items():
            divisors = divisor(values)
            if self._corrections is not None:
                divisors = divisors + divisor(self._corrections)
            is_dropped = (divisor(labels) == 0) | (plain(divisors) == 0)
            quotients[divisor] = numerator / where(is_dropped, np.inf, divisors)
        return quotients

    def _nearby_slopes(self, links: Any) -> Any:
        """The size of the values' cotangent once the clusters have moved a little, in order.

        The tests need a scale against which a difference is small. At a minimum of the loss the
        cotangent itself is only rounding error, so the slopes nearby serve as that scale.
        """
        xp, values, largest_value = self._xp, self._plain.values, self._plain.largest_value()
        if self._replay is None or self._to_values is None:
            return xp.zeros_like(values)
        is_tiny = abs(values) <= rounding_level(values.dtype, self._count) * largest_value
        scales = xp.where(is_tiny, largest_value + (largest_value == 0), abs(values))
        step = math.sqrt(tolerances(values.dtype).fine) * scales * _ranking(self._plain)
        results = list(self._plain.results)
        at = self._plain.values_at
        results[at] = xp.where(cluster_labels(links, self._count)[1], values + step, values)
        try:
            with np.errstate(all="ignore"):
                slopes = abs(self._replay.cotangents(results, np.inf, untraced)[at])
        except np.linalg.LinAlgError:
            return xp.zeros_like(values)
        return xp.where(xp.isfinite(slopes), slopes, 0)

    def _has_kink(self, ties: Any) -> Any:
        """The matrices for which the values of one cluster have different cotangents."""
        g = plain(self._to_values)
        with np.errstate(invalid="ignore"):
            before, after = either_side(g, ties)
            jumps = abs(before - after)
        is_kink = ties & (jumps > self._tolerance * larger_side(g, ties))
        if is_kink.any():
            is_kink &= jumps > self._tolerance * larger_side(self._nearby_slopes(ties), ties)
        return is_kink.any(-1)

    def _with_vectors(self, ties: Any) -> tuple[Any, dict[str, Any]]:
        """For a loss that uses vectors: the cotangent, and by cause the matrices that have none."""
        decomposition = self._decomposition
        is_nested = isinstance(decomposition.values, Recorded)
        labels = cluster_labels(ties, self._count)[0]
        quotients = self._divide(self._numerators, decomposition.values, labels)
        is_noisy, is_swamped = self._gaps.noisy_links(
            self._cotangents, quotients, is_nested=is_nested
        )
        has_swamped = (is_swamped & ~ties).any(-1)

        # Narrow gaps are first tried as ties. That is not exact, so not for higher derivatives.
        links = ties if is_nested else ties | is_noisy
        too_close = has_swamped & is_nested
        depends_on_basis = self._xp.zeros_like(has_swamped)
        while links.any():
            has_narrow = (links & ~ties).any(-1)
            to_a, failed = self._try_links(links, has_narrow)
            if not failed.any():
                break
            # The clusters may be too wide. Next, only gaps that cannot be divided by are linked.
            can_shrink = (links & ~ties & ~is_swamped).any(-1)
            too_close = too_close | (failed & has_narrow & ~can_shrink)
            depends_on_basis = depends_on_basis | (failed & ~has_narrow)
            links = self._xp.where(
                failed[..., None], (ties | is_swamped) & can_shrink[..., None], links
            )
        else:
            to_a = decomposition.assemble(self._to_values, quotients)
        return to_a, {_BASIS: depends_on_basis, _TOO_CLOSE: too_close}

    def _try_links(self, links: Any, has_narrow: Any) -> tuple[Any, Any]:
        """The cotangent with these clusters, and the matrices for which it fails the test."""
        tried = links.any(-1)
        if self._replay is None:
            # Nothing can be tested, but a cluster whose vectors have no cotangent needs no test.
            labels, is_clustered = cluster_labels(links, self._count)
            sets = [plain(g) for g in self._plain.columns(self._cotangents) if g is not None]
            weights = sum(abs(g[..., : self._count]).sum(-2) for g in sets)
            failed = (is_clustered & (weights > 0)).any(-1)
            if is_loss_hidden.get():  # A matrix logarithm at I gives its vectors no cotangent.
                failed = tried
            elif self._to_values is not None:
                failed |= self._has_kink(links)
            quotients = self._divide(self._numerators, self._decomposition.values, labels)
            return self._decomposition.assemble(self._to_values, quotients), failed
        try:
            with np.errstate(all="ignore"):
                to_a, failed, differs_elsewhere = self._compare_bases(links, self._replay)
        except np.linalg.LinAlgError:
            to_a, failed, differs_elsewhere = None, self._xp.zeros_like(tried), True
        if differs_elsewhere and not failed.any():
            # Another operand's cotangent changed, and any matrix may be the cause. Blame first
            # those whose clusters are only narrow gaps, since they can be tried again without.
            failed = has_narrow if has_narrow.any() else tried
        return to_a, failed

    def _limit_cotangent(
        self,
        links: Any,
        stop: int,
        decomposition: Decomposition,
        cotangents: Sequence[Any],
        numerators: Terms,
        read: Function,
    ) -> Any:
        """The cotangent of the matrix, with l'Hôpital's rule for the terms within clusters."""
        assert self._replay is not None
        labels = cluster_labels(links, self._count)[0]
        quotients = self._divide(numerators, decomposition.values, labels)
        at = decomposition.values_at
        if cotangents[at] is not None:
            direction = _separation_speeds(decomposition, labels)
            slopes = self._replay.slopes(decomposition.results, at, direction, stop, read)
            for divisor, slope in decomposition.numerators(slopes).items():
                speeds = divisor(direction)
                is_limit = (divisor(labels) == 0) & (speeds != 0)
                limits = slope / self._xp.where(is_limit, speeds, np.inf)
                quotients[divisor] = quotients[divisor] + limits
        return decomposition.assemble(cotangents[at], quotients)

    def _compare_bases(self, links: Any, replay: Replay) -> tuple[Any, Any, bool]:
        """Compute the cotangent in this basis and in a rotated one.

        Returns the first, a mark on each matrix for which the two differ, and whether the
        cotangent of any other operand of the replayed steps differs too.
        """
        other = with_rotated_clusters(self._plain, *cluster_labels(links, self._count))
        stop, g, operands = replay.until_unchanged(other.results, self._tolerance)
        limit = functools.partial(self._limit_cotangent, links, stop)
        to_a = limit(self._decomposition, self._cotangents, self._numerators, unchanged)

        def mismatch(expected: Any, g: list[Any], read: Function) -> Any:
            numerators = other.numerators(g)
            found = limit(other, g, numerators, read)
            return self._mismatch(links, expected, found, g, numerators)

        expected = plain(to_a)
        if replay.operand_key in operands:
            # The loss also reads the matrix itself, which shows the difference matrix by matrix.
            _, before, now = operands.pop(replay.operand_key)
            expected = expected + (before - now)
        failed = mismatch(expected, g, untraced)
        is_traced = first_recorded(self._cotangents) is not None
        if is_traced and not isinstance(self._decomposition.values, Recorded):
            # An outer tape will differentiate this, but has no decomposition of its own to test.
            ours, theirs = (
                replay.cotangents(x.results, stop, _perturbed) for x in (self._plain, other)
            )
            expected = limit(self._plain, ours, self._plain.numerators(ours), _perturbed)
            failed |= mismatch(expected, theirs, _perturbed)
        weights = self._weights(g)
        weight = self._xp.where(links.any(-1) & self._xp.isfinite(weights), weights, 0).max()
        differs = any(self._differs(*operand, weight) for operand in operands.values())
        return to_a, failed, differs

    def _weights(self, cotangents: Sequence[Any]) -> Any:
        """The size of the vectors' cotangents, for each matrix."""
        return sum(largest(g) for g in self._plain.columns(cotangents) if g is not None)

    def _mismatch(
        self, links: Any, expected: Any, found: Any, cotangents: Sequence[Any], numerators: Terms
    ) -> Any:
        """The matrices whose loss, or whose gradient, is not the same in the other basis."""
        xp, values = self._xp, self._plain.values
        labels = cluster_labels(links, self._count)[0]
        weights = self._weights(cotangents)
        distance = largest(found - expected)

        def is_same(size: Any) -> Any:
            same = distance <= self._tolerance * size
            for divisor, numerator in numerators.items():
                # A numerator is the slope of the loss as the basis turns. It vanishes with the gap.
                allowed = abs(divisor(values)) * (self._count * size)[..., None, None]
                allowed = allowed + self._tolerance * weights[..., None, None]
                same &= ((abs(numerator) <= allowed) | (divisor(labels) != 0)).all((-2, -1))
            return same

        size = xp.maximum(largest(expected), weights / value_scale(self._plain)[..., 0])
        failed = links.any(-1) & xp.isfinite(largest(expected)) & ~is_same(size)
        if failed.any():
            failed &= ~is_same(xp.maximum(size, self._nearby_slopes(links).max(-1)))
        return failed

    def _differs(self, value: Any, before: Any, now: Any, weight: Any) -> bool:
        """Whether the cotangent of another operand changed by more than rounding explains."""
        if not before.size:
            return False
        # What belongs to other matrices of the stack has not moved, and must not set the scale.
        has_moved = self._xp.isfinite(before) & (now != before)
        change, size, scale = (
            self._xp.where(has_moved, abs(x), 0).max() for x in (now - before, before, value)
        )
        # A cotangent that is 0 by symmetry keeps the rounding error of terms of about this size.
        floor = weight / self._xp.maximum(scale, 1)
        return not change <= self._tolerance * (size + floor)
