"""The devices that the tests run on: the stand-in everywhere, and a real one if there is one."""

import pytest
import standin
from devices import Device

from pyblasops import gpu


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
