// Functions of one number.

#include "numbers.cuh"

// The distance, in roundings of a matrix's norm, within which an eigenvalue may be zero.
constexpr int NOISE = 16;

// In double, so that a float result may be subnormal.
INLINE Element exponential(Element given) {
    Value x = convert<Value>(given);
    if (x.im == 0) return convert<Element>(exp(x.re));
    double root = exp(x.re / 2);  // the whole might overflow where its product with a sine does not
    return convert<Element>(Value(root * cos(x.im) * root, root * sin(x.im) * root));
}

// On the negative axis, these two take the value from above, whatever the sign of the zero.
INLINE Complex<Real> principal_root(Complex<Real> x) {
    if (x == Real(0)) return 0;
    Real major = x.im == 0 ? sqrt(fabs(x.re)) : sqrt(modulus(x) / 2 + fabs(x.re) / 2);
    Real minor = fabs(x.im) / (2 * major), sign = x.im < 0 ? -1 : 1;
    return x.re < 0 ? Complex<Real>(minor, sign * major) : Complex<Real>(major, sign * minor);
}

INLINE Complex<Real> principal_logarithm(Complex<Real> x) {
    return {log(modulus(x)), atan2(x.im == 0 ? Real(0) : x.im, x.re)};
}
