from collections.abc import Callable
from typing import Any, TypeVar, final

_Result = TypeVar("_Result")

def with_lapack_signs(result: _Result) -> _Result: ...

@final
class Tally:
    @property
    def calls(self) -> int: ...
    @property
    def nanoseconds(self) -> int: ...

@final
class Recorder: ...

@final
class Hook:
    def __init__(
        self,
        target: object,
        names: tuple[str | None, ...],
        checks: int,
        taker: Callable[..., Any] | None,
        bare: Callable[..., Any] | None,
    ) -> None: ...
    @property
    def tallies(self) -> dict[str, Tally]: ...
    def switch_on(self) -> None: ...
    def switch_off(self) -> None: ...
