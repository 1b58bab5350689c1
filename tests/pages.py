"""Address space of which only chosen pages can be touched."""

import contextlib
import ctypes
import mmap
import sys
import weakref
from ctypes import c_size_t, c_void_p

import numpy as np

SIZE = mmap.PAGESIZE

if sys.platform == "win32":
    COMMIT, RESERVE, RELEASE, READ_WRITE = 0x1000, 0x2000, 0x8000, 4
    system = ctypes.WinDLL("kernel32")
    system.VirtualAlloc.restype = c_void_p

    def reserve(size):
        start = system.VirtualAlloc(None, c_size_t(size), RESERVE, READ_WRITE)
        memory = (ctypes.c_char * size).from_address(start)
        weakref.finalize(memory, system.VirtualFree, c_void_p(start), c_size_t(0), RELEASE)
        return memory

    def open_pages(start, size):
        assert system.VirtualAlloc(c_void_p(start), c_size_t(size), COMMIT, READ_WRITE)

else:
    NO_RESERVE = 0x4000 if sys.platform == "linux" else 0
    system = ctypes.CDLL(None)

    def reserve(size):
        memory = mmap.mmap(-1, size, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | NO_RESERVE)
        with contextlib.suppress(AttributeError, OSError):  # they make reading zeros much faster
            memory.madvise(mmap.MADV_HUGEPAGE)
        protect(ctypes.addressof(ctypes.c_char.from_buffer(memory)), size, 0)
        return memory

    def open_pages(start, size):
        protect(start, size, mmap.PROT_READ | mmap.PROT_WRITE)

    def protect(start, size, access):
        assert system.mprotect(c_void_p(start), c_size_t(size), access) == 0


def forbidden(count, dtype=np.uint8):
    """An array that takes no memory, and crashes whoever touches it."""
    return np.frombuffer(reserve(count * np.dtype(dtype).itemsize), dtype)


def allowed(part):
    """A contiguous part of a forbidden array, as zeros that take memory only once written."""
    offset = part.ctypes.data % SIZE
    if part.size:
        open_pages(part.ctypes.data - offset, part.nbytes + offset)
    return part
