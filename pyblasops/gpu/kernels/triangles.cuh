// Substitution, and the right-hand sides of any solver.

#include "vectors.cuh"

enum Transposition { PLAIN, TRANSPOSED, ADJOINT };  // cuBLAS's numbers

// As on the host. One solve bounds the condition from below, so it must clear 1 / eps by far.
constexpr Real PASSING_GROWTH = IS_SINGLE ? 1e5 : 1e11;

struct Triangle {
    Matrix<Element> a;
    bool is_lower, is_unit, is_conjugated;

    INLINE Triangle under(int transposition) const {
        if (transposition == PLAIN) return *this;
        return {a.transposed(), !is_lower, is_unit, transposition == ADJOINT};
    }

    INLINE bool holds(int i, int j) const { return i == j ? !is_unit : (i > j) == is_lower; }
};

// Solves in place. With `grows`, the right-hand side is instead ±1, with each sign chosen to make
// the solution grow, as in LINPACK's estimate of the condition.
INLINE void substitute(const Team& team, Triangle t, Vector<Element> x, bool grows = false) {
    STEPS(step, 0, x.length) {
        int i = t.is_lower ? step : x.length - 1 - step, begin = t.is_lower ? 0 : i + 1;
        Element known =
            dot(team, t.a.row(i).from(begin).first(step), x.from(begin), !t.is_conjugated);
        if (team.lane == 0) {
            Element rest = (grows ? Element(real_part(known) > 0 ? -1 : 1) : x[i]) - known;
            x[i] = t.is_unit ? rest : rest / (t.is_conjugated ? conjugate(t.a(i, i)) : t.a(i, i));
        }
        team.sync_group();
    }
}

// Solves with L U, or its transpose or adjoint, but for the interchanges.
INLINE void substitute_lu(
    const Team& team, Matrix<Element> lu, int transposition, Vector<Element> x, bool grows = false
) {
    bool is_plain = transposition == PLAIN;
    substitute(team, Triangle{lu, is_plain, is_plain}.under(transposition), x, grows);
    substitute(team, Triangle{lu, !is_plain, !is_plain}.under(transposition), x);
}

INLINE bool has_zero_pivot(const Team& team, Matrix<Element> a) {
    bool is_found = false;
    BY_THREADS(k, 0, a.rows) is_found |= a(k, k) == Real(0);
    return team.any(is_found);
}

// Beyond any difference of two exponents. It stands for zero, and for what is not finite.
constexpr int NO_EXPONENT = -8 * MAX_EXPONENT;

INLINE int exponent_of(Element x) {
    double size = magnitude(x);
    return size > 0 && isfinite(size) ? ilogb(size) : NO_EXPONENT;
}

// The matrix that was factored is the given one times 2^(rows(i) + columns(j)).
template <class Rows, class Columns> struct Shifts {
    bool are_any;
    Rows rows;
    Columns columns;
};

struct Systems {
    View b, x;            // without b, it is the identity
    Area<Element> chunk;  // of columns. The blocks along y share the chunks of a matrix.

    // `solve` takes one column, in place. Each has its own scale, so that none affects another.
    template <class Rows, class Columns, class Solve>
    INLINE void run(
        const Team& team, bool has_failed, Shifts<Rows, Columns> shifts, Solve solve
    ) const {
        int first = team.is_alone() ? 0 : blockIdx.y, stride = team.is_alone() ? 1 : gridDim.y;
        for (int left = first * chunk.columns; left < x.columns; left += stride * chunk.columns) {
            Matrix<Element> part =
                team(chunk).first(chunk.rows, smaller(chunk.columns, x.columns - left));
            if (b) load(team, part, b, left);
            else
                transform(team, part, [&](Element, int i, int j) {
                    return Element(i == left + j);
                });
#pragma unroll 1
            BY_GROUPS(j, 0, part.columns) {
                Vector<Element> column = part.column(j);
                bool is_scaled =
                    shifts.are_any || (b && !is_moderate(magnitude(largest(team, column))));
                int own = is_scaled ? scale(team, column, shifts.rows) : 0;
                solve(column);
                if (has_failed || is_scaled) {
                    transform(team, column, [&](Element y, int i) {
                        return has_failed ? not_a_number<Element>()
                                          : shifted(y, shifts.columns(i) - own);
                    });
                }
            }
            store(team, part, x, left);
        }
    }

    // Gives it the shifts of the matrix's rows and one of its own, which is returned.
    template <class Rows>
    INLINE static int scale(const Team& team, Vector<Element> column, Rows rows) {
        int exponent = NO_EXPONENT;
        BY_LANES(i, 0, column.length) exponent = larger(exponent, exponent_of(column[i]) + rows(i));
        int own = shift_into_range(team.most(exponent), ELIMINATION_CEILING);
        transform(team, column, [&](Element y, int i) { return shifted(y, rows(i) + own); });
        return own;
    }
};
