from collections.abc import Callable
from typing import Any, Generic, TypeVar, final

_Result = TypeVar("_Result")

@final
class PerThread(Generic[_Result]):
    def __init__(self, make: Callable[[], Any]) -> None: ...
    def __call__(self, *arguments: Any, **keywords: Any) -> _Result: ...
    @property
    def __wrapped__(self) -> Callable[..., _Result]: ...

def lru_cache(
    maxsize: int | None = 128, typed: bool = False
) -> Callable[[Callable[..., _Result]], PerThread[_Result]]: ...
