# Gives each routine's task its options and its planner.

from pyblasops._bindings.c cimport header
from pyblasops._bindings.c.bilinear cimport Forms, gather_forms, plan_bilinear
from pyblasops._bindings.c.reading cimport leave_out
from pyblasops._bindings.c.real_functions cimport RealFunction, plan_real_function
from pyblasops._bindings.given_factors cimport any_matrix
from pyblasops._bindings.systems cimport (
    MISFIT,
    NAN_PARAMETER,
    NO_FAULT,
    Fault,
    set_cho_solve,
    set_lu_solve,
    set_triangular_solve,
    turn,
)
from pyblasops._core.view cimport (
    FLOAT64,
    DType,
    Index,
    Scalar,
    View,
    epsilon,
    imag_at,
    in_double,
    is_complex,
    real_at,
    strided,
    transpose,
)
from pyblasops._linalg.cholesky.operands cimport FACTOR
from pyblasops._linalg.cholesky.plan cimport plan_cholesky
from pyblasops._linalg.composed.plan cimport plan_composed
from pyblasops._linalg.composed.recipe cimport LOGARITHM, POWER, SQUARE_ROOT, Recipe
from pyblasops._linalg.eigh.plan cimport plan_eigh
from pyblasops._linalg.functions.operands cimport EXPONENT, HERMITIAN_RESULT
from pyblasops._linalg.functions.operands cimport RESULT as FUNCTION_RESULT
from pyblasops._linalg.least_squares.operands cimport CUTOFF
from pyblasops._linalg.least_squares.plan cimport plan_least_squares, plan_pseudo_inverse
from pyblasops._linalg.lu.plan cimport plan_determinant, plan_lu
from pyblasops._linalg.qr.operands cimport REFLECTORS
from pyblasops._linalg.qr.plan cimport plan_qr
from pyblasops._linalg.solve.plan cimport plan_inverse, plan_solve
from pyblasops._linalg.svd.operands cimport VALUES, VH, U
from pyblasops._linalg.svd.plan cimport plan_svd
from pyblasops._operations.cutoffs cimport as_lapack_reads, lstsq_cutoff, pinv_cutoff
from pyblasops._products.operands cimport ADDEND, RESULT, A, B
from pyblasops._products.plan cimport plan_product
from pyblasops._simd cimport table
from pyblasops._simd.table cimport Family, Operation, detailed_options
from pyblasops._tasks.task cimport Planner, Task
from pyblasops._vectors.operands cimport CROSS, VectorProduct
from pyblasops._vectors.plan cimport plan_vector_product

cdef struct Method:
    Planner planner
    Family family  # whose kernel takes a small problem without a plan; FAMILIES if none does
    # What the task's options and views may point to:
    RealFunction composition
    double cutoff
    Forms forms
    VectorProduct vector_product


cdef inline bint is_product(int routine) noexcept nogil:
    """Whether its operands are those of `plan_product`."""
    return routine <= header.DOT or routine == header.ADDMM or routine == header.VECMAT or (
        routine == header.OUTER
    )


cdef inline Scalar scalar_at(const void* place, double default, DType dtype) noexcept nogil:
    cdef View view = strided(<void*>place, 1, 1, 0, 0, dtype)
    return Scalar(real_at(view, 0, 0), imag_at(view, 0, 0)) if place else Scalar(default, 0)


cdef inline void repeat_operand(Task* task, int source, int target) noexcept nogil:
    cdef int axis
    task.views[target] = task.views[source]
    for axis in range(task.ndim):
        task.axes[axis].strides[target] = task.axes[axis].strides[source]


cdef inline void set_terms(
    Task* task, int routine, int flags, const void* alpha, const void* beta
) noexcept nogil:
    """Make a product's operands matrices that multiply, and drop a term whose factor is zero."""
    cdef table.ProductOptions* weights = &task.options.product
    weights.alpha = scalar_at(alpha, 1, task.dtype)
    weights.beta = scalar_at(beta, routine == header.ADDMM, task.dtype)
    if routine == header.OUTER:
        transpose(&task.views[B])
    elif routine == header.DOT or routine == header.VECMAT:
        # As x2^T conj(x1), since only the second factor can be conjugated.
        transpose(&task.views[A])
        if routine == header.VECMAT or flags & header.CONJUGATE:
            task.views[B].conjugate = is_complex(task.dtype)
    if not (weights.alpha.real or weights.alpha.imag):
        task.views[A].columns = task.views[B].rows = 0
    if not (weights.beta.real or weights.beta.imag):
        leave_out(task, ADDEND)
    elif routine != header.ADDMM:
        repeat_operand(task, RESULT, ADDEND)


cdef inline bint any_is_nan(View numbers, Index count) noexcept nogil:
    cdef double number
    cdef Index i
    for i in range(count):
        number = (<double*>(numbers.data + i * numbers.step))[0]
        if number != number:
            return True
    return False


cdef inline bint is_constant(const Task* task, int place) noexcept nogil:
    cdef int axis
    for axis in range(task.ndim):
        if task.axes[axis].strides[place]:
            return False
    return True


cdef inline Fault set_cutoff(Task* task, Method* method, int routine) noexcept nogil:
    cdef View* given = &task.views[CUTOFF]
    cdef Index m = task.views[A].rows, n = task.views[A].columns
    cdef double rounding = epsilon(task.dtype)
    if given.data and any_matrix(any_is_nan, given[0], CUTOFF, task.axes, task.ndim):
        return NAN_PARAMETER
    if routine == header.LSTSQ:
        if not is_constant(task, CUTOFF):
            return MISFIT
        method.cutoff = real_at(given[0], 0, 0) if given.data else lstsq_cutoff(m, n, rounding)
        method.cutoff = as_lapack_reads(method.cutoff, rounding)
    elif given.data:
        return NO_FAULT
    else:
        method.cutoff = pinv_cutoff(m, n, rounding)
    given[0] = strided(&method.cutoff, 1, 1, 0, 0, FLOAT64)
    return NO_FAULT


cdef inline Fault choose_composed(
    Task* task, Method* method, int routine, int flags
) noexcept nogil:
    cdef Recipe* recipe = &method.composition.recipe
    cdef DType given = task.views[A].dtype
    task.options, method.planner = detailed_options(recipe), plan_composed
    recipe.epsilon, recipe.family = epsilon(given), table.HERMITIAN_FUNCTION_FAMILY
    recipe.function = SQUARE_ROOT if routine == header.SQRTM else LOGARITHM
    if routine == header.EIG:
        recipe.family = table.EIG_FAMILY
    elif routine == header.EXPM:
        recipe.family = table.EXPONENTIAL_FAMILY
    elif routine == header.EIGH_GENERALISED:
        recipe.family = table.GENERALISED_FAMILY
        recipe.problem_type = 2 if flags & header.TYPE_2 else 3 if flags & header.TYPE_3 else 1
        turn(&task.views[A], flags & header.UPPER, True)
        turn(&task.views[B], flags & header.UPPER, True)
    elif routine == header.POLAR:
        recipe.family = table.POLAR_FAMILY
        recipe.left, recipe.proper = flags & header.LEFT != 0, flags & header.PROPER != 0
        if recipe.proper and is_complex(given):
            return MISFIT
    elif routine == header.POWM:
        recipe.function = POWER
        if any_matrix(any_is_nan, task.views[EXPONENT], EXPONENT, task.axes, task.ndim):
            return NAN_PARAMETER
    elif not flags & header.HERMITIAN:  # the general kernel has no place for an exponent
        recipe.family = table.SCHUR_FUNCTION_FAMILY
        repeat_operand(task, HERMITIAN_RESULT, FUNCTION_RESULT)
        task.operands, task.outputs = FUNCTION_RESULT + 1, 1 << FUNCTION_RESULT
        if not is_complex(given):
            method.planner = plan_real_function
    return NO_FAULT


cdef inline void set_method(
    Task* task, Method* method, Planner planner, Operation operation, Family family
) noexcept nogil:
    task.options.operation, method.planner, method.family = operation, planner, family


cdef inline Fault choose_method(Task* task, Method* method, int routine, int flags) noexcept nogil:
    """The task has the operands of the routine's signature, and the default options."""
    cdef View* views = task.views
    cdef bint upper = flags & header.UPPER != 0, conjugates = flags & header.ADJOINT != 0
    cdef bint transposes = conjugates or flags & header.TRANSPOSE != 0
    cdef bint names_triangle = upper or flags & header.LOWER != 0
    if flags & header.IN_DOUBLE:
        task.dtype = in_double(task.dtype)
    method.planner, method.family = plan_solve, table.SOLVE_FAMILY
    if is_product(routine):
        set_method(task, method, plan_product, table.PRODUCT, table.TILE_PRODUCT_FAMILY)
    elif routine == header.SOLVE:
        task.options.operation = table.SOLVE
    elif routine == header.INV:
        set_method(task, method, plan_inverse, table.INVERSE, table.SOLVE_FAMILY)
    elif routine == header.DET or routine == header.SLOGDET:
        set_method(task, method, plan_determinant, table.DETERMINANT, table.LU_FAMILY)
    elif routine == header.LU_FACTOR:
        set_method(task, method, plan_lu, table.LU, table.LU_FAMILY)
    elif routine == header.CHOLESKY:
        set_method(task, method, plan_cholesky, table.CHOLESKY, table.CHOLESKY_FAMILY)
        turn(&views[A], upper, False)
        turn(&views[FACTOR], upper, False)
    elif routine == header.LU_SOLVE:
        return set_lu_solve(task, transposes, conjugates)
    elif routine == header.CHO_SOLVE:
        return set_cho_solve(task, names_triangle, upper)
    elif routine == header.SOLVE_TRIANGULAR:
        if not names_triangle:
            return MISFIT
        set_triangular_solve(
            task, not upper, flags & header.UNIT_DIAGONAL != 0, transposes, conjugates
        )
    elif routine == header.CROSS:
        method.vector_product = CROSS
        task.options.details = &method.vector_product
        set_method(task, method, plan_vector_product, table.OTHER, table.CROSS_FAMILY)
        for i in range(task.operands):
            transpose(&views[i])
        return NO_FAULT if views[A].columns == 3 else MISFIT
    else:
        method.family = table.FAMILIES
        return choose_planned(task, method, routine, flags)
    return NO_FAULT


cdef inline Fault choose_planned(Task* task, Method* method, int routine, int flags) noexcept nogil:
    """For the routines that take so long that planning adds little, even on a small matrix."""
    cdef View* views = task.views
    task.options.svd.hermitian = flags & header.HERMITIAN != 0
    if routine == header.BILINEAR:
        gather_forms(task, &method.forms)
        task.options, method.planner = detailed_options(&method.forms), plan_bilinear
    elif routine == header.QR:
        task.options.operation, method.planner = table.QR, plan_qr
    elif routine == header.QR_RAW:
        task.options.operation, method.planner = table.RAW_QR, plan_qr
        transpose(&views[REFLECTORS])
    elif routine == header.EIGH:
        method.planner = plan_eigh
        turn(&views[A], flags & header.UPPER, True)
    elif routine == header.SVD:
        method.planner = plan_svd
        if views[VALUES].rows and (views[U].data == NULL) != (views[VH].data == NULL):
            return MISFIT
    elif routine == header.PINV or routine == header.LSTSQ:
        method.planner = plan_pseudo_inverse if routine == header.PINV else plan_least_squares
        return set_cutoff(task, method, routine)
    else:
        return choose_composed(task, method, routine, flags)
    return NO_FAULT
