"""The ways in which an array's values may lie in memory.

`LAYOUTS[name].of(array)` is an equal array in a buffer of its own. The bytes between its elements
are all ones, which is NaN in every floating type, so a stray read spoils the result.
"""

from dataclasses import dataclass

import numpy as np

FILLER = 0xFF


def heap(size):
    return np.empty(size, np.uint8)


@dataclass(frozen=True)
class Layout:
    order: str = "rows"  # which axes vary fastest: rows, columns, fortran or batch
    padding: int = 0  # unused elements at the end of every axis
    step: float = 1  # distance between neighbours on the fastest axis, in elements
    extra_bytes: int = 0  # added to that distance
    reversed_axes: tuple = (0, 0)  # the bounds of a slice of the axes
    offset: int = 0  # bytes before the first element
    swapped: bool = False

    def axes(self, ndim):
        """From the fastest to the slowest."""
        axes = list(range(ndim))[::-1]
        return {
            "rows": axes,
            "columns": axes[:2][::-1] + axes[2:],
            "fortran": axes[::-1],
            "batch": axes[2:] + axes[:2],
        }[self.order]

    def of(self, array, allocate=heap):
        """`allocate(size)` gives the bytes, of which the last belongs to an element."""
        array = np.asarray(array)
        strides = [0] * array.ndim
        stride = int(self.step * array.itemsize) + self.extra_bytes
        for axis in self.axes(array.ndim):
            strides[axis] = stride
            stride *= max(array.shape[axis], 1) + self.padding
        span = sum(max(n - 1, 0) * s for n, s in zip(array.shape, strides, strict=True))
        buffer = allocate(self.offset + span + array.itemsize)
        buffer[:] = FILLER
        dtype = array.dtype.newbyteorder() if self.swapped else array.dtype
        view = np.ndarray(array.shape, dtype, buffer, self.offset, strides)
        if flipped := tuple(range(array.ndim))[slice(*self.reversed_axes)]:
            view = np.flip(view, flipped)
        view[...] = array
        return view


# Those that BLAS takes as they are.
BLAS_LAYOUTS = {
    "contiguous": Layout(),
    "transposed": Layout("columns"),
    "sliced": Layout(padding=3),
    "sliced-transposed": Layout("columns", padding=2),
}
ALIGNED_LAYOUTS = BLAS_LAYOUTS | {
    "fortran": Layout("fortran"),
    "batch-last": Layout("batch"),
    "batch-reversed": Layout(reversed_axes=(0, -2)),
    "stepped": Layout(step=2, padding=1),
    "reversed": Layout(reversed_axes=(0, None)),
    "columns-reversed": Layout(reversed_axes=(-1, None)),
}
LAYOUTS = ALIGNED_LAYOUTS | {
    "swapped": Layout(swapped=True),
    "unaligned": Layout(offset=1),
    "record-field": Layout(extra_bytes=1),
    # NumPy flags such a complex array as aligned, though its stride is no whole element.
    "half-step": Layout(step=1.5),
}


def gaps_are_untouched(view):
    """Whether only the elements of a `Layout.of` array were written. Erases them."""
    view[...] = np.full(view.itemsize, FILLER, np.uint8).view(view.dtype)[0]
    return bool((view.base == FILLER).all())
