"""Tells Numba of each operation that a routine computes."""

from __future__ import annotations

import inspect
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

import pyblasops
from pyblasops._operations.record import Operation
from pyblasops._operations.routines import Routine

from .lowering import Lowering
from .sites import Site
from .unusual import UNUSUAL


def register(record: Operation[...]) -> None:
    """`@overload` would compile a Python function for each call, which takes many times as long."""
    function = getattr(pyblasops, record.name)
    # Numba cannot fold the other kinds of parameter. The required ones need no default.
    plain = inspect.Parameter.POSITIONAL_OR_KEYWORD
    folding = inspect.Signature(
        [inspect.Parameter(x, plain, default=None) for x in record.defaults]
    )

    def infer(self: Any, args: Any, kws: Any) -> Any:
        try:
            given = record.signature.bind(*args, **kws).arguments
        except TypeError as error:
            raise TypingError(f"{record.name}: {error}") from None
        kinds = [given.get(name, types.Omitted(x)) for name, x in record.defaults.items()]
        return Site(record, kinds).return_type(*kinds).replace(pysig=folding)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        site = Site(record, signature.args)
        values = dict(zip(record.defaults, arguments, strict=True))
        for name, kind in zip(record.defaults, signature.args, strict=True):
            if name == "lu_and_piv":
                values["lu"], values["piv"] = cgutils.unpack_tuple(builder, values[name])
            elif name in site.switches:
                values[name] = context.is_true(builder, kind, values[name])
            elif name in site.operands and isinstance(kind, types.Omitted):
                values[name] = context.get_constant_generic(
                    builder, site.operands[name], kind.value
                )
        return UNUSUAL.get(record.name, Lowering)(site, context, builder, values).generate()

    fields = {"key": function, "generic": infer, "prefer_literal": True}
    infer_global(function, types.Function(type(record.name, (AbstractTemplate,), fields)))
    lower_builtin(function, types.VarArg(types.Any))(lower)


for _record in {record for routine in Routine for record in routine.records}:
    register(_record)
