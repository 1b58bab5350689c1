"""Seeded randomness, and fixtures that send small inputs down every route."""

import zlib

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from support import ISAS, ON_ARM, ROUTES, tuned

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


def pytest_configure(config):
    if ON_ARM:
        # There NumPy's own complex determinant warns so of regular matrices, even the identity.
        message = "(divide by zero|invalid value) encountered in (slog)?det"
        config.addinivalue_line("filterwarnings", f"ignore:{message}:RuntimeWarning:numpy")


@pytest.fixture
def rng(request):
    """A generator seeded by the test's name, so that a test draws the same when run alone."""
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))


@pytest.fixture(params=[1, None], ids=["one-thread", "all-threads"])
def thread_setting(request):
    """Runs the test on one thread, and on the default number."""
    pyblasops.set_num_threads(request.param)
    yield
    pyblasops.set_num_threads(None)


@pytest.fixture(params=ISAS)
def isa(request):
    """Runs the test with the kernels of each instruction set that this CPU has."""
    with tuned(isa=request.param):
        yield request.param


@pytest.fixture(params=ROUTES)
def route(request):
    """Runs the test with the crossovers moved, so that small inputs reach each route."""
    with tuned(request.param):
        yield request.param


@pytest.fixture(params=[*ROUTES, *(f"kernels/{isa}" for isa in ISAS[:-1])])
def everywhere(request):
    """Runs the test on each route, and on the kernels of the narrower instruction sets too."""
    with tuned(*request.param.split("/")):
        yield request.param
