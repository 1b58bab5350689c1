"""The plots of the performance page."""

import re
import statistics
from collections import defaultdict
from pathlib import Path

from harness import EIGEN, UNROLLED
from matplotlib.axis import Axis
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import NullLocator

from . import selection
from .figures import NUMPY, Section, matching

FOLDER = Path(__file__).parents[2] / "docs/plots"
BLUE, ORANGE = "#1f6fb4", "#d9680f"
WIDTH, ROW_HEIGHT, MARGIN = 8, 0.22, 1.1  # inches
DOTS_PER_INCH = 110
SQUARE = re.compile(r"(stacked )?(\w+) (\d+)(?:x\3)+ float64")


def as_ratios(axis: Axis, ticks: list[float]) -> None:
    axis.set_ticks(ticks, [f"{tick:g}x" for tick in ticks])
    axis.set_minor_locator(NullLocator())


def by_side(sections: dict[str, Section]) -> Canvas:
    """A panel for each function. A case that two suites time counts with its median."""
    ratios = defaultdict(lambda: defaultdict(list))
    for figure in matching(sections, *selection.BY_SIDE_SUITES):
        if figure.best and (match := SQUARE.fullmatch(figure.name)):
            ratios[match[2], bool(match[1])][int(match[3])].append(figure.ratios[figure.best])
    canvas = Canvas(figsize=(WIDTH, 0.6 * WIDTH), layout="constrained")
    panels = canvas.subplots(2, len(selection.BY_SIDE) // 2, sharex=True, sharey=True)
    for function, axes in zip(selection.BY_SIDE, panels.flat, strict=True):
        for is_stack, label, colour in [(False, "one matrix", BLUE), (True, "a stack", ORANGE)]:
            sides = sorted(found := ratios[function, is_stack])
            medians = [statistics.median(found[side]) for side in sides]
            axes.loglog(sides, medians, "o-", color=colour, markersize=3, linewidth=1, label=label)
        axes.axhline(1, color="grey", linewidth=1)
        axes.set_title(function, family="monospace", fontsize=10)
        axes.set_xticks([3, 10, 100, 1000], ["3", "10", "100", "1000"])
        as_ratios(axes.yaxis, [1, 2, 5, 10, 20, 50])
        axes.grid(alpha=0.3)
    canvas.supxlabel("side", fontsize=10)
    canvas.supylabel("the best peer's time over ours", fontsize=10)
    legend = axes.get_legend_handles_labels()
    canvas.legend(*legend, loc="outside upper center", ncols=2, frameon=False)
    return canvas


def dots(series: dict[str, dict[str, float]], meaning: str) -> Canvas:
    """A row for each case, and in it a dot for each series."""
    names = list(dict.fromkeys(name for ratios in series.values() for name in ratios))
    canvas = Canvas(figsize=(WIDTH, MARGIN + ROW_HEIGHT * len(names)), layout="constrained")
    axes = canvas.subplots()
    for (label, ratios), colour, marker in zip(series.items(), (BLUE, ORANGE), "oD", strict=True):
        rows = [names.index(name) for name in ratios]
        axes.semilogx(ratios.values(), rows, marker, color=colour, markersize=5, label=label)
    limits = axes.get_xlim()
    as_ratios(axes.xaxis, [0.5, 0.75, 1, 1.5, 2, 3, 5, 10, 20])
    axes.set(xlim=(min(limits[0], 0.9), limits[1]), ylim=(len(names) - 0.5, -0.5), xlabel=meaning)
    axes.set_yticks(range(len(names)), names, fontsize=9)
    axes.axvline(1, color="grey", linewidth=1)
    axes.grid(alpha=0.3)
    canvas.legend(loc="outside upper center", ncols=2, frameon=False)
    return canvas


def specialists(sections: dict[str, Section]) -> Canvas:
    figures = sections["experts"].figures
    series = {
        f"over {peer}": {
            figure.name.removesuffix(" float64"): figure.ratios[peer]
            for figure in figures
            if peer in figure.ratios
        }
        for peer in (EIGEN, UNROLLED)
    }
    return dots(series, "its time over ours")


def programs(sections: dict[str, Section]) -> Canvas:
    suites = {"unedited, under accelerate": "libraries", "calling pyblasops": "programs"}
    series = {}
    for label, suite in suites.items():
        ranked = sorted(sections[suite].figures, key=lambda figure: figure.ratios[NUMPY])
        series[label] = {figure.name: figure.ratios[NUMPY] for figure in ranked}
    return dots(series, "the time without pyblasops over the time with it")


def write(sections: dict[str, Section]) -> None:
    FOLDER.mkdir(exist_ok=True)
    for plot in (by_side, specialists, programs):
        plot(sections).savefig(FOLDER / f"{plot.__name__}.png", dpi=DOTS_PER_INCH)
