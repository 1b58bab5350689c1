# Runs a composed operation.

from pyblasops._bindings.python.call cimport HostCall
from pyblasops._core.view cimport epsilon
from pyblasops._linalg.composed.plan cimport plan_composed
from pyblasops._linalg.composed.recipe cimport Recipe
from pyblasops._simd.table cimport Family, detailed_options


cdef inline int run_recipe(HostCall call, Family family, Recipe* recipe) except -1:
    """The caller has set the fields that this family reads."""
    recipe.family, recipe.epsilon = family, epsilon(call.task.dtype)
    call.task.options = detailed_options(recipe)
    return call.run(plan_composed)
