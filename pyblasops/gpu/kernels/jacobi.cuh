// Jacobi's rotations. They keep the small values of graded matrices (Demmel and Veselić, 1992),
// and those of one round touch different columns, so that groups can do them at once.

#include "vectors.cuh"

constexpr int MOST_SWEEPS = 60;  // 5 to 10 are usual

struct Pair {
    int first, second;  // `second` is n for the index that sits out a round of an odd n
};

// A round-robin tournament: over the rounds of a sweep, every two indices meet once.
struct Tournament {
    int n;

    INLINE int pairs() const { return (n + 1) / 2; }
    INLINE int rounds() const { return 2 * pairs() - 1; }

    INLINE Pair pair(int round, int place) const {
        if (place == 0) return {round, rounds()};
        int ahead = round + place, behind = round - place;
        if (ahead >= rounds()) ahead -= rounds();
        if (behind < 0) behind += rounds();
        return {smaller(ahead, behind), larger(ahead, behind)};
    }
};

// Within 6%, without a root and for any range: the bits of a float are nearly its logarithm.
INLINE Real rough_geometric_mean(Real x, Real y) {
    return from_bits(Bits((size_bits(x) + size_bits(y)) / 2));
}

struct Rotation {
    Real cosine;
    Element sine;

    INLINE void apply(Element& x, Element& y) const {
        Element first = x * cosine - y * conjugate(sine);
        y = y * cosine + x * sine;
        x = first;
    }

    INLINE Rotation for_rows() const { return {cosine, conjugate(sine)}; }

    // To two contiguous columns.
    INLINE void apply(
        const Team& team, Element* __restrict__ x, Element* __restrict__ y, int length
    ) const {
        BY_LANES(i, 0, length) apply(x[i], y[i]);
    }
};

// Makes [[first, coupling], [conjugate(coupling), second]] diagonal, and leaves its values.
INLINE Rotation diagonalise_pair(Real& first, Real& second, Element coupling) {
    Real half_gap = (second - first) / 2, unit = unit_for(abs1(half_gap) + abs1(coupling));
    half_gap *= unit;
    Real radius = sqrt(abs2(half_gap) + abs2(coupling * unit));
    Element tangent = coupling * unit / (half_gap + copysign(radius, half_gap));
    Real change = real_part(conjugate(tangent) * coupling), cosine = 1 / sqrt(1 + abs2(tangent));
    first -= change, second += change;
    return {cosine, tangent * cosine};
}
