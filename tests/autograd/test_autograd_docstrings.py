"""Every public function has a NumPy-style docstring, whose examples run."""

import doctest
import inspect
import re

import numpy as np
import pytest
from support import run_python

from pyblasops import autograd as ag

FUNCTIONS = [name for name in ag.__all__ if inspect.isfunction(getattr(ag, name))]
CANNOT_FAIL = {"stop_gradient"}


def sections_of(name):
    """The summary, and the text of each section by its title."""
    docstring = inspect.getdoc(getattr(ag, name))
    summary, *rest = re.split(r"^(\w+)\n-{3,}\n", docstring, flags=re.MULTILINE)
    return summary, dict(zip(rest[::2], rest[1::2], strict=True))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_sections_are_there(name):
    summary, sections = sections_of(name)
    raises = [] if name in CANNOT_FAIL else ["Raises"]
    assert list(sections) == ["Parameters", "Returns", *raises, "Examples"]
    assert all(text.strip() for text in (summary, *sections.values()))
    assert re.search(rf"\bag\.{name}\b", sections["Examples"])
    headings = re.findall(r"^\S.*", sections.get("Raises", ""), re.MULTILINE)
    assert all(heading.endswith("Error") for heading in headings)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_parameters_are_those_of_the_signature(name):
    headings = re.findall(r"^\S[^:\n]*", sections_of(name)[1]["Parameters"], re.MULTILINE)
    parameters = list(inspect.signature(getattr(ag, name)).parameters)
    if parameters == ["operands", "keywords"]:  # A ufunc passes on whatever it is given.
        count = getattr(np, name).nin
        parameters = [*(["x"] if count == 1 else ["x1", "x2"]), "keywords"]
    assert re.findall(r"\w+", " ".join(headings)) == parameters


@pytest.mark.parametrize(
    "owner", [ag, *(getattr(ag, name) for name in ag.__all__)], ids=lambda owner: owner.__name__
)
def test_the_examples_run(owner):
    test = doctest.DocTestParser().get_doctest(owner.__doc__, {}, owner.__name__, None, 0)
    report = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    results = runner.run(test, out=report.append)
    assert any(example.want for example in test.examples)
    assert not results.failed, "".join(report)


def test_the_module_loads_without_docstrings():
    code = "from pyblasops import autograd as ag; print(ag.grad(ag.sum)(2.0), ag.sum.__doc__)"
    assert run_python("-OO", "-c", code).split() == ["1.0", "None"]
