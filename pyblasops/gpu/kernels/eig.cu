// Eigenvalues and eigenvectors of general matrices. Elements are complex.

#include "schur.cuh"
#include "signs.cuh"

// Puts eigenpairs in the host's order and form, and stores them.
struct Eigenpairs {
    bool is_real;
    View eigenvalues, eigenvectors;
    Area<Element> values, sorted_values, sorted_vectors;
    Area<int> order;

    INLINE void finish(const Team& team, Matrix<Element> vectors, int bits) const {
        Vector<Element> w = team.vector(values);
        Vector<int> places = team.vector(order);
        // Where a real matrix's values tie, they keep their order, and so its pairs stay together.
        sort(team, places, [&](int i, int j) {
            Real first = hypot(w[i].re, fabs(w[i].im)), second = hypot(w[j].re, fabs(w[j].im));
            if (first != second) return first > second;
            return w[i].re != w[j].re ? w[i].re > w[j].re : !is_real && w[i].im > w[j].im;
        });
        transform(team, team(sorted_values), [&](Element, int i, int) {
            return shifted(w[places[i]], bits) + Real(0);
        });
#pragma unroll 1
        BY_GROUPS(j, 0, vectors.columns) {
            int k = places[j];
            bool is_second = is_real && k > 0 && w[k].im < 0, stays_real = is_real && w[k].im == 0;
            Vector<Element> x = team(sorted_vectors).column(j);
            transform(team, x, [&](Element, int i) { return vectors(i, k - is_second); });
            normalise(team, x);
            orient(team, x);
            if (stays_real) transform(team, x, [](Element y, int) { return Element(y.re); });
            if (is_second)
                transform(team, x, [](Element y, int) { return conjugate(y) + Real(0); });
        }
    }

    INLINE void deliver_all(const Team& team, bool has_failed) const {
        deliver(team, team(sorted_values), eigenvalues, has_failed);
        deliver(team, team(sorted_vectors), eigenvectors, has_failed);
    }
};

struct Eig {
    Schur schur;
    Eigenpairs pairs;
    Outcome outcome;

    INLINE void operator()(const Team& team) const {
        Schur::Found found = schur.find(team);
        Matrix<Element> t = team(schur.triangle), x = team(pairs.sorted_vectors);
        if (found.status == OK) {
            BY_THREADS(k, 0, t.rows) team.vector(pairs.values)[k] = t(k, k);
            BY_THREADS(k, 0, x.columns) solve_for_vector(t, k, found.norm, x.column(k));
            Matrix<Element> vectors = t.first(x.rows, x.columns);
            multiply(team, vectors, team(schur.basis), x);
            transform(team, vectors, [&](Element y, int i, int) {
                return shifted(y, team.vector(schur.shifts)[i]);
            });
            pairs.finish(team, vectors, -found.bits);
        }
        pairs.deliver_all(team, found.status != OK);
        team.record(outcome, found.status);
    }

    // By one thread. Where the value is repeated, a coupling that is only rounding counts as none,
    // so that the vectors are independent. Otherwise the two are taken to differ by one rounding.
    INLINE static void solve_for_vector(Matrix<Element> t, int k, Real norm, Vector<Element> x) {
        Real least = larger(abs1(t(k, k)) * EPSILON, larger(norm, Real(1)) * (TINY / EPSILON)),
             most = 1;
        for (int i = k; i < x.length; ++i) x[i] = i == k;
#pragma unroll 1
        for (int i = k - 1; i >= 0; --i) {
            Element total = 0, gap = t(k, k) - t(i, i);
            for (int j = i + 1; j <= k; ++j) total += t(i, j) * x[j];
            if (abs1(gap) > least) x[i] = total / gap;
            else x[i] = abs1(total) <= norm * most * EPSILON ? 0 : total / least;
            most = larger(most, abs1(x[i]));
            if (most * most > 1 / EPSILON) {  // the next quotient might overflow
                for (int j = i; j <= k; ++j) x[j] *= unit_for(most);
                most = 1;
            }
        }
    }
};

// For the eigenpairs that a library has found. The results replace them.
struct ArrangeEigenpairs {
    Area<Element> vectors;
    Eigenpairs pairs;

    INLINE void operator()(const Team& team) const {
        load(team, team(pairs.values), pairs.eigenvalues);
        if (pairs.eigenvectors) load(team, team(vectors), pairs.eigenvectors);
        pairs.finish(team, team(vectors), 0);
        pairs.deliver_all(team, false);
    }
};
