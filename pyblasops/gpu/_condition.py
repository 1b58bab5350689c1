"""The condition of matrices once their rows and columns are equilibrated, so free of units."""

from __future__ import annotations

from ._device import OP_C, OP_N, Array, cupy, launch
from ._routines import Systems
from ._stacks import column_major, norm


class Equilibration:
    """The largest magnitude in each row, and in each column after the rows are divided by theirs.

    Its methods give the two 1-norms whose product is the condition, as `Stack.report` takes them.
    """

    def __init__(self, a: Array) -> None:
        sizes = cupy.abs(a)
        self._rows = sizes.max(axis=2, keepdims=True)
        sizes = sizes / self._rows
        self._columns = sizes.max(axis=1, keepdims=True)
        self._norm = norm(sizes / self._columns)

    @classmethod
    def if_needed(cls, a: Array, errors: str) -> Equilibration | None:
        return cls(a) if errors == "raise" and a.size else None

    def norms(self, inverses: Array) -> tuple[Array, Array]:
        return self._norm, norm(inverses * self._rows.mT * self._columns.mT)

    def estimated_norms(self, lu: Array, pivots: Array) -> tuple[Array, Array]:
        """The inverse's is a lower bound, tight for a nearly singular matrix.

        This is one step of Hager's estimator.
        """
        count, side, _ = lu.shape
        probes = column_major(count, side, 1, lu.dtype)
        systems = Systems(lu, (count,), probes, (count,))
        for op, scales in ((OP_N, self._rows), (OP_C, self._columns.mT)):
            launch("Probe", lu.dtype.char, probes.size, probes, side, op == OP_N)
            probes *= scales
            systems.getrs(pivots, op)
        return self._norm, norm((probes * self._rows).mT)
