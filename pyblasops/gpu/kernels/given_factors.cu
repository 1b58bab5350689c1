// Solving with factors that the caller made.

#include "triangles.cuh"

enum Form { TRIANGULAR, CHOLESKY, LU };  // as in _tasks.py

struct Substitution {
    int form, transposition;
    bool is_lower, is_unit;
    bool refuses_both;  // whether a Cholesky factor must have nothing in its other triangle
    View source, interchanges;
    Area<Element> factors;
    Area<int> pivots;
    Systems systems;
    Outcome outcome;

    INLINE void operator()(const Team& team) const {
        Triangle t{team(factors), is_lower, is_unit};  // for LU, it is U
        load(team, t.a, source);
        double size = largest(team, t.a, [&](int i, int j) { return t.holds(i, j); });
        bool has_nan = isnan(form == LU ? largest(team, t.a) : size);
        int bits = is_unit ? 0 : elimination_shift(size);
        int status = form == LU         ? read_pivots(team)
                     : form == CHOLESKY ? check_triangles(team, t)
                                        : OK;
        if (bits)
            transform(team, t.a, [&](Element x, int i, int j) {
                return t.holds(i, j) ? shifted(x, bits) : x;
            });
        if (status == OK && !has_nan && !is_unit && has_zero_pivot(team, t.a)) status = SINGULAR;

        Shifts shifts{
            bits != 0, [&](int) { return form == CHOLESKY ? 2 * bits : bits; },
            [](int) { return 0; }
        };
        systems.run(team, has_nan || status != OK, shifts, [&](Vector<Element> x) {
            if (form == TRIANGULAR) {
                substitute(team, t.under(transposition), x);
            } else if (form == CHOLESKY) {
                substitute(team, t.under(is_lower ? PLAIN : ADJOINT), x);
                substitute(team, t.under(is_lower ? ADJOINT : PLAIN), x);
            } else if (status == OK) {
                if (transposition == PLAIN) interchange(team, x, team.vector(pivots), false);
                substitute_lu(team, t.a, transposition, x);
                if (transposition != PLAIN) interchange(team, x, team.vector(pivots), true);
            }
        });
        team.record(outcome, status);
    }

    INLINE int read_pivots(const Team& team) const {
        bool is_outside = false;
        BY_THREADS(i, 0, pivots.rows) {
            Index row = interchanges[team.matrix].read<Index>(i);
            is_outside |= row < i || row >= pivots.rows;
            team.vector(pivots)[i] = row;
        }
        return team.any(is_outside) ? PIVOT_OUT_OF_RANGE : OK;
    }

    INLINE int check_triangles(const Team& team, Triangle t) const {
        double other = largest(team, t.a, [&](int i, int j) { return !t.holds(i, j); });
        if (!(other > 0)) return OK;
        double own = largest(team, t.a, [&](int i, int j) { return i != j && t.holds(i, j); });
        return own == 0 ? IN_OTHER_TRIANGLE : refuses_both ? IN_BOTH_TRIANGLES : OK;
    }
};
