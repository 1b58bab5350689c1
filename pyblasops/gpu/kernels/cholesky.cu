// The Cholesky factor, from the lower triangle.

#include "singularity.cuh"
#include "vectors.cuh"

// As on the host: a pivot that has lost a third of its digits may hide an exactly singular matrix.
constexpr Real DOUBTFUL_PIVOT = IS_SINGLE ? 5e-3 : 6e-6;

struct Cholesky {
    View source, result;
    Area<Element> factor;
    Area<unsigned> residues;
    Outcome outcome;

    INLINE void operator()(const Team& team) const {
        Matrix<Element> a = team(factor).transposed();  // the sums run along its rows
        load(team, a, source);
        if (IS_COMPLEX<Element>)
            BY_THREADS(k, 0, a.rows) a(k, k) = real_part(a(k, k));
        team.sync();
        double size = largest(team, a, [](int i, int j) { return i >= j; });
        int bits = elimination_shift(size), status = isfinite(size) ? OK : NOT_FINITE;
        shift(team, a, bits);
        bool is_doubtful = false;
        STEPS(k, 0, a.rows) {
            Real given = real_part(a(k, k));
            team.sync();
            BY_GROUPS(i, k, a.rows) {
                Element known = dot(team, a.row(k).first(k), a.row(i));
                if (team.lane == 0) a(i, k) -= known;
            }
            team.sync();
            Real square = real_part(a(k, k)), pivot = sqrt(square);
            if (status == OK && !(square > 0)) status = NOT_POSITIVE_DEFINITE;
            is_doubtful |= square < DOUBTFUL_PIVOT * given;
            team.sync();
            BY_THREADS(i, 0, a.rows)
                a(i, k) = i > k ? a(i, k) / pivot : Element(i == k ? pivot : 0);
        }
        if (status == OK && is_doubtful && nullity(team, source, true, team(residues)) > 0) {
            status = NOT_POSITIVE_DEFINITE;
        }
        deliver(team, a, result, status != OK, -bits / 2);
        team.record(outcome, status);
    }
};
