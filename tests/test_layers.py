"""Each layer of the package imports only from earlier ones, and no modules import in a cycle.

The source is read as text, so `cimport`, `include` and imports inside functions all count.
A module whose name is computed at run time, such as a kernel for one instruction set, is not seen.
"""

import graphlib
import re
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SUFFIXES = (".py", ".pyx", ".pxd", ".pxi")
FAMILIES = "panels triangular lu cholesky solve qr spectral reduction bands eigh svd least_squares"
FAMILIES += " composed schur eig functions generalised"

# A module belongs to the longest name that it starts with. Names on one line share a layer.
LAYERS = [
    ["pyblasops._free_threading"],
    ["pyblasops._operations"],
    ["pyblasops._platform"],
    ["pyblasops._core"],
    ["pyblasops._simd"],
    ["pyblasops._tuning"],
    ["pyblasops._tasks"],
    ["pyblasops._products"],
    ["pyblasops._vectors"],
    ["pyblasops._linalg"],
    *([f"pyblasops._linalg.{family}"] for family in FAMILIES.split()),
    ["pyblasops.shapes"],
    ["pyblasops.capi", "pyblasops.typed", "pyblasops._bindings"],
    ["pyblasops._accelerate"],
    ["pyblasops"],
    ["pyblasops.gpu"],
    ["pyblasops.autograd._engine"],
    ["pyblasops.autograd._rules"],
    ["pyblasops.autograd._tracing"],
    ["pyblasops.autograd"],
    ["pyblasops.torch"],
]
RANKS = {name: rank for rank, names in enumerate(LAYERS) for name in names}

# Exceptions to both rules. Each runs only after the package has loaded.
DELIBERATE = {
    ("pyblasops._bindings.numba.functions", "pyblasops"): "Numba loads it for the public names",
    ("pyblasops._config", "pyblasops"): "show_config reports the version",
    ("pyblasops._platform.blas_library", "pyblasops"): "threadpoolctl asks for the version",
}

STRINGS_AND_COMMENTS = re.compile(r'"""(?s:.*?)"""|#.*')
FROM_IMPORT = re.compile(r"^ *from +([\w.]+) +c?import +(\([^)]*\)|.*)", re.MULTILINE)
IMPORT = re.compile(r"^ *c?import +(.*)", re.MULTILINE)
IMPORT_MODULE = re.compile(r"""import_module\(["']([\w.]+)["']\)""")
INCLUDE = re.compile(r"""^ *include +["'](.*)["']""", re.MULTILINE)

pytestmark = pytest.mark.skipif(
    not (ROOT / "pyblasops/__init__.py").exists(), reason="needs the source beside the tests"
)


def module_of(path):
    """The dotted name of a relative path. A .pyx and its .pxd have the same one."""
    return ".".join(path.with_suffix("").parts).removesuffix(".__init__")


def names_in(clause):
    """`a` and `c`, from `(a as b, c)`."""
    return [item.split()[0] for item in clause.strip("()").split(",") if item.strip()]


def imports_of(root, path, modules):
    """Those of `modules` that the file `root / path` imports or includes."""
    text = (root / path).read_text(encoding="utf-8")
    text = STRINGS_AND_COMMENTS.sub("", text).replace("\\\n", " ")
    found = set(IMPORT_MODULE.findall(text))
    for clause in IMPORT.findall(text):
        found.update(names_in(clause))
    for origin, clause in FROM_IMPORT.findall(text):
        origin = resolve_name(origin, ".".join(path.parent.parts))
        for name in names_in(clause):
            found.add(f"{origin}.{name}" if f"{origin}.{name}" in modules else origin)
    for name in INCLUDE.findall(text):
        beside = root / path.parent / name
        included = beside.resolve().relative_to(root.resolve()) if beside.exists() else Path(name)
        found.add(module_of(included))
    return found & modules


def import_graph(root):
    """For each module of the package in `root`, the others that it imports."""
    paths = [p.relative_to(root) for p in root.glob("pyblasops/**/*") if p.suffix in SUFFIXES]
    modules = set(map(module_of, paths))
    graph = {module: set() for module in modules}
    for path in paths:
        graph[module_of(path)] |= imports_of(root, path, modules) - {module_of(path)}
    return graph


def layer_of(module):
    return max((name for name in RANKS if f"{module}.".startswith(f"{name}.")), key=len)


def upward_imports(graph):
    return sorted(
        (module, imported)
        for module in graph
        for imported in graph[module]
        if RANKS[layer_of(imported)] > RANKS[layer_of(module)]
    )


def cycles(graph):
    """Some of the cycles. Each is cut once it is found, so that it does not hide the others."""
    graph = {module: set(imported) for module, imported in graph.items()}
    found = []
    while True:
        try:
            graphlib.TopologicalSorter(graph).prepare()
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
            found.append(cycle)
            graph[cycle[0]].remove(cycle[1])
        else:
            return found


@pytest.fixture(scope="module")
def graph():
    """The package's imports, without the deliberate exceptions."""
    graph = import_graph(ROOT)
    for module, imported in DELIBERATE:
        graph.get(module, set()).discard(imported)
    return graph


def test_each_layer_imports_only_earlier_ones(graph):
    upward = [" imports ".join(pair) for pair in upward_imports(graph)]
    assert not upward, "\n".join(upward)


def test_no_imports_form_a_cycle(graph):
    found = [" -> ".join(cycle) for cycle in cycles(graph)]
    assert not found, "\n".join(found)


def test_the_layers_are_the_folders(graph):
    assert RANKS.keys() <= graph.keys()
    for parent in ("pyblasops", "pyblasops/_linalg", "pyblasops/autograd"):
        folders = {module_of(p.relative_to(ROOT)) for p in ROOT.glob(f"{parent}/*/__init__.py")}
        assert folders <= RANKS.keys()


def test_each_exception_is_still_needed():
    graph = import_graph(ROOT)
    assert [pair for pair in DELIBERATE if pair[1] not in graph.get(pair[0], ())] == []


@pytest.mark.parametrize(
    ("file", "source"),
    [
        ("low.py", "import os, pyblasops._tasks.high as high"),
        ("low.py", "from pyblasops._tasks.high import name"),
        ("low.py", "from .._tasks import (  # (a comment)\n    high,\n)"),
        ("low.py", "def f():\n    from .._tasks.high import name"),
        ("low.py", 'importlib.import_module("pyblasops._tasks.high")'),
        ("low.pyx", "cimport pyblasops._tasks.high"),
        ("low.pxd", "from pyblasops._tasks.high cimport (\n    name,\n)"),
        ("low.pxi", "from pyblasops._tasks cimport high as other"),
        ("low.pyx", 'include "pyblasops/_tasks/high.pxi"'),
        ("low.pyx", 'include "../_tasks/high.pxi"'),
    ],
)
def test_every_form_of_import_is_seen(tmp_path, file, source):
    low, high = "pyblasops._core.low", "pyblasops._tasks.high"
    for name, text in [(f"_core/{file}", source), ("_tasks/high.pxi", f"cimport {low}")]:
        path = tmp_path / "pyblasops" / name
        path.parent.mkdir(parents=True)
        path.write_text(text, encoding="utf-8")
    graph = import_graph(tmp_path)
    assert upward_imports(graph) == [(low, high)]
    assert [set(cycle) for cycle in cycles(graph)] == [{low, high}]
