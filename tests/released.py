"""Runs what a released commit told its users to write, on the installed package.

    python tests/released.py [COMMIT]

That is its examples, the Python blocks of its pages, and the C and Cython modules of its
docs/compiled.md. Those are built with its own header and .pxd files, as a user's binary was, and
again with today's. Whatever fails needs a fix, or its upgrade step in CHANGELOG.md.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import traceback
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
from compiling import build
from support import run_python
from test_examples import ROOT, code_of

LAST_RELEASE = "bfc4285"
# The name under which its own declarations are found, since `pyblasops` is the installed package.
RELEASED = "released_pyblasops"


def check_out(commit, folder):
    archive = folder / "release.zip"
    subprocess.run(["git", "archive", "-o", archive, commit], cwd=ROOT, check=True)
    shutil.unpack_archive(archive, folder / "release")
    return folder / "release"


def run_code(code, folder):
    (folder / "script.py").write_text(code, encoding="utf-8")
    run_python("-W", "error::RuntimeWarning", "script.py", cwd=folder)


def documented(release, language):
    page = (release / "docs/compiled.md").read_text(encoding="utf-8")
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL))


def compiled(release, with_its_header, source, code):
    flags = os.environ.get("CPPFLAGS", "")
    if with_its_header:
        (header,) = release.glob("**/pyblasops.h")
        flags = f"-I{header.parents[1]} {flags}"  # these come before the installed header's folder
        shutil.copytree(release / "pyblasops", source.with_name(RELEASED))
        code = code.replace("cimport pyblasops.", f"cimport {RELEASED}.")
    source.write_text(code, encoding="utf-8")
    with mock.patch.dict(os.environ, CPPFLAGS=flags):
        return build(source, source.parent, "-O0")


def run_c(release, with_its_header, folder):
    module = compiled(release, with_its_header, folder / "volumes.c", documented(release, "c"))
    volumes = module.volumes(np.multiply.outer([1.0, 2, 3], np.eye(3)))
    assert np.frombuffer(volumes).tolist() == [1, 8, 27]


def run_cython(release, with_its_header, folder):
    code = documented(release, "cython") + "\nHEADER_VERSION = la.API_VERSION\n"
    source = folder / f"powers_{int(with_its_header)}.pyx"  # a process loads each name once
    module = compiled(release, with_its_header, source, code)
    if with_its_header:
        (header,) = release.glob("**/pyblasops.h")
        assert f"API_VERSION {module.HEADER_VERSION}\n" in header.read_text(encoding="utf-8")
    a = np.array([[4.0, 1, 0], [2, 5, 1], [0, 3, 6]]).T
    np.testing.assert_allclose(module.inverse_square(a), np.linalg.matrix_power(a, -2))
    np.testing.assert_raises(np.linalg.LinAlgError, module.inverse_square, np.ones((3, 3)))


def checks(release):
    """Each is a name, and a function of an empty folder."""
    for path in sorted(release.glob("examples/*.py")):
        yield f"examples/{path.name}", partial(run_code, path.read_text(encoding="utf-8"))
    for page in [release / "README.md", *sorted(release.glob("docs/*.md"))]:
        if code := code_of(page):
            if "import cupy" in code:
                standin = f"import sys; sys.path.append({str(ROOT / 'tests/gpu')!r})\n"
                code = f"{standin}import standin\nwith standin.installed(): exec({code!r})"
            yield page.relative_to(release).as_posix(), partial(run_code, code)
    for language, run in [("C", run_c), ("Cython", run_cython)]:
        yield f"{language}, with its own header", partial(run, release, True)
        yield f"{language}, with today's header", partial(run, release, False)


def main(commit=LAST_RELEASE):
    failures = 0
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        for name, check in checks(check_out(commit, Path(temporary))):
            try:
                check(Path(tempfile.mkdtemp(dir=temporary)))
            except Exception:
                failures += 1
                print(f"FAILED  {name}\n{traceback.format_exc()}", flush=True)
            else:
                print(f"passed  {name}", flush=True)
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
