"""The code of the operations whose core signatures do not say all."""

from __future__ import annotations

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from pyblasops._operations.signatures import parse
from pyblasops._operations.tensors import moved_axes

from .lowering import Lowering
from .strided import ONE, SIZE, ZERO, Strided, extreme, stored

FLOAT64 = np.dtype(np.float64)


class BatchedMatmul(Lowering):
    def arrange_inputs(self) -> None:
        for pair in zip(*(x.shape[:-2] for x in self.inputs.values()), strict=True):
            self.require(*pair)


class Dot(Lowering):
    def arrange_inputs(self) -> None:
        a, b = self.inputs.values()
        if not (a.axes and b.axes):
            self.core = parse("a(), b() -> c()")
        elif len(b.axes) > 2:
            self.core = parse("a(k), b(k,n) -> c(n)")
            self.inputs["a"] = a.with_unit_axes(len(a.axes) - 1, len(b.axes) - 2)
        elif self.keywords["broadcast"] and len(a.axes) == len(b.axes) == 1:
            builder = self.builder
            self.inputs = {"a": a.broadcast(builder, b.shape), "b": b.broadcast(builder, a.shape)}


class Vecdot(Lowering):
    def arrange_inputs(self) -> None:
        self.inputs = {name: x.with_last(self.keywords["axis"]) for name, x in self.inputs.items()}


class Cross(Vecdot):
    def result_shape(self, shape: list[Any]) -> list[Any]:
        axis = self.keywords["axis"] % len(shape)
        return [*shape[:axis], shape[-1], *shape[axis:-1]]

    def arrange_result(self, result: Strided) -> Strided:
        return result.with_last(self.keywords["axis"])


class Addmm(Lowering):
    def add_others(self) -> None:
        letters = [x for x in "mn" if x in self.sizes]
        addend = self.read("input", self.site.dtype)
        addend = addend.broadcast(self.builder, [self.sizes[x] for x in letters])
        if "n" not in letters:
            addend = addend.with_unit_axes(len(addend.axes))
        if "m" not in letters:
            addend = addend.with_unit_axes(len(addend.axes) - 1)
        self.inputs["input"] = addend
        for index, name in enumerate(("alpha", "beta")):
            if name in self.site.operands:
                self.weights[index] = self.read(name, self.site.dtype).data


class Bilinear(Lowering):
    def add_others(self) -> None:
        if "bias" in self.site.operands:
            bias = self.read("bias", self.site.dtype)
            if len(bias.axes) == 2:
                self.require(bias.shape[0], ONE)
            self.inputs["bias"] = Strided(bias.data, bias.axes[-1:])


class Powm(Lowering):
    def add_others(self) -> None:
        self.inputs["t"] = self.read("t", FLOAT64)
        self.join_batch(self.inputs["t"].shape)


class Pinv(Lowering):
    def add_others(self) -> None:
        builder = self.builder
        for name in self.site.operands.keys() & {"rcond", "rtol"}:
            self.inputs["rcond"] = self.read(name, FLOAT64)
        if self.keywords["rtol"] is None:  # the array API's default
            longer = extreme(builder, ">", *self.inputs["a"].shape[-2:])
            epsilon = ir.DoubleType()(float(np.finfo(self.site.dtype).eps))
            cutoff = builder.fmul(builder.sitofp(longer, epsilon.type), epsilon)
            self.inputs["rcond"] = Strided(stored(builder, [cutoff]))


class Lstsq(Lowering):
    def add_others(self) -> None:
        if "rcond" in self.site.operands:
            self.inputs["rcond"] = self.read("rcond", FLOAT64)

    def finish(self, results: list[Any]) -> list[Any]:
        """NumPy gives a single problem no residuals unless it is tall and of full rank."""
        if self.batch:
            return results
        builder, (x, residuals, rank, values) = self.builder, results
        m, n = self.sizes["m"], self.sizes["n"]
        # The rank of a matrix that failed is -1, which is large as an unsigned number.
        is_deficient = builder.icmp_unsigned("<", builder.sext(rank, SIZE), n)
        has_none = builder.or_(builder.icmp_signed("<=", m, n), is_deficient)
        array = self.context.make_array(self.site.return_type[1])(self.context, builder, residuals)
        array.nitems = builder.select(has_none, ZERO, array.nitems)
        array.shape = cgutils.pack_array(builder, [array.nitems])
        return [x, array._getvalue(), rank, values]


class Tensorinv(Lowering):
    """An operand is copied unless it is in C order, where its axes merge."""

    def read_dense(self, name: str, order: tuple[int, ...] = ()) -> Strided:
        kind, value = self.site.operands[name], self.values[name]
        if order or getattr(kind, "layout", "C") != "C":
            function = (lambda x: x.transpose(order).copy()) if order else lambda x: x.copy()
            dense = types.Array(kind.dtype, kind.ndim, "C")
            kind, value = dense, self.converted(function, dense, kind, value)
        return self.view(kind, value, self.site.dtype)

    def read(self, name: str, dtype: Any) -> Strided:
        a, split = self.read_dense(name), self.keywords["ind"]
        self.shape = a.shape[split:] + a.shape[:split]
        self.result_split = len(a.shape[split:])
        return a.merged(self.builder, split, dtype.itemsize)

    def result_shape(self, shape: list[Any]) -> list[Any]:
        return self.shape

    def arrange_result(self, result: Strided) -> Strided:
        return result.merged(self.builder, self.result_split, self.site.dtype.itemsize)


class Tensorsolve(Tensorinv):
    def read(self, name: str, dtype: Any) -> Strided:
        if name == "b":
            return self.arrange_result(self.read_dense(name))
        ndim, b_ndim = (self.site.arrays[x][0] for x in "ab")
        axes = self.keywords["axes"]
        a = self.read_dense(name, () if axes is None else tuple(moved_axes(ndim, axes) or ()))
        self.shape = a.shape[b_ndim - ndim :]
        return a.merged(self.builder, b_ndim - ndim, dtype.itemsize)

    def arrange_result(self, result: Strided) -> Strided:
        row = result.merged(self.builder, 0, self.site.dtype.itemsize)
        return Strided(row.data, row.axes[1:])


UNUSUAL: dict[str, type[Lowering]] = {
    "addmm": Addmm,
    "batched_matmul": BatchedMatmul,
    "bilinear": Bilinear,
    "cross": Cross,
    "dot": Dot,
    "lstsq": Lstsq,
    "pinv": Pinv,
    "powm": Powm,
    "tensorinv": Tensorinv,
    "tensorsolve": Tensorsolve,
    "vecdot": Vecdot,
}
