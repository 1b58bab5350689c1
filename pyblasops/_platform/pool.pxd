cdef enum:
    MAX_THREADS = 64  # OpenBLAS has buffers for no more callers than this
    MAX_TILES = 0xffffff

ctypedef void (*Tile)(void* context, Py_ssize_t tile, int thread) noexcept nogil

cdef void prepare_workers_with(void (*function)() noexcept nogil) noexcept nogil
cdef void parallel(Tile function, void* context, Py_ssize_t tiles, int threads) noexcept nogil
cdef int worth_waking(int threads, double nanoseconds) noexcept nogil
