# Calls the routine of a type, and passes each number by reference, as Fortran takes it.

from pyblasops._core.view cimport DType


cdef extern from * nogil:
    """
    #include <type_traits>
    #ifndef BLAS_INT
    #define BLAS_INT int
    #endif
    template <class Pointer> struct Reference {
        std::remove_pointer_t<Pointer> value;
        operator Pointer() { return &value; }
    };
    template <class Pointer, class Argument> static inline auto by_reference(Argument argument) {
        if constexpr (std::is_pointer_v<Argument>) return (Pointer)argument;
        else return Reference<Pointer>{std::remove_pointer_t<Pointer>(argument)};
    }
    template <class... Pointers, class... Arguments>
    static inline void call(void (*routine)(Pointers...), Arguments... arguments) {
        routine(by_reference<Pointers>(arguments)...);
    }
    template <class S, class D, class... Arguments>
    static inline void by_precision(int dtype, S s, D d, Arguments... arguments) {
        dtype & 1 ? call(d, arguments...) : call(s, arguments...);
    }
    template <class S, class D, class C, class Z, class... Arguments>
    static inline void by_type(int dtype, S s, D d, C c, Z z, Arguments... arguments) {
        dtype & 2 ? by_precision(dtype, c, z, arguments...)
                  : by_precision(dtype, s, d, arguments...);
    }
    """
    ctypedef int blas_int "BLAS_INT"
    void call(...)
    void by_precision(DType dtype, ...)
    void by_type(DType dtype, ...)
