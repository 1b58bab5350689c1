// The exact rank of a matrix, by elimination modulo a prime.
//
// Each finite float is an integer times a power of two, and so has a residue. A prime errs only if
// it divides a minor, so two of 30 bits are as sure as the host's one of 59.

#include "team.cuh"

// Montgomery's arithmetic. Each product gains a factor of 2^-32, which changes no rank.
struct Modulus {
    unsigned prime, negated_inverse, one, imaginary_unit;

    // It must be 5 modulo 8. Then 2 is no square, and one of its powers is a root of -1.
    INLINE Modulus(unsigned p) : prime(p), negated_inverse(-p), one((1ull << 32) % p) {
        for (int bits = 3; bits < 32; bits *= 2) negated_inverse *= 2 + p * negated_inverse;
        imaginary_unit = IS_COMPLEX<Element> ? power_of_two((p - 1) / 4) : 0;
    }

    INLINE unsigned below_prime(unsigned x) const { return x < prime ? x : x - prime; }

    INLINE unsigned reduce(unsigned long long x) const {
        return below_prime((x + 1ull * (unsigned(x) * negated_inverse) * prime) >> 32);
    }

    INLINE unsigned power_of_two(unsigned exponent) const {
        unsigned result = one, square = below_prime(2 * one);
        for (; exponent; exponent /= 2, square = reduce(1ull * square * square)) {
            if (exponent % 2) result = reduce(1ull * result * square);
        }
        return result;
    }

    INLINE unsigned residue(double x) const {
        constexpr unsigned long long LEADING_ONE = 1ull << 52;
        unsigned long long bits = size_bits(x);
        unsigned exponent = bits / LEADING_ONE;  // subnormal numbers share the least one
        unsigned mantissa = reduce(bits % LEADING_ONE + (exponent ? LEADING_ONE : 0));
        unsigned size = reduce(1ull * mantissa * power_of_two(larger(exponent, 1u)));
        return x < 0 ? prime - size : size;
    }

    INLINE unsigned residue(Value x) const {
        unsigned imaginary = IS_COMPLEX<Element> ? residue(x.im) : 0;
        return reduce(1ull * residue(x.re) * one + 1ull * imaginary * imaginary_unit);
    }
};

// Destroys the matrix. In place of a division, each row is multiplied by the pivot.
INLINE int rank_of(const Team& team, Matrix<unsigned> a, const Modulus& modulus) {
    int rank = 0;
#pragma unroll 1
    for (int k = 0; k < a.columns; ++k) {
        int row = rank;
        while (row < a.rows && a(row, k) == 0) ++row;
        if (row == a.rows) continue;
        BY_GROUPS(j, k + 1, a.columns) {
            unsigned top = a(row, j);
            team.sync_group();
            BY_LANES(i, rank + 1, a.rows) {
                int source = i == row ? rank : i;
                a(i, j) = modulus.reduce(
                    1ull * a(source, j) * a(row, k) + 1ull * (modulus.prime - a(source, k)) * top
                );
            }
        }
        team.sync();
        ++rank;
    }
    return rank;
}

// The dimension of the null space of the team's finite square matrix, of which a Hermitian one is
// read from its lower triangle. With `square` for room, it is that of the matrix's square. An area
// of no rows stands for a matrix that is too large to tell, and gives 0.
INLINE int nullity(
    const Team& team, const View& view, bool is_hermitian, Matrix<unsigned> a,
    Matrix<unsigned> square = {}
) {
    constexpr unsigned FIRST_PRIME = 0x2f1bbce5, SECOND_PRIME = 0x3504f36d;
    Strided source = view[team.matrix];
    int result = a.rows;
#pragma unroll 1
    for (int attempt = 0; attempt < 2 && result > 0; ++attempt) {
        Modulus modulus(attempt ? SECOND_PRIME : FIRST_PRIME);
        team.sync();
#pragma unroll 1
        BY_THREADS(element, 0, a.rows * a.rows) {
            int i = element % a.rows, j = element / a.rows;
            bool is_mirrored = is_hermitian && i <= j;
            Value x = source.read<Value>(is_mirrored ? j : i, is_mirrored ? i : j);
            a(i, j) = modulus.residue(is_mirrored ? Value(x.re, i == j ? 0 : -x.im) : x);
        }
        transform(team, square, [&](unsigned, int i, int j) {
            unsigned total = 0;
            for (int k = 0; k < a.rows; ++k) {
                total = modulus.below_prime(total + modulus.reduce(1ull * a(i, k) * a(k, j)));
            }
            return total;
        });
        result = smaller(result, a.rows - rank_of(team, square.rows ? square : a, modulus));
    }
    return result;
}
