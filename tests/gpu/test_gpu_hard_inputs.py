"""The host's own tests of residuals and hard inputs, run on the device's functions."""

import importlib

import pytest
from devices import AsHost
from operations import CONTRACTIONS

from pyblasops.gpu import _routes

KERNEL_SIDE = 100  # up to which these tests take our own kernels
# By module. Those left out concern the host's routes or types, or a warning under
# errors="nan", or are slow on the stand-in.
BORROWED = {
    "residuals": """ill_conditioned deficient_rank_and_repeated_values extreme_scales_side_by_side
        graded_rows_and_columns scales_next_to_overflow_and_underflow
        a_result_does_not_depend_on_its_neighbours""",
    "failures": """indices_follow_the_shape_and_not_the_memory ill_condition_that_the_pivots_hide
        nan_or_inf_anywhere_is_a_failure the_other_triangle_is_never_read
        a_nan_never_turns_into_a_finite_answer
        semidefinite_and_indefinite_matrices_have_no_cholesky_factor
        singular_matrices_have_factors_and_a_zero_determinant""",
    "singular": "*",
    "small_values": "* the_pseudo_inverse_of_ones",
    "signs": "* singular_vectors qr_has_lapacks_signs_after_negative_zeros",
    "right_hand_sides": "*",
    "eig": "* vectors_are_the_same_on_every_route",
    "generalised": "* any_shapes_and_layouts",
    "matrix_functions": "*",
    "norms": """the_reported_cases powers_of_two_scale_exactly a_long_vector_whose_scale_changes
        the_ends_of_the_range nan_inf_and_zeros_as_in_numpy singular_values_can_fail empty_arrays
        a_count_beyond_the_integers_of_float32 precision_concerns_singular_values""",
    "tensors": """a_vector_crossed_with_itself_is_zero systems_with_many_axes ranks
        a_system_with_many_axes_fails_as_one_matrix the_rank_of_a_matrix_that_fails
        singular_matrices_have_an_infinite_condition_and_no_warning
        a_condition_number_does_not_depend_on_the_scale""",
    "contractions": """subscripts_of_real_programs a_named_axis_of_length_one_broadcasts
        an_ellipsis_is_summed_only_with_optimize_as_in_numpy
        a_power_of_integers_is_exact_or_an_error""",
    "against_numpy": "errors_are_typically_no_larger_than_numpys",
    "against_scipy": "errors_are_typically_no_larger_than_the_peers",
}
MODULES = {topic: importlib.import_module(f"test_{topic}") for topic in BORROWED}

for topic, listed in BORROWED.items():
    tests = {name[5:]: x for name, x in vars(MODULES[topic]).items() if name.startswith("test_")}
    names = listed.split()
    for name in [x for x in tests if x not in names] if "*" in names else names:  # * is "all but"
        globals()[f"test_{topic}_{name}"] = tests[name]


@pytest.fixture(autouse=True)
def on_the_device(device, monkeypatch):
    package = AsHost(device)

    def our_results(function, operands):
        yield "gpu", function(package, *operands)

    replacements = {"la": package, "pyblasops": package, "our_results": our_results}
    replacements |= {name: getattr(package, name) for name in CONTRACTIONS}
    for module in MODULES.values():
        for name in replacements.keys() & vars(module):
            monkeypatch.setattr(module, name, replacements[name])
    monkeypatch.setattr(_routes, "_BUSY_COLUMNS", 1)
    for family, sides in _routes.SIDES.items():
        monkeypatch.setitem(_routes.SIDES, family, [max(side, KERNEL_SIDE) for side in sides])


@pytest.fixture
def everywhere():
    """The host's routes and instruction sets are of no concern here."""


@pytest.fixture
def route():
    """As `everywhere`."""


@pytest.fixture
def isa():
    """As `everywhere`."""
