// A product of pivots. Its exponent is kept apart, so that only the result itself can overflow.

#include "views.cuh"

struct PivotProduct {
    Element mantissa = 1;
    Index exponent = 0;

    INLINE void multiply(Element pivot, bool is_swapped) {
        if (!is_moderate(magnitude(pivot))) pivot = without_exponent(pivot);
        mantissa *= is_swapped ? -pivot : pivot;
        if (!is_moderate(magnitude(mantissa))) mantissa = without_exponent(mantissa);
    }

    INLINE Element without_exponent(Element x) {
        int bits = shift_for(magnitude(x), 0);
        exponent -= bits;
        return shifted(x, bits);
    }
};

// The determinant, or with `logarithms` its sign and the logarithm of its magnitude.
struct Determinants {
    View values, logarithms;

    INLINE void write(Index matrix, PivotProduct product, bool is_singular, bool has_nan) const {
        constexpr Index OUT_OF_RANGE = 4 * MAX_EXPONENT;
        Element x = has_nan ? not_a_number<Element>() : is_singular ? Element(0) : product.mantissa;
        if (logarithms) {
            values[matrix].write(x == Real(0) ? Element(0) : direction(x));
            logarithms[matrix].write(log(modulus(convert<Value>(x))) + product.exponent * LN2);
        } else {
            int bits = larger(smaller(product.exponent, +OUT_OF_RANGE), -OUT_OF_RANGE);
            values[matrix].write(bits ? shifted(convert<Value>(x), bits) : convert<Value>(x));
        }
    }
};
