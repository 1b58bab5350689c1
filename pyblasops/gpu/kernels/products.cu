// The products that cuBLAS does slowly or inexactly.

#include "views.cuh"

// c = alpha a b + beta c, for short sums. An item is an element of c, which is not read unless it
// `accumulates`.
struct SmallProduct {
    View a, b, c;
    bool conjugates, is_scaled, accumulates;
    Value alpha, beta;

    INLINE void operator()(Index item) const {
        Index fast = split_off(item, c.by_columns ? c.rows : c.columns);
        Index slow = split_off(item, c.by_columns ? c.columns : c.rows);
        Index i = c.by_columns ? fast : slow, j = c.by_columns ? slow : fast;
        Strided left = a[item], right = b[item], result = c[item];
        Element total = 0;
        for (int k = 0; k < a.columns; ++k) {
            Element x = left.read<Element>(i, k);
            total += (conjugates ? conjugate(x) : x) * right.read<Element>(k, j);
        }
        if (is_scaled) total *= convert<Element>(alpha);
        if (accumulates) total += result.read<Element>(i, j) * convert<Element>(beta);
        result.write(total, i, j);
    }
};

// The partial sums of one long dot product. An item is one of them.
struct PartialDots {
    View x, y, sums;
    Index length;
    bool conjugates;

    INLINE void operator()(Index item) const {
        Element total = 0;
#pragma unroll 8
        for (Index i = item; i < length; i += sums.rows) {
            Element left = x[0].read<Element>(i);
            total += (conjugates ? conjugate(left) : left) * y[0].read<Element>(i);
        }
        sums[0].write(total, item);
    }
};

// An item is an element of the result.
struct Cross {
    View x, y, result;

    // Neither product is fused into the difference, so that a vector crossed with itself is zero.
    INLINE static Real times(Real p, Real q) { return fma(p, q, Real(0)); }

    INLINE static Complex<Real> times(Complex<Real> p, Complex<Real> q) {
        return {times(p.re, q.re) - times(p.im, q.im), times(p.re, q.im) + times(p.im, q.re)};
    }

    INLINE void operator()(Index item) const {
        int i = split_off(item, 3), j = (i + 1) % 3, k = (i + 2) % 3;
        Strided u = x[item], v = y[item];
        result[item].write(
            times(u.read<Element>(j), v.read<Element>(k)) -
                times(u.read<Element>(k), v.read<Element>(j)),
            i
        );
    }
};
