"""Joins the finished halves of a node (Cuppen, 1981; Gu and Eisenstat, 1995).

In the halves' vectors, a tridiagonal node is diag(poles) + rho z z^T. A bidiagonal one is
diag(poles) with z as the row of a pole of zero. The poles are the halves' values. A pole with a
negligible z is deflated: its value and vectors are final. Of two close poles, a rotation deflates
one. The others pose a secular equation, whose vectors multiply those of the halves.
"""

from libc.float cimport DBL_EPSILON, DBL_MIN
from libc.math cimport copysign, fabs, ilogb, ldexp, sqrt
from libc.string cimport memcpy

from pyblasops._core.scratch cimport Mark, take
from pyblasops._core.view cimport (
    FLOAT64,
    block,
    ceiling_divide,
    column_major,
    columns_of,
    rows_of,
)
from pyblasops._linalg.bands.entries cimport WIDEST, Secular, doubles_of, kernels
from pyblasops._linalg.spectral.sharing cimport worthwhile
from pyblasops._products.sharing cimport multiply
from pyblasops._tasks.ranges cimport share_columns

cdef enum:  # the halves in which a column is not zero
    UPPER = 1
    LOWER = 2
    BOTH = UPPER | LOWER

cdef enum:
    PADDING = 2 * WIDEST
    CHUNK = 192  # secular vectors that are formed and used together

cdef enum:  # the arrays in a merge's memory, each of eight-byte elements
    Z
    POLES
    WEIGHTS
    ORIGINS
    OFFSETS
    KEPT_Z
    GROUPED_POLES
    GROUPED_Z
    ASCENDING
    SPARE
    HALVES
    KEPT
    ARRAYS

# The kept vectors of one side, without their halves of zeros.
cdef struct Halves:
    View upper
    View lower
    View target  # the node's block of the basis

# Columns are counted from the node's first.
cdef struct Merge:
    Index size
    Index cut  # the first row and column of the lower half
    bint is_bidiagonal
    bint is_graded
    Halves right
    Halves left
    double* values
    double* z
    double rho
    double tolerance  # for the smallest poles
    Index* halves  # of each column
    Index* kept  # the columns of the secular equation, by ascending pole; then the deflated ones
    Secular equation
    Secular grouped  # with its poles in the order of the columns of `Halves`
    Index zero_pole  # its place in that order
    bint failed


cdef inline Index in_vectors(Index count) noexcept nogil:
    """Rounded up to whole vectors."""
    return ceiling_divide(count, WIDEST) * WIDEST


cdef inline Index odd_pitch(Index rows) noexcept nogil:
    """Columns that lie an odd number of vectors apart spread over the cache's sets."""
    return in_vectors(rows) | WIDEST


cdef inline void rotate(View basis, Index first, Index second, double c, double s) noexcept nogil:
    cdef double* x = doubles_of(basis, first)
    cdef double* y = doubles_of(basis, second)
    cdef Index i
    for i in range(basis.rows):
        x[i], y[i] = c * x[i] + s * y[i], c * y[i] - s * x[i]


cdef double pose_equation(Merge* m, double diagonal, double coupling, bint is_wide) noexcept nogil:
    """Make z, and scale the node to a norm near 1. Returns the power that it was divided by."""
    cdef View vectors = m.right.target
    cdef double norm = max(fabs(coupling), fabs(diagonal), DBL_MIN), last, radius
    cdef Index j
    for j in range(m.size):
        norm = max(norm, fabs(m.values[j]))
    cdef double power = ldexp(1, ilogb(norm)), factor = 1 / power
    cdef double upper = diagonal * factor if m.is_bidiagonal else 1
    cdef double lower = coupling * factor if m.is_bidiagonal else copysign(1, coupling)
    m.rho = 1 if m.is_bidiagonal else fabs(coupling) * factor
    m.tolerance = DEFLATION_ROUNDINGS * DBL_EPSILON * (norm * factor)
    if m.is_graded:
        m.tolerance = ldexp(m.tolerance, -GRADED_RANGE)
    for j in range(m.size):
        m.values[j] *= factor
        if j < m.cut:
            m.halves[j], m.z[j] = UPPER, upper * doubles_of(vectors, j)[m.cut - 1]
        else:
            m.halves[j], m.z[j] = LOWER, lower * doubles_of(vectors, j)[m.cut]
    last = lower * doubles_of(vectors, m.size)[m.cut] if is_wide else 0
    if fabs(last) > m.tolerance:  # of the halves' two null vectors, one becomes the node's
        j = m.cut - 1
        radius = sqrt(m.z[j] * m.z[j] + last * last)
        rotate(vectors, j, m.size, m.z[j] / radius, last / radius)
        m.halves[j], m.z[j] = BOTH, radius
    return power


cdef inline double tolerance_at(const Merge* m, Index column) noexcept nogil:
    return max(m.tolerance, DEFLATION_ROUNDINGS * DBL_EPSILON * fabs(m.values[column]))


cdef inline bint deflate_pair(Merge* m, Index first, Index second) noexcept nogil:
    """If the poles are close enough, rotate all of their z into the second."""
    cdef double gap = m.values[second] - m.values[first], x = m.z[first], y = m.z[second]
    cdef double square = x * x + y * y
    if fabs(gap * x * y) > min(tolerance_at(m, first), tolerance_at(m, second)) * square:
        return False
    cdef double radius = sqrt(square), c = y / radius, s = -x / radius
    rotate(m.right.target, first, second, c, s)
    if m.is_bidiagonal:
        rotate(m.left.target, first, second, c, s)
    m.values[second] = m.values[first] + gap * c * c
    m.values[first] += gap * s * s
    m.z[second] = radius
    m.halves[second] |= m.halves[first]
    return True


cdef Index deflate(Merge* m, const Index* ascending, Index* deflated) noexcept nogil:
    """Fill in the kept columns, and return their number."""
    cdef Index count = m.is_bidiagonal, dropped = 0, i, j
    m.kept[0] = ascending[0]  # a pole of zero always stays
    for i in range(count, m.size):
        j = ascending[i]
        if m.rho * fabs(m.z[j]) <= tolerance_at(m, j):
            deflated[dropped] = j
            dropped += 1
            continue
        if m.is_bidiagonal:  # keep it apart from that pole
            m.values[j] = max(m.values[j], m.tolerance)
        if count > m.is_bidiagonal and deflate_pair(m, m.kept[count - 1], j):
            count -= 1
            deflated[dropped] = m.kept[count]
            dropped += 1
        m.kept[count] = j
        count += 1
    j = m.kept[0]
    if m.is_bidiagonal and count == 1:  # then its z is a singular value
        m.values[j], deflated[dropped], count = fabs(m.z[j]), j, 0
        doubles_of(m.left.target, j)[j] = copysign(1, m.z[j])
    elif m.is_bidiagonal:
        m.z[j] = copysign(max(fabs(m.z[j]), m.tolerance), m.z[j])
    sort_columns(deflated, m.size - count, m.values)
    memcpy(m.kept + count, deflated, (m.size - count) * sizeof(Index))
    return count


cdef void find_roots(void* context, Index start, Index stop, Scratch* scratch) noexcept nogil:
    cdef Merge* m = <Merge*>context
    stop = min(in_vectors(stop), m.equation.count)
    if not kernels().find_roots(&m.equation, in_vectors(start), stop):
        m.failed = True


cdef void fit_weights(void* context, Index start, Index stop, Scratch* scratch) noexcept nogil:
    cdef Merge* m = <Merge*>context
    kernels().fit_weights(&m.equation, in_vectors(start), min(in_vectors(stop), m.equation.count))


cdef void solve_equation(Merge* m, Scratch* scratch, int threads) noexcept nogil:
    cdef Secular* equation = &m.equation
    cdef Index count = equation.count, i, j
    equation.total = 0
    for i in range(count + PADDING):
        j = m.kept[min(i, count - 1)]
        equation.poles[i], equation.z[i] = m.values[j], m.z[j] if i < count else 0
        equation.weights[i] = m.rho * equation.z[i] * equation.z[i]
        equation.total += equation.weights[i]
    share_columns(find_roots, m, count, count, scratch, threads)
    if not m.failed:
        share_columns(fit_weights, m, count, count, scratch, threads)


cdef void group_poles(Merge* m, Index* columns, Index* upper, Index* lower) noexcept nogil:
    """List the kept columns by their halves, and count those that have each."""
    cdef Index count = m.equation.count, i, place
    cdef Index places[BOTH + 1]
    upper[0] = lower[0] = 0
    for i in range(count):
        upper[0] += m.halves[m.kept[i]] != LOWER
        lower[0] += m.halves[m.kept[i]] != UPPER
    places[<int>UPPER], places[<int>BOTH], places[<int>LOWER] = 0, count - lower[0], upper[0]
    m.zero_pole = places[m.halves[m.kept[0]]]
    for i in range(count):
        place = places[m.halves[m.kept[i]]]
        places[m.halves[m.kept[i]]] += 1
        columns[place] = m.kept[i]
        m.grouped.poles[place], m.grouped.z[place] = m.equation.poles[i], m.equation.z[i]
    for i in range(count, count + PADDING):
        m.grouped.poles[i], m.grouped.z[i] = m.equation.poles[i], 0


cdef void gather_halves(
    const Merge* m, Halves* side, const Index* columns, Index upper, Index lower, Scratch* scratch
) noexcept nogil:
    cdef Index rest = side.target.rows - m.cut, j
    cdef Index upper_pitch = odd_pitch(m.cut), lower_pitch = odd_pitch(rest)
    cdef double* memory = <double*>take(
        scratch, upper_pitch * upper + lower_pitch * lower, sizeof(double)
    )
    if scratch.failed:
        return
    side.upper = rows_of(column_major(memory, upper_pitch, upper, FLOAT64), 0, m.cut)
    memory += upper_pitch * upper
    side.lower = rows_of(column_major(memory, lower_pitch, lower, FLOAT64), 0, rest)
    for j in range(upper):
        memcpy(
            doubles_of(side.upper, j), doubles_of(side.target, columns[j]), m.cut * sizeof(double)
        )
    columns += m.equation.count - lower
    for j in range(lower):
        memcpy(
            doubles_of(side.lower, j), doubles_of(side.target, columns[j]) + m.cut,
            rest * sizeof(double),
        )


cdef inline void move_column(View basis, Index to, Index source) noexcept nogil:
    memcpy(doubles_of(basis, to), doubles_of(basis, source), basis.rows * sizeof(double))


cdef void make_room(Merge* m) noexcept nogil:
    """Move the deflated columns out of the first ones, which are for the roots."""
    cdef Index count = m.equation.count, vacant = 0, i, j
    for i in range(count, m.size):
        if m.kept[i] < count:
            while m.kept[vacant] < count:
                vacant += 1
            j = m.kept[vacant]
            vacant += 1
            move_column(m.right.target, j, m.kept[i])
            if m.is_bidiagonal:
                move_column(m.left.target, j, m.kept[i])
            m.values[j], m.kept[i] = m.values[m.kept[i]], j


cdef inline void multiply_halves(
    const Halves* side, View vectors, Index start, Scratch* scratch
) noexcept nogil:
    cdef View target = columns_of(side.target, start, start + vectors.columns)
    cdef Index cut = side.upper.rows
    multiply(
        1, side.upper, rows_of(vectors, 0, side.upper.columns), 0, rows_of(target, 0, cut),
        scratch, 1,
    )
    multiply(
        1, side.lower, rows_of(vectors, vectors.rows - side.lower.columns, vectors.rows), 0,
        rows_of(target, cut, target.rows), scratch, 1,
    )


cdef void update_vectors(void* context, Index start, Index stop, Scratch* scratch) noexcept nogil:
    cdef const Merge* m = <const Merge*>context
    cdef Index count = m.equation.count, pitch = odd_pitch(count), width = stop - start
    cdef Index columns = (1 + m.is_bidiagonal) * width
    cdef void* memory = take(scratch, pitch * columns, sizeof(double))
    cdef View both = column_major(memory, pitch, columns, FLOAT64)
    cdef Basis vectors = Basis(block(both, 0, 0, count, width), block(both, 0, width, count, width))
    if scratch.failed:
        return
    kernels().form_vectors(&m.grouped, start, stop, m.zero_pole, vectors)
    multiply_halves(&m.right, vectors.right, start, scratch)
    if m.is_bidiagonal:
        multiply_halves(&m.left, vectors.left, start, scratch)


cdef void replace_kept(Merge* m, Index* columns, Scratch* scratch, int threads) noexcept nogil:
    """The roots and their vectors go to the first columns."""
    cdef Index count = m.equation.count, upper, lower, j
    cdef double origin
    threads = worthwhile(threads, duration_of(count))
    solve_equation(m, scratch, threads)
    if m.failed:
        return
    group_poles(m, columns, &upper, &lower)
    gather_halves(m, &m.right, columns, upper, lower, scratch)
    if m.is_bidiagonal:
        gather_halves(m, &m.left, columns, upper, lower, scratch)
    if scratch.failed:
        return
    make_room(m)
    share_columns(update_vectors, m, count, CHUNK, scratch, threads)
    for j in range(count):
        origin, m.kept[j] = m.equation.origins[j], j
        if m.is_bidiagonal:
            m.values[j] = sqrt(origin * origin + m.equation.offsets[j])
        else:
            m.values[j] = origin + m.equation.offsets[j]


cdef bint merge(const Tree* tree, Node node, Scratch* scratch, int threads) noexcept nogil:
    """False if a root did not converge, or memory ran out."""
    cdef Mark mark = scratch.used
    cdef Index start = node.start, size = node.stop - start, middle = middle_of(node), j
    cdef Index pitch = in_vectors(size) + PADDING
    cdef double* memory = <double*>take(scratch, ARRAYS * pitch, sizeof(double))
    cdef Index* order = tree.order + start
    cdef Index* ascending = <Index*>(memory + ASCENDING * pitch)
    cdef Index* spare = <Index*>(memory + SPARE * pitch)
    cdef double diagonal = 0
    cdef Merge m
    if scratch.failed:
        return False
    m.size, m.cut, m.failed = size, middle + 1 - start, False
    m.is_bidiagonal, m.is_graded = tree.basis.left.data != NULL, tree.is_graded
    m.right.target = block(tree.basis.right, start, start, size + node.is_wide, size + node.is_wide)
    m.left.target = block(tree.basis.left, start, start, size, size)
    m.values, m.z = doubles_of(tree.bands, 0) + start, memory + Z * pitch
    m.halves, m.kept = <Index*>(memory + HALVES * pitch), <Index*>(memory + KEPT * pitch)
    m.equation = Secular(
        0, m.is_bidiagonal, memory + POLES * pitch, memory + WEIGHTS * pitch, 0,
        memory + ORIGINS * pitch, memory + OFFSETS * pitch, memory + KEPT_Z * pitch,
    )
    for j in range(size):
        spare[j] = order[j] - start
    if m.is_bidiagonal:  # the middle row has the pole of zero, which comes first
        diagonal, m.values[m.cut - 1] = m.values[m.cut - 1], 0
        doubles_of(m.left.target, m.cut - 1)[m.cut - 1] = 1
        for j in range(m.cut):
            spare[j] = order[j - 1] - start if j else m.cut - 1
    merge_columns(ascending, spare, m.cut, size, m.values)
    cdef double power = pose_equation(&m, diagonal, doubles_of(tree.bands, 1)[middle], node.is_wide)
    m.equation.count = deflate(&m, ascending, spare)
    m.grouped = m.equation
    m.grouped.poles, m.grouped.z = memory + GROUPED_POLES * pitch, memory + GROUPED_Z * pitch
    if m.equation.count:
        replace_kept(&m, spare, scratch, threads)
    merge_columns(order, m.kept, m.equation.count, size, m.values)
    for j in range(size):
        order[j] += start
        m.values[j] *= power
    scratch.used = mark
    return not (m.failed or scratch.failed)
