// Householder reflectors H = I - tau v v^H, in LAPACK's form: v[0] is 1, and is not stored.

#include "vectors.cuh"

// By the whole team. x becomes (beta, v[1:]), where H^H x = (beta, 0, ...). Returns tau.
INLINE Element make_reflector(const Team& team, Vector<Element> x) {
    Element top = x[0];
    Real below = largest(team, x.from(1));
    if (below == 0 && imag_part(top) == 0) return 0;
    Real unit = unit_for(from_bits(larger(size_bits(below), size_bits(top))));
    top *= unit;
    Real beta = -copysign(sqrt(abs2(top) + sum_of_squares(team, x.from(1), unit)), real_part(top));
    Element weight = Element(1) / (top - beta);
    team.sync();
    BY_THREADS(i, 0, x.length) x[i] = i ? x[i] * unit * weight : Element(beta / unit);
    team.sync();
    return (Element(beta) - top) / beta;
}

// x becomes H x. With `is_row`, it becomes x H.
INLINE void reflect(
    const Team& team, Vector<Element> x, Vector<Element> v, Element tau, bool is_row = false
) {
    if (tau == Real(0)) return;
    Element top = x[0], weight = tau * (top + dot(team, v.from(1), x.from(1), is_row));
    team.sync_group();
    if (team.lane == 0) x[0] = top - weight;
    subtract_multiple(team, x.from(1), v.from(1), weight, is_row);
}

// Step k of QR.
INLINE void eliminate_column(const Team& team, Matrix<Element> a, int k, Vector<Element> taus) {
    Vector<Element> v = a.column(k).from(k);
    Element tau = make_reflector(team, v);
    if (team.rank == 0) taus[k] = tau;
    BY_GROUPS(j, k + 1, a.columns) reflect(team, a.column(j).from(k), v, conjugate(tau));
    team.sync();
}

// x becomes Q x. A column of the identity is changed only by the reflectors up to its own.
INLINE void apply_q(
    const Team& team, Matrix<Element> x, Matrix<Element> reflectors, Vector<Element> taus,
    bool is_identity
) {
#pragma unroll 1
    BY_GROUPS(j, 0, x.columns) {
        STEPS(step, 0, taus.length) {
            int k = taus.length - 1 - step;
            if (is_identity && k > j) continue;
            reflect(team, x.column(j).from(k), reflectors.column(k).from(k), taus[k]);
        }
    }
    team.sync();
}
