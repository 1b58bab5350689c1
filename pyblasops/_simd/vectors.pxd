# The vector types of include/pyblasops/simd.hpp. A kernel is written once over the fused tag L:
# Num[L] is one real or complex number per lane, and each lane works on its own matrix.

from pyblasops._core.view cimport Index


# `outlined(function[L], ...)` calls the module's one out-of-line copy of an inline function. Where
# no size is constant, a copy at each call would gain nothing and take long to compile.
cdef extern from * nogil:
    """
    template <auto function, class... Arguments>
    __attribute__((noinline)) static void call_outlined(Arguments... arguments) {
        function(arguments...);
    }
    #define outlined(function, ...) call_outlined<function>(__VA_ARGS__)
    """
    void outlined(...)
    bint is_constant "__builtin_constant_p"(Index)
    int lowest_bit "__builtin_ctzll"(unsigned long long)

cdef extern from "pyblasops/simd.hpp" namespace "simd" nogil:
    const int ISA
    const int REGISTERS
    const bint UNROLLS
    const bint HAS_ONE_LANE

    cppclass F32:
        pass
    cppclass F64:
        pass
    cppclass C64:
        pass
    cppclass C128:
        pass
    cppclass U32:
        pass
    cppclass U64:
        pass
    cppclass OneF32:
        pass
    cppclass OneF64:
        pass
    cppclass OneU32:
        pass
    cppclass OneU64:
        pass
    cppclass OneC64:
        pass
    cppclass OneC128:
        pass

    cppclass Mask[L]:
        Mask operator&(Mask)
        Mask operator|(Mask)
        Mask operator~()
        bint any()
        unsigned bits()
        Real[L] select(Real[L], Real[L])
        Real[L] select(Real[L], double)
        Real[L] select(double, Real[L])
        Num[L] select(Num[L], Num[L])
        Num[L] select(Num[L], double)
        Num[L] select(double, Num[L])

    cppclass Real[L]:
        const int width
        const double epsilon
        const double tiny
        Real& operator=(double)
        Real operator-()
        Real operator+(Real)
        Real operator+(double)
        Real operator-(Real)
        Real operator-(double)
        Real operator*(Real)
        Real operator*(double)
        Real operator/(Real)
        Mask[L] operator==(Real)
        Mask[L] operator==(double)
        Mask[L] operator<(Real)
        Mask[L] operator<(double)
        Mask[L] operator<=(Real)
        Mask[L] operator<=(double)
        Mask[L] operator>(Real)
        Mask[L] operator>(double)
        Real abs1()
        Real abs2()
        Real sqrt()
        Real reciprocal()
        Real max(Real)
        Real min(Real)
        Real with_sign_of(Real)
        Real binade()
        Real inverse_power()
        Real exponent()
        Real exp2()
        double lane(int)
        void set_lane(int, double)
        void store_lane(int, char*)
        double sum()
        double largest()

    cppclass Num[L]:
        const int width
        const int itemsize
        const int chunk
        const bint is_complex
        const double epsilon
        const double tiny
        Num& operator=(double)
        Num& operator=(Real[L])
        Num operator-()
        Num operator+(Num)
        Num operator+(double)
        Num operator-(Num)
        Num operator*(Num)
        Num operator*(Real[L])
        Num operator/(Num)
        Num operator/(Real[L])
        void add_product(Num, Num)
        void subtract_product(Num, Num)
        void add_pair_products(Num, Num)
        void add_quad_products(Num, Num)
        void keep_first(Index count)
        void keep_in_register()
        void set(double real, double imag)
        Real[L] real()
        Real[L] imag()
        Real[L] abs1()  # |re| + |im|
        Real[L] abs2()  # the square of the modulus
        Num conj()
        void regroup(int length, bint joins)
        Num merged(Num, int distance)
        Num scaled(double real, double imag)
        Num reciprocal()
        void broadcast(const char*)
        void load(const char*, Index count)
        void store(char*, Index count)
        void load_unordered(const char*, Index count)
        void store_unordered(char*, Index count)
        void load_lane(int, const char*)
        void store_lane(int, char*)
        void gather(char** places, Index offset)
        void load_chunk(Index stride, char** places, Index offset)
        void store_chunk(Index stride, char** places, Index offset)

ctypedef fused L:
    F32
    F64
    C64
    C128
    OneF32
    OneF64
    OneC64
    OneC128

ctypedef fused Floating:
    F32
    F64
    C64
    C128

# Only these get constant sizes. Complex arithmetic hides the cost of short loops, and one matrix in
# single precision is usually widened.
ctypedef fused Unrolled:
    F32
    F64
    OneF64
