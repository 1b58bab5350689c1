"""What `explain` returns."""

from dataclasses import dataclass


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
        return "\n".join(lines if self.copies else [*lines, "  no operand is copied"])
