// Real and complex arithmetic on the registers of simd.hpp, and the tags that name each type.
#pragma once

namespace simd {

template <class T, int W> struct Reals : Movable<Reals<T, W>, T, W, 1> {
    using V = Raw<T, W>;
    using Bits = Raw<IntegerOf<T>, W>;
    using Mask = Truths<T, W>;
    static constexpr int FRACTION = std::numeric_limits<T>::digits - 1;
    static constexpr IntegerOf<T> BIAS = std::numeric_limits<T>::max_exponent - 1;
    static constexpr IntegerOf<T> SIGN = std::numeric_limits<IntegerOf<T>>::min();
    V raw;

    Reals() = default;
    SIMD_INLINE Reals(double value) : raw(T(value) - V{}) {}
    static SIMD_INLINE Reals of(V raw) { Reals result; result.raw = raw; return result; }
    static SIMD_INLINE Reals of_bits(Bits bits) { return of(bits_as<V>(bits)); }
    static SIMD_INLINE Reals choose(Mask mask, Reals yes, Reals no) { return of(mask.blend(yes.raw, no.raw)); }
    SIMD_INLINE V& component(int) { return raw; }
    SIMD_INLINE Bits bits() const { return bits_as<Bits>(raw); }

    SIMD_INLINE Reals operator-() const { return of(-raw); }
    SIMD_INLINE Reals operator+(Reals x) const { return of(raw + x.raw); }
    SIMD_INLINE Reals operator-(Reals x) const { return of(raw - x.raw); }
    SIMD_INLINE Reals operator*(Reals x) const { return of(raw * x.raw); }
    SIMD_INLINE Reals operator/(Reals x) const { return of(raw / x.raw); }
    SIMD_INLINE void operator+=(Reals x) { raw += x.raw; }
    SIMD_INLINE void operator-=(Reals x) { raw -= x.raw; }
    SIMD_INLINE void operator*=(Reals x) { raw *= x.raw; }
    SIMD_INLINE void add_product(Reals x, Reals y) { raw += x.raw * y.raw; }
    SIMD_INLINE void subtract_product(Reals x, Reals y) { raw -= x.raw * y.raw; }
    // Each word holds two int16, and gains the sum of their products.
    SIMD_INLINE void add_pair_products(Reals x, Reals y) {
#if defined(__AVX512F__)
        raw += (V)_mm512_madd_epi16((__m512i)x.raw, (__m512i)y.raw);
#elif defined(__AVX2__)
        raw += (V)_mm256_madd_epi16((__m256i)x.raw, (__m256i)y.raw);
#endif
        this->keep_in_register();
    }
    // The same for four bytes, those of x unsigned. With AVX-512, check the CPU for VNNI first.
    SIMD_INLINE void add_quad_products(Reals x, Reals y) {
#if defined(__AVX512F__)
        asm("vpdpbusd %2, %1, %0" : "+v"(raw) : "v"(x.raw), "v"(y.raw));
#else
        for (int shift = 0; shift < 32; shift += 8)
            raw += (x.raw >> shift & 255) * (V)((Bits)(y.raw << (24 - shift)) >> 24);
#endif
    }
    SIMD_INLINE Mask operator==(Reals x) const { return Mask::template compare<0>(raw, x.raw); }
    SIMD_INLINE Mask operator<(Reals x) const { return Mask::template compare<1>(raw, x.raw); }
    SIMD_INLINE Mask operator<=(Reals x) const { return Mask::template compare<2>(raw, x.raw); }
    SIMD_INLINE Mask operator>(Reals x) const { return x < *this; }

    SIMD_INLINE void set(double real, double) { *this = real; }
    SIMD_INLINE Reals real() const { return *this; }
    SIMD_INLINE Reals imag() const { return 0.0; }
    SIMD_INLINE Reals scaled(double real, double) const { return *this * real; }
    SIMD_INLINE Reals conj() const { return *this; }
    SIMD_INLINE Reals abs1() const {
        if constexpr (W == 1) return of(std::fabs(raw));
        else return of_bits(bits() & ~SIGN);
    }
    SIMD_INLINE Reals abs2() const { return *this * *this; }
    SIMD_INLINE Reals reciprocal() const { return Reals(1.0) / *this; }
    SIMD_INLINE Reals max(Reals x) const { return of(raw > x.raw ? raw : x.raw); }
    SIMD_INLINE Reals min(Reals x) const { return of(raw < x.raw ? raw : x.raw); }
    SIMD_INLINE Reals with_sign_of(Reals x) const { return of_bits(bits() | (x.bits() & SIGN)); }
    SIMD_INLINE Reals sqrt() const {
        if constexpr (W == 1) return of(std::sqrt(raw));
#if defined(__AVX512F__)
        else if constexpr (sizeof(T) == 4) return of(_mm512_sqrt_ps(raw));
        else return of(_mm512_sqrt_pd(raw));
#elif defined(__AVX2__)
        else if constexpr (sizeof(T) == 4) return of(_mm256_sqrt_ps(raw));
        else return of(_mm256_sqrt_pd(raw));
#else
        else {
            V result;
            for (int i = 0; i < W; i++) result[i] = std::sqrt(raw[i]);
            return of(result);
        }
#endif
    }
    SIMD_INLINE T lane(int i) const {
        if constexpr (W == 1) return raw;
        else return raw[i];
    }
    SIMD_INLINE void set_lane(int i, double value) { T narrow = value; this->load_lane(i, (char*)&narrow); }
    SIMD_INLINE T sum() const {
        if constexpr (W == 1) return raw;
        else {
            Reals<T, W / 2> halves[2];
            std::memcpy((void*)halves, &raw, sizeof raw);
            return (halves[0] + halves[1]).sum();
        }
    }
    SIMD_INLINE T largest() const {
        if constexpr (W == 1) return raw;
        else {
            Reals<T, W / 2> halves[2];
            std::memcpy((void*)halves, &raw, sizeof raw);
            return halves[0].max(halves[1]).largest();
        }
    }

    // The power of two at or below a magnitude, kept where its reciprocal is a normal number.
    SIMD_INLINE Reals binade() const {
        return of_bits(max(this->tiny).min(1 / this->tiny).bits() & ((2 * BIAS + 1) << FRACTION));
    }
    // The next three convert between 2^e, 2^-e and e, exactly.
    SIMD_INLINE Reals inverse_power() const { return of_bits((2 * BIAS << FRACTION) - bits()); }
    SIMD_INLINE Reals exponent() const {
        const Reals shifter = 1 / this->epsilon;
        return of_bits(bits() >> FRACTION | shifter.bits()) - (shifter + BIAS);
    }
    SIMD_INLINE Reals exp2() const {
        return of_bits(((*this + (1 / this->epsilon + BIAS)).bits() & (2 * BIAS + 1)) << FRACTION);
    }
};

template <class T, int W> struct Complexes : Movable<Complexes<T, W>, T, W, 2> {
    using R = Reals<T, W>;
    Raw<T, W> re, im;

    Complexes() = default;
    SIMD_INLINE Complexes(R real, R imag = 0.0) : re(real.raw), im(imag.raw) {}
    SIMD_INLINE Complexes(double value) : Complexes(R(value)) {}
    static SIMD_INLINE Complexes choose(Truths<T, W> mask, Complexes yes, Complexes no) {
        return {mask.select(yes.real(), no.real()), mask.select(yes.imag(), no.imag())};
    }
    SIMD_INLINE Raw<T, W>& component(int i) { return i ? im : re; }

    SIMD_INLINE Complexes operator-() const { return {-real(), -imag()}; }
    SIMD_INLINE Complexes operator+(Complexes x) const { return {real() + x.real(), imag() + x.imag()}; }
    SIMD_INLINE Complexes operator-(Complexes x) const { return {real() - x.real(), imag() - x.imag()}; }
    SIMD_INLINE Complexes operator*(R x) const { return {real() * x, imag() * x}; }
    SIMD_INLINE Complexes operator/(R x) const { return {real() / x, imag() / x}; }
    SIMD_INLINE Complexes operator*(Complexes x) const {
        return {R::of(re * x.re - im * x.im), R::of(re * x.im + im * x.re)};
    }
    SIMD_INLINE Complexes operator/(Complexes x) const {
        R scale = x.abs1().binade().inverse_power();  // the reciprocal of a tiny x would overflow
        x = x * scale;
        return *this * scale * (x.conj() * x.abs2().reciprocal());
    }
    SIMD_INLINE void operator+=(Complexes x) { *this = *this + x; }
    SIMD_INLINE void operator-=(Complexes x) { *this = *this - x; }
    template <class X> SIMD_INLINE void operator*=(X x) { *this = *this * x; }
    SIMD_INLINE void add_product(Complexes x, Complexes y) {
        re = re + x.re * y.re - x.im * y.im;
        im = im + x.re * y.im + x.im * y.re;
    }
    SIMD_INLINE void subtract_product(Complexes x, Complexes y) {
        re = re - x.re * y.re + x.im * y.im;
        im = im - x.re * y.im - x.im * y.re;
    }

    SIMD_INLINE void set(double real, double imag) { *this = Complexes(R(real), R(imag)); }
    SIMD_INLINE R real() const { return R::of(re); }
    SIMD_INLINE R imag() const { return R::of(im); }
    // A real factor scales each part alone, so that an inf in one does not spoil the other.
    SIMD_INLINE Complexes scaled(double real, double imag) const {
        return imag ? *this * Complexes(R(real), R(imag)) : *this * R(real);
    }
    SIMD_INLINE Complexes conj() const { return {real(), -imag()}; }
    SIMD_INLINE R abs1() const { return real().abs1() + imag().abs1(); }
    SIMD_INLINE R abs2() const { return R::of(re * re + im * im); }
    SIMD_INLINE Complexes reciprocal() const {
        R scale = abs1().binade().inverse_power();  // so that the square cannot overflow
        Complexes scaled = *this * scale;
        return scaled.conj() * (scale / scaled.abs2());
    }
};

// x y + z, rounded once whatever the compiler would choose. It is slow on the x86 baseline.
template <class R> SIMD_INLINE R multiply_add(R x, R y, R z) {
    if constexpr (R::width == 1) z.raw = std::fma(x.raw, y.raw, z.raw);
#if defined(__AVX512F__)
    else if constexpr (R::itemsize == 4) z.raw = _mm512_fmadd_ps(x.raw, y.raw, z.raw);
    else z.raw = _mm512_fmadd_pd(x.raw, y.raw, z.raw);
#elif defined(__AVX2__)
    else if constexpr (R::itemsize == 4) z.raw = _mm256_fmadd_ps(x.raw, y.raw, z.raw);
    else z.raw = _mm256_fmadd_pd(x.raw, y.raw, z.raw);
#else
    else
        for (int i = 0; i < R::width; i++) z.raw[i] = std::fma(x.raw[i], y.raw[i], z.raw[i]);
#endif
    return z;
}

template <class T, bool IsComplex, int W = BYTES / sizeof(T)> struct Tag {
    using Real = Reals<T, W>;
    using Num = std::conditional_t<IsComplex, Complexes<T, W>, Real>;
    using Mask = Truths<T, W>;
};
template <class L> using Real = typename L::Real;
template <class L> using Num = typename L::Num;
template <class L> using Mask = typename L::Mask;

using F32 = Tag<float, false>;
using F64 = Tag<double, false>;
using C64 = Tag<float, true>;
using C128 = Tag<double, true>;
using U32 = Tag<uint32_t, false>;
using U64 = Tag<uint64_t, false>;
using OneF32 = Tag<float, false, 1>;
using OneF64 = Tag<double, false, 1>;
using OneU32 = Tag<uint32_t, false, 1>;
using OneU64 = Tag<uint64_t, false, 1>;
using OneC64 = Tag<float, true, 1>;
using OneC128 = Tag<double, true, 1>;

}  // namespace simd
