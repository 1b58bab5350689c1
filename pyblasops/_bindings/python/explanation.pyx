"""`explain`: a real call that stops after planning, and throws its plan back."""

from pyblasops._bindings.python.plan import Plan

from pyblasops._core.layout cimport leading_dimension
from pyblasops._core.view cimport View, transposed
from pyblasops._platform.atomics cimport atomic_add, atomic_get
from pyblasops._products.operands cimport A, B, RESULT
from pyblasops._products.plan cimport product_of, settle
from pyblasops._products.problem cimport Product
from pyblasops._products.routes cimport packed_operands
from pyblasops._simd.table cimport PRODUCT
from pyblasops._tasks.task cimport EMPTY, GEMM, GEMV, SYRK, Route


cdef extern from *:
    """
    static thread_local bool explains_here, requested_here;
    """
    bint explains_here  # this thread is inside `explain`
    bint requested_here  # and no call has taken the request yet

cdef list ROUTES = (
    "empty fill lanes kernel tiles dots dots int8 logical gemv syrk gemm lapack".split()
)


class Planned(BaseException):
    pass


cdef bint is_explaining_here() noexcept:
    return explains_here


cdef bint take_request() noexcept:
    global requested_here
    if not (atomic_get(&requests) and requested_here):
        return False
    requested_here = False
    return True


cdef str reason_to_pack(View view, const Product* product):
    if view.dtype != product.dtype:
        return "its type is converted, a block at a time"
    if view.conjugate:
        return "it is conjugated, a block at a time"
    return "its strides do not suit the route, so it is packed, a block at a time"


cdef tuple describe_product(Task* task, tuple names, dict copies):
    """The route and BLAS's flags, as the driver will find them."""
    cdef Product product = product_of(task)
    cdef Route route = task.route
    cdef unsigned packed = 0
    cdef int i
    for i in range(RESULT + 1):  # a kernel's own rearranging is not listed, only conversions
        if task.views[i].dtype != task.dtype:
            packed |= task.converted & (1 << i)
    if not task.kernel:
        route = settle(&product, route)
        packed = packed_operands(&product, route)
    cdef View views[RESULT + 1]
    views[:] = [product.a, product.b, product.addend, product.c]
    if product.transposed != task.swapped:
        names = (names[B], names[A], *names[B + 1:])
    for i in range(RESULT + 1):
        if packed >> i & 1:
            copies.setdefault(names[i], reason_to_pack(views[i], &product))
    if route != GEMM and route != GEMV and route != SYRK:
        return route, ()
    flags = []
    for i in (B, A) if product.transposed != task.swapped else (A, B):
        if product.transposed != task.swapped:
            views[i] = transposed(views[i])
        flags.append(
            not leading_dimension(transposed(views[i])) and leading_dimension(views[i]) > 0
        )
    return route, tuple(flags)


cdef int describe(Task* task, str name, tuple operand_names, dict copies) except -1:
    """Raise the plan of a planned task."""
    route, flags = task.route, ()
    if task.route != EMPTY and task.options.operation == PRODUCT:
        route, flags = describe_product(task, operand_names, copies)
    plan = Plan(name, ROUTES[route], flags, copies, task.threads, task.count)
    raise Planned(plan, task.count * task.cost / task.threads)


cdef int describe_elsewhere(str name, str route, dict copies) except -1:
    """Raise the plan of a call that NumPy, `autograd` or `gpu` computes."""
    raise Planned(Plan(name, route, (), copies, 1, 1), 0)


def explain(function, /, *args, **kwargs):
    """explain(function, /, *args, **kwargs)\n--\n
    What a call would do, without doing it.

    Parameters
    ----------
    function : callable
        An array function of `pyblasops`.
    *args, **kwargs
        Its arguments.

    Returns
    -------
    Plan
        The route, the threads, and the operands that would be converted or packed. Its `workspace`
        is measured when it is first read, by making the call on a stand-in for `out`.

    Raises
    ------
    TypeError
        If `function` is not an array function of `pyblasops`.
    Exception
        Whatever the call would raise for the shapes, types and keywords.

    Examples
    --------
    >>> la.explain(la.inv, [[2, 0], [0, 4]]).copies
    {'a': 'it is a list, not an array'}
    """
    global explains_here, requested_here
    if function is explain or not str(getattr(function, "__module__", "")).startswith(__package__):
        raise TypeError(
            f"explain: function must be an array function of pyblasops, got {function!r}"
        )
    cdef bint is_nested = explains_here
    atomic_add(&requests, 1)
    explains_here = requested_here = True
    try:
        function(*args, **kwargs)
    except Planned as planned:
        plan, nanoseconds = planned.args
        return plan._of_call(function, args, kwargs, nanoseconds)
    finally:
        atomic_add(&requests, -1)
        explains_here, requested_here = is_nested, False
