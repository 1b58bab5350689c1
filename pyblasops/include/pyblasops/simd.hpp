// The vector types of the kernels. Private: the public interface is pyblasops.h.
//
// A tag such as F64 names a scalar type and a number of lanes. Real<tag>, Num<tag> (real or
// complex) and Mask<tag> hold one value per lane. The compiler's flags choose the width.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#if defined(__AVX2__)
#include <immintrin.h>
#endif

#define SIMD_INLINE inline __attribute__((always_inline))

namespace simd {

#if defined(__AVX512F__)
constexpr int ISA = 2, BYTES = 64, REGISTERS = 32;
#elif defined(__AVX2__)
constexpr int ISA = 1, BYTES = 32, REGISTERS = 16;
#elif defined(__aarch64__)
constexpr int ISA = 0, BYTES = 16, REGISTERS = 32;
#else
constexpr int ISA = 0, BYTES = 16, REGISTERS = 16;
#endif

// The x86 baseline serves only old CPUs, so it gets no copies of the kernels for constant sizes.
constexpr bool UNROLLS = ISA > 0 || REGISTERS > 16;
// One matrix at a time gains little from AVX-512, so its table borrows those kernels from AVX2.
constexpr bool HAS_ONE_LANE = ISA < 2;

using Index = std::ptrdiff_t;

template <class T, int W> struct RawOf { typedef T type __attribute__((vector_size(sizeof(T) * W))); };
template <class T> struct RawOf<T, 1> { using type = T; };
template <class T, int W> using Raw = typename RawOf<T, W>::type;
template <class T> using IntegerOf = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;

template <class To, class From> SIMD_INLINE To bits_as(From value) {
    To result;
    std::memcpy(&result, &value, sizeof result);
    return result;
}

// Element i of the result is element Pick::at(i) of a followed by b.
template <class Pick, class V, int... I>
SIMD_INLINE V shuffle(V a, V b, std::integer_sequence<int, I...>) {
#if defined(__clang__)
    return __builtin_shufflevector(a, b, Pick::at(I)...);
#else
    return __builtin_shuffle(a, b, decltype(a < b){Pick::at(I)...});
#endif
}
template <class Pick, class V> SIMD_INLINE V shuffle(V a, V b) {
    return shuffle<Pick>(a, b, std::make_integer_sequence<int, sizeof a / sizeof a[0]>());
}
// Alternates the lower or upper halves of two vectors, within each span of elements.
template <int W, int Span, int Half> struct Zip {
    static constexpr int at(int i) { return i / Span * Span + (Half * Span + i % Span) / 2 + i % 2 * W; }
};
// The inverse: the even or odd elements of each span of both.
template <int W, int Span, int Parity> struct Unzip {
    static constexpr int at(int i) {
        return i / Span * Span + (2 * (i % Span) + Parity) % Span + 2 * (i % Span) / Span * W;
    }
};

// In each run of `Distance` lanes, those of a and of b by turns: in place, or from the next run.
template <int W, int Distance, bool Crosses> struct Alternate {
    static constexpr int at(int i) { return (Crosses ? i ^ Distance : i) + (i & Distance ? W : 0); }
};

// Turns `Length` vectors of runs into one vector per place in a run, or back (`Joins`). Vector
// `Target` is built from them in turn: 1 is merged with 0, and each later one with the result.
template <int W, int Length, bool Joins, int Target, int Source> struct Regroup {
    static constexpr int at(int i) {
        int flat = Target * W + i, from = Joins ? flat % Length * W + flat / Length : i * Length + Target;
        return from / W == Source ? W + from % W : Source == 1 ? from % W : i;
    }
};

// The first `bytes` of a register, never touching the memory beyond them.
template <class V> SIMD_INLINE V load_part(const char* from, Index bytes) {
#if defined(__AVX512F__)
    return bits_as<V>(_mm512_maskz_loadu_epi32((1u << (bytes >> 2)) - 1, from));
#elif defined(__AVX2__)
    const Raw<int32_t, 8> offsets = {0, 4, 8, 12, 16, 20, 24, 28};
    return bits_as<V>(_mm256_maskload_epi32((const int*)from, (__m256i)(offsets < (int)bytes)));
#else
    V value{};
    for (unsigned i = 0; i < sizeof value / sizeof value[0]; i++)
        if (Index(i * sizeof value[0]) < bytes) value[i] = ((const std::decay_t<decltype(value[0])>*)from)[i];
    return value;
#endif
}
template <class V> SIMD_INLINE void store_part(char* to, Index bytes, V value) {
#if defined(__AVX512F__)
    _mm512_mask_storeu_epi32(to, (1u << (bytes >> 2)) - 1, bits_as<__m512i>(value));
#elif defined(__AVX2__)
    // The masked store is microcoded on AMD, and these branches are easy to predict.
    if (bytes == 32) return (void)std::memcpy(to, &value, 32);
    __m128 rest = _mm256_castps256_ps128((__m256)value);
    if (bytes & 16) {
        _mm_storeu_ps((float*)to, rest);
        rest = _mm256_extractf128_ps((__m256)value, 1), to += 16;
    }
    if (bytes & 8) {
        _mm_storel_pi((__m64*)to, rest);
        rest = _mm_movehl_ps(rest, rest), to += 8;
    }
    if (sizeof value[0] == 4 && bytes & 4) _mm_store_ss((float*)to, rest);
#else
    for (unsigned i = 0; i < sizeof value / sizeof value[0]; i++)
        if (Index(i * sizeof value[0]) < bytes) ((std::decay_t<decltype(value[0])>*)to)[i] = value[i];
#endif
}

// A register as 16-byte pieces, piece i lying at places[i * every] + offset.
template <class V> SIMD_INLINE V load_pieces(char* const* places, int every, Index offset) {
    auto piece = [&](int i) { return (const float*)(places[i * every] + offset); };
#if defined(__AVX512F__)
    __m512 value = _mm512_castps128_ps512(_mm_loadu_ps(piece(0)));
    value = _mm512_insertf32x4(value, _mm_loadu_ps(piece(1)), 1);
    value = _mm512_insertf32x4(value, _mm_loadu_ps(piece(2)), 2);
    return (V)_mm512_insertf32x4(value, _mm_loadu_ps(piece(3)), 3);
#elif defined(__AVX2__)
    return (V)_mm256_insertf128_ps(_mm256_castps128_ps256(_mm_loadu_ps(piece(0))), _mm_loadu_ps(piece(1)), 1);
#else
    V value;
    std::memcpy(&value, piece(0), 16);
    return value;
#endif
}
template <class V> SIMD_INLINE void store_pieces(char* const* places, int every, Index offset, V value) {
    auto piece = [&](int i) { return (float*)(places[i * every] + offset); };
#if defined(__AVX512F__)
    _mm_storeu_ps(piece(0), _mm512_castps512_ps128((__m512)value));
    _mm_storeu_ps(piece(1), _mm512_extractf32x4_ps((__m512)value, 1));
    _mm_storeu_ps(piece(2), _mm512_extractf32x4_ps((__m512)value, 2));
    _mm_storeu_ps(piece(3), _mm512_extractf32x4_ps((__m512)value, 3));
#elif defined(__AVX2__)
    _mm_storeu_ps(piece(0), _mm256_castps256_ps128((__m256)value));
    _mm_storeu_ps(piece(1), _mm256_extractf128_ps((__m256)value, 1));
#else
    std::memcpy(piece(0), &value, 16);
#endif
}

template <class T, int W> struct Truths {
    // AVX-512 keeps comparisons in mask registers; elsewhere they are vectors of integers.
    static constexpr bool packed = sizeof(T) * W == 64;
    using V = Raw<T, W>;
    std::conditional_t<W == 1, bool, std::conditional_t<packed, uint16_t, Raw<IntegerOf<T>, W>>> raw;

    template <int Predicate> static SIMD_INLINE Truths compare(V a, V b) {
#if defined(__AVX512F__)
        if constexpr (packed && sizeof(T) == 4) return {_mm512_cmp_ps_mask(a, b, Predicate)};
        else if constexpr (packed) return {_mm512_cmp_pd_mask(a, b, Predicate)};
        else
#endif
        if constexpr (Predicate == 0) return {decltype(raw)(a == b)};
        else if constexpr (Predicate == 1) return {decltype(raw)(a < b)};
        else return {decltype(raw)(a <= b)};
    }
    SIMD_INLINE Truths operator&(Truths other) const { return {decltype(raw)(raw & other.raw)}; }
    SIMD_INLINE Truths operator|(Truths other) const { return {decltype(raw)(raw | other.raw)}; }
    SIMD_INLINE Truths operator~() const {
        if constexpr (W == 1) return {!raw};
        else if constexpr (packed) return {uint16_t(raw ^ ((1 << W) - 1))};
        else return {~raw};
    }
    SIMD_INLINE unsigned bits() const {
        if constexpr (W == 1 || packed) return raw;
#if defined(__AVX2__)
        else if constexpr (sizeof(T) == 4) return _mm256_movemask_ps((__m256)raw);
        else return _mm256_movemask_pd((__m256d)raw);
#else
        else {
            unsigned result = 0;
            for (int i = 0; i < W; i++) result |= raw[i] & (1u << i);
            return result;
        }
#endif
    }
    SIMD_INLINE bool any() const { return bits() != 0; }
    SIMD_INLINE V blend(V yes, V no) const {
#if defined(__AVX512F__)
        if constexpr (packed && sizeof(T) == 4) return _mm512_mask_blend_ps(raw, no, yes);
        else if constexpr (packed) return _mm512_mask_blend_pd(raw, no, yes);
        else
#endif
        return raw ? yes : no;
    }
    template <class A, class B> SIMD_INLINE auto select(A yes, B no) const {
        using Result = std::conditional_t<std::is_arithmetic_v<A>, B, A>;
        return Result::choose(*this, yes, no);
    }
};

// Moves between memory and a real or complex vector N, made of `Parts` registers.
template <class N, class T, int W, int Parts> struct Movable {
    using V = Raw<T, W>;
    static constexpr int width = W, itemsize = Parts * sizeof(T), span = 16 / sizeof(T);
    static constexpr int chunk = span / Parts;  // the numbers in 16 bytes
    static constexpr bool is_complex = Parts == 2;
    static constexpr double epsilon = std::numeric_limits<T>::epsilon();
    static constexpr double tiny = std::numeric_limits<T>::min();

    SIMD_INLINE V& part(int i) { return static_cast<N*>(this)->component(i); }
    SIMD_INLINE V& part_after(int i, Index stride) {
        return static_cast<N*>(this)[i / Parts * stride].component(i % Parts);
    }
    SIMD_INLINE void load_lane(int lane, const char* from) {
        for (int i = 0; i < Parts; i++)
            if constexpr (W == 1) part(i) = ((const T*)from)[i];
            else part(i)[lane] = ((const T*)from)[i];
    }
    SIMD_INLINE void store_lane(int lane, char* to) {
        for (int i = 0; i < Parts; i++)
            if constexpr (W == 1) ((T*)to)[i] = part(i);
            else ((T*)to)[i] = part(i)[lane];
    }
    SIMD_INLINE void broadcast(const char* from) {
        for (int i = 0; i < Parts; i++) part(i) = ((const T*)from)[i] - V{};
    }
    template <int... I>
    SIMD_INLINE void gather(char* const* places, Index offset, std::integer_sequence<int, I...>) {
        for (int i = 0; i < Parts; i++) part(i) = V{((const T*)(places[I] + offset))[i]...};
    }
    SIMD_INLINE void gather(char* const* places, Index offset) {
        gather(places, offset, std::make_integer_sequence<int, W>());
    }

    template <int... I> SIMD_INLINE void keep_first(Index count, std::integer_sequence<int, I...>) {
        using Integers = Raw<IntegerOf<T>, W>;
        for (int i = 0; i < Parts; i++) part(i) = (V)((Integers)part(i) & (Integers{I...} < IntegerOf<T>(count)));
    }
    SIMD_INLINE void keep_first(Index count) { keep_first(count, std::make_integer_sequence<int, W>()); }
    // Adds the lanes that lie `distance` apart, a power of two: its own and the other's by turns.
    template <int D = 1> SIMD_INLINE N merged(N other, int distance) {
        if constexpr (D < W) {
            if (distance != D) return merged<2 * D>(other, distance);
            for (int i = 0; i < Parts; i++)
                other.part(i) = shuffle<Alternate<W, D, false>>(part(i), other.part(i)) +
                                shuffle<Alternate<W, D, true>>(part(i), other.part(i));
        }
        return other;
    }
    // this[0] to this[length - 1] hold W runs of `length` numbers. Afterwards this[p] holds
    // number p of every run; `joins` undoes that.
    template <int Length = 5> SIMD_INLINE void regroup(int length, bool joins) {
        if constexpr (Length > 1 && W > 1) {
            if (length != Length) regroup<Length - 1>(length, joins);
            else if (joins) regroup_each<Length, true>(std::make_integer_sequence<int, Length>());
            else regroup_each<Length, false>(std::make_integer_sequence<int, Length>());
        }
    }
    // Stops the compiler from loading it again for each use.
    SIMD_INLINE void keep_in_register() {
#if defined(__AVX2__)
        for (int i = 0; i < Parts; i++)
            if constexpr (W == 1 && std::is_integral_v<T>) asm("" : "+r"(part(i)));
            else asm("" : "+v"(part(i)));
#endif
    }

    // `count` consecutive numbers, one per lane; the other lanes are zero.
    template <int Span = W> SIMD_INLINE void load(const char* from, Index count) {
        if constexpr (W == 1) load_lane(0, from);
        else {
            V v[Parts];
            for (int i = 0; i < Parts; i++)
                if (is_whole(count)) std::memcpy(&v[i], from + i * BYTES, BYTES);
                else v[i] = load_part<V>(from + i * BYTES, bytes_in(i, count));
            if constexpr (is_complex) {
#if defined(__AVX2__)
                asm("" : "+v"(v[0]), "+v"(v[1]));  // or each shuffle would load its own copy
#endif
                part(0) = shuffle<Unzip<W, Span, 0>>(v[0], v[1]);
                part(1) = shuffle<Unzip<W, Span, 1>>(v[0], v[1]);
            } else part(0) = v[0];
        }
    }
    template <int Span = W> SIMD_INLINE void store(char* to, Index count) {
        if constexpr (W == 1) store_lane(0, to);
        else {
            V v[Parts] = {part(0)};
            if constexpr (is_complex) {
                v[0] = shuffle<Zip<W, Span, 0>>(part(0), part(1));
                v[1] = shuffle<Zip<W, Span, 1>>(part(0), part(1));
            }
            for (int i = 0; i < Parts; i++)
                if (is_whole(count)) std::memcpy(to + i * BYTES, &v[i], BYTES);
                else store_part(to + i * BYTES, bytes_in(i, count), v[i]);
        }
    }

    // The same with complex numbers in an order of their own, which takes cheaper shuffles.
    SIMD_INLINE void load_unordered(const char* from, Index count) { load<span>(from, count); }
    SIMD_INLINE void store_unordered(char* to, Index count) { store<span>(to, count); }

    // `chunk` consecutive numbers from each lane's place, into this[0], this[stride], ...
    SIMD_INLINE void load_chunk(Index stride, char* const* places, Index offset) {
        if constexpr (W > 1) {
            V v[span];
            for (int i = 0; i < span; i++) v[i] = load_pieces<V>(places + i, span, offset);
            transpose(v);
            for (int i = 0; i < span; i++) part_after(i, stride) = v[i];
        }
    }
    SIMD_INLINE void store_chunk(Index stride, char* const* places, Index offset) {
        if constexpr (W > 1) {
            V v[span];
            for (int i = 0; i < span; i++) v[i] = part_after(i, stride);
            transpose(v);
            for (int i = 0; i < span; i++) store_pieces(places + i, span, offset, v[i]);
        }
    }

  private:
    template <int Length, bool Joins, int... Target>
    SIMD_INLINE void regroup_each(std::integer_sequence<int, Target...>) {
        for (int i = 0; i < Parts; i++) {
            V v[] = {regrouped<Length, Joins, Target, Length - 1>(i)...};
            ((static_cast<N*>(this)[Target].part(i) = v[Target]), ...);
        }
    }
    template <int Length, bool Joins, int Target, int Source> SIMD_INLINE V regrouped(int i) {
        V last = static_cast<N*>(this)[Source].part(i);
        if constexpr (Source == 0) return last;
        else return shuffle<Regroup<W, Length, Joins, Target, Source>>(regrouped<Length, Joins, Target, Source - 1>(i), last);
    }
    // Masks are free with AVX-512, so there only a constant count is worth a second path.
    static SIMD_INLINE bool is_whole(Index count) {
        return (BYTES < 64 || __builtin_constant_p(count)) && count == W;
    }
    static SIMD_INLINE Index bytes_in(int i, Index count) {
        Index bytes = count * itemsize - i * BYTES;
        return Parts == 1 ? bytes : bytes < 0 ? 0 : bytes > BYTES ? BYTES : bytes;
    }
    static SIMD_INLINE void transpose(V* v) {
        for (int round = 1; round < span; round *= 2) {
            V zipped[span];
            for (int i = 0; i < span / 2; i++) {
                zipped[2 * i] = shuffle<Zip<W, span, 0>>(v[i], v[i + span / 2]);
                zipped[2 * i + 1] = shuffle<Zip<W, span, 1>>(v[i], v[i + span / 2]);
            }
            for (int i = 0; i < span; i++) v[i] = zipped[i];
        }
    }
};

}  // namespace simd

#include "simd_arithmetic.hpp"
