// The complex Schur form A = D Q T Q^H D^-1, by the host's method: Francis's double shifts, and
// then a rotation for each block of side 2.
//
// Elements are complex, but a real matrix stays exactly real until its blocks are split. So each of
// its values is exactly real or one of an exactly conjugate pair, with the upper one first.

#include "balancing.cuh"
#include "elementary.cuh"
#include "reflectors.cuh"

// These count the sweeps since a value was last found.
constexpr int EXCEPTIONAL_PERIOD = 10, MOST_IDLE_SWEEPS = 100;

// I - tau v v^H, for v = (1, second, third).
struct ShortReflector {
    Element second = 0, third = 0, tau = 0, top;

    INLINE ShortReflector(Element x, Element y, Element z) : top(x) {
        if (abs1(y) + abs1(z) == 0) return;
        Real unit = unit_for(abs1(x) + abs1(y) + abs1(z));
        x *= unit, y *= unit, z *= unit;
        Real beta = -copysign(sqrt(abs2(x) + abs2(y) + abs2(z)), x.re);
        Element weight = Element(1) / (x - beta);
        second = y * weight, third = z * weight, tau = (Element(beta) - x) / beta,
        top = beta / unit;
    }

    // To each row of `lines`, which has two or three columns. `is_left` takes the adjoint's side.
    INLINE void apply(const Team& team, Matrix<Element> lines, bool is_left) const {
        Element p = is_left ? conjugate(second) : second, q = is_left ? conjugate(third) : third;
        BY_THREADS(i, 0, lines.rows) {
            Element weight = lines(i, 0) + p * lines(i, 1);
            if (lines.columns == 3) weight += q * lines(i, 2);
            weight *= is_left ? conjugate(tau) : tau;
            lines(i, 0) -= weight, lines(i, 1) -= conjugate(p) * weight;
            if (lines.columns == 3) lines(i, 2) -= conjugate(q) * weight;
        }
    }
};

struct Schur {
    View source;
    Area<Element> triangle, basis;  // without a basis, only the diagonal of T is right
    Area<int> origins, shifts;

    struct Found {
        int status, bits;  // T is that of the matrix times 2^bits
        Real norm;         // Frobenius's, of T
    };

    INLINE Found find(const Team& team) const {
        Matrix<Element> t = team(triangle);
        load(team, t, source);
        double size = largest(team, t);
        if (!isfinite(size)) return {NOT_FINITE};
        int bits = elimination_shift(size);
        shift(team, t, bits);
        Balancing{t, team.vector(origins), team.vector(shifts), 0, t.rows}.run(team);
        size = largest(team, t);
        int more = is_moderate(abs2(size)) && abs2(size) > 0 ? 0 : shift_for(size, 0);
        shift(team, t, more);
        Real squares = 0;
#pragma unroll 1
        for (int j = 0; j < t.rows; ++j) squares += sum_of_squares(team, t.column(j));
        transform(team, team(basis), [&](Element, int i, int j) {
            return Element(i == team.vector(origins)[j]);
        });
        reduce_to_hessenberg(team);
        if (!iterate(team)) return {NO_CONVERGENCE};
#pragma unroll 1
        for (int k = 0; k + 1 < t.rows; ++k)
            if (abs1(t(k + 1, k)) > 0) split_block(team, k);
        return {OK, bits + more, sqrt(squares)};
    }

    INLINE void reduce_to_hessenberg(const Team& team) const {
        Matrix<Element> t = team(triangle), q = team(basis);
#pragma unroll 1
        for (int k = 0; k + 2 < t.rows; ++k) {
            Vector<Element> v = t.column(k).from(k + 1);
            Element tau = make_reflector(team, v);
            BY_GROUPS(j, k + 1, t.rows) reflect(team, t.column(j).from(k + 1), v, conjugate(tau));
            team.sync();
            BY_GROUPS(i, 0, t.rows) reflect(team, t.row(i).from(k + 1), v, tau, true);
            BY_GROUPS(i, 0, q.rows) reflect(team, q.row(i).from(k + 1), v, tau, true);
            team.sync();
            BY_THREADS(i, 1, v.length) v[i] = 0;
            team.sync();
        }
    }

    // Whether the coupling before row i is negligible beside its neighbours, and too small to move
    // the value below it, which keeps the small values of a graded matrix (Ahues and Tisseur).
    INLINE static bool is_uncoupled(Matrix<Element> t, int i, int high, bool is_stalled) {
        Real coupling = abs1(t(i, i - 1));
        if (coupling <= TINY / EPSILON) return true;
        Real others = (i > 1 ? abs1(t(i - 1, i - 2)) : 0) + (i < high ? abs1(t(i + 1, i)) : 0);
        // A block of side 2 is finished, and keeps even a tiny imaginary part of its values.
        if (others == 0 || coupling > EPSILON * (others + abs1(t(i - 1, i - 1)) + abs1(t(i, i))))
            return false;
        Real rounding = EPSILON * abs1(t(i, i)),
             gap = larger(abs1(t(i - 1, i - 1) - t(i, i)), rounding);
        return is_stalled || coupling * abs1(t(i - 1, i)) <= rounding * gap;
    }

    // Leaves blocks of side 1 and 2 on the diagonal. Returns whether it converged.
    INLINE bool iterate(const Team& team) const {
        Matrix<Element> t = team(triangle);
        int sweeps = 0;
#pragma unroll 1
        for (int high = t.rows - 1; high > 0;) {
            int low = high;
            while (low > 0 && !is_uncoupled(t, low, high, sweeps > EXCEPTIONAL_PERIOD)) --low;
            team.sync();
            if (team.rank == 0 && low > 0) t(low, low - 1) = 0;
            team.sync();
            if (high - low < 2) high = low - 1, sweeps = 0;
            else if (++sweeps > MOST_IDLE_SWEEPS) return false;
            else sweep(team, low, high, sweeps % EXCEPTIONAL_PERIOD == 0);
        }
        return true;
    }

    // The shifts are the values of the last block of side 2. The exceptional ones break the cycles
    // into which those can fall, as for a permutation.
    INLINE static ShortReflector start_bulge(
        Matrix<Element> t, int low, int high, bool is_exceptional
    ) {
        constexpr Real EXCEPTIONAL_REACH = 0.75;
        Element a = t(high - 1, high - 1), b = t(high - 1, high), c = t(high, high - 1),
                d = t(high, high);
        if (is_exceptional) {
            c = (abs1(c) + abs1(t(high - 1, high - 2))) * EXCEPTIONAL_REACH;
            a = d = d + c, b = -c;
        }
        Matrix<Element> top = t.from(low, low);
        Element gap = top(0, 0) - a;
        Real unit = unit_for(abs1(gap) + abs1(top(1, 0)) + abs1(c));
        Element coupling = top(1, 0) * unit;
        return {
            gap * unit * (top(0, 0) - d) - c * unit * b + coupling * top(0, 1),
            coupling * (gap + (top(1, 1) - d)), coupling * top(2, 1)
        };
    }

    INLINE void sweep(const Team& team, int low, int high, bool is_exceptional) const {
        Matrix<Element> t = team(triangle), q = team(basis);
        int top = q.rows ? 0 : low, right = q.rows ? t.rows : high + 1;
#pragma unroll 1
        for (int k = low; k < high; ++k) {
            int length = smaller(high + 1 - k, 3);
            ShortReflector h =
                k == low ? start_bulge(t, low, high, is_exceptional)
                         : ShortReflector(
                               t(k, k - 1), t(k + 1, k - 1), length == 3 ? t(k + 2, k - 1) : 0
                           );
            team.sync();
            BY_THREADS(i, 0, k > low ? length : 0) t(k + i, k - 1) = i ? 0 : h.top;
            h.apply(team, t.from(k, k).first(length, right - k).transposed(), true);
            team.sync();
            h.apply(team, t.from(top, k).first(smaller(k + 3, high) + 1 - top, length), false);
            h.apply(team, q.from(0, k).first(q.rows, length), false);
            team.sync();
        }
    }

    INLINE static void rotate(
        const Team& team, Matrix<Element> lines, Element cosine, Element sine
    ) {
        BY_THREADS(i, 0, lines.rows) {
            Element x = lines(i, 0), y = lines(i, 1);
            lines(i, 0) = x * cosine + y * sine,
                     lines(i, 1) = y * conjugate(cosine) - x * conjugate(sine);
        }
    }

    // The values of [[a, b], [c, d]] are a + b c / z and d - b c / z, where z solves
    // z^2 - (a - d) z = b c without cancellation. The first vector is (z, c).
    INLINE void split_block(const Team& team, int k) const {
        Matrix<Element> t = team(triangle), q = team(basis), block = t.from(k, k);
        Element a = block(0, 0), b = block(0, 1), c = block(1, 0), d = block(1, 1);
        Real unit = unit_for(abs1(a - d) + abs1(b) + abs1(c));
        Element offset = (a - d) * (unit / 2), product = (b * unit) * (c * unit);
        Element root = principal_root(offset * offset + product);
        if (real_part(conjugate(offset) * root) < 0) root = -root;
        Element z = offset + root, mean = (a + d) / Real(2),
                change = z == Real(0) ? 0 : product / z / unit;
        bool is_pair = offset.im == 0 && root.re == 0;
        Real second_unit = unit_for(abs1(z) + abs1(c * unit));
        Element cosine = z * second_unit, sine = c * unit * second_unit;
        Real length = sqrt(abs2(cosine) + abs2(sine));
        cosine = conjugate(cosine) / length, sine = conjugate(sine) / length;
        team.sync();
        if (team.rank == 0) {
            block(0, 0) = is_pair ? mean + root / unit : a + change;
            block(1, 1) = is_pair ? mean - root / unit : d - change;
            // Rotating the block as it is would add the errors of a and d to this smaller element.
            block(0, 1) = cosine * (b * cosine - (a - d) * sine) - c * sine * sine;
            block(1, 0) = 0;
        }
        rotate(team, block.from(0, 2).transposed(), cosine, sine);
        rotate(team, t.from(0, k).first(k, 2), conjugate(cosine), conjugate(sine));
        rotate(team, q.from(0, k), conjugate(cosine), conjugate(sine));
        team.sync();
    }
};
