# Makes one step a stack of column sums, which suits it where no number is used many times.

from libc.math cimport ceil

from pyblasops._core.view cimport BOOL, Index, is_complex, itemsize
from pyblasops._products.contraction.folding cimport best_line
from pyblasops._products.contraction.network cimport (
    NO_LABEL,
    Labels,
    Line,
    Network,
    Step,
    Tensor,
    bytes_of,
    count_of,
    fastest,
    labels_in,
    line_from,
    only,
)
from pyblasops._products.contraction.stages cimport (
    LONGEST_SUM,
    NEAR_BYTES,
    PROBLEM_NS,
    STREAMING,
    Stage,
    innermost_label,
    scattering_ns,
    set_stack,
)
from pyblasops._products.costs cimport streaming_ns
from pyblasops._products.kernels.layouts cimport CACHE_LINE
from pyblasops._tasks.task cimport lane_count
from pyblasops._tuning.settings cimport NEVER, tuning
from pyblasops._tuning.weights cimport LanesWeights, active_weights

cdef enum:
    STAGE_NS = 40  # to start a task


cdef inline double reading_ns(const Tensor* tensor, int label) noexcept nogil:
    """For a vector along the label."""
    cdef const LanesWeights* weights = &active_weights().lanes
    cdef double ns = weights.term
    if tensor.strides[label] not in (0, itemsize(tensor.dtype)):
        ns = weights.gathered_register + weights.gathered_number * lane_count(tensor.dtype)
    return 3 * ns if is_complex(tensor.dtype) else ns


cdef inline bint stream(const Network* network, Stage* stage, Step step) noexcept nogil:
    """Fill in the stage. False if the step cannot be one."""
    cdef const Index* lengths = &network.lengths[0]
    cdef const Tensor* a = &network.tensors[step.left]
    cdef const Tensor* b = &network.tensors[step.right]
    cdef const Tensor* c = &network.tensors[step.result]
    cdef Labels terms = a.labels & ~c.labels, cut = labels_in(network, step) & network.cut
    cdef int first = fastest(c, c.labels), i
    if not (
        tuning.kernels != NEVER and a.dtype == b.dtype == c.dtype == network.dtype != BOOL
        and c.strides[first] == itemsize(c.dtype)
    ):
        return False
    stage.terms = best_line(network, terms, a, b, 0)
    stage.columns = line_from(network, first, c.labels, a, c)
    stage.columns = line_from(network, first, stage.columns.labels, b, c)
    stage.rows = Line(0, NO_LABEL)
    cdef double depth = count_of(lengths, terms)
    # NumPy adds up a long sum in one chain too, but only where the columns are a stack.
    cdef bint is_stack = a.strides[first] != 0 and b.strides[first] != 0
    if stage.terms.labels != terms or depth > LONGEST_SUM and not is_stack:
        return False
    stage.kind, stage.repeats, stage.gathers = STREAMING, cut != 0, cut & terms
    stage.tensors[0], stage.tensors[1], stage.tensors[2] = step.left, step.right, step.result
    stage.tensor_count = 3
    set_stack(stage, network, c.labels & ~stage.columns.labels, NO_LABEL)
    cdef double vectors = ceil(count_of(lengths, stage.columns.labels) / lane_count(c.dtype))
    cdef double term_ns = reading_ns(a, first) + reading_ns(b, first)
    stage.cost = STAGE_NS + count_of(lengths, c.labels & ~stage.columns.labels) * (
        PROBLEM_NS + vectors * (depth * term_ns + reading_ns(c, first))
    )
    cdef Labels inner = stage.columns.labels | terms
    if CACHE_LINE * count_of(lengths, inner) <= NEAR_BYTES:  # the next row finds them in cache
        inner |= only(innermost_label(stage))
    for i in range(stage.tensor_count):
        stage.cost += streaming_ns(bytes_of(lengths, &network.tensors[stage.tensors[i]]))
        stage.cost += scattering_ns(network, &network.tensors[stage.tensors[i]], inner)
    return True
