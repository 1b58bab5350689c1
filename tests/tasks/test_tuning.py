"""The profiles reach the planners, and the fitter can read the estimates back."""

import numpy as np
import pytest

from pyblasops import cholesky, eigh, explain, lu_factor, matmul, qr, solve, svd, svdvals
from pyblasops._products.costs import estimate_candidate, take_forced
from pyblasops._tuning.profiles import PROFILES, SIDES
from pyblasops._tuning.settings import override
from pyblasops._tuning.sides import load_sides, loaded_sides
from pyblasops._tuning.weights import load_weights, loaded_weights

FUNCTIONS = {
    "lu": lu_factor,
    "solve": solve,
    "cholesky": cholesky,
    "qr": qr,
    "eigh": eigh,
    "svd": svd,
    "svdvals": svdvals,
}
STACK = np.ones((200, 3, 3))


@pytest.fixture(autouse=True)
def restore_profiles():
    yield
    load_weights(PROFILES)
    load_sides(SIDES)


def load_weight(group, name, value):
    load_weights({cpu: w | {group: w[group] | {name: value}} for cpu, w in PROFILES.items()})


def test_the_profiles_name_exactly_the_fields_of_the_structs():
    assert loaded_weights() == PROFILES
    assert loaded_sides() == SIDES


def test_a_missing_weight_is_named():
    with pytest.raises(ValueError, match="'call'"):
        load_weights({cpu: weights | {"blas": {}} for cpu, weights in PROFILES.items()})


def test_a_weight_changes_the_route(isa):
    stack = np.ones((200, 5, 5))
    load_weight("tiles", "problem", 1e6)
    assert explain(matmul, stack, stack).route != "tiles"
    load_weight("tiles", "problem", -1e6)
    assert explain(matmul, stack, stack).route == "tiles"


def test_a_forced_candidate_is_estimated_under_the_loaded_weights(isa):
    with override(candidate=2):
        assert explain(matmul, STACK, STACK).route == "tiles"
    candidate = take_forced()
    assert take_forced() is None
    load_weight("tiles", "problem", 0)
    without = estimate_candidate(candidate)
    load_weight("tiles", "problem", 100)
    assert estimate_candidate(candidate) == pytest.approx(without + 100)
    with pytest.raises(ValueError, match="another build"):
        estimate_candidate(candidate[1:])


@pytest.mark.parametrize("family", FUNCTIONS)
@pytest.mark.parametrize(("limit", "stack"), [("kernel", ()), ("lanes", (32,))])
def test_a_limit_is_the_last_side_on_its_route(family, limit, stack):
    load_sides(SIDES | {family: SIDES[family] | {"kernel": 0, limit: 25}})
    routes = []
    for n in (25, 26):
        right_hand_sides = [np.ones(n)] if family == "solve" else []
        routes += [explain(FUNCTIONS[family], np.ones((*stack, n, n)), *right_hand_sides).route]
    assert routes == [limit, "lapack"]
