"""Installs the sdist, a wheel built from it and a git URL of HEAD, each into a clean environment.

python tests/packages.py FOLDER
"""

import shutil
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SHIPPED = ["capi.pxd", "capi.pyi", "py.typed", "include/pyblasops/pyblasops.h", "gpu/kernels/lu.cu"]


def main(folder):
    subprocess.run([sys.executable, "-m", "build", "-q", "--outdir", folder, ROOT], check=True)
    (wheel,), (sdist,) = folder.glob("*.whl"), folder.glob("*.tar.gz")
    stubs = [path.relative_to(ROOT).as_posix() for path in ROOT.glob("pyblasops/**/*.pyi")]
    missing = {*stubs, *(f"pyblasops/{name}" for name in SHIPPED)}
    missing -= set(zipfile.ZipFile(wheel).namelist())
    assert not missing, f"the wheel lacks {missing}"
    quickstart = shutil.copy(ROOT / "examples/quickstart.py", folder)
    for source in (wheel, sdist, f"git+{ROOT.as_uri()}"):
        venv.create(folder / "clean", clear=True, with_pip=True)
        for arguments in (["-m", "pip", "install", "-q", source], [quickstart]):
            subprocess.run([folder / "clean/bin/python", *arguments], cwd=folder, check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
