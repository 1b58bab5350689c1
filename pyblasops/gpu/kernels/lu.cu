// LU with partial pivoting, and what follows from it: solutions, inverses and determinants.

#include "determinant.cuh"
#include "singularity.cuh"
#include "triangles.cuh"

constexpr Real ILL_FROM = 0.5 / EPSILON;
// Rounding errors cannot make a singular matrix look regular by more than this factor.
constexpr Real SAFETY = 16;
// Times the side. Below it, another equilibration has little to gain.
constexpr double GOOD_CONDITION = 64;

INLINE void factor_lu(const Team& team, Matrix<Element> a, Vector<int> pivots) {
    STEPS(k, 0, pivots.length) {
        int row = k + position_of_largest(team, a.column(k).from(k));
        Element pivot = a(row, k), top = a(k, k);
        team.sync();
        BY_THREADS(j, 0, a.columns)
            if (j != k) exchange(a(k, j), a(row, j));
        BY_THREADS(i, k + 1, a.rows) {
            Element x = i == row ? top : a(i, k);
            a(i, k) = pivot == Real(0) ? x : x / pivot;
        }
        if (team.rank == 0) a(k, k) = pivot, pivots[k] = row;
        team.sync();
        BY_GROUPS(j, k + 1, a.columns) {
            subtract_multiple(team, a.column(j).from(k + 1), a.column(k).from(k + 1), a(k, j));
        }
        team.sync();
    }
}

// The norm of the inverse, from below. With `refines`, it takes a step of Hager's method, and is
// then nearly exact where it matters: when one direction dominates. It is NaN or inf if singular.
INLINE double inverse_norm(
    const Team& team, Matrix<Element> lu, Vector<Element> probe, bool refines
) {
    Real result = 0;
    if (team.group == 0) {
        substitute_lu(team, lu, ADJOINT, probe, true);
        result = sum_of_magnitudes(team, probe);
        if (refines) {
            transform(team, probe, [](Element x, int) { return direction(x); });
            substitute_lu(team, lu, PLAIN, probe);
            result = largest(team, probe);
        }
    }
    return team.largest(size_bits(result));
}

// Sets the shift of each column so that, with those of the rows, its largest element is near 1.
INLINE void equilibrate_columns(
    const Team& team, Matrix<Element> a, Vector<int> rows, Vector<int> columns
) {
#pragma unroll 1
    BY_GROUPS(j, 0, a.columns) {
        int exponent = 2 * NO_EXPONENT;
#pragma unroll 1
        BY_LANES(i, 0, a.rows) exponent = larger(exponent, exponent_of(a(i, j)) + rows[i]);
        exponent = team.most(exponent);
        if (team.lane == 0) columns[j] = exponent < NO_EXPONENT / 2 ? 0 : -exponent;
    }
    team.sync();
}

// The factors of a square matrix, and what they show of it.
struct Factors {
    View source;
    Area<Element> lu, probe;
    Area<int> pivots, row_shifts, column_shifts;
    Area<unsigned> residues;

    struct Verdict {
        int status;
        bool has_nan, is_scaled;
    };

    // Most matrices pass as they are given. The others are equilibrated and factored again, in the
    // better of two ways: a pose needs its columns scaled first, and a banded system its rows.
    INLINE Verdict find(const Team& team) const {
        enum { AS_GIVEN, COLUMNS_FIRST, ROWS_FIRST, COLUMNS_AGAIN };
        Matrix<Element> a = team(lu);
        load(team, a, source);
        double size = largest(team, a), condition = not_a_number<double>();
        if (isnan(size)) return {OK, true, false};
#pragma unroll 1
        for (int way = is_moderate(size) || isinf(size) ? AS_GIVEN : COLUMNS_FIRST;; ++way) {
            double norm = way == AS_GIVEN ? size : equilibrate(team, size, way == ROWS_FIRST);
            factor_lu(team, a, team.vector(pivots));
            if (isinf(size)) return {has_zero_pivot(team, a) ? SINGULAR : OK, false, false};
            double estimate = norm * inverse_norm(team, a, team.vector(probe), way != AS_GIVEN);
            if (way == AS_GIVEN && estimate < PASSING_GROWTH) return {OK, false, false};
            if (way == AS_GIVEN) continue;
            bool was_better =
                condition * SAFETY < estimate || (isnan(estimate) && isfinite(condition));
            condition = fmin(condition, estimate);
            if (way == COLUMNS_FIRST && estimate < GOOD_CONDITION * a.rows) break;
            if (way == COLUMNS_AGAIN || (way == ROWS_FIRST && !was_better)) break;
        }
        return {judge(team, condition), false, true};
    }

    INLINE int judge(const Team& team, double condition) const {
        bool has_zero = has_zero_pivot(team, team(lu));
        if (condition < ILL_FROM / SAFETY && !has_zero) return OK;
        if (residues.rows ? nullity(team, source, false, team(residues)) > 0 : has_zero) {
            return SINGULAR;
        }
        return condition < ILL_FROM && !has_zero ? OK : ILL_CONDITIONED;
    }

    // Loads the matrix anew, scaled by powers of two. Returns its largest sum along a row.
    INLINE double equilibrate(const Team& team, double size, bool rows_first) const {
        Matrix<Element> a = team(lu);
        Vector<int> rows = team.vector(row_shifts), columns = team.vector(column_shifts);
        Strided given = source[team.matrix];
        transform(team, a, [&](Element, int i, int j) { return given.read<Element>(i, j); });
        BY_THREADS(i, 0, a.rows) rows[i] = size > 0 ? -ilogb(size) : 0, columns[i] = 0;
        team.sync();
        if (rows_first) equilibrate_columns(team, a.transposed(), columns, rows);
        equilibrate_columns(team, a, rows, columns);
        equilibrate_columns(team, a.transposed(), columns, rows);
        Bits norm = 0;
#pragma unroll 1
        BY_GROUPS(i, 0, a.rows) {
            transform(team, a.row(i), [&](Element x, int j) {
                return shifted(x, rows[i] + columns[j]);
            });
            norm = larger(norm, size_bits(sum_of_magnitudes(team, a.row(i))));
        }
        return team.largest(norm);
    }
};

struct Solve {
    Factors factors;
    Systems systems;
    Outcome outcome;

    INLINE void operator()(const Team& team) const {
        Factors::Verdict verdict = factors.find(team);
        Matrix<Element> lu = team(factors.lu);
        Vector<int> rows = team.vector(factors.row_shifts),
                    columns = team.vector(factors.column_shifts);
        if (verdict.status == ILL_CONDITIONED) {
            // A regular matrix gets a solution even if a pivot has rounded to zero.
            BY_THREADS(k, 0, lu.rows)
                if (lu(k, k) == Real(0)) lu(k, k) = EPSILON / (2 * lu.rows);
        }
        Shifts shifts{
            verdict.is_scaled, [&](int i) { return verdict.is_scaled ? rows[i] : 0; },
            [&](int j) { return verdict.is_scaled ? columns[j] : 0; }
        };
        systems.run(
            team, verdict.has_nan || verdict.status == SINGULAR, shifts, [&](Vector<Element> x) {
                if (verdict.has_nan) return;
                interchange(team, x, team.vector(factors.pivots), false);
                substitute_lu(team, lu, PLAIN, x);
            }
        );
        team.record(outcome, verdict.status);
    }
};

struct Determinant {
    Factors factors;
    Determinants results;

    INLINE void operator()(const Team& team) const {
        Factors::Verdict verdict = factors.find(team);
        if (!team.reports()) return;
        PivotProduct product;
        for (int k = 0; k < factors.lu.rows && !verdict.has_nan; ++k) {
            product.multiply(team(factors.lu)(k, k), team.vector(factors.pivots)[k] != k);
            if (!verdict.is_scaled) continue;
            product.exponent -=
                team.vector(factors.row_shifts)[k] + team.vector(factors.column_shifts)[k];
        }
        results.write(team.matrix, product, verdict.status == SINGULAR, verdict.has_nan);
    }
};

// The factors themselves. They keep LAPACK's pivots, so the matrix is scaled only as a whole.
struct PackedLu {
    View source, result, interchanges;
    Area<Element> lu, probe;
    Area<int> pivots;
    Area<unsigned> residues;

    INLINE void operator()(const Team& team) const {
        Matrix<Element> a = team(lu);
        load(team, a, source);
        double size = largest(team, a);
        int bits = elimination_shift(size);
        shift(team, a, bits);
        factor_lu(team, a, team.vector(pivots));
        if (residues.rows && isfinite(size)) {
            double growth = ldexp(size, bits) * inverse_norm(team, a, team.vector(probe), false);
            if (!(growth < PASSING_GROWTH) && nullity(team, source, false, team(residues)) > 0) {
                clear_least_pivot(team, a);
            }
        }
        if (bits)
            transform(team, a, [&](Element x, int i, int j) {
                return i > j ? x : shifted(x, -bits);
            });
        deliver(team, a, result, isnan(size));
        store(team, team(pivots), interchanges);
    }

    // That which is least beside its column, if it is no more than a rounding error.
    INLINE static void clear_least_pivot(const Team& team, Matrix<Element> a) {
        Real least = SAFETY * a.rows * EPSILON;
        int position = -1;
#pragma unroll 1
        for (int k = 0; k < a.rows; ++k) {
            Real ratio = abs1(a(k, k)) / (sum_of_magnitudes(team, a.column(k).first(k + 1)) + TINY);
            if (ratio <= least) least = ratio, position = k;
        }
        team.sync();
        if (team.rank == 0 && position >= 0) a(position, position) = 0;
    }
};
