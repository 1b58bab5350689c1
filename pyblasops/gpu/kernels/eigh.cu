// Eigenvalues and eigenvectors of a Hermitian matrix, from its lower triangle.

#include "jacobi.cuh"
#include "signs.cuh"

struct Eigh {
    bool conjugates;  // for a source that is the transpose of the matrix
    View source, eigenvalues, eigenvectors;
    View sizes;  // if given, it gets the largest magnitude, and the values keep its scaling
    Area<Element> couplings, basis, sines;
    Area<Real> diagonal, cosines, sorted;
    Area<int> order;
    Outcome outcome;

    INLINE void operator()(const Team& team) const {
        Matrix<Element> a = team(couplings), v = team(basis);
        Vector<Real> d = team.vector(diagonal);
        load(team, a, source);
        transform(team, a, [&](Element x, int i, int j) {
            return i < j        ? Element(0)
                   : i == j     ? Element(real_part(x))
                   : conjugates ? conjugate(x)
                                : x;
        });
        double size = largest(team, a);
        int bits = shift_for(size, 0);
        shift(team, a, bits);
        BY_THREADS(i, 0, a.rows) d[i] = real_part(a(i, i));
        set_identity(team, v);
        int status = !isfinite(size) ? NOT_FINITE : iterate(team) ? OK : NO_CONVERGENCE;

        Vector<int> places = team.vector(order);
        sort(team, places, [&](int i, int j) { return d[i] < d[j]; });
        transform(team, team(sorted), [&](Real, int i, int) { return d[places[i]] + 0; });
        if (eigenvectors) {
#pragma unroll 1
            BY_GROUPS(j, 0, a.rows) {
                transform(team, a.column(j), [&](Element, int i) { return v(i, places[j]); });
                normalise(team, a.column(j));  // the errors of the cosines add up
                orient(team, a.column(j));
            }
        }
        deliver(team, team(sorted), eigenvalues, status != OK, sizes ? 0 : -bits);
        deliver(team, a, eigenvectors, status != OK);
        team.write(sizes, size);
        team.record(outcome, status);
    }

    // Returns whether it converged.
    INLINE bool iterate(const Team& team) const {
        Tournament tournament{couplings.rows};
#pragma unroll 1
        for (int sweep = 0; sweep < MOST_SWEEPS; ++sweep) {
            bool has_rotated = false;
            STEPS(round, 0, tournament.rounds()) {
                if (!choose_rotations(team, tournament, round)) continue;
                rotate(team, tournament, round);
                has_rotated = true;
            }
            if (!has_rotated) return true;
        }
        return false;
    }

    // Also applies each to its own block on the diagonal. Returns whether any was needed.
    INLINE bool choose_rotations(const Team& team, Tournament tournament, int round) const {
        Matrix<Element> a = team(couplings);
        Vector<Real> d = team.vector(diagonal);
        bool is_needed = false;
        BY_THREADS(place, 0, tournament.pairs()) {
            auto [p, q] = tournament.pair(round, place);
            Rotation rotation{1, 0};
            if (q < a.rows) {
                if (abs1(a(q, p)) >
                    EPSILON / 2 * rough_geometric_mean(d[p], d[q]) + TINY / EPSILON) {
                    rotation = diagonalise_pair(d[p], d[q], conjugate(a(q, p)));
                    a(q, p) = 0, is_needed = true;
                }
            }
            team.vector(cosines)[place] = rotation.cosine,
            team.vector(sines)[place] = rotation.sine;
        }
        return team.any(is_needed);
    }

    // Each two pairs have a block of side 2 in common, which one thread turns from both sides.
    INLINE void rotate(const Team& team, Tournament tournament, int round) const {
        Matrix<Element> a = team(couplings), v = team(basis);
        int n = a.rows, pairs = tournament.pairs();
        auto rotation_at = [&](int place) {
            return Rotation{team.vector(cosines)[place], team.vector(sines)[place]};
        };
        auto get = [&](int i, int j) {
            Element x = larger(i, j) < n ? a(larger(i, j), smaller(i, j)) : Element(0);
            return i > j ? x : conjugate(x);
        };
        auto set = [&](int i, int j, Element x) {
            if (larger(i, j) < n) a(larger(i, j), smaller(i, j)) = i > j ? x : conjugate(x);
        };
        BY_GROUPS(place, 0, pairs) {
            auto [p, q] = tournament.pair(round, place);
            Rotation right = rotation_at(place);
            if (eigenvectors && q < n) right.apply(team, &v(0, p), &v(0, q), n);
            // Going half way round gives each group as many blocks as any other.
            BY_LANES(distance, 1, (pairs + (2 * place < pairs) + 1) / 2) {
                int other = place + distance - (place + distance < pairs ? 0 : pairs);
                auto [i, j] = tournament.pair(round, other);
                Rotation left = rotation_at(other).for_rows();
                Element ip = get(i, p), iq = get(i, q), jp = get(j, p), jq = get(j, q);
                right.apply(ip, iq), right.apply(jp, jq), left.apply(ip, jp), left.apply(iq, jq);
                set(i, p, ip), set(i, q, iq), set(j, p, jp), set(j, q, jq);
            }
        }
        team.sync();
    }
};
