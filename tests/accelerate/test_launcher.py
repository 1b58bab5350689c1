"""`python -m pyblasops` runs a program as `python` does."""

import subprocess
import sys
import zipapp
from importlib.util import find_spec
from multiprocessing import get_all_start_methods

import pytest

LAUNCHER = ["-m", "pyblasops"]

SURROUNDINGS = """
import atexit, sys
import __main__
print(sys.argv, sys.path, __name__, __file__, __package__, __spec__ and __spec__.name)
print(vars(__main__) is globals(), sorted(globals()), type(__loader__), type(__builtins__))
atexit.register(lambda: print(vars(sys.modules["__main__"]) is globals()))
"""

WORKERS = """
import multiprocessing, sys
import numpy as np

def state(_=None):
    a = np.array([[2.0, 1.0], [1.0, 3.0]])
    return bool(np.linalg.det(np.diag([5.0, 5.0])) == 25), bool(np.linalg.eigh(a)[1][0, 0] > 0)

if __name__ == "__main__":
    if sys.argv[1] == "joblib":
        import joblib
        print(state(), *set(joblib.Parallel(2)([joblib.delayed(state)()])))
    else:
        with multiprocessing.get_context(sys.argv[1]).Pool(1) as pool:
            print(state(), pool.apply(state))
"""


def run(folder, *arguments):
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, capture_output=True, text=True, timeout=120
    )
    return done.returncode, done.stdout, done.stderr


def write(folder, source, name="program.py"):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(source, encoding="utf-8")


@pytest.mark.parametrize(
    "command",
    [
        ["tools/program.py", "--", "--report", "-m", "--sig", ""],
        ["-m", "tools.program", "--help"],
        ["tools.pyz", "x"],
    ],
    ids=["script", "module", "archive"],
)
def test_surroundings(tmp_path, command):
    for name in ("program", "__main__"):
        write(tmp_path, SURROUNDINGS, f"tools/{name}.py")
    write(tmp_path, "", "tools/__init__.py")
    zipapp.create_archive(tmp_path / "tools")
    expected = run(tmp_path, *command)
    assert expected[0] == 0
    assert run(tmp_path, *LAUNCHER, *command) == expected


@pytest.mark.parametrize(
    ("source", "command"),
    [
        ("import numpy\nnumpy.linalg.inv(numpy.ones((2, 2)))", ["program.py"]),
        ("def f():\n    1 / 0\nf()", ["-m", "program"]),
        ("raise KeyboardInterrupt", ["program.py"]),
        ("x = = 1", ["program.py"]),
        ("", ["-m", "no_such_module"]),
    ],
)
def test_endings(tmp_path, source, command):
    write(tmp_path, source)
    expected = run(tmp_path, *command)
    assert expected[0] != 0
    assert run(tmp_path, *LAUNCHER, *command) == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "name a script, or a module after -m"),
        (["missing.py"], "can't open file 'missing.py'"),
        (["--signs", "lapack", "program.py"], "argument --signs: invalid choice"),
    ],
)
def test_bad_command(tmp_path, arguments, message):
    status, _, errors = run(tmp_path, *LAUNCHER, *arguments)
    assert status == 2 and message in errors


def test_the_report_goes_to_stderr_even_after_a_failure(tmp_path):
    write(tmp_path, "import numpy as np\nprint(np.ones(2) @ np.ones(2))\nraise SystemExit(5)")
    status, output, errors = run(tmp_path, *LAUNCHER, "--report", "program.py")
    assert (status, output) == (5, "2.0\n")
    assert "pyblasops took 1 call " in errors and "numpy.matmul and @" in errors


@pytest.mark.parametrize("method", [*get_all_start_methods(), "joblib"])
def test_workers_are_accelerated_with_the_same_signs(tmp_path, method):
    if method == "joblib" and not find_spec("joblib"):
        pytest.skip("needs joblib")
    write(tmp_path, WORKERS)
    status, output, errors = run(tmp_path, *LAUNCHER, "--signs", "canonical", "program.py", method)
    assert (status, output) == (0, "(True, True) (True, True)\n"), errors
