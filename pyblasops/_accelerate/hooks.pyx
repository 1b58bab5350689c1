"""Stands between a call and the original function: takes it or passes it on, and counts it."""

from numpy.linalg import LinAlgError

from pyblasops._accelerate import reasons
from pyblasops._free_threading.constants import immortal
from pyblasops._operations import failures

cimport cython
from cpython.dict cimport PyDict_GetItem
from cpython.object cimport PyObject
from cpython.ref cimport Py_XDECREF
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.stdint cimport int64_t
from numpy cimport ndarray

from pyblasops._accelerate.inspection cimport (
    ERRSTATE,
    FINITE_RESULTS,
    PRODUCT,
    SQUARES,
    TRIED_ONCE,
    all_finite,
    clear_flags,
    flags_matter,
    has_safe_squares,
    screen_operand,
    screen_product,
)
from pyblasops._accelerate.internals cimport Entry, entry_of, set_entry
from pyblasops._platform.atomics cimport atomic_add, atomic_get
from pyblasops._platform.clock cimport now_ns


cdef extern from "Python.h":
    """
    static thread_local int is_taking, kept_signs;
    static thread_local int64_t counted_ns, thread_number;
    """
    bint is_taking  # this thread is inside a taker, so NumPy's functions must be NumPy's
    bint kept_signs  # the taker has called `with_lapack_signs`
    int64_t counted_ns  # so that a call's time leaves out the counted calls inside it
    int64_t thread_number  # from 1, in the order in which threads first count a call
    object PyObject_Vectorcall(PyObject* callable, PyObject** values, size_t count, PyObject* names)
    Py_ssize_t PyVectorcall_NARGS(size_t count)

cdef struct Call:
    PyObject* callable
    PyObject** arguments
    size_t count
    PyObject* keywords  # their names; the values follow the other arguments

cdef enum:
    MAX_METHOD_ARGUMENTS = 3  # self, b and out
    SHARES = 16  # of a tally, so that threads seldom add to the same
    SHARE_WORDS = 16  # two cache lines, since a tally is not aligned
    CALLS = 0
    NANOSECONDS = 1

cdef object KEYWORD = reasons.KEYWORD, TAKEN = reasons.TAKEN, SAME_LAPACK = reasons.SAME_LAPACK
cdef object SINGULAR = reasons.SINGULAR
cdef dict hooks = immortal({})  # by target; none is dropped, since a thread may still be inside it
cdef Hook method_hook  # a method is not told through which object it was called
cdef int64_t recorders, numbered_threads

failures.is_strict = lambda: is_taking


def with_lapack_signs(result):
    """A taker returns its result through this, if signs="canonical" would have been faster."""
    global kept_signs
    kept_signs = True
    return result


@cython.final
cdef class Tally:
    cdef int64_t shares[SHARES][SHARE_WORDS]

    cdef void count(self, int64_t nanoseconds) noexcept:
        global thread_number
        thread_number = thread_number or atomic_add(&numbered_threads, 1)
        cdef int64_t* share = self.shares[thread_number % SHARES]
        atomic_add(&share[NANOSECONDS], nanoseconds)
        atomic_add(&share[CALLS], 1)

    @property
    def calls(self):
        return sum([atomic_get(&self.shares[i][CALLS]) for i in range(SHARES)])

    @property
    def nanoseconds(self):
        return sum([atomic_get(&self.shares[i][NANOSECONDS]) for i in range(SHARES)])


@cython.final
cdef class Recorder:
    """Calls are counted and timed only while one of these exists."""

    def __cinit__(self):
        atomic_add(&recorders, 1)

    def __dealloc__(self):
        atomic_add(&recorders, -1)


@cython.final
cdef class Hook:
    """The redirection of one function, whose first arguments are arrays.

    `names` has the keyword of each of those, or None if it has none.
    `bare` gets the calls that have no other arguments, and `taker` the rest. Either may be None.
    They return the result, or a string from `reasons` to decline.
    """

    cdef object target, bare, taker
    cdef Entry original, entry
    cdef tuple names
    cdef int operands, checks
    cdef readonly dict tallies  # by outcome

    def __init__(self, target, tuple names, int checks, taker, bare):
        global method_hook
        self.target, self.original, self.entry = target, entry_of(target), enter_function
        if self.original == NULL or target in hooks:
            raise TypeError(f"it is a {type(target).__name__} that we do not recognise")
        self.names, self.operands, self.checks = names, len(names), checks
        self.taker, self.bare, self.tallies = taker, bare, {}
        hooks[target] = immortal(self)
        if hasattr(target, "__objclass__"):
            method_hook, self.entry = self, enter_method

    def switch_on(self):
        set_entry(self.target, self.entry, False)

    def switch_off(self):
        set_entry(self.target, self.original, True)

    cdef Tally tally(self, outcome):
        cdef Tally tally = self.tallies.get(outcome)
        return self.tallies.setdefault(outcome, immortal(Tally())) if tally is None else tally


cdef object attempt(Hook hook, const Call* call):
    """The result, or the reason to pass the call on."""
    global is_taking, kept_signs
    cdef PyObject** arguments = call.arguments
    cdef Py_ssize_t count = PyVectorcall_NARGS(call.count), i
    cdef PyObject* taker = <PyObject*>hook.taker  # borrowed, or threads would share its count
    if count == hook.operands and call.keywords == NULL and hook.bare is not None:
        taker = <PyObject*>hook.bare
    if count < hook.operands and call.keywords:
        return attempt_by_name(hook, call)
    if count < hook.operands or taker == <PyObject*>None:
        return KEYWORD
    for i in range(hook.operands):
        if (reason := screen_operand(<object>arguments[i], hook.checks)) is not None:
            return reason
    if hook.checks & PRODUCT:
        reason = screen_product(<ndarray>arguments[0], <ndarray>arguments[1], hook.checks)
        if reason is not None:
            return reason
    if hook.checks & ERRSTATE:
        clear_flags()
    is_taking, kept_signs = True, False
    try:
        result = PyObject_Vectorcall(taker, arguments, count, call.keywords)
    except LinAlgError:
        return SINGULAR
    except TypeError:  # the original has a keyword that the taker lacks, or will say so itself
        return KEYWORD
    except (ValueError, IndexError, ArithmeticError, MemoryError):
        return reasons.SHAPE
    finally:
        is_taking = False
    if type(result) is str:
        return result
    if hook.checks & ERRSTATE and flags_matter():
        return reasons.ERRSTATE
    if hook.checks & SQUARES and not has_safe_squares(result):
        return reasons.ERRSTATE if all_finite(result) else reasons.NOT_FINITE
    if hook.checks & FINITE_RESULTS and not all_finite(result):
        return reasons.NOT_FINITE
    return result


cdef object attempt_by_name(Hook hook, const Call* call):
    """Operands that are given by keyword must get the same bits as those given by position."""
    cdef Py_ssize_t count = PyVectorcall_NARGS(call.count), i
    cdef list values = []
    cdef dict keywords = {}
    for i in range(count):
        values.append(<object>call.arguments[i])
    for i in range(len(<tuple>call.keywords)):
        keywords[(<tuple>call.keywords)[i]] = <object>call.arguments[count + i]
    for name in hook.names[count:]:
        if name not in keywords:
            return KEYWORD
        values.append(keywords.pop(name))
    values.extend(keywords.values())
    cdef tuple names = tuple(keywords)
    cdef Call by_position = Call(NULL, PySequence_Fast_ITEMS(values), hook.operands, NULL)
    if names:
        by_position.keywords = <PyObject*>names
    return attempt(hook, &by_position)


# From here on, results are bare pointers and an exception is a NULL that Cython does not see.
# Otherwise it would add these functions to the traceback of the original's exception.
ctypedef PyObject* (*UncheckedAttempt)(Hook hook, const Call* call) noexcept


cdef inline PyObject* serve(Hook hook, const Call* call, const Call* as_given) noexcept:
    global counted_ns, is_taking
    if is_taking:
        return hook.original(as_given.callable, as_given.arguments, as_given.count, call.keywords)
    cdef bint records = atomic_get(&recorders) > 0
    cdef int64_t start = now_ns() - counted_ns if records else 0, own_ns
    cdef PyObject* result = (<UncheckedAttempt>attempt)(hook, call)
    cdef Tally tally = None
    if result == NULL:
        return NULL
    cdef bint declined = type(<object>result) is str
    if records:
        tally = hook.tally(<object>result if declined else SAME_LAPACK if kept_signs else TAKEN)
    if declined:
        is_taking = hook.checks & TRIED_ONCE and <object>result is SINGULAR
        Py_XDECREF(result)
        result = hook.original(as_given.callable, as_given.arguments, as_given.count, call.keywords)
        is_taking = False
    if records:
        own_ns = now_ns() - counted_ns - start
        counted_ns += own_ns
        tally.count(own_ns)
    return result


cdef PyObject* enter_function(
    PyObject* function, PyObject** arguments, size_t count, PyObject* keywords
) noexcept:
    cdef Call call = Call(function, arguments, count, keywords)
    return serve(<Hook>PyDict_GetItem(hooks, <object>function), &call, &call)


cdef PyObject* enter_method(
    PyObject* self, PyObject** arguments, size_t count, PyObject* keywords
) noexcept:
    cdef PyObject* with_self[MAX_METHOD_ARGUMENTS]
    cdef size_t given = count + (len(<tuple>keywords) if keywords else 0), i
    cdef Call as_given = Call(self, arguments, count, keywords)
    cdef Call call = Call(NULL, &with_self[0], count + 1, keywords)
    if given >= MAX_METHOD_ARGUMENTS:
        return method_hook.original(self, arguments, count, keywords)
    with_self[0] = self
    for i in range(given):
        with_self[i + 1] = arguments[i]
    return serve(method_hook, &call, &as_given)
