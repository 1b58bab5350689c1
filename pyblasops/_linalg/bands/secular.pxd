# The secular equation of a merge, for eigenvalues and singular values alike.
#
# Each lane looks for one root. A step keeps the two poles beside the root and replaces the others
# by what matches their sum in two derivatives, which converges cubically from anywhere between
# the poles (Gragg's scheme). The last root gets a second pole of no weight, well beyond it.

from libc.float cimport DBL_EPSILON
from libc.math cimport sqrt

from pyblasops._core.view cimport Index
from pyblasops._linalg.bands.doubles cimport Doubles, counting_from, load, spread, store, width
from pyblasops._linalg.bands.entries cimport Basis, Secular, doubles_of
from pyblasops._simd.vectors cimport F64, Mask

cdef enum:
    MAX_STEPS = 100  # three or four are usual
    # A step of this part of the offset leaves an error of its cube, which is below a rounding.
    LAST_STEP = 1 << 18
    RETREAT = 1 << 20  # by which an offset shrinks if rounding takes a step across its pole
    FACTORS = 2  # of a product, between divisions; more gaps could underflow together

# Over the poles that are not beside the root: the sums of weight / distance^p for p = 1, 2, 3.
cdef struct Sums:
    Doubles first
    Doubles second
    Doubles third
    Doubles magnitudes  # of the terms of the first


cdef inline Doubles separation(Doubles pole, Doubles origin, bint is_squared) noexcept nogil:
    if is_squared:
        return (pole - origin) * (pole + origin)
    return pole - origin


cdef inline Doubles add_term(Sums* sums, Doubles weight, Doubles inverse) noexcept nogil:
    cdef Doubles term = weight * inverse, slope = term * inverse
    sums.first += term
    sums.second += slope
    sums.third += slope * inverse
    return term


cdef inline void add_poles(
    Sums* sums, const Secular* equation, Index first, Index count, Index step, Doubles origin,
    Doubles offset, bint is_squared,
) noexcept nogil:
    """Two poles share a division."""
    cdef const double* poles = equation.poles + first
    cdef const double* weights = equation.weights + first
    cdef Doubles one, other, inverse
    cdef Index _
    for _ in range(count // 2):
        one = separation(spread(poles[0]), origin, is_squared) - offset
        other = separation(spread(poles[step]), origin, is_squared) - offset
        inverse = (one * other).reciprocal()
        add_term(sums, spread(weights[0]), inverse * other)
        add_term(sums, spread(weights[step]), inverse * one)
        poles += 2 * step
        weights += 2 * step
    if count & 1:
        one = separation(spread(poles[0]), origin, is_squared) - offset
        add_term(sums, spread(weights[0]), one.reciprocal())


cdef inline Sums sum_others(
    const Secular* equation, Index first, Doubles origin, Doubles offset, bint is_squared
) noexcept nogil:
    """The far poles come first, since their terms are small."""
    cdef Index stop = min(first + width() + 1, equation.count), i
    cdef Doubles roots = counting_from(first) + 0.5, weight, distance, below
    cdef Sums sums
    sums.first = sums.second = sums.third = spread(0)
    add_poles(&sums, equation, 0, first, 1, origin, offset, is_squared)
    below = sums.first
    sums.first = spread(0)
    add_poles(
        &sums, equation, equation.count - 1, equation.count - stop, -1, origin, offset, is_squared
    )
    sums.magnitudes = sums.first - below
    sums.first += below
    for i in range(first, stop):
        weight = ((roots - <double>i).abs1() < 1.0).select(0.0, spread(equation.weights[i]))
        distance = separation(spread(equation.poles[i]), origin, is_squared) - offset
        sums.magnitudes += add_term(&sums, weight, distance.reciprocal()).abs1()
    return sums


cdef inline Doubles root_between_poles(Doubles a, Doubles b, Doubles c) noexcept nogil:
    """Of c x^2 - a x + b, which is a model's equation times the distances to its two poles."""
    cdef Doubles root = (a * a - b * c * 4.0).abs1().sqrt()
    cdef Mask[F64] adds = a > 0.0
    return adds.select(b * 2.0, a - root) / adds.select(a + root, c * 2.0)


cdef inline bint find_vector_of_roots(
    const Secular* equation, Index first, bint is_squared
) noexcept nogil:
    cdef Doubles numbers = counting_from(first)
    cdef Doubles lower = load(equation.poles + first), upper = load(equation.poles + first + 1)
    cdef Doubles lower_weight = load(equation.weights + first)
    cdef Doubles upper_weight = load(equation.weights + first + 1)
    cdef Doubles gap = (numbers < <double>(equation.count - 1)).select(
        separation(upper, lower, is_squared), 4 * equation.total
    )
    # The sign in the middle says which pole is nearer. With the others' sum there taken as
    # constant, the two poles give the first guess.
    cdef Doubles rest = sum_others(equation, first, lower, gap * 0.5, is_squared).first + 1.0
    cdef Mask[F64] is_upper = rest * gap * 0.5 < lower_weight - upper_weight
    cdef Doubles origin = is_upper.select(upper, lower), side = is_upper.select(-1.0, spread(1))
    cdef Doubles weights = lower_weight + upper_weight
    cdef Doubles offset = side * root_between_poles(
        rest * side * gap + weights, is_upper.select(upper_weight, lower_weight) * gap, rest * side
    ).min(gap * 0.5)
    cdef Doubles lower_pole = is_upper.select(-gap, 0.0), upper_pole = is_upper.select(0.0, gap)
    cdef Doubles low = lower_pole * 0.75, high = upper_pole * 0.75
    cdef Doubles down, up, lower_term, upper_term, value, step, following
    cdef Mask[F64] active = numbers < <double>equation.count, is_last, is_inside
    cdef Sums sums
    cdef int _
    offset = active.select(offset, gap * 0.5)
    for _ in range(MAX_STEPS):
        sums = sum_others(equation, first, origin, offset, is_squared)
        rest = sums.first + 1.0
        down = lower_pole - offset
        up = upper_pole - offset
        lower_term = lower_weight / down
        upper_term = upper_weight / up
        value = rest + lower_term + upper_term
        step = root_between_poles(
            (down + up) * rest + weights - down * up * sums.second, down * up * value,
            rest - (down + up) * sums.second + down * up * sums.third,
        )
        low = (value < 0.0).select(offset, low)
        high = (value < 0.0).select(high, offset)
        is_last = step.abs1() * <double>LAST_STEP <= offset.abs1()
        following = offset + step
        is_inside = is_last | (low < following) & (following < high)
        following = is_inside.select(
            following, (low + high) * (low * high == 0.0).select(1.0 / RETREAT, spread(0.5))
        )
        # Rounding may leave a root that is ill determined short of so small a step.
        active = active & (is_last | (high - low > offset.abs1() * DBL_EPSILON) & (
            value.abs1() > (sums.magnitudes + upper_term - lower_term + 1.0) * DBL_EPSILON
        ))
        offset = active.select(following, offset)
        active = active & ~is_last
        if not active.any():
            break
    store(equation.origins + first, origin)
    store(equation.offsets + first, offset)
    return not (active | ~(offset.abs1() > 0.0)).any()


cdef inline bint find_roots(const Secular* equation, Index start, Index stop) noexcept nogil:
    """False if one did not converge. The last pole must be repeated in the padding."""
    cdef bint converged = True
    while start < stop:
        if equation.is_squared:
            converged &= find_vector_of_roots(equation, start, True)
        else:
            converged &= find_vector_of_roots(equation, start, False)
        start += width()
    return converged


cdef inline Doubles exact_weights(
    const Secular* equation, Index first, bint is_squared
) noexcept nogil:
    cdef Doubles poles = load(equation.poles + first), product = spread(1)
    cdef Doubles roots_product, poles_product, apart
    cdef Index start = 0, j
    while start < equation.count:
        roots_product = poles_product = spread(1)
        for j in range(start, min(start + FACTORS, equation.count)):
            apart = separation(spread(equation.origins[j]), poles, is_squared)
            roots_product *= apart + equation.offsets[j]
            apart = separation(spread(equation.poles[j]), poles, is_squared)
            poles_product *= (apart == 0.0).select(1.0, apart)
        product *= roots_product / poles_product
        start += FACTORS
    return product


cdef inline void fit_weights(const Secular* equation, Index start, Index stop) noexcept nogil:
    """Find the z for which the computed roots are exact, by Löwner's formula.

    Vectors made of it are orthogonal however close the roots are (Gu and Eisenstat, 1994).
    """
    cdef Doubles weights
    while start < stop:
        if equation.is_squared:
            weights = exact_weights(equation, start, True)
        else:
            weights = exact_weights(equation, start, False)
        store(equation.z + start, weights.abs1().sqrt().with_sign_of(load(equation.z + start)))
        start += width()


cdef inline void normalise(double* vector, Index count, double squares) noexcept nogil:
    cdef double factor = 1 / sqrt(squares)
    cdef Index i
    for i in range((count + width() - 1) // width()):
        store(vector + i * width(), load(vector + i * width()) * factor)


cdef inline void form_vector(
    const Secular* equation, Index root, Index zero_pole, double* right, double* left,
    bint is_squared,
) noexcept nogil:
    cdef Doubles origin = spread(equation.origins[root]), poles, elements
    cdef Doubles right_squares = spread(0), left_squares = spread(0)
    cdef double offset = equation.offsets[root]
    cdef Index count = equation.count, i = 0
    while i < count:
        poles = load(equation.poles + i)
        elements = load(equation.z + i) / (separation(poles, origin, is_squared) - offset)
        store(right + i, elements)
        right_squares += elements.abs2()
        if is_squared:
            store(left + i, elements * poles)
            left_squares += (elements * poles).abs2()
        i += width()
    normalise(right, count, right_squares.sum())
    if is_squared:
        left[zero_pole] = -1
        normalise(left, count, left_squares.sum() + 1)


cdef inline void form_vectors(
    const Secular* equation, Index start, Index stop, Index zero_pole, Basis vectors
) noexcept nogil:
    """Those of some roots, in padded columns. The poles may be in any order, and z ends in zeros.

    For singular values, one pole is zero.
    """
    cdef double* right
    cdef Index j
    for j in range(stop - start):
        right = doubles_of(vectors.right, j)
        if equation.is_squared:
            form_vector(equation, start + j, zero_pole, right, doubles_of(vectors.left, j), True)
        else:
            form_vector(equation, start + j, zero_pole, right, NULL, False)
