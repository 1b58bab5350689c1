"""Every public function has a complete docstring in NumPy's style, whose example is true."""

import doctest
import inspect
import re
from pathlib import Path

import numpy as np
import pytest

import pyblasops
from pyblasops import gpu, shapes

FUNCTIONS = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (pyblasops, gpu, shapes, shapes.linalg)
    for name in module.__all__
    if not inspect.isclass(getattr(module, name))
}
each_function = pytest.mark.parametrize("name", FUNCTIONS)


@pytest.fixture
def cupy(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).with_name("gpu"))
    import standin

    with standin.installed() as module:
        yield module


@each_function
def test_sections(name):
    summary, *parts = re.split(r"\n\n(\w+)\n-+\n", inspect.getdoc(FUNCTIONS[name]))
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    signature = inspect.signature(FUNCTIONS[name])
    required = {"Examples"}
    if signature.parameters:  # without arguments there is nothing to refuse
        required |= {"Parameters", "Raises"}
    if signature.return_annotation != "None":
        required.add("Returns")
    assert summary.strip()
    assert required <= sections.keys()
    entries = re.findall(r"^(\S.*?)(?: : .*)?$", sections.get("Parameters", ""), re.M)
    assert re.findall(r"\w+", " ".join(entries)) == list(signature.parameters)


@each_function
def test_example(name, request):
    names = {"np": np, "la": pyblasops, "gpu": gpu, "shapes": shapes}
    if name.startswith("pyblasops.gpu."):
        names["cupy"] = request.getfixturevalue("cupy")
    test = doctest.DocTestParser().get_doctest(FUNCTIONS[name].__doc__, names, name, None, None)
    assert any(f".{name.rpartition('.')[2]}(" in example.source for example in test.examples)
    assert doctest.DocTestRunner(verbose=False).run(test).failed == 0
