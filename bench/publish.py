"""Writes the manual's tables and plots from the figures in bench/published. It times nothing.

python bench/publish.py
"""

from publishing import figures, pages, plots


def main() -> None:
    sections = figures.load()
    pages.write(sections)
    plots.write(sections)


if __name__ == "__main__":
    main()
