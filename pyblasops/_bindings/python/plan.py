"""What `explain` returns."""

from dataclasses import dataclass

from pyblasops._operations import OPERATIONS
from pyblasops._operations.record import Types

_NOT_COMPUTED_HERE = ("empty", "fill", "numpy", "autograd", "gpu")


@dataclass(frozen=True)
class Plan:
    """How a call would run."""

    operation: str
    route: str
    transposed: tuple[bool, ...]  # whether BLAS reads each factor as column-major
    copies: dict[str, str]  # why each operand that is copied or packed needs it
    threads: int
    count: int  # of problems, after folding

    def __str__(self) -> str:
        lines = [
            f"{self.operation}: route {self.route}, {self.count} problem(s), "
            f"{self.threads} thread(s)"
        ]
        if self.transposed:
            lines.append("  flags: " + "".join("NT"[flag] for flag in self.transposed))
        lines += [f"  {name} is copied: {reason}" for name, reason in self.copies.items()]
        if self.route in _NOT_COMPUTED_HERE:
            return "\n".join(lines)
        if OPERATIONS[self.operation].types is Types.FLOATING:
            lines.append("  it may take a working copy of each matrix")
        elif not self.copies:
            lines.append("  no operand is copied")
        return "\n".join(lines)
