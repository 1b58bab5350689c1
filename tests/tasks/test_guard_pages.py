"""No operation touches memory beside its operands: the pages there are made unreadable."""

import itertools

import numpy as np
import pages
import pytest
from layouts import LAYOUTS
from matrices import FLOATS
from operations import OPERATIONS
from support import ROUTES, code_to_import, in_new_process, run_python, tuned

import pyblasops


def between_guards(size):
    """Whole pages that hold `size` bytes, with a guard page on either side."""
    length = -(-size // pages.SIZE) * pages.SIZE
    return pages.allowed(pages.forbidden(length + 2 * pages.SIZE)[pages.SIZE : -pages.SIZE])


def after_a_guard(size):
    return between_guards(size)[:size]


def before_a_guard(size):
    return between_guards(size)[-size:]


def test_the_guards_work():
    code = code_to_import(__name__) + f"import numpy; memory = {__name__}.before_a_guard(8); "
    code += "numpy.lib.stride_tricks.as_strided(memory, [{}]).tolist()"
    run_python("-c", code.format(8))
    with pytest.raises(AssertionError, match=r"Segmentation fault|Bus error|access violation"):
        run_python("-c", code.format(9))


@pytest.mark.parametrize("isa", pyblasops.show_config(mode="dicts")["available_isas"])
@in_new_process
def test_operands_and_out_next_to_guard_pages(isa):
    rng = np.random.default_rng(list(isa.encode()))
    layouts = ["contiguous"] * 3 + ["transposed", "batch-last", "sliced", "reversed", "stepped"]
    for operation, route in itertools.product(OPERATIONS, ROUTES):
        types = FLOATS + ["int8", "float16"] * operation.is_product
        if operation.function == "matrix_power":  # which refuses to overflow
            types.remove("int8")
        for dtype, largest in itertools.product(types, [4, 40] if route == "default" else [12]):
            size = rng.integers(1, largest + 1, 3 if rng.random() < 0.5 else 1)
            batch = (rng.integers(1, 35 if largest < 40 else 4),) if rng.random() < 0.7 else ()
            operands = operation.draw(rng, dtype, size, batch)
            layout = LAYOUTS[rng.choice(layouts)]
            # After a crash, the last line printed says what caused it.
            print(operation, route, dtype, size, batch, layout, flush=True)
            with tuned(route, isa):
                plain = operation.call(pyblasops, [layout.of(x) for x in operands])
                for allocate in (before_a_guard, after_a_guard):
                    out = {"out": layout.of(plain, allocate)} if operation.takes_out else {}
                    guarded = [layout.of(x, allocate) for x in operands]
                    result = operation.call(pyblasops, guarded, **out)
            if dtype != "int8":
                operation.check_residuals(result, operands)
