# The program of the chain kernel, which takes a stack of small tensors through several steps.
#
# The kernel loads a block of a few groups of problems, one problem per lane. In its working memory
# each number of a tensor has a vector for each group, side by side. Tables give the places of the
# numbers, so that the same loops serve any subscripts.

from pyblasops._core.view cimport Index

# For one combination of the indices of some labels, the bytes to go in each tensor of a step.
cdef struct Places:
    Index left
    Index right
    Index result

cdef struct Table:
    const Places* places
    Index length

# Moves an operand, a line at a time.
cdef struct Transfer:
    Table lines  # `left` is in the operand, and `result` in working memory
    Index length  # of a line
    Index stride

# One step. Its tensors depend on the operands whose bits are in their sources; if those are the
# same for a whole run, so is the tensor, and it has only one group.
cdef struct Link:
    Table batches  # these places count from the start of working memory
    Table rows
    Table columns
    Table terms
    unsigned left_sources
    unsigned right_sources  # none, in a plain sum
    unsigned result_sources

cdef struct Chain:
    Transfer* transfers  # for each operand, of which the last is written
    int operands
    Link* links
    int link_count
    Index groups  # in a block
    Index bytes  # of working memory
    double cost  # of one problem, in rough nanoseconds
