from libc.stdint cimport int64_t, uint8_t


cdef extern from * nogil:
    """
    #define atomic_get(place) __atomic_load_n(place, __ATOMIC_SEQ_CST)
    #define atomic_set(place, value) __atomic_store_n(place, value, __ATOMIC_SEQ_CST)
    #define atomic_add(place, value) __atomic_add_fetch(place, value, __ATOMIC_SEQ_CST)
    #define atomic_replace(place, old, value) __sync_bool_compare_and_swap(place, old, value)
    """
    int64_t atomic_get(int64_t* place)
    void atomic_set(int64_t* place, int64_t value)
    void atomic_set_byte "atomic_set"(uint8_t* place, uint8_t value)
    int64_t atomic_add(int64_t* place, int64_t value)
    bint atomic_replace(int64_t* place, int64_t old, int64_t value)
