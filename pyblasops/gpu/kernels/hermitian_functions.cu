// The step between the eigenvalues of a Hermitian matrix and those of a function of it.

#include "elementary.cuh"
#include "singularity.cuh"

enum Function { SQUARE_ROOT, LOGARITHM, POWER };  // as in _spectral_tasks.py

struct MapEigenvalues {
    int function;
    View source, sizes, exponents;
    View eigenvalues;  // ascending, and scaled as `sizes` says. The results replace them.
    double input_epsilon;
    Area<Real> values;
    Area<unsigned> residues;
    Outcome outcome;

    INLINE void operator()(const Team& team) const {
        Vector<Real> w = team.vector(values);
        load(team, team(values), eigenvalues);
        Real least = w[0],
             noise = fabs(w[w.length - 1]) * Real(NOISE * input_epsilon) * sqrt(Real(w.length));
        int zeros = fabs(least) <= noise ? nullity(team, source, true, team(residues)) : 0;
        bool has_failed = function == SQUARE_ROOT ? least < -noise : least <= 0 || zeros > 0;
        int bits = -shift_for(sizes[team.matrix].read<double>(), 0);
        transform(team, team(values), [&](Real value, int k, int) -> Real {
            if (function == SQUARE_ROOT) {
                return value < 0 || (k < zeros && value <= noise) ? 0
                                                                  : shifted(sqrt(value), bits / 2);
            }
            // The scale stays apart only where it must, since that costs digits.
            double whole = ldexp(convert<double>(value), bits);
            int rest = whole > 0x1p-1022 && isfinite(whole) ? 0 : bits;
            if (rest) whole = convert<double>(value);
            if (function == LOGARITHM) return log(whole) + rest * LN2;
            double exponent = exponents[team.matrix].read<double>();
            return pow(whole, exponent) * exp2(rest * exponent);
        });
        deliver(team, team(values), eigenvalues, has_failed || isnan(least));
        team.record(outcome, has_failed ? NOT_POSITIVE_DEFINITE : OK);
    }
};
