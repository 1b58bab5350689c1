"""Builds the manual from the Markdown pages and the installed package's docstrings."""

import sys
from pathlib import Path

import pyblasops

sys.path.append(str(Path(__file__).with_name("_sphinx")))

project = "pyblasops"
release = pyblasops.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "numpydoc", "links"]
nitpicky = True
smartquotes = False  # the docstrings quote strings and write ... in shapes

myst_heading_anchors = 3  # so that page.md#heading leads where it does on a code host

default_role = "literal"
add_module_names = False
toc_object_entries_show_parents = "hide"
autodoc_default_options = {"members": True}
autodoc_mock_imports = ["torch"]
autodoc_typehints = "none"  # the docstrings give the types, with their shapes
numpydoc_show_class_members = False

html_theme = "furo"
html_title = f"{project} {release}"
html_static_path = ["_sphinx/manual.css"]
html_css_files = ["manual.css"]
html_show_copyright = False
html_copy_source = False
