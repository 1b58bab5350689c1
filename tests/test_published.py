"""The manual's figures are those in bench/published, and one command replaces a suite's."""

import json
import shutil
from pathlib import Path

import pytest
from support import run_python

ROOT = Path(__file__).parent.parent


@pytest.fixture
def checkout(tmp_path):
    for folder in ("bench", "docs", "tests"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("results"))
    shutil.copy(ROOT / "README.md", tmp_path)
    return tmp_path


def pages(root):
    paths = [root / "README.md", *root.glob("docs/*.md")]
    return {path.name: path.read_text(encoding="utf-8") for path in paths}


def test_the_pages_show_the_stored_figures(checkout):
    code = "from publishing import figures, pages; pages.write(figures.load())"
    run_python("-c", code, cwd=checkout / "bench")
    assert pages(checkout) == pages(ROOT), "run python bench/publish.py"


def test_publishing_one_suite(checkout):
    """It runs the shortest suite, and judges none of its times."""
    pytest.importorskip("matplotlib")
    shutil.rmtree(checkout / "docs/plots")
    arguments = "bench/run.py", "--publish", "redirected", "--rounds", 1, "--seed", 424242
    run_python(*arguments, cwd=checkout, PYBLASOPS_ISA=None)

    before, after = (pages(root)["benchmarks.md"].split("\n## ") for root in (ROOT, checkout))
    (changed,) = [new for old, new in zip(before, after, strict=True) if new != old]
    assert changed.startswith("redirected") and "Seed: 424242" in changed
    stored = json.loads((checkout / "bench/published/redirected.json").read_text(encoding="utf-8"))
    assert len(stored["figures"]) == 4
    assert all(f"| {x['name']} |" in changed and x["ratios"]["NumPy"] for x in stored["figures"])
    plots = [{path.name for path in root.glob("docs/plots/*")} for root in (ROOT, checkout)]
    assert plots[0] == plots[1]


def test_a_run_that_lacks_a_peer_is_not_published(checkout):
    pytest.importorskip("matplotlib")
    (checkout / "bench/suites/lacking.py").write_text(
        "from harness.host import host_case\n"
        "def cases(rng):\n"
        "    case = host_case('det', 3)\n"
        "    case.contenders['PyTorch'] = lambda a: __import__('no_such_library')\n"
        "    del case.contenders['JAX']\n"
        "    yield case\n"
    )
    with pytest.raises(AssertionError, match="lacking is not published: PyTorch is not installed"):
        run_python("bench/run.py", "--publish", "lacking", "--rounds", 1, cwd=checkout)
    assert pages(checkout) == pages(ROOT)
