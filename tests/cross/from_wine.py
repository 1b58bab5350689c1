"""Runs a Linux command for a program under Wine, so that the tests there have a compiler.

Wine can start a Linux process but not wait for it, so its output and status come back in files.
"""

import _winapi
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

POLL_SECONDS = 0.02


def on_linux(argument):
    """With the drives in any paths replaced."""
    drives = {"Z": "/", "C": f"{os.environ['WINEPREFIX']}/drive_c/"}
    argument = str(argument).replace("\\", "/")
    return re.sub("([CZ]):/", lambda match: drives[match[1].upper()], argument, flags=re.I)


with tempfile.TemporaryDirectory() as folder:
    output, pending, status = (Path(folder, name) for name in ("output", "pending", "status"))
    words = [Path.cwd(), output, pending, status, *sys.argv[1:]]
    script = 'cd "$1"; o=$2 p=$3 s=$4; shift 4; "$@" >"$o" 2>&1; echo $? >"$p"; mv "$p" "$s"'
    command = subprocess.list2cmdline(["Z:/bin/sh", "-c", script, "sh", *map(on_linux, words)])
    # Popen would fail on the handles, which Wine leaves empty.
    _winapi.CreateProcess(None, command, None, None, False, 0, None, None, None)
    while not status.exists():
        time.sleep(POLL_SECONDS)
    sys.stdout.buffer.write(output.read_bytes())
    code = int(status.read_text())
sys.exit(code)
