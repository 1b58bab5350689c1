// The singular value decomposition A = longer S shorter^T of a matrix that is not wide.
//
// QR with complete pivoting gives a small triangle whose rows are nearly orthogonal, and Jacobi's
// rotations make them so (Drmač and Veselić, 2008).

#include "jacobi.cuh"
#include "reflectors.cuh"
#include "signs.cuh"

// The matrix is scaled to 2^REACH, and a row below 2^-REACH is not rotated. Between the two, no
// square and no tangent leaves the range.
constexpr int REACH = MAX_EXPONENT / 2 - DIGITS;

struct Svd {
    bool is_hermitian;
    bool is_transposed;  // then the shorter vectors are the left ones
    View source, longer_vectors, singular_values, shorter_vectors;
    View sizes;  // if given, it gets the largest magnitude, and the values keep its scaling
    Area<Element> packed, taus, triangle, turned, longer;
    Area<Real> lengths, sorted;
    Area<int> row_pivots, column_pivots, order;
    Outcome outcome;

    INLINE void operator()(const Team& team) const {
        Matrix<Element> a = team(packed), x = team(triangle);
        Vector<Real> norms = team.vector(lengths);
        load(team, a, source);
        if (is_hermitian) mirror_lower(team, a);
        double size = largest(team, a);
        int bits = shift_for(size, 0);
        shift(team, a, bits + REACH);
        factor(team);
        transform(team, x, [&](Element, int i, int j) { return i >= j ? a(j, i) : Element(0); });
        set_identity(team, team(turned));
        int status = !isfinite(size) ? NOT_FINITE : iterate(team) ? OK : NO_CONVERGENCE;
        BY_GROUPS(j, 0, x.columns) {
            Real length = normalise(team, x.column(j));
            if (team.lane == 0) norms[j] = length;
        }
        Vector<int> places = team.vector(order);
        sort(team, places, [&](int i, int j) { return norms[i] > norms[j]; });
        transform(team, team(sorted), [&](Real, int i, int) { return norms[places[i]]; });
        if (longer_vectors && status == OK) form_vectors(team);
        deliver(team, team(sorted), singular_values, status != OK, (sizes ? 0 : -bits) - REACH);
        deliver(team, team(longer), longer_vectors, status != OK);
        deliver(team, team(turned), shorter_vectors, status != OK);
        team.write(sizes, size);
        team.record(outcome, status);
    }

    // With the largest element in front, no reflector mixes a large row into a small one.
    INLINE void factor(const Team& team) const {
        Matrix<Element> a = team(packed);
        Vector<Real> peaks = team.vector(lengths);
        STEPS(k, 0, a.columns) {
            BY_GROUPS(j, k, a.columns) {
                Real peak = largest(team, a.column(j).from(k));
                if (team.lane == 0) peaks[j] = peak;
            }
            team.sync();
            int column = k + position_of_largest(team, peaks.from(k));
            int row = k + position_of_largest(team, a.column(column).from(k));
            if (team.rank == 0)
                team.vector(row_pivots)[k] = row, team.vector(column_pivots)[k] = column;
            exchange_columns(team, a, k, column);
            exchange_columns(team, a.transposed(), k, row);
            eliminate_column(team, a, k, team.vector(taus));
        }
    }

    // Returns whether it converged.
    INLINE bool iterate(const Team& team) const {
        Matrix<Element> x = team(triangle), w = team(turned);
        int n = x.rows;
        Tournament tournament{n};
        Real tolerance = EPSILON * sqrt(Real(n)) * (IS_COMPLEX<Element> ? 2 : 1);
#pragma unroll 1
        for (int sweep = 0; sweep < MOST_SWEEPS; ++sweep) {
            bool has_rotated = false;
#pragma unroll 1
            for (int round = 0; round < tournament.rounds(); ++round) {
                BY_GROUPS(place, 0, tournament.pairs()) {
                    auto [p, q] = tournament.pair(round, place);
                    if (q == n) continue;
                    Real first = 0, second = 0;
                    Element coupling = 0;
                    BY_LANES(i, 0, n) {
                        first += abs2(x(i, p)), second += abs2(x(i, q));
                        coupling += conjugate(x(i, p)) * x(i, q);
                    }
                    first = team.sum(first), second = team.sum(second),
                    coupling = team.sum(coupling);
                    if (smaller(first, second) < power_of_two(-2 * REACH)) continue;
                    if (abs1(coupling) <= tolerance * rough_geometric_mean(first, second)) continue;
                    Rotation rotation = diagonalise_pair(first, second, coupling);
                    rotation.apply(team, &x(0, p), &x(0, q), n);
                    if (longer_vectors) rotation.apply(team, &w(0, p), &w(0, q), n);
                    has_rotated = true;
                }
                team.sync();
            }
            if (!team.any(has_rotated)) return true;
        }
        return false;
    }

    // The shorter ones take the place of the rotations, once the longer ones have used those.
    INLINE void form_vectors(const Team& team) const {
        Matrix<Element> u = team(longer), v = team(turned), x = team(triangle);
        Vector<int> places = team.vector(order);
        Vector<Real> values = team.vector(sorted);
        int n = v.rows;
        transform(team, u, [&](Element, int i, int j) {
            return i < n && j < n ? conjugate(v(i, places[j])) : Element(i == j);
        });
        apply_q(team, u, team(packed), team.vector(taus), false);
        transform(team, v, [&](Element, int i, int j) { return x(i, places[j]); });
#pragma unroll 1
        for (int j = 0; j < n && team.group == 0; ++j) {
            if (values[j] < 2 * power_of_two(-REACH)) complete(team, v, j);
        }
        team.sync();
#pragma unroll 1
        BY_GROUPS(j, 0, u.columns) {
            interchange(team, u.column(j), team.vector(row_pivots), true);
            normalise(team, u.column(j));  // the errors of the cosines add up
            if (j >= n) {
                orient(team, u.column(j));
                continue;
            }
            interchange(team, v.column(j), team.vector(column_pivots), true);
            orient_pair(
                team, (is_transposed ? v : u).column(j), (is_transposed ? u : v).column(j),
                values[j] != 0
            );
        }
    }

    // Makes a column that was too small to rotate orthogonal to those before it. If little of it
    // is left, columns of the identity are tried, of which one must keep 1 / n of its square.
    INLINE static void complete(const Team& team, Matrix<Element> v, int j) {
        Vector<Element> x = v.column(j);
        auto project = [&] {
#pragma unroll 1
            for (int k = 0; k < j; ++k)
                subtract_multiple(team, x, v.column(k), dot(team, v.column(k), x));
            return normalise(team, x);
        };
#pragma unroll 1
        for (int tried = 0; tried < v.rows && 2 * v.rows * abs2(project()) < 1; ++tried) {
            transform(team, x, [&](Element, int i) { return Element(i == (j + tried) % v.rows); });
        }
        project();
        project();
    }
};
