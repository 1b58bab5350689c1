// Vector norms that overflow or underflow only if their value does. All arithmetic is in double.
//
// A long vector is dealt out to several items, each of which takes the norm of its share. The norm
// of those norms is the vector's, and so the error grows only with the logarithm of the length.

#include "views.cuh"

enum Measure { LENGTH, MODULI, LARGEST, SMALLEST, NONZEROS, POWERS };  // as in _norms.py

INLINE double infinity() { return from_bits(0x7ffull << 52); }

// Every so many elements of a vector.
struct Share {
    Strided x;
    Index first, end, step;

    template <class Add> INLINE double fold(double total, Add add) const {
#pragma unroll 4
        for (Index i = first; i < end; i += step) total = add(total, x.read<Element>(i));
        return total;
    }

    template <class Term> INLINE double sum(Term term) const {
        return fold(0, [&](double total, Element y) { return total + term(y); });
    }
};

struct Norms {
    View vectors, norms;  // a column of norms for each vector
    Index length, count;
    bool are_interleaved;  // whether the vectors lie nearer together than the elements of one
    int measure;
    double order;

    INLINE void operator()(Index item) const {
        Index fast = split_off(item, are_interleaved ? count : norms.rows);
        Index vector = are_interleaved ? fast : item, share = are_interleaved ? item : fast;
        norms[vector].write(norm_of({vectors[vector], share, length, norms.rows}), share);
    }

    INLINE double norm_of(Share share) const {
        if (measure == NONZEROS) return share.sum([](Element x) { return !(x == 0.0); });
        if (measure == MODULI) return share.sum([](Element x) { return modulus(x); });
        if (measure == LENGTH) {
            double squares = share.sum([](Element x) { return abs2(x); });
            if (!(squares <= TINY / EPSILON || isinf(squares))) return sqrt(squares);
        }
        // The term that dominates the sum, or NaN.
        bool is_least = measure == SMALLEST || (measure == POWERS && order < 0);
        double peak = share.fold(is_least ? infinity() : 0, [&](double best, Element x) {
            double size = modulus(x);
            return isnan(size) || (is_least ? size < best : size > best) ? size : best;
        });
        if (measure == LARGEST || measure == SMALLEST || peak == 0 || !isfinite(peak)) return peak;
        if (measure == LENGTH) {
            double unit = unit_for(peak);
            return sqrt(share.sum([&](Element x) { return abs2(x * unit); })) / unit;
        }
        double powers = share.sum([&](Element x) { return pow(modulus(x) / peak, order); });
        return pow(powers, 1 / order) * peak;
    }
};
