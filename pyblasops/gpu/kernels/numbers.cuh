// Real and complex numbers, and their exact scaling. The loader defines ELEMENT.
//
// CuPy compiles with -ftz=true, under which float arithmetic takes subnormal numbers for zero. So
// magnitudes are compared by their bits, and `convert` and `shifted` go around the flush.

#define INLINE __device__ __forceinline__

typedef long long Index;

template <class R> struct alignas(2 * sizeof(R)) Complex {
    R re, im;

    Complex() = default;
    INLINE Complex(R re, R im = 0) : re(re), im(im) {}

    friend INLINE Complex operator-(Complex x) { return {-x.re, -x.im}; }
    friend INLINE Complex operator+(Complex x, Complex y) { return {x.re + y.re, x.im + y.im}; }
    friend INLINE Complex operator-(Complex x, Complex y) { return {x.re - y.re, x.im - y.im}; }
    friend INLINE Complex operator*(Complex x, R y) { return {x.re * y, x.im * y}; }
    friend INLINE Complex operator/(Complex x, R y) { return {x.re / y, x.im / y}; }
    friend INLINE Complex operator*(Complex x, Complex y) {
        return {x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re};
    }
    friend INLINE bool operator==(Complex x, Complex y) { return x.re == y.re && x.im == y.im; }
    INLINE void operator+=(Complex y) { *this = *this + y; }
    INLINE void operator-=(Complex y) { *this = *this - y; }
    template <class Factor> INLINE void operator*=(Factor y) { *this = *this * y; }
};

template <class T> INLINE T real_part(T x) { return x; }
template <class T> INLINE T imag_part(T) { return 0; }
template <class T> INLINE T conjugate(T x) { return x; }
template <class T> INLINE T abs1(T x) { return fabs(x); }
template <class T> INLINE T abs2(T x) { return x * x; }
template <class T> INLINE T modulus(T x) { return fabs(x); }
template <class R> INLINE R real_part(Complex<R> x) { return x.re; }
template <class R> INLINE R imag_part(Complex<R> x) { return x.im; }
template <class R> INLINE Complex<R> conjugate(Complex<R> x) { return {x.re, -x.im}; }
template <class R> INLINE R abs1(Complex<R> x) { return fabs(x.re) + fabs(x.im); }
template <class R> INLINE R abs2(Complex<R> x) { return x.re * x.re + x.im * x.im; }
template <class R> INLINE R modulus(Complex<R> x) { return hypot(x.re, x.im); }

template <class T> using RealOf = decltype(real_part(T()));
template <class T> constexpr bool IS_COMPLEX = sizeof(T) != sizeof(RealOf<T>);
template <class T, class U> constexpr bool IS_SAME = false;
template <class T> constexpr bool IS_SAME<T, T> = true;

typedef ELEMENT Element;
typedef RealOf<Element> Real;
typedef Complex<double> Value;  // holds an element of any type

constexpr bool IS_SINGLE = IS_SAME<Real, float>;
constexpr int DIGITS = IS_SINGLE ? 24 : 53, MAX_EXPONENT = IS_SINGLE ? 128 : 1024;
constexpr Real EPSILON = IS_SINGLE ? 0x1p-23 : 0x1p-52, TINY = IS_SINGLE ? 0x1p-126 : 0x1p-1022;
constexpr double LN2 = 0.6931471805599453, PI = 3.141592653589793;

template <class T> INLINE T smaller(T x, T y) { return y < x ? y : x; }
template <class T> INLINE T larger(T x, T y) { return y > x ? y : x; }

template <class T> INLINE void exchange(T& x, T& y) {
    T first = x;
    x = y, y = first;
}

template <class To, class From> INLINE To convert(From x) {
    if constexpr (IS_COMPLEX<To>) {
        return {convert<RealOf<To>>(real_part(x)), convert<RealOf<To>>(imag_part(x))};
    } else if constexpr (IS_COMPLEX<From>) {
        return convert<To>(x.re);
    } else {
        To result = (To)x;
#ifdef __CUDA_ARCH__
        if constexpr (IS_SAME<From, float> && IS_SAME<To, double>) {
            asm("cvt.f64.f32 %0, %1;" : "=d"(result) : "f"(x));
        } else if constexpr (IS_SAME<From, double> && IS_SAME<To, float>) {
            asm("cvt.rn.f32.f64 %0, %1;" : "=f"(result) : "d"(x));
        }
#endif
        return result;
    }
}

// The bits of magnitudes sort as they do, with NaN above inf.
INLINE unsigned size_bits(float x) { return __float_as_uint(x) & ~0u >> 1; }
INLINE unsigned long long size_bits(double x) { return __double_as_longlong(x) & ~0ull >> 1; }
INLINE float from_bits(unsigned bits) { return __uint_as_float(bits); }
INLINE double from_bits(unsigned long long bits) { return __longlong_as_double(bits); }

template <class R> INLINE auto size_bits(Complex<R> x) {
    return larger(size_bits(x.re), size_bits(x.im));
}

typedef decltype(size_bits(Real())) Bits;

// Within a factor of 1.5 of the modulus, and never overflowing.
template <class T> INLINE double magnitude(T x) { return convert<double>(from_bits(size_bits(x))); }

template <class T> INLINE T not_a_number() {
    double nan = from_bits(~0ull >> 1);
    return convert<T>(Value(nan, nan));
}

// For an exponent in the range of normal numbers.
INLINE Real power_of_two(int exponent) {
    return from_bits(Bits(exponent + MAX_EXPONENT - 1) << (DIGITS - 1));
}

// The power of two that takes x nearest to a magnitude between 1 and 2.
template <class T> INLINE Real unit_for(T x) {
    int exponent = int(size_bits(x) >> (DIGITS - 1)) - (MAX_EXPONENT - 1);
    return power_of_two(larger(-exponent, 2 - MAX_EXPONENT));
}

INLINE Complex<Real> operator/(Complex<Real> x, Complex<Real> y) {
    Real unit = unit_for(y);
    y *= unit;
    return x * conjugate(y) / abs2(y) * unit;
}

// x times 2^bits.
template <class T> INLINE T shifted(T x, int bits) {
    if constexpr (IS_SAME<RealOf<T>, Real>) {
        // Within this reach, what a float product flushes is below the rounding of its matrix.
        constexpr int REACH = MAX_EXPONENT - DIGITS * 3 / 2;
        if (-REACH < bits && bits < REACH) return x * power_of_two(bits);
    }
    Value wide = convert<Value>(x);
    return convert<T>(Value(ldexp(wide.re, bits), IS_COMPLEX<T> ? ldexp(wide.im, bits) : 0));
}

// Elimination is given room for its elements to grow by 2^26. As `_HEADROOM` in _stacks.py.
constexpr int ELIMINATION_CEILING = MAX_EXPONENT - 26;

// What takes an exponent to between 0 and `ceiling`. It is even, so that a root can halve it.
INLINE int shift_into_range(int exponent, int ceiling) {
    int excess = exponent < 0 ? exponent : larger(exponent - ceiling, 0);
    return -(excess / 2 * 2);
}

INLINE int shift_for(double largest, int ceiling) {
    return largest > 0 && isfinite(largest) ? shift_into_range(ilogb(largest), ceiling) : 0;
}

// Whether a matrix of this size is safe to eliminate as it is.
INLINE bool is_moderate(double largest) {
    constexpr double BOUND = IS_SINGLE ? 0x1p32 : 0x1p256;
    return largest == 0 || (1 / BOUND < largest && largest < BOUND);
}

INLINE int elimination_shift(double largest) {
    return is_moderate(largest) ? 0 : shift_for(largest, ELIMINATION_CEILING);
}

// The number of modulus 1 in the direction of x, or 1 for zero.
template <class T> INLINE T direction(T x) {
    if constexpr (IS_COMPLEX<T>) return x == 0 ? 1 : x / modulus(x);
    else return isnan(x) ? x : x < 0 ? -1 : 1;
}
