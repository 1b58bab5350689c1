"""Limits on threads that come from outside the process: its environment and its container."""

from __future__ import annotations

import contextlib
import math
import os
from pathlib import Path, PurePosixPath

MEMBERSHIP = Path("/proc/self/cgroup")
CGROUPS = Path("/sys/fs/cgroup")


def from_environment(name: str) -> int | None:
    """The count in a variable. Those of other libraries are ignored if they hold nonsense."""
    value = os.environ.get(name, "").partition(",")[0].strip()  # OpenMP has one per nested level
    if value.isdecimal() and int(value) > 0:
        return int(value)
    if value and name.startswith("PYBLASOPS"):
        raise ValueError(f"{name} must be a positive integer, got {value!r}")
    return None


def read_words(*files: Path) -> list[str]:
    """Empty unless all of the files can be read."""
    with contextlib.suppress(OSError):
        return [word for file in files for word in os.fsdecode(file.read_bytes()).split()]
    return []


def cpu_quota() -> int | None:
    """The tightest quota on this process's cgroup and those above it, rounded up to whole CPUs."""
    quotas = []
    for line in read_words(MEMBERSHIP):
        controllers, _, path = line.partition(":")[2].partition(":")
        if "cpu" in controllers.split(","):  # version 1
            mount, names = CGROUPS / "cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        elif path and not controllers:  # version 2
            mount, names = CGROUPS, ["cpu.max"]
        else:
            continue
        # A container may have its own group mounted as the root, so that the path leads nowhere.
        group = PurePosixPath(path.lstrip("/"))
        for folder in (group, *group.parents):
            match read_words(*(mount / folder / name for name in names)):
                case [time, period] if time.isdecimal():  # no quota is "max" or -1
                    quotas.append(math.ceil(int(time) / int(period)))
    return min(quotas, default=None)


def outer_limit(most: int, variables: tuple[str, ...]) -> int:
    """The least of `most`, the quota, and the first of the variables that is set."""
    requested = next(filter(None, map(from_environment, variables)), most)
    return min(most, requested, cpu_quota() or most)
