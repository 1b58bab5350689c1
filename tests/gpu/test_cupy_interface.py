"""Holds the stand-in, and so the calls that pass on it, to the installed CuPy. Needs no device."""

import inspect
import re
from types import SimpleNamespace

import numpy as np
import pytest
import standin
from devices import OPERATIONS, Device
from layouts import BLAS_LAYOUTS
from matrices import FLOATS
from numpy.testing import assert_allclose
from standin import arrays, runtime

from pyblasops import gpu
from pyblasops.gpu import _device, _gemm, _plan, _routines

cupy = pytest.importorskip("cupy")

C_TYPES = {"size_t": runtime.pointer, "intptr_t": runtime.pointer, "long long": runtime.long}
C_TYPES |= {"char": runtime.char, "int": inspect.Parameter.empty}
BINDINGS = [
    (library, name)
    for library, routines in vars(standin.BINDINGS).items()
    for name in vars(routines)
    if not name.startswith("_")
]


@pytest.fixture(scope="module")
def log():
    """All that the table of operations asks of the stand-in."""
    rng = np.random.default_rng(0)
    with standin.installed() as fake, runtime.recording() as log:
        device = Device(fake)
        for operation in OPERATIONS:
            for dtype in [*FLOATS, "float16", "int8", "int64"] if operation.is_product else FLOATS:
                for batch in [(), (2,)]:
                    operation.call(device, operation.draw(rng, dtype, (4, 3, 2), batch))
        for dtype in FLOATS:
            device.dot(*np.ones((2, 2**17), dtype))
            device.matmul(np.ones((5, 1, 2, 2), dtype), np.ones((5, 2, 2), dtype))
    return log


@pytest.mark.parametrize(("library", "name"), BINDINGS)
def test_the_arguments_of_each_binding(library, name):
    """CuPy's bindings have no signature objects, but their docstrings begin with the C one."""
    documented = getattr(getattr(cupy.cuda, library), name).__doc__
    declared = re.match(rf"{name}\((.*?)\)", documented)[1]
    theirs = [re.fullmatch(r"(.*) (\w+)", x).groups() for x in declared.split(", ") if x]
    ours = inspect.signature(getattr(getattr(standin.BINDINGS, library), name)).parameters
    assert [(p.name, p.annotation) for p in ours.values()] == [(n, C_TYPES[t]) for t, n in theirs]


def test_the_constants():
    blas, types = cupy.cuda.cublas, cupy.cuda.runtime
    pairs = [
        (_device.OP_N, blas.CUBLAS_OP_N),
        (_device.OP_T, blas.CUBLAS_OP_T),
        (_device.OP_C, blas.CUBLAS_OP_C),
        (_device._POINTER_MODE_DEVICE, blas.CUBLAS_POINTER_MODE_DEVICE),
        (_routines._LOWER, blas.CUBLAS_FILL_MODE_LOWER),
        (_routines._UPPER, blas.CUBLAS_FILL_MODE_UPPER),
        (_routines._LEFT, blas.CUBLAS_SIDE_LEFT),
        (_routines._NON_UNIT, blas.CUBLAS_DIAG_NON_UNIT),
        (_plan._DEFAULT_ALGORITHM, blas.CUBLAS_GEMM_DEFAULT),
        (_plan._COMPUTE_TYPES["e"], blas.CUBLAS_COMPUTE_32F),
        (_plan._COMPUTE_TYPES["b"], blas.CUBLAS_COMPUTE_32I),
        (_plan._DATA_TYPES["f"], types.CUDA_R_32F),
        (_plan._DATA_TYPES["e"], types.CUDA_R_16F),
        (_plan._DATA_TYPES["b"], types.CUDA_R_8I),
        (int(True), cupy.cuda.cusolver.CUSOLVER_EIG_MODE_VECTOR),
    ]
    assert [pair for pair in pairs if pair[0] != pair[1]] == []


def test_cupy_has_every_name_that_the_stand_in_offers():
    fake = standin.CUPY
    pairs = [(fake, cupy), (fake.linalg, cupy.linalg), (fake.cuda, cupy.cuda)]
    pairs += [(fake.cuda.runtime, cupy.cuda.runtime), (fake.ndarray, cupy.ndarray)]
    pairs += [(fake.cuda.Device, cupy.cuda.Device), (fake.cuda.Stream, cupy.cuda.Stream)]
    pairs += [(SimpleNamespace(ptr=0, device_id=0), cupy.cuda.MemoryPointer)]
    for ours, theirs in pairs:
        assert [n for n in vars(ours) if not n.startswith("_") and not hasattr(theirs, n)] == []


def test_cupys_functions_take_the_arguments_that_we_pass(log):
    checked = set()
    for function, count, keywords in set(log.functions):
        name = getattr(function, "__name__", "")
        theirs = getattr(cupy.linalg if name == "qr" else cupy, name, None)
        if name in arrays.METHODS and not hasattr(function, "_implementation"):
            method = getattr(cupy.ndarray, name)
            assert all(keyword in method.__doc__.partition(")")[0] for keyword in keywords), name
        elif inspect.isfunction(theirs):
            inspect.signature(theirs).bind(*range(count), **dict.fromkeys(keywords))
            checked.add(name)
    assert {"empty", "zeros", "broadcast_to", "where", "qr"} <= checked


def test_the_kernels_compile_for_a_device_and_keep_subnormals(log):
    from cupy.cuda import nvrtc

    sources = set(log.kernels)
    tasks = re.findall(r"struct (\w+) \{(?:(?!\nstruct).)*operator\(\)", next(iter(sources)), re.S)
    assert {source.split()[2] for source in sources} == set(tasks)
    for source in sources:
        program = nvrtc.createProgram(source, "kernels.cu", [], [])
        try:
            nvrtc.compileProgram(program, ["--gpu-architecture=sm_80", "-ftz=true"])
        finally:
            assert nvrtc.getProgramLog(program) == ""
        assert nvrtc.getCUBIN(program)
        assert not re.search(rb"cvt[.\w]*\.ftz\.f(32|64)\.f(32|64)", nvrtc.getPTX(program))
        nvrtc.destroyProgram(program)


def as_cupy(array):
    """A real CuPy array over an array of the stand-in."""
    memory = cupy.cuda.UnownedMemory(array.data.ptr, array.nbytes, array, device_id=0)
    return cupy.ndarray(array.shape, array.dtype, cupy.cuda.MemoryPointer(memory, 0), array.strides)


@pytest.mark.parametrize("layout", BLAS_LAYOUTS)
def test_products_of_cupys_own_views(layout, fake, rng):
    a, b = (BLAS_LAYOUTS[layout].of(x) for x in rng.standard_normal((2, 3, 5, 5)))
    views = [
        lambda xp, x: x.mT,
        lambda xp, x: x[::-1, 1:, :][:, :1],
        lambda xp, x: x[1, :, 2][None],
        lambda xp, x: xp.broadcast_to(x[0], (3, 5, 5)),
        lambda xp, x: xp.moveaxis(x, 1, -1)[..., None, :, :][:, 0],
    ]
    for view in views:
        expected = view(np, a) @ b
        c = fake.put(np.zeros(expected.shape))
        _gemm.gemm(view(cupy, as_cupy(fake.put(a))), as_cupy(fake.put(b)), as_cupy(c))
        assert_allclose(c.get(), expected, atol=1e-13)


def test_is_available_agrees_with_cupy():
    assert gpu.is_available() == cupy.cuda.is_available()
