"""Results and their targets as lines for the terminal, JSON and Markdown."""

import json
import os
import platform
import re
import statistics
import sys
from dataclasses import asdict
from pathlib import Path

import threadpoolctl

import pyblasops

from .case import BEST, EXPERTS, OURS, Result, Target

LIBRARIES = ("pyblasops", "numpy", "scipy", "torch", "jax", "numba", "cupy")


def processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text() if cpuinfo.exists() else "")
    return model[1] if model else platform.processor() or platform.machine()


def machine() -> dict[str, str]:
    """The hardware, and the libraries that have been loaded so far."""
    config = pyblasops.show_config(mode="dicts")
    pools = [pool for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"]
    loaded = [name for name in LIBRARIES if hasattr(sys.modules.get(name), "__version__")]
    return {
        "Processor": f"{processor()}, {os.cpu_count()} cores",
        "Kernels": f"{config['isa']}, {config['threads']} threads",
        "BLAS": "; ".join(
            f"{pool['internal_api']} {pool['version']} "
            f"({pool.get('architecture', 'any')} kernel, {pool['num_threads']} threads)"
            for pool in pools
        ),
        "Versions": ", ".join(
            [f"Python {platform.python_version()}"]
            + [f"{name} {sys.modules[name].__version__}" for name in loaded]
        ),
    }


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    for unit, size in (("ns", 1e-9), ("µs", 1e-6), ("ms", 1e-3)):
        if seconds < 999.5 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds:.3g} s"


def times(ratio: float | None) -> str:
    if ratio is None:
        return "-"
    return f"{ratio:.{2 if ratio < 10 else 1 if ratio < 100 else 0}f}x"


def main_target(result: Result) -> Target:
    """The target over a named peer, which is NumPy for host operations. Experts come last."""
    return min(result.case.targets, key=lambda t: (t.over in EXPERTS, t.over == BEST))


def against(result: Result, target: Target) -> str:
    """Such as `6.20x NumPy (6)`, with the target in brackets."""
    peer = result.best_peer if target.over == BEST else target.over
    text = f"{times(result.ratio(target.over))} {peer or BEST} ({target.ratio:g})"
    if target.alternative:
        text += f" or {against(result, target.alternative)}"
    return text


def comparisons(result: Result) -> list[str]:
    """Against the named peer, and against the best."""
    over_best = [against(result, t) for t in result.case.targets if t.over == BEST]
    named = [against(result, t) for t in result.case.targets if t.over != BEST]
    untargeted = set(EXPERTS) - {t.over for t in result.case.targets}
    named += [f"{times(result.ratio(x))} {x}" for x in sorted(untargeted & set(result.seconds))]
    plain = f"{times(result.ratio(BEST))} {result.best_peer or ''}"
    return [", ".join(named), ", ".join(over_best) or plain]


def line(result: Result) -> str:
    named, best = comparisons(result)
    ours = duration(result.seconds.get(OURS))
    text = f"{result.case.name:<46} {ours:>8}  {result.verdict:<6}  {named:<22} best: {best}"
    return text + "".join(f"\n    {name}: {why}" for name, why in result.failures.items())


def by_suite(results: list[Result]) -> dict[str, list[Result]]:
    suites: dict[str, list[Result]] = {}
    for result in results:
        suites.setdefault(result.suite, []).append(result)
    return suites


def geometric_mean(results: list[Result], over: str | None = None) -> float | None:
    ratios = [result.ratio(over or main_target(result).over) for result in results]
    return statistics.geometric_mean(filter(None, ratios)) if any(ratios) else None


def summary(results: list[Result]) -> str:
    rows = [
        "| Suite | Cases | Targets met | Geometric mean over the named peer | Over the best |",
        "|---|--:|--:|--:|--:|",
    ]
    for suite, group in by_suite(results).items():
        met = sum(result.verdict == "met" for result in group)
        means = f"{times(geometric_mean(group))} | {times(geometric_mean(group, BEST))}"
        rows.append(f"| {suite} | {len(group)} | {met} | {means} |")
    return "\n".join(rows)


def markdown(results: list[Result], setting: dict[str, str]) -> str:
    lines = [f"- {key}: {value}" for key, value in setting.items()]
    lines += ["", "A ratio is the peer's time over ours. Its target is in brackets."]
    lines += ["", summary(results)]
    for suite, group in by_suite(results).items():
        lines += ["", f"### {suite.capitalize()}", ""]
        lines += [f"| Case | {OURS} | Over the named peer | Over the best | Target |"]
        lines += ["|---|--:|---|---|---|"]
        for result in group:
            ours = duration(result.seconds.get(OURS))
            cells = [result.case.name, ours, *comparisons(result), result.verdict]
            lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def as_json(results: list[Result], setting: dict[str, str]) -> str:
    cases = [
        {
            "suite": result.suite,
            "name": result.case.name,
            "seconds": result.seconds,
            "best_peer": result.best_peer,
            "targets": [asdict(t) | {"reached": result.ratio(t.over)} for t in result.case.targets],
            "verdict": result.verdict,
            "failures": result.failures,
        }
        for result in results
    ]
    return json.dumps({"setting": setting, "cases": cases}, indent=1) + "\n"


def write(results: list[Result], setting: dict[str, str], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "results.json").write_text(as_json(results, setting), encoding="utf-8")
    (folder / "results.md").write_text(markdown(results, setting), encoding="utf-8")
