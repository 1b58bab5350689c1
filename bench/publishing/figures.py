"""The figures that the manual shows: a file for each suite, with ratios and without targets."""

import json
import os
from dataclasses import asdict, dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from harness.case import EXPERTS, OURS, Result

FOLDER = Path(__file__).parents[1] / "published"
NUMPY = "NumPy"
# Contenders that are another way to call pyblasops, and so no peer.
OURSELVES = ("our loop", "read-only")


@dataclass(frozen=True)
class Figure:
    """One case. A ratio is a contender's time over ours."""

    name: str
    seconds: float | None
    ratios: dict[str, float]
    best: str | None  # the fastest peer, unless NumPy was the only one

    @property
    def rivals(self) -> dict[str, float]:
        """The ratios over all that a user could choose instead."""
        return {x: r for x, r in self.ratios.items() if x in (NUMPY, self.best, *EXPERTS)}


@dataclass(frozen=True)
class Section:
    """One run of one suite."""

    setting: dict[str, str]
    figures: list[Figure]


def figure_of(result: Result) -> Figure:
    """Of the peers it keeps NumPy, the best, and those that the case names."""
    apart = (NUMPY, OURS, *EXPERTS, *OURSELVES, *result.case.yardsticks)
    peers = [name for name in result.seconds if name not in apart]
    if peers and NUMPY in result.seconds and NUMPY not in result.case.yardsticks:
        peers.append(NUMPY)
    best = min(peers, key=result.seconds.__getitem__, default=None)
    kept = {*apart, best, *(target.over for target in result.case.targets)} - {OURS}
    ratios = {name: rounded(result.ratio(name)) for name in sorted(kept & result.seconds.keys())}
    return Figure(result.case.name, rounded(result.seconds[OURS]), ratios, best)


def section_of(results: list[Result], setting: dict[str, str]) -> Section:
    if failed := [f"{name} in {x.case.name}" for x in results for name in x.failures]:
        setting = setting | {"Left out for a wrong result or an error": "; ".join(failed)}
    return Section(setting, list(map(figure_of, results)))


def rounded(number: float) -> float:
    return float(f"{number:.3g}")


def section_name(suite: str) -> str:
    """A run with forced kernels stands beside the usual one, as `spectra.avx2` does."""
    return ".".join(filter(None, [suite, os.environ.get("PYBLASOPS_ISA")]))


def load() -> dict[str, Section]:
    sections = {}
    for path in sorted(FOLDER.glob("*.json"), key=lambda path: path.stem):
        found = json.loads(path.read_text(encoding="utf-8"))
        sections[path.stem] = Section(found["setting"], [Figure(**x) for x in found["figures"]])
    return sections


def save(name: str, section: Section) -> None:
    """With a line for each case, so that a diff can be read."""
    setting = json.dumps(section.setting, indent=1, ensure_ascii=False)
    figures = ",\n".join(f" {json.dumps(asdict(figure))}" for figure in section.figures)
    text = f'{{"setting": {setting},\n"figures": [\n{figures}\n]}}\n'
    (FOLDER / f"{name}.json").write_text(text, encoding="utf-8")


def obstacles(results: list[Result], earlier: Section | None) -> list[str]:
    """Why a run of a suite may not be published. A peer that is absent would flatter us."""
    found = []
    for result in results:
        if OURS in result.failures:
            found.append(f"{OURS} failed in {result.case.name}: {result.failures[OURS]}")
        absent = result.case.contenders.keys() - result.seconds.keys() - result.failures.keys()
        found += [f"{name} is not installed" for name in sorted(absent)]
    if earlier and len(results) < len(earlier.figures):
        found.append(
            f"it has {len(results)} cases here, and {len(earlier.figures)} in bench/published; "
            "install what the others need, or delete their lines there"
        )
    return list(dict.fromkeys(found))


def matching(sections: dict[str, Section], *patterns: str) -> list[Figure]:
    """The figures whose "suite/name" fits a pattern, in which * ? and [] are wild."""
    return [
        figure
        for suite, section in sections.items()
        for figure in section.figures
        if any(fnmatchcase(f"{suite}/{figure.name}", pattern) for pattern in patterns)
    ]
