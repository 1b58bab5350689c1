"""The published figures as Markdown tables."""

import statistics
from collections.abc import Iterable

from harness import BEST, TIE
from harness.report import duration

from . import selection
from .figures import NUMPY, Figure, Section, matching

Sections = dict[str, Section]


def times(ratio: float | None) -> str:
    """With two digits, since a third would be noise."""
    if ratio is None:
        return ""
    ratio = float(f"{ratio:.2g}")
    return f"{ratio:,.{2 if ratio < 1 else 1 if ratio < 10 else 0}f}x"


def table(header: list[str], alignment: str, rows: Iterable[list[str]]) -> str:
    """`alignment` has an l or an r for each column. Those without any entry are left out."""
    rows = list(rows)
    used = [index for index in range(len(header)) if any(row[index] for row in rows)]
    lines = [f"| {' | '.join(row[index] for index in used)} |" for row in [header, *rows]]
    rule = "".join("|--:" if alignment[index] == "r" else "|---" for index in used)
    return "\n".join([lines[0], f"{rule}|", *lines[1:]])


def over(figures: list[Figure], peer: str) -> list[float]:
    """The ratios of those that have one over `peer`, a contender's name or BEST."""
    ratios = (figure.ratios.get(figure.best if peer == BEST else peer) for figure in figures)
    return list(filter(None, ratios))


def spread(ratios: list[float]) -> str:
    text = f"**{times(statistics.median(ratios))}** ({times(min(ratios))} to {times(max(ratios))})"
    return text.replace(" ", "\N{NO-BREAK SPACE}")


def machine(sections: Sections) -> str:
    setting = sections[selection.MAIN_SUITE].setting
    return "\n".join(
        f"- {key}: {setting[key]}" for key in ("Processor", "Kernels", "BLAS", "Versions")
    )


def programs(sections: Sections) -> str:
    def row(label: str, pattern: str) -> list[str]:
        ratios = over(matching(sections, pattern), NUMPY)
        median = f"**{times(statistics.median(ratios))}**"
        return [label, str(len(ratios)), median, times(min(ratios)), times(max(ratios))]

    header = ["Whole programs", "Number", "Median gain", "Least", "Most"]
    return table(header, "lrrrr", (row(*item) for item in selection.PROGRAMS.items()))


def headline(sections: Sections) -> str:
    def row(label: str, pattern: str) -> list[str]:
        (figure,) = matching(sections, pattern)
        return [label, times(figure.ratios[NUMPY]), times(figure.ratios[figure.best])]

    header = ["One call, in float64", "Over NumPy", "Over the best peer"]
    return table(header, "lrr", (row(*item) for item in selection.HEADLINE.items()))


def beside_libraries(sections: Sections) -> str:
    def row(label: str, patterns: list[str]) -> list[str]:
        figures = matching(sections, *patterns)
        columns = over(figures, NUMPY), over(figures, BEST)
        # A few cases would not stand for the group.
        cells = [spread(ratios) if 2 * len(ratios) > len(figures) else "" for ratios in columns]
        return [label, str(len(figures)), *cells]

    header = ["Calls", "Cases", "Over NumPy", "Over the best peer"]
    return table(header, "lrll", (row(*item) for item in selection.BESIDE_LIBRARIES.items()))


def beside_specialists(sections: Sections) -> str:
    rows = []
    for label, described, peer, patterns in selection.BESIDE_SPECIALISTS:
        ratios = over(matching(sections, *patterns), peer)
        rows.append([label, described, str(len(ratios)), spread(ratios)])
    return table(["Calls", "Beside", "Cases", "Ratio"], "llrl", rows)


def losses(sections: Sections) -> str:
    rows = []
    for name, section in sections.items():
        for figure in section.figures:
            peer, ratio = min(figure.rivals.items(), key=lambda item: item[1], default=("", 1))
            if ratio < TIE:
                link = f"[{name}](benchmarks.md#{name.partition('.')[0]})"
                rows.append((ratio, [figure.name, link, times(ratio), peer]))
    return table(["Case", "Suite", "Ratio", "Faster"], "llrl", (row for _, row in sorted(rows)))


def unedited_programs(sections: Sections) -> str:
    columns = [
        {figure.name: figure.ratios[NUMPY] for figure in sections[suite].figures}
        for suite in ("libraries", "libraries_canonical")
    ]
    rows = [[f"`{name}`", *(times(x.get(name)) for x in columns)] for name in columns[0]]
    for label, mean in [
        ("median", statistics.median),
        ("geometric mean", statistics.geometric_mean),
    ]:
        rows.append([label, *(times(mean(column.values())) for column in columns)])
    return table(["Program", '`signs="numpy"`', '`signs="canonical"`'], "lrr", rows)


def every_case(section: Section) -> str:
    def row(figure: Figure) -> list[str]:
        others = {x: r for x, r in figure.ratios.items() if x not in (NUMPY, figure.best)}
        return [
            figure.name,
            duration(figure.seconds) if figure.seconds else "",
            times(figure.ratios.get(NUMPY)),
            f"{times(figure.ratios[figure.best])} {figure.best}" if figure.best else "",
            ", ".join(f"{times(ratio)} {name}" for name, ratio in others.items()),
        ]

    header = ["Case", "Our time", "Over NumPy", "Over the best peer", "Over others"]
    setting = " ".join(f"{key}: {value}." for key, value in section.setting.items())
    return f"{table(header, 'lrrll', map(row, section.figures))}\n\n<small>{setting}</small>"


def suite(sections: Sections, name: str) -> str:
    """Its usual run, and then those with forced kernels."""
    parts = []
    for key, section in sections.items():
        of_suite, _, isa = key.partition(".")
        if of_suite == name:
            parts += [f"With `PYBLASOPS_ISA={isa}`:"] * bool(isa) + [every_case(section)]
    return "\n\n".join(parts)


BLOCKS = {
    "machine": machine,
    "programs": programs,
    "headline": headline,
    "beside libraries": beside_libraries,
    "beside specialists": beside_specialists,
    "losses": losses,
    "unedited programs": unedited_programs,
}
