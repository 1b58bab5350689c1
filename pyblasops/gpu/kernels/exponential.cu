// The exponential, by the host's method: Taylor's series, scaled by the norms of A^3 and A^4, and
// squarings that also carry the diagonal less 1, which keeps the slow parts of a stiff matrix.

#include "elementary.cuh"
#include "vectors.cuh"

struct Exponential {
    int degree;    // a multiple of 4
    double reach;  // the norm up to which that degree suffices
    View source, result;
    Area<Element> first, second, third, fourth, total, spare, diagonal, excess, given;
    Outcome outcome;

    INLINE void operator()(const Team& team) const {
        Matrix<Element> a = team(first), x = team(total);
        load(team, a, source);
        double size = largest(team, a);
        if (isfinite(size)) exponentiate(team, size);
        bool has_failed = !isfinite(size) || isnan(largest(team, x));
        deliver(team, x, result, has_failed);
        team.record(outcome, has_failed ? NOT_FINITE : OK);
    }

    INLINE void exponentiate(const Team& team, double size) const {
        Matrix<Element> a = team(first), x = team(total);
        Vector<Element> own = team.vector(diagonal), less_one = team.vector(excess),
                        given_diagonal = team.vector(given);
        bool is_triangular = largest(team, a, [](int i, int j) { return i < j; }) == 0 ||
                             largest(team, a, [](int i, int j) { return i > j; }) == 0;
        BY_THREADS(i, 0, a.rows) given_diagonal[i] = a(i, i);
        int halvings = -smaller(shift_for(size, DIGITS), 0);  // or the powers would overflow
        shift(team, a, -halvings);
        multiply(team, team(second), a, a);
        multiply(team, team(third), team(second), a);
        multiply(team, team(fourth), team(second), team(second));
        Real cube = norm(team, team(third)) * Real(reach), square_of_square = norm(team, team(fourth));
        Real scale = 1;
        for (; larger(cube, square_of_square) > abs2(abs2(Real(reach))); scale /= 2, ++halvings) {
            cube /= 8, square_of_square /= 16;
        }
        sum_series(team, scale);
        BY_THREADS(i, 0, a.rows) less_one[i] = x(i, i), own[i] = x(i, i) + Real(1), x(i, i) = 0;
#pragma unroll 1
        for (;; --halvings) {
            // The diagonal of a triangular matrix's is known, and need not gather errors.
            BY_THREADS(i, 0, is_triangular ? a.rows : 0) {
                if (abs1(less_one[i]) < Real(0.5)) continue;
                own[i] = exponential(shifted(given_diagonal[i], -halvings)),
                less_one[i] = own[i] - Real(1);
            }
            if (halvings == 0) break;
            square(team);
        }
        BY_THREADS(i, 0, a.rows) x(i, i) = own[i];
        team.sync();
    }

    INLINE static Real norm(const Team& team, Matrix<Element> a) {
        Bits bits = 0;
        BY_GROUPS(j, 0, a.columns)
            bits = larger(bits, size_bits(sum_of_magnitudes(team, a.column(j))));
        return team.largest(bits);
    }

    // exp(scale A) - I, as a polynomial in A^4 of polynomials in A (Paterson and Stockmeyer).
    INLINE void sum_series(const Team& team, Real scale) const {
        Matrix<Element> x = team(total), higher = team(spare), a4 = team(fourth);
        double factorial = 1;
        STEPS(k, 2, degree + 1) factorial *= k;
        transform(team, a4, [&](Element y, int, int) { return y * abs2(scale) * abs2(scale); });
        transform(team, higher, [&](Element, int i, int j) {
            return a4(i, j) * Real(1 / factorial);
        });
        STEPS(block, 0, degree / 4) {
            int lowest = degree - 4 * (block + 1);
            Real terms[4];
            STEPS(k, 0, 4) factorial /= lowest + 4 - k, terms[3 - k] = 1 / factorial;
            transform(team, x, [&](Element, int i, int j) {
                Element sum = higher(i, j) +
                              team(third)(i, j) * (scale * scale * scale * terms[3]) +
                              team(second)(i, j) * (scale * scale * terms[2]) +
                              team(first)(i, j) * (scale * terms[1]);
                return lowest && i == j ? sum + terms[0] : sum;
            });
            if (lowest) multiply(team, higher, a4, x);
        }
    }

    // Of x + diag(own), where x has zeros on its diagonal.
    INLINE void square(const Team& team) const {
        Matrix<Element> x = team(total), product = team(spare);
        Vector<Element> own = team.vector(diagonal), less_one = team.vector(excess);
        multiply(team, product, x, x);
        transform(team, x, [&](Element y, int i, int j) {
            return i == j ? Element(0) : product(i, j) + y * (own[i] + own[j]);
        });
        BY_THREADS(i, 0, x.rows) {
            Element near = less_one[i] * (less_one[i] + Real(2)) + product(i, i),
                    far = own[i] * own[i] + product(i, i);
            bool is_near_one = abs1(near) < Real(0.5);
            own[i] = is_near_one ? near + Real(1) : far,
            less_one[i] = is_near_one ? near : far - Real(1);
        }
    }
};
