# What the processor can run. __builtin_cpu_supports needs a library that clang-cl does not link.

cdef extern from * nogil:
    """
    namespace cpu {
    #if defined(__aarch64__)
    inline constexpr bool IS_ARM = true;
    #else
    inline constexpr bool IS_ARM = false;
    #endif
    #if defined(__x86_64__)
    struct Leaf { unsigned eax, ebx, ecx, edx; };
    static inline Leaf leaf(unsigned number) {
        Leaf l;
        __asm__("cpuid" : "=a"(l.eax), "=b"(l.ebx), "=c"(l.ecx), "=d"(l.edx) : "a"(number), "c"(0));
        return l;
    }
    static inline bool has(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }
    // An instruction set is usable only if the system saves its registers.
    static inline bool saves(unsigned registers) {
        unsigned low, high;
        __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
        return has(low, registers);
    }
    static inline bool has_avx2() {
        const unsigned FMA = 1 << 12, XGETBV = 1 << 27, AVX2 = 1 << 5, YMM = 0x06;
        return leaf(0).eax >= 7 && has(leaf(1).ecx, FMA | XGETBV) && has(leaf(7).ebx, AVX2)
               && saves(YMM);
    }
    static inline bool has_avx512() {
        const unsigned F = 1 << 16, DQ = 1 << 17, BW = 1 << 30, VL = 1u << 31, ZMM = 0xe0;
        return has_avx2() && has(leaf(7).ebx, F | DQ | BW | VL) && saves(ZMM);
    }
    static inline bool has_vnni() { return has_avx512() && has(leaf(7).ecx, 1 << 11); }
    static inline bool is_amd() { return leaf(0).ebx == 0x68747541; }  // "Auth"enticAMD
    #else
    static inline bool has_avx2() { return false; }
    [[maybe_unused]] constexpr auto has_avx512 = has_avx2, has_vnni = has_avx2, is_amd = has_avx2;
    #endif
    }
    """
    const bint IS_ARM "cpu::IS_ARM"
    bint has_avx2 "cpu::has_avx2"()
    bint has_avx512 "cpu::has_avx512"()
    bint has_vnni "cpu::has_vnni"()
    bint is_amd "cpu::is_amd"()
