// Operations on columns, each by one group, and the product of matrices.

#include "team.cuh"

template <class T> INLINE Real largest(const Team& team, Vector<T> x) {
    Bits bits = 0;
    BY_LANES(i, 0, x.length) bits = larger(bits, size_bits(x[i]));
    return from_bits(team.most(bits));
}

// The first of the largest, by LAPACK's measure.
template <class T> INLINE int position_of_largest(const Team& team, Vector<T> x) {
    Real best = 0;
    int position = 0;
    BY_LANES(i, 0, x.length)
        if (abs1(x[i]) > best) best = abs1(x[i]), position = i;
    return team.least(best == team.most(best) ? position : x.length);
}

// The sum of `term(i)`. A long one is summed in runs, with the rounding errors between them kept,
// since the noise of a long matrix's singular values would otherwise grow with its length.
template <class Term> INLINE auto sum_of(const Team& team, int length, Term term) {
    constexpr int RUN = 16;
    decltype(term(0)) sum = 0, error = 0;
    if (length <= RUN * team.width) {
        BY_LANES(i, 0, length) sum += term(i);
        return team.sum(sum);
    }
#pragma unroll 1
    for (int start = 0; start < length; start += RUN * team.width) {
        auto run = error;
        BY_LANES(i, start, smaller(start + RUN * team.width, length)) run += term(i);
        auto before = sum;
        sum += run;
        error = isfinite(abs1(sum)) ? run - (sum - before) : 0;
    }
    return team.sum(sum);
}

INLINE Real sum_of_magnitudes(const Team& team, Vector<Element> x) {
    Real sum = 0;
    BY_LANES(i, 0, x.length) sum += abs1(x[i]);
    return team.sum(sum);
}

INLINE Real sum_of_squares(const Team& team, Vector<Element> x, Real unit = 1) {
    return sum_of(team, x.length, [&](int i) { return abs2(x[i] * unit); });
}

// The sum of conjugate(x) y, or with `plainly` of x y.
INLINE Element dot(const Team& team, Vector<Element> x, Vector<Element> y, bool plainly = false) {
    return sum_of(team, x.length, [&](int i) { return (plainly ? x[i] : conjugate(x[i])) * y[i]; });
}

// Replaces each element by `change(element, position)`.
template <class T, class Change>
INLINE void transform(const Team& team, Vector<T> x, Change change) {
    team.sync_group();
    BY_LANES(i, 0, x.length) x[i] = change(x[i], i);
    team.sync_group();
}

// y -= weight x. Without `__restrict__`, each load would wait for the store before it.
INLINE void subtract_multiple(
    const Team& team, int length, Element* __restrict__ y, int y_step,
    const Element* __restrict__ x, int x_step, Element weight, bool conjugates
) {
    BY_LANES(i, 0, length) {
        y[i * y_step] += (conjugates ? conjugate(x[i * x_step]) : x[i * x_step]) * -weight;
    }
}

INLINE void subtract_multiple(
    const Team& team, Vector<Element> y, Vector<Element> x, Element weight, bool conjugates = false
) {
    subtract_multiple(team, y.length, y.data, y.step, x.data, x.step, weight, conjugates);
    team.sync_group();
}

// Makes it of unit length, unless it is zero, and returns the length that it had.
INLINE Real normalise(const Team& team, Vector<Element> x) {
    Real unit = unit_for(largest(team, x)), length = sqrt(sum_of_squares(team, x, unit));
    Real weight = length > 0 ? 1 / length : 0;
    transform(team, x, [&](Element element, int) { return element * unit * weight; });
    return length / unit;
}

// Applies the interchanges of LU, in which element i changes places with element pivots[i].
INLINE void interchange(const Team& team, Vector<Element> x, Vector<int> pivots, bool undoes) {
    if (team.lane == 0) {
        STEPS(step, 0, pivots.length) {
            int i = undoes ? pivots.length - 1 - step : step;
            exchange(x[i], x[pivots[i]]);
        }
    }
    team.sync_group();
}

// By the whole team.
template <class T>
INLINE void exchange_columns(const Team& team, Matrix<T> a, int first, int second) {
    team.sync();
    BY_THREADS(i, 0, a.rows) exchange(a(i, first), a(i, second));
    team.sync();
}

// c = a b, or a conjugate(b). c overlaps neither.
INLINE void multiply(
    const Team& team, Matrix<Element> c, Matrix<Element> a, Matrix<Element> b,
    bool conjugates = false
) {
    team.sync();
    EACH_ELEMENT(i, j, c) {
        Element total = 0;
        for (int k = 0; k < a.columns; ++k)
            total += a(i, k) * (conjugates ? conjugate(b(k, j)) : b(k, j));
        c(i, j) = total;
    }
    team.sync();
}

// Sorts, by the whole team: `order[k]` becomes the index of the kth item. Ties keep their order.
template <class Precedes> INLINE void sort(const Team& team, Vector<int> order, Precedes precedes) {
    team.sync();
    BY_THREADS(i, 0, order.length) order[i] = i;  // so that NaN leaves no place without an index
    team.sync();
    BY_THREADS(i, 0, order.length) {
        int place = 0;
        for (int j = 0; j < order.length; ++j) place += j < i ? !precedes(i, j) : precedes(j, i);
        order[place] = i;
    }
    team.sync();
}
