"""Keeps the published figures in bench/published, and writes the manual's tables and plots.

`python bench/run.py --publish` measures first. `python bench/publish.py` only writes.
"""
