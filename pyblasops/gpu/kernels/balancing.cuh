// Balancing, as on the host: a similarity by a permutation and by powers of two.

#include "vectors.cuh"

struct Balancing {
    Matrix<Element> a;
    Vector<int> origins;  // the index that each had at first
    Vector<int> shifts;   // by that index: the given matrix is D a D^-1 for D = 2^shifts, permuted
    int low, high;        // the core, outside which the eigenvalues can be read off the diagonal

    INLINE void run(const Team& team) {
        BY_THREADS(i, 0, a.rows) origins[i] = i, shifts[i] = 0;
        team.sync();
        isolate(team);
        scale(team);
        sort_graded(team);
    }

    INLINE void exchange_indices(const Team& team, int i, int j) const {
        exchange_columns(team, a, i, j);
        if (team.rank == 0) exchange(origins[i], origins[j]);
        exchange_columns(team, a.transposed(), i, j);
    }

    // The sum of a line's magnitudes within the core, without its element i.
    INLINE Real off_diagonal(const Team& team, Vector<Element> line, int i) const {
        return sum_of_magnitudes(team, line.first(i).from(low)) +
               sum_of_magnitudes(team, line.first(high).from(i + 1));
    }

    INLINE void isolate(const Team& team) {
#pragma unroll 1
        for (int i = low; i < high; ++i) {
            bool goes_first = off_diagonal(team, a.column(i), i) == 0;
            if (!goes_first && off_diagonal(team, a.row(i), i) != 0) continue;
            exchange_indices(team, i, goes_first ? low++ : --high);
            i = low - 1;
        }
    }

    // The norms include the diagonal, which keeps the scaling from harming the vectors.
    INLINE void scale(const Team& team) const {
        constexpr int MOST_PASSES = 100;
        constexpr Real WORTHWHILE = 0.95;  // of the two norms, that a scaling must get below
        bool has_changed = true;
#pragma unroll 1
        for (int pass = 0; pass < MOST_PASSES && has_changed; ++pass) {
            has_changed = false;
#pragma unroll 1
            for (int i = low; i < high; ++i) {
                Real row = off_diagonal(team, a.row(i), i) + abs1(a(i, i));
                Real column = off_diagonal(team, a.column(i), i) + abs1(a(i, i));
                if (!(larger(row, column) > 2 * smaller(row, column) && smaller(row, column) > 0))
                    continue;
                Real factor = 1 / unit_for(sqrt(2 * row) / sqrt(column));
                int bits = shifts[origins[i]] + ilogb(factor);
                if (larger(bits, -bits) > MAX_EXPONENT / 2) continue;
                if (!(column * factor + row / factor < WORTHWHILE * (row + column))) continue;
                team.sync();
                BY_THREADS(j, 0, a.rows)
                    if (j != i) a(i, j) *= 1 / factor, a(j, i) *= factor;
                if (team.rank == 0) shifts[origins[i]] = bits;
                team.sync();
                has_changed = true;
            }
        }
    }

    // The iteration keeps small values only if the large rows come first.
    INLINE void sort_graded(const Team& team) const {
        constexpr int GRADING = 16;  // in a graded matrix, some line is so many times smaller
#pragma unroll 1
        for (int i = low; i + 1 < high; ++i) {
            Real most = 0, least = 0;
            int choice = i;
#pragma unroll 1
            for (int j = i; j < high; ++j) {
                Real size = sum_of_magnitudes(team, a.row(j).first(high).from(low)) +
                            sum_of_magnitudes(team, a.column(j).first(high).from(low));
                least = j == i ? size : smaller(least, size);
                if (size > most) most = size, choice = j;
            }
            if (least * GRADING >= most) return;
            exchange_indices(team, i, choice);
        }
    }
};
