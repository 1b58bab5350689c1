// Householder QR.

#include "reflectors.cuh"

struct Qr {
    View source, q, r, scales;  // with `scales`, r gets the reflectors too, and they get tau
    Area<Element> packed, basis, taus;

    INLINE void operator()(const Team& team) const {
        Matrix<Element> a = team(packed);
        load(team, a, source);
        double size = largest(team, a);
        int bits = elimination_shift(size);
        shift(team, a, bits);
        STEPS(k, 0, taus.rows) eliminate_column(team, a, k, team.vector(taus));
        if (q) {
            set_identity(team, team(basis));
            apply_q(team, team(basis), a, team.vector(taus), true);
            deliver(team, team(basis), q, isnan(size));
        }
        a = a.first(r.rows, r.columns);
        if (!scales)
            transform(team, a, [](Element x, int i, int j) { return i > j ? Element(0) : x; });
        if (bits)
            transform(team, a, [&](Element x, int i, int j) {
                return i > j ? x : shifted(x, -bits);
            });
        deliver(team, a, r, isnan(size));
        deliver(team, team(taus), scales, isnan(size));
    }
};
