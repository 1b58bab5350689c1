// The threads that work on one matrix, which they hold in shared memory if it fits.
//
// A team is one thread, or a whole block. A block is divided into groups, each of which takes a
// column, and a group into lanes, which share that column's rows. An algorithm is written once, for
// any team: for a lone thread the loops below are plain ones, and waiting and reducing do nothing.
//
// A function that takes a matrix is called by the whole team, and ends with `sync` if it wrote. One
// that takes a `Vector` is called by a group, and ends with `sync_group`, unless it says otherwise.

#include "views.cuh"

#define BY_GROUPS(j, begin, end) for (int j = (begin) + team.group; j < (end); j += team.groups)
#define BY_LANES(i, begin, end) for (int i = (begin) + team.lane; i < (end); i += team.width)
#define BY_THREADS(i, begin, end) for (int i = (begin) + team.rank; i < (end); i += team.size)
#define EACH_ELEMENT(i, j, a)    \
    BY_GROUPS(j, 0, (a).columns) \
        BY_LANES(i, 0, (a).rows)
// The steps of an algorithm. If the sides are constants, unrolling makes the inner bounds so too.
#define STEPS(k, begin, end) _Pragma("unroll") for (int k = (begin); k < (end); ++k)

constexpr int WARP = 32;

template <class T> struct Vector {
    T* data;
    int length, step;

    INLINE T& operator[](int i) const { return data[i * step]; }
    INLINE Vector from(int i) const { return {data + i * step, length - i, step}; }
    INLINE Vector first(int count) const { return {data, count, step}; }
};

template <class T> struct Matrix {
    T* data;
    int rows, columns, row_step, column_step;

    INLINE T& operator()(int i, int j) const { return data[i * row_step + j * column_step]; }
    INLINE Vector<T> column(int j) const { return {&(*this)(0, j), rows, row_step}; }
    INLINE Vector<T> row(int i) const { return transposed().column(i); }
    INLINE Vector<T> diagonal() const {
        return {data, smaller(rows, columns), row_step + column_step};
    }
    INLINE Matrix transposed() const { return {data, columns, rows, column_step, row_step}; }
    INLINE Matrix first(int m, int n) const { return {data, m, n, row_step, column_step}; }
    INLINE Matrix from(int i, int j) const {
        return {&(*this)(i, j), rows - i, columns - j, row_step, column_step};
    }
};

// A matrix in a team's memory, as _teams.py has laid it out.
template <class T> struct Area {
    int offset, rows, columns, pitch;
};

template <class T> INLINE T shuffled(unsigned mask, T x, int distance) {
    if constexpr (IS_COMPLEX<T>)
        return {shuffled(mask, x.re, distance), shuffled(mask, x.im, distance)};
    else return __shfl_xor_sync(mask, x, distance);
}

struct Team {
    int width, groups, size, rank, lane, group;
    int neighbours;  // the teams in the block, this one included
    int bytes;       // of each one's memory
    char* memory;
    Index first, count;  // the block's first matrix, and the length of the stack
    Index matrix;  // this team's. Beyond the end of the stack, a team repeats the block's first.

    template <class T> INLINE Matrix<T> operator()(const Area<T>& area) const {
        return {(T*)(memory + area.offset), area.rows, area.columns, 1, area.pitch};
    }

    template <class T> INLINE Vector<T> vector(const Area<T>& area) const {
        return (*this)(area).column(0);
    }

    INLINE bool is_alone() const { return size == 1; }
    INLINE unsigned group_mask() const { return ~0u >> (WARP - width) << (rank - lane) % WARP; }

    INLINE void sync() const {
        if (!is_alone()) __syncthreads();
    }

    INLINE void sync_group() const {
        if (width > 1) __syncwarp(group_mask());
    }

    // Over the team. It waits as `sync` does.
    INLINE bool any(bool holds) const { return is_alone() ? holds : __syncthreads_or(holds); }

    // Over the group. Each lane gets the same result, so that they all branch alike.
    template <class T, class Combine> INLINE T reduce(T x, Combine combine) const {
        for (int distance = 1; distance < width; distance *= 2) {
            x = combine(x, shuffled(group_mask(), x, distance));
        }
        return x;
    }

    template <class T> INLINE T sum(T x) const {
        return reduce(x, [](T p, T q) { return p + q; });
    }
    template <class T> INLINE T most(T x) const {
        return reduce(x, [](T p, T q) { return larger(p, q); });
    }
    template <class T> INLINE T least(T x) const {
        return reduce(x, [](T p, T q) { return smaller(p, q); });
    }

    // The largest magnitude that any thread has, or NaN.
    INLINE double largest(Bits bits) const {
        if (!is_alone()) {
            __shared__ Bits by_warp[WARP];
            int lanes = smaller(size, +WARP);
            for (int distance = 1; distance < lanes; distance *= 2) {
                bits = larger(bits, shuffled(~0u >> (WARP - lanes), bits, distance));
            }
            sync();
            if (rank % WARP == 0) by_warp[rank / WARP] = bits;
            sync();
            for (int warp = 0; warp < size / WARP; ++warp) bits = larger(bits, by_warp[warp]);
        }
        return convert<double>(from_bits(bits));
    }

    INLINE bool reports() const {
        return rank == 0 && first + (is_alone() ? threadIdx.x : 0) < count;
    }

    template <class T> INLINE void write(const View& view, T x) const {
        if (view && reports()) view[matrix].write(x);
    }

    INLINE void record(const Outcome& outcome, int status) const {
        if (reports()) outcome.record(matrix, status);
    }
};

// The schedule of a task that is run by teams: `task(team)` for each matrix.
struct Teams {
    Index count;
    int width, groups, per_block, bytes;
    bool are_shared;
    char* spill;    // the memory of blocks whose matrices do not fit in shared memory
    View only_nan;  // if given, the task is run only where this is not finite
};

template <class Task> INLINE void execute(const Teams& teams, const Task& task) {
    extern __shared__ Value shared_memory[];
    int size = teams.width * teams.groups, thread = threadIdx.x;
    int rank = size == 1 ? 0 : thread, place = size == 1 ? thread : 0;
    char* memory = teams.are_shared ? (char*)shared_memory + place * teams.bytes
                                    : teams.spill + Index(blockIdx.x) * teams.bytes;
    Index step = Index(gridDim.x) * teams.per_block;
    for (Index first = Index(blockIdx.x) * teams.per_block; first < teams.count; first += step) {
        if (teams.only_nan && isfinite(teams.only_nan[first].read<double>())) continue;
        task(
            Team{
                teams.width, teams.groups, size, rank, rank % teams.width, rank / teams.width,
                teams.per_block, teams.bytes, memory, first, teams.count,
                first + place < teams.count ? first + place : first
            }
        );
        // Lone threads always have blocks enough. A loop would cost them registers.
        if (teams.per_block > 1) return;
    }
}

// The whole block moves its teams' matrices, so that neighbouring threads touch neighbouring
// elements of device memory. Every thread must therefore reach each `load` and `store`.
//
// `move(element, place, is_repeated)` gets the place in device memory as a matrix of one element.
template <class T, class Move>
INLINE void move_in_block(const Team& team, Matrix<T> a, const View& view, int left, Move move) {
    unsigned size = a.rows * a.columns, length = view.by_columns ? a.rows : a.columns;
    unsigned present = smaller(team.count - team.first, Index(team.neighbours));
    Strided start = view[team.first];
    auto move_one = [&](unsigned other, unsigned element, unsigned flat) {
        int line = element / length, position = element % length;
        int i = view.by_columns ? position : line, j = view.by_columns ? line : position;
        bool is_repeated = team.is_alone() && other >= present;
        Strided place = start;
        if (team.is_alone() && view.packed_bytes && a.columns == view.columns) {
            place.data += (is_repeated ? element : flat) * view.packed_bytes;
        } else {
            place = view[team.first + (is_repeated ? 0 : other)];
            place.data = &place.at<char>(i, left + j);
        }
        int distance = team.is_alone() ? (other - threadIdx.x) * team.bytes : 0;
        move(*(T*)((char*)&a(i, j) + distance), place, is_repeated);
    };
    __syncthreads();
    if (team.is_alone()) {
#pragma unroll 16
        for (unsigned step = 0; step < size; ++step) {
            unsigned flat = step * team.neighbours + threadIdx.x;
            move_one(flat / size, flat % size, flat);
        }
    } else {
#pragma unroll 4
        BY_THREADS(element, 0, int(size)) move_one(0, element, element);
    }
    __syncthreads();
}

template <class T> INLINE void load(const Team& team, Matrix<T> a, const View& view, int left = 0) {
    move_in_block(team, a, view, left, [](T& x, Strided place, bool) { x = place.read<T>(); });
}

template <class T>
INLINE void store(const Team& team, Matrix<T> a, const View& view, int left = 0) {
    if (!view) return;
    move_in_block(team, a, view, left, [](T x, Strided place, bool is_repeated) {
        if (!is_repeated) place.write(x);
    });
}

// Replaces each element by `change(element, row, column)`.
template <class T, class Change>
INLINE void transform(const Team& team, Matrix<T> a, Change change) {
    team.sync();
    EACH_ELEMENT(i, j, a) a(i, j) = change(a(i, j), i, j);
    team.sync();
}

template <class T> INLINE void shift(const Team& team, Matrix<T> a, int bits) {
    if (bits) transform(team, a, [&](T x, int, int) { return shifted(x, bits); });
}

INLINE void set_identity(const Team& team, Matrix<Element> a) {
    transform(team, a, [](Element, int i, int j) { return Element(i == j); });
}

// Fills in a Hermitian matrix from its lower triangle.
INLINE void mirror_lower(const Team& team, Matrix<Element> a) {
    transform(team, a, [&](Element x, int i, int j) {
        return i > j ? x : i == j ? Element(real_part(x)) : conjugate(a(j, i));
    });
}

// Stores a result times 2^bits, or NaN in its place.
template <class T>
INLINE void deliver(
    const Team& team, Matrix<T> a, const View& view, bool has_failed, int bits = 0
) {
    if (!view) return;
    if (has_failed) transform(team, a, [](T, int, int) { return not_a_number<T>(); });
    else shift(team, a, bits);
    store(team, a, view);
}

// The largest magnitude among the elements for which `counts(row, column)`, or NaN.
template <class Counts> INLINE double largest(const Team& team, Matrix<Element> a, Counts counts) {
    Bits bits = 0;
    EACH_ELEMENT(i, j, a)
        if (counts(i, j)) bits = larger(bits, size_bits(a(i, j)));
    return team.largest(bits);
}

INLINE double largest(const Team& team, Matrix<Element> a) {
    return largest(team, a, [](int, int) { return true; });
}
