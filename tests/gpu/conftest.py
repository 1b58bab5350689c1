"""The devices that the tests run on: the stand-in everywhere, and a real one if there is one."""

import pytest
import standin
from devices import Device

from pyblasops import gpu
from pyblasops.gpu import _routes, _teams


@pytest.fixture
def fake():
    with standin.installed() as cupy:
        yield Device(cupy)


@pytest.fixture(params=["standin", "cuda"])
def device(request):
    if request.param == "standin":
        return request.getfixturevalue("fake")
    if not gpu.is_available():
        pytest.skip("needs CuPy and a CUDA device")
    return Device(pytest.importorskip("cupy"))


@pytest.fixture
def by_library(monkeypatch):
    """Sends small matrices to cuBLAS and cuSOLVER too."""
    monkeypatch.setattr(_routes, "SIDES", dict.fromkeys(_routes.SIDES, (0, 0)))
    monkeypatch.setattr(_routes, "PRODUCT_SIDE", 0)


@pytest.fixture(params=["kernels", "library"])
def either_route(request):
    if request.param == "library":
        request.getfixturevalue("by_library")
    return request.param


@pytest.fixture(params=[(2, 4), (4, 8), (32, 64)], ids="warp={0[0]},block={0[1]}".format)
def cooperating(request, fake):
    """The stand-in, with blocks of several threads."""
    _teams.WARP, _teams.MOST_THREADS = request.param  # `fake` restores them
    return fake
