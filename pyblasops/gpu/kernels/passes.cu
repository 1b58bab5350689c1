// The passes around cuBLAS and cuSOLVER. Items are independent but for atomic maxima, so results do
// not depend on scheduling. All arithmetic is in double.

#include "determinant.cuh"

constexpr int STRIP = 8;  // as in _passes.py

// So many elements of one row or column.
struct Strip {
    Index matrix, row, column, available;
    bool is_in_row;

    template <class Visit> INLINE void walk(Visit visit) const {
#pragma unroll
        for (int i = 0; i < STRIP; ++i) {
            if (i < available) visit(is_in_row ? row : row + i, is_in_row ? column + i : column, i);
        }
    }
};

// An item takes a strip, and its neighbours those beside it. So a transposing copy, too, uses whole
// sectors of memory on both sides.
struct Strips {
    Index rows, columns;
    bool are_in_rows;

    INLINE Strip operator[](Index item) const {
        Index line = split_off(item, are_in_rows ? rows : columns),
              length = are_in_rows ? columns : rows;
        Index start = split_off(item, (length + STRIP - 1) / STRIP) * STRIP;
        return {
            item, are_in_rows ? line : start, are_in_rows ? start : line, length - start,
            are_in_rows
        };
    }
};

enum Rule { SCALE, KEEP, ZERO, ONE, REAL, MIRROR };  // as in _passes.py

// What to take from each region of a matrix. Elements that no rule names are never read.
struct Part {
    int below, diagonal, above;

    INLINE int rule(Index row, Index column) const {
        return row > column ? below : row == column ? diagonal : above;
    }

    INLINE Value read(const Strided& a, Index row, Index column) const {
        int how = rule(row, column);
        if (how == ZERO || how == ONE) return how == ONE;
        Value x = a.read<Value>(how == MIRROR ? column : row, how == MIRROR ? row : column);
        return {x.re, how == REAL ? 0 : how == MIRROR ? -x.im : x.im};
    }
};

enum Allowed { FINITE, INFINITE, ANYTHING };  // as in _passes.py

// The power of two that takes a largest magnitude to between about 1 and 2^ceiling.
struct Scale {
    View sizes;  // one for each matrix, or a row of one for each column; absent for no scaling
    int ceiling, allowed, halves;

    INLINE double size(Index matrix, Index column = 0) const {
        return sizes ? sizes[matrix].read<double>(0, column) : 0;
    }

    // That power, raised to halves / 2.
    INLINE int bits(double size) const { return shift_for(size, ceiling) / 2 * halves; }

    INLINE bool spoils(double size) const {
        return allowed == FINITE ? !isfinite(size) : allowed == INFINITE && isnan(size);
    }
};

// The largest magnitude in a part of each matrix, or NaN. For that of each column, strips must lie
// in columns.
struct Measure {
    View source, sizes;
    Strips strips;
    Part part;

    INLINE void operator()(Index item) const {
        Strip strip = strips[item];
        Strided a = source[strip.matrix];
        Bits bits = 0, &largest = sizes[strip.matrix].at<Bits>(0, strip.column);
        strip.walk([&](Index row, Index column, int) {
            Bits size = size_bits(part.read(a, row, column));
            if (part.rule(row, column) != KEEP || isnan(from_bits(size))) bits = larger(bits, size);
        });
        if (bits > largest) atomicMax(&largest, bits);  // few get so far, so they seldom queue
    }
};

// A scaled copy. What is spoilt or has failed becomes the identity on its way to a library routine,
// and NaN on its way back.
struct Transfer {
    View source, target, info;
    Strips strips;
    Part part;
    Scale whole, columns;
    bool is_result;

    INLINE void operator()(Index item) const {
        Strip strip = strips[item];
        Strided from = source[strip.matrix], to = target[strip.matrix];
        double size = whole.size(strip.matrix);
        bool has_failed = whole.spoils(size) || (info && info[strip.matrix].read<int>());
        int common_bits = whole.bits(size);
        Value xs[STRIP];  // all are read before any is written, so that the loads overlap
        strip.walk([&](Index row, Index column, int i) { xs[i] = part.read(from, row, column); });
        strip.walk([&](Index row, Index column, int i) {
            double own = columns.size(strip.matrix, column);
            int bits = common_bits + columns.bits(own);
            Value x = bits && part.rule(row, column) != KEEP ? shifted(xs[i], bits) : xs[i];
            if (has_failed || columns.spoils(own))
                x = is_result ? not_a_number<Value>() : Value(row == column);
            to.write(x, row, column);
        });
    }
};

// A right-hand side that no structured matrix is likely to be orthogonal to. An item is an element.
struct Probe {
    View vectors;

    INLINE void operator()(Index item) const {
        Index i = split_off(item, vectors.rows);
        vectors[item].write(sin(1 + double(i) * i), i);
    }
};

// Marks the matrices that have a zero on the diagonal. An item is an element of it.
struct ZeroPivots {
    View factors, info;

    INLINE void operator()(Index item) const {
        Index i = split_off(item, factors.rows);
        if (factors[item].read<Value>(i, i) == 0.0) atomicMax((int*)info[item].data, 1);
    }
};

// The status of each matrix. It is ill-conditioned unless its size times its growth is in bounds.
struct Judge {
    Scale scale;
    View info, growths;
    int cause;  // the status of a matrix whose info is not zero
    double bound;
    Outcome outcome;

    INLINE void operator()(Index matrix) const {
        double given = scale.size(matrix), size = ldexp(given, scale.bits(given));
        bool is_doubtful =
            growths && isfinite(size) && !(size * growths[matrix].read<double>() < bound);
        int status = info[matrix].read<int>() ? cause : is_doubtful ? ILL_CONDITIONED : OK;
        outcome.record(matrix, !isfinite(size) && scale.allowed == FINITE ? NOT_FINITE : status);
    }
};

// From a library's factors. After a zero pivot, which `info` tells of, those may hold anything.
struct FactoredDeterminant {
    View lu, pivots, info;
    Scale scale;
    Determinants results;

    INLINE void operator()(Index matrix) const {
        double size = scale.size(matrix);
        PivotProduct product{1, Index(lu.rows) * scale.bits(size)};
        Strided factors = lu[matrix], rows = pivots[matrix];
#pragma unroll 8
        for (int i = 0; i < lu.rows; ++i) {
            product.multiply(factors.read<Element>(i, i), rows.read<int>(i) != i + 1);
        }
        results.write(matrix, product, info[matrix].read<int>(), scale.spoils(size));
    }
};

// The address of each matrix, for the batched routines.
struct Addresses {
    View stack, addresses;

    INLINE void operator()(Index matrix) const {
        addresses[matrix].write(Index(stack[matrix].data));
    }
};
