"""Holds the stand-in, and so the calls that pass on it, to the installed CuPy. Needs no device."""

import inspect
import itertools
import re
from importlib import resources
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
import standin
from devices import Device
from layouts import BLAS_LAYOUTS
from numpy.testing import assert_allclose
from operations import OPERATIONS, PLAIN
from standin import arrays, kernels, runtime

from pyblasops import gpu
from pyblasops.gpu import _device, _gemm, _launching, _plan, _routes, _routines

cupy = pytest.importorskip("cupy")

C_TYPES = {"size_t": runtime.pointer, "intptr_t": runtime.pointer, "long long": runtime.long}
C_TYPES |= {"int64_t": runtime.long, "char": runtime.char, "int": inspect.Parameter.empty}
NO_SIDES = dict.fromkeys(_routes.SIDES, (0, 0))
BINDINGS = [
    (library, name)
    for library, routines in vars(standin.BINDINGS).items()
    for name in vars(routines)
    if not name.startswith("_")
]


@pytest.fixture(scope="module")
def log():
    """All that the table of operations asks of the stand-in, with the source of each task."""
    rng, source_of, sources = np.random.default_rng(0), _launching._source, {}

    def noted(job, parameters):
        with mock.patch.object(_launching, "_SPECIALISES", True):
            sources[job.task.kind] = source_of(job, parameters)[0]
        return source_of(job, parameters)

    noting = mock.patch.object(_launching, "_source", noted)
    with standin.installed() as fake, runtime.recording() as log, noting:
        log.sources = sources
        device = Device(fake)
        for sides, operation in itertools.product([_routes.SIDES, NO_SIDES], OPERATIONS):
            dtypes = ["complex64", "float16", "int8"] if operation.is_product else ["complex64"]
            with mock.patch.object(_routes, "SIDES", sides):
                for dtype, batch in itertools.product(dtypes, [(), (2,)]):
                    operation.call(device, operation.draw(rng, dtype, (4, 3, 2), batch))
        device.dot(*np.ones((2, 2**17), "float32"))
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
        (_device.DATA_TYPES["f"], types.CUDA_R_32F),
        (_device.DATA_TYPES["d"], types.CUDA_R_64F),
        (_device.DATA_TYPES["F"], types.CUDA_C_32F),
        (_device.DATA_TYPES["D"], types.CUDA_C_64F),
        (runtime.SHARED_BYTES, types.cudaDevAttrMaxSharedMemoryPerBlockOptin),
        (runtime.PROCESSORS, types.cudaDevAttrMultiProcessorCount),
        (_device.DATA_TYPES["e"], types.CUDA_R_16F),
        (_device.DATA_TYPES["b"], types.CUDA_R_8I),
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
        theirs = getattr(cupy.linalg if name in arrays.LINALG else cupy, name, None)
        if name in arrays.METHODS and not hasattr(function, "_implementation"):
            method = getattr(cupy.ndarray, name)
            assert all(keyword in method.__doc__.partition(")")[0] for keyword in keywords), name
        elif inspect.isfunction(theirs):
            inspect.signature(theirs).bind(*range(count), **dict.fromkeys(keywords))
            checked.add(name)
    assert {"empty", "zeros", "broadcast_to", "where", "qr"} <= checked


def sources_for_a_card(calls, monkeypatch):
    """What those calls would compile for a card with 227 KiB of shared memory. Nothing is run."""
    monkeypatch.setattr(standin, "SETTINGS", [])
    monkeypatch.setitem(runtime.ATTRIBUTES, runtime.SHARED_BYTES, 227 * 1024)
    sources = set()
    monkeypatch.setattr(kernels.RawKernel, "__call__", lambda x, *_, **__: sources.add(x.code))
    with standin.installed() as fake:
        for operation, operands in calls:
            operation.call(gpu, Device(fake).put(operands))
    return sources


def compile_for_a_card(source):
    """Returns how many bytes of registers it spills."""
    from cupy.cuda import nvrtc

    program = nvrtc.createProgram(source, "task.cu", [], [])
    options = [*_launching.OPTIONS, "-arch=sm_90", "-ftz=true", "--ptxas-options=-v"]
    try:
        nvrtc.compileProgram(program, options)
    finally:
        report = nvrtc.getProgramLog(program)
        assert "warning" not in report and "error" not in report, report
    assert b"cvt.ftz.f64.f32" not in nvrtc.getPTX(program), source[-2000:]
    nvrtc.destroyProgram(program)
    return sum(map(int, re.findall(r"(\d+) bytes spill stores", report)))


@pytest.mark.parametrize("operation", PLAIN, ids=repr)
@pytest.mark.parametrize(("dtype", "side"), [("float32", 3), ("float64", 8), ("complex64", 5)])
def test_small_kernels_compile_without_spills(operation, dtype, side, rng, monkeypatch):
    calls = [(operation, operation.draw(rng, dtype, side, (2,)))]
    assert not any(map(compile_for_a_card, sources_for_a_card(calls, monkeypatch)))


@pytest.mark.parametrize("operation", [x for x in PLAIN if x.is_factorisation], ids=repr)
def test_the_kernels_of_blocks_compile(operation, rng, monkeypatch):
    calls = [(operation, operation.draw(rng, "float32", 12, (2,)))]
    sources = sources_for_a_card(calls, monkeypatch)
    assert len(list(map(compile_for_a_card, sources))) > 0


def test_the_kernels_of_every_task_compile(log):
    folder = resources.files(gpu).joinpath("kernels")
    text = "".join(file.read_text("utf-8") for file in folder.iterdir())
    tasks = re.findall(r"\nstruct (\w+) \{(?:(?!\n\};).)*void operator\(\)", text, re.S)
    assert set(log.sources) == set(tasks)
    for source in log.sources.values():
        compile_for_a_card(source)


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
