// The host's choice among the signs, or phases, that eigenvectors and singular vectors may have.

#include "vectors.cuh"

// Of the largest squared magnitude. Rounding then cannot decide a tie, such as that in (1, -1).
constexpr Real NEARLY = 1 - 0x1p-9;

INLINE void turn(const Team& team, Vector<Element> x, Element phase) {
    transform(team, x, [&](Element element, int) {
        return element * phase + Element(0);
    });  // no -0
}

// Makes the first component of nearly the largest magnitude real and positive. Returns the factor.
INLINE Element orient(const Team& team, Vector<Element> x) {
    Real unit = unit_for(largest(team, x)), bound = 0;
    BY_LANES(i, 0, x.length) bound = larger(bound, abs2(x[i] * unit));
    bound = team.most(bound) * NEARLY;
    int first = x.length - 1;
    BY_LANES(i, 0, x.length)
        if (abs2(x[i] * unit) >= bound) first = smaller(first, i);
    first = team.least(first);
    Element leader = x[first], phase = conjugate(direction(leader));
    turn(team, x, phase);
    if (IS_COMPLEX<Element> && team.lane == 0) x[first] = modulus(leader);
    team.sync_group();
    return phase;
}

// A column of U, and the row of Vh that follows it unless their value is zero.
INLINE void orient_pair(
    const Team& team, Vector<Element> left, Vector<Element> right, bool are_tied
) {
    Element phase = orient(team, left);
    if (are_tied) turn(team, right, conjugate(phase));
    else orient(team, right);
}

// For the vectors that another routine has found, in place. Each is a matrix of one column.
struct Orient {
    View lefts, rights, values;
    Area<Element> left, right;

    INLINE void operator()(const Team& team) const {
        load(team, team(left), lefts);
        if (rights) load(team, team(right), rights);
        if (team.group == 0 && rights) {
            orient_pair(
                team, team.vector(left), team.vector(right), values[team.matrix].read<double>() != 0
            );
        } else if (team.group == 0) {
            orient(team, team.vector(left));
        }
        store(team, team(left), lefts);
        store(team, team(right), rights);
    }
};
