# A thread's floating-point mode, and its flags.

cdef extern from "<fenv.h>" nogil:
    ctypedef struct fenv_t:
        pass
    int fegetenv(fenv_t*)
    int fesetenv(const fenv_t*)
    enum:
        FE_INVALID
        FE_OVERFLOW
        FE_UNDERFLOW
    int fetestexcept(int flags)
    int feclearexcept(int flags)
    int feraiseexcept(int flags)
