"""Seeded randomness, and fixtures that send small inputs down every route."""

import zlib

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import pyblasops

# For a longer search with fresh examples: pytest --hypothesis-profile=thorough
settings.register_profile(
    "repeatable",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.register_profile(
    "thorough", settings.get_profile("repeatable"), derandomize=False, max_examples=1000
)
settings.load_profile("repeatable")

ROUTES = {
    "default": {},
    "kernels": {"kernels": "always"},
    "lapack": {"kernels": "never"},
    "blocked": {"kernels": "never", "block": 4},
    "threaded": {"parallel_ns": 0},
    "threaded-blocks": {"kernels": "never", "parallel_ns": 0, "block": 4},
}


@pytest.fixture
def rng(request):
    """A generator seeded by the test's name, so that a test draws the same when run alone."""
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))


@pytest.fixture(params=["baseline", "avx2", "avx512"])
def isa(request):
    """Runs the test with the kernels of each instruction set that this CPU has."""
    from pyblasops._drivers import tuning

    config = pyblasops.show_config(mode="dicts")
    if request.param not in config["available_isas"]:
        pytest.skip(f"this CPU has no {request.param}")
    tuning.use_isa(request.param)
    yield request.param
    tuning.use_isa(config["isa"])


@pytest.fixture(params=ROUTES)
def route(request):
    """Runs the test with the crossovers moved, so that small inputs reach each route."""
    from pyblasops._drivers import tuning

    with tuning.override(**ROUTES[request.param]):
        yield request.param
