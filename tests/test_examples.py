"""The examples and the code in the documentation run, and their own assertions hold."""

import re
import textwrap
from pathlib import Path

import pytest
from support import run_python

ROOT = Path(__file__).parent.parent
PYTHON_BLOCK = re.compile(r"^( *)```python\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
OPTIONAL = ("numba", "dask", "distributed", "torch", "joblib")


def code_of(page):
    """A page's blocks as one script, so that each may use what earlier ones define."""
    blocks = PYTHON_BLOCK.findall(page.read_text(encoding="utf-8"))
    return "\n".join(textwrap.dedent(code) for _, code in blocks)


def run_script(script, folder):
    source = script.read_text(encoding="utf-8")
    for module in re.findall(
        rf"^\s*(?:import|from) ({'|'.join(OPTIONAL)})\b", source, re.MULTILINE
    ):
        pytest.importorskip(module)
    return run_python("-W", "error::RuntimeWarning", script, cwd=folder)


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_example(example, tmp_path):
    assert run_script(example, tmp_path).strip()


# The GPU page needs a device.
PAGES = [*ROOT.glob("README.md"), *sorted(set(ROOT.glob("docs/*.md")) - {ROOT / "docs/gpu.md"})]


@pytest.mark.parametrize("page", list(filter(code_of, PAGES)), ids=lambda path: path.name)
def test_page(page, tmp_path):
    script = tmp_path / "page.py"
    script.write_text(code_of(page), encoding="utf-8")
    run_script(script, tmp_path)
