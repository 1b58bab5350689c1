"""Rewrites what stands between the markers of generated text, and leaves the prose alone."""

import re
from pathlib import Path

from . import tables
from .figures import Section

ROOT = Path(__file__).parents[2]
APPENDIX = ROOT / "docs/benchmarks.md"
PAGES = [ROOT / "README.md", ROOT / "docs/performance.md", ROOT / "docs/accelerate.md", APPENDIX]
BLOCK = re.compile(r"<!-- generated: ([\w ]+) -->\n.*?<!-- end -->", re.DOTALL)


def block(name: str, sections: dict[str, Section]) -> str:
    suite = name.removeprefix("suite ")
    text = tables.BLOCKS[name](sections) if suite == name else tables.suite(sections, suite)
    return f"<!-- generated: {name} -->\n\n{text}\n\n<!-- end -->"


def rewritten(page: Path, sections: dict[str, Section]) -> str:
    text = page.read_text(encoding="utf-8")
    if page == APPENDIX:
        for suite in sorted({name.partition(".")[0] for name in sections}):
            if f"suite {suite}" not in BLOCK.findall(text):
                text += f"\n## {suite}\n\n<!-- generated: suite {suite} -->\n<!-- end -->\n"
    return BLOCK.sub(lambda match: block(match[1], sections), text)


def write(sections: dict[str, Section]) -> None:
    for page, text in [(page, rewritten(page, sections)) for page in PAGES]:
        page.write_text(text, encoding="utf-8")
