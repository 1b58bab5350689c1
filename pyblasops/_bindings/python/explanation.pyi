from collections.abc import Callable
from typing import ParamSpec

from .plan import Plan

_P = ParamSpec("_P")

class Planned(BaseException): ...

def explain(function: Callable[_P, object], /, *args: _P.args, **kwargs: _P.kwargs) -> Plan: ...
