// Square roots and logarithms of general matrices, by the host's method. Elements are complex.

#include "schur.cuh"
#include "singularity.cuh"
#include "triangles.cuh"

// A value's real part over its imaginary part, if rounding may have moved it off the axis.
constexpr int NEAR_AXIS = 30;

INLINE bool is_just_below_axis(Element x) { return x.im < 0 && x.im * NEAR_AXIS > x.re; }

// Element (i, j) of a root whose values i and j are zero, which squaring does not determine. The
// principal root has the rank of its square, so row i must vanish when the rows between eliminate
// it.
INLINE Element between_zeros(Matrix<Element> r, int i, int j, Vector<Element> spare) {
    for (int k = i + 1; k <= j; ++k) spare[k] = k < j ? r(i, k) : 0;
#pragma unroll 1
    for (int k = i + 1; k < j; ++k) {
        if (r(k, k) == Real(0) || spare[k] == Real(0)) continue;
        Element weight = spare[k] / r(k, k);
        for (int l = k + 1; l <= j; ++l) spare[l] -= weight * r(k, l);
    }
    return -spare[j];
}

// Of a triangle, in place, one diagonal after another. Returns whether there is none. `from_above`
// continues the root across the negative axis to the values just below it.
INLINE bool take_root(
    const Team& team, Matrix<Element> t, bool from_above, Real noise, Matrix<Element> spare
) {
    bool has_none = false;
    team.sync();
    BY_THREADS(i, 0, t.rows) {
        t(i, i) =
            principal_root(t(i, i)) * Real(from_above && is_just_below_axis(t(i, i)) ? -1 : 1);
    }
#pragma unroll 1
    for (int distance = 1; distance < t.rows; ++distance) {
        team.sync();
        BY_THREADS(i, 0, t.rows - distance) {
            int j = i + distance;
            Element rest = t(i, j), divisor = t(i, i) + t(j, j);
            for (int k = i + 1; k < j; ++k) rest -= t(i, k) * t(k, j);
            has_none |= divisor == Real(0) && abs1(rest) > noise;
            t(i, j) = divisor == Real(0) ? between_zeros(t, i, j, spare.column(i)) : rest / divisor;
        }
    }
    return team.any(has_none);
}

// Each group finds the same total.
template <class Term> INLINE Real total_of(const Team& team, Matrix<Element> a, Term term) {
    Real total = 0;
#pragma unroll 1
    for (int j = 0; j < a.columns; ++j)
        BY_LANES(i, 0, a.rows) total += term(a(i, j), i, j);
    return team.sum(total);
}

INLINE Real squares_above_diagonal(const Team& team, Matrix<Element> t) {
    return total_of(team, t, [](Element x, int i, int j) { return i < j ? abs2(x) : 0; });
}

template <class Holds> INLINE bool any_value(const Team& team, Matrix<Element> t, Holds holds) {
    bool is_found = false;
    BY_THREADS(k, 0, t.rows) is_found |= holds(t(k, k));
    return team.any(is_found);
}

struct SchurFunction {
    bool is_logarithm, is_real;
    double input_epsilon;
    Schur schur;
    View result;
    View is_complex;  // one number, which becomes 1 if a real matrix's result is not real
    Area<Element> other, spare;
    Area<unsigned> residues, squared_residues;
    Outcome outcome;

    INLINE void operator()(const Team& team) const {
        Schur::Found found = schur.find(team);
        Matrix<Element> t = team(schur.triangle), q = team(schur.basis);
        if (found.status == OK) {
            Real noise = found.norm * Real(NOISE * input_epsilon);
            if (!is_logarithm) clear_noise(team, noise);
            bool from_above = straddles_axis(team, found.norm);
            bool may_be_real =
                !any_value(team, t, [](Element x) { return x.re < 0 && x.im == 0; }) && !from_above;
            bool has_none = is_logarithm ? lacks_logarithm(team, found.norm)
                                         : take_root(team, t, from_above, noise, team(spare)) ||
                                               lacks_root(team, found.norm);
            if (has_none) {
                found.status = SINGULAR;
            } else {
                if (is_logarithm) take_logarithm(team, from_above, found.bits);
                multiply(team, team(spare), q, is_logarithm ? team(other) : t);
                multiply(team, t, team(spare), q.transposed(), true);
                bool stays_real = is_real && may_be_real && drop_imaginary_noise(team, t);
                if (is_complex && !stays_real) is_complex[0].write(1);
                Vector<int> shifts = team.vector(schur.shifts);
                transform(team, t, [&](Element x, int i, int j) {
                    return shifted(x, shifts[i] - shifts[j] - (is_logarithm ? 0 : found.bits / 2));
                });
            }
        }
        deliver(team, t, result, found.status != OK);
        team.record(outcome, found.status);
    }

    INLINE int exact_nullity(const Team& team, bool of_square = false) const {
        return nullity(
            team, schur.source, false, team(residues),
            of_square ? team(squared_residues) : Matrix<unsigned>{}
        );
    }

    // Zeroes the values that are exactly zero, or negative only by rounding. One whose column of Q
    // is the identity's was read off the diagonal, and has no error.
    INLINE void clear_noise(const Team& team, Real noise) const {
        Matrix<Element> t = team(schur.triangle), q = team(schur.basis);
        if (!any_value(team, t, [&](Element x) { return abs1(x) <= noise; })) return;
        BY_GROUPS(k, 0, t.rows) {
            bool is_exact = largest(team, q.column(k)) >= 1;
            if (team.lane == 0 && abs1(t(k, k)) <= noise && t(k, k).re < 0 && !is_exact)
                t(k, k) = 0;
        }
        team.sync();
        int zeros = exact_nullity(team);
        Vector<int> order = team.vector(schur.origins);
        sort(team, order, [&](int i, int j) { return abs1(t(i, i)) < abs1(t(j, j)); });
        BY_THREADS(k, 0, zeros)
            if (abs1(t(order[k], order[k])) <= noise) t(order[k], order[k]) = 0;
        team.sync();
    }

    // Whether rounding has split a defective negative value to both sides of the branch cut. The
    // principal root then loses three quarters of its digits or more, and the other one does not.
    INLINE bool straddles_axis(const Team& team, Real norm) const {
        Matrix<Element> t = team(schur.triangle), root = team(other);
        if (!any_value(team, t, [](Element x) { return is_just_below_axis(x); })) return false;
        Real ruinous = power_of_two((DIGITS - 1) * 3 / 4);
#pragma unroll 1
        for (int from_above = 0; from_above < 2; ++from_above) {
            transform(team, root, [&](Element, int i, int j) { return t(i, j); });
            take_root(team, root, from_above, norm, team(spare));
            if (squares_above_diagonal(team, root) / norm < ruinous) return from_above;
        }
        return false;
    }

    // Whether zero is a defective eigenvalue. Rounding splits it, and the root is then huge.
    INLINE bool lacks_root(const Team& team, Real norm) const {
        if (squares_above_diagonal(team, team(schur.triangle)) * sqrt(sqrt(EPSILON)) <= norm)
            return false;
        int zeros = exact_nullity(team);
        return zeros > 0 && exact_nullity(team, true) > zeros;
    }

    INLINE bool lacks_logarithm(const Team& team, Real norm) const {
        Matrix<Element> t = team(schur.triangle);
        if (has_zero_pivot(team, t)) return true;
        Vector<Element> probe = team.vector(spare);
        if (team.group == 0) substitute(team, Triangle{t}, probe, true);
        team.sync();
        return !(sum_of_magnitudes(team, probe) * norm < PASSING_GROWTH) && exact_nullity(team) > 0;
    }

    // Into `other`, as 2^s log T^(1 / 2^s). log(I + X) is the integral of (I + s X)^-1 X from 0 to
    // 1, which Gauss's rule with these nodes gets to within 1e-17 if the norm of X is within REACH.
    INLINE void take_logarithm(const Team& team, bool from_above, int bits) const {
        constexpr Real REACH = 0.3;
        constexpr int NODES = 8;
        Matrix<Element> t = team(schur.triangle), result = team(other), solutions = team(spare);
        transform(team, result, [&](Element, int i, int j) {
            if (i != j) return Element(0);
            Real turn = from_above && is_just_below_axis(t(i, i)) ? 2 * PI : 0;
            return principal_logarithm(t(i, i)) + Element(-bits * LN2, turn);
        });
        Real factor = 1;
#pragma unroll 1
        for (; distance_from_identity(team, t) > REACH && isfinite(factor); factor *= 2) {
            take_root(team, t, from_above, 0, solutions);
        }
        transform(team, t, [](Element x, int i, int j) { return x - Real(i == j); });
        BY_THREADS(j, 0, t.rows) {
            STEPS(node, 0, NODES) {
                constexpr double OFFSETS[] = {
                    0.09171732124782489, 0.2627662049581645, 0.39833323870681336, 0.4801449282487681
                };
                constexpr double WEIGHTS[] = {
                    0.18134189168918083, 0.15685332293894344, 0.11119051722668721,
                    0.05061426814518853
                };
                Real place = 0.5 + (node % 2 ? 1 : -1) * OFFSETS[node / 2];
#pragma unroll 1
                for (int i = j; i >= 0; --i) {
                    Element known = 0;
                    for (int k = i + 1; k <= j; ++k) known += t(i, k) * solutions(k, j);
                    solutions(i, j) = (t(i, j) - known * place) / (t(i, i) * place + Real(1));
                    if (i < j) result(i, j) += solutions(i, j) * (factor * Real(WEIGHTS[node / 2]));
                }
            }
        }
    }

    // The largest sum down a column.
    INLINE static Real distance_from_identity(const Team& team, Matrix<Element> t) {
        Bits bits = 0;
        BY_GROUPS(j, 0, t.rows) {
            bits = larger(
                bits,
                size_bits(sum_of_magnitudes(team, t.column(j).first(j)) + abs1(t(j, j) - Real(1)))
            );
        }
        return team.largest(bits);
    }

    // Dropping the imaginary part adds only its square to the residual. It is large only if several
    // values are within rounding of the negative axis. Returns whether it was dropped.
    INLINE static bool drop_imaginary_noise(const Team& team, Matrix<Element> x) {
        Real real = total_of(team, x, [](Element y, int, int) { return fabs(y.re); });
        Real imaginary = total_of(team, x, [](Element y, int, int) { return fabs(y.im); });
        if (imaginary > real * sqrt(EPSILON)) return false;
        transform(team, x, [](Element y, int, int) { return Element(y.re); });
        return true;
    }
};
