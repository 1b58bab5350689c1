"""Makes the links that plain Markdown cannot write, so that the pages need no Sphinx markup."""

import re

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx

# The module that a bare name on a page belongs to. Other pages name C routines, peers or files.
MODULES = {
    **dict.fromkeys(["index", "getting-started", "switching", "api", "threads"], "pyblasops"),
    "reference/pyblasops": "pyblasops",
    **{
        page: f"pyblasops.{name}"
        for name in ("autograd", "shapes", "torch", "gpu")
        for page in (name, f"reference/{name}")
    },
}
ALIASES = {"la": "pyblasops", "ag": "pyblasops.autograd"}
PACKAGES = ("pyblasops", "torch")  # alone, these mean a folder, an extra or PyTorch
NAME = re.compile(r"[\w.]+")
UNLINKED = (nodes.reference, addnodes.pending_xref, addnodes.download_reference, nodes.title)


def parameters_around(node: nodes.Node) -> set[str]:
    """Those of the function whose docstring holds the node, such as `min` in that of `Dim`."""
    while node is not None and not isinstance(node, addnodes.desc):
        node = node.parent
    found = node[0].findall(addnodes.desc_sig_name) if node is not None else []
    return {name.astext() for name in found}


def link_names(app: Sphinx, doctree: nodes.document) -> None:
    """A name in backticks leads to its entry in the reference, if it has one."""
    module = MODULES.get(app.env.docname)
    for literal in list(doctree.findall(nodes.literal)):
        name = literal.astext()
        if isinstance(literal.parent, UNLINKED) or not NAME.fullmatch(name):
            continue
        if name in PACKAGES or name in parameters_around(literal):
            continue
        first, dot, rest = name.partition(".")
        target = ALIASES.get(first, first) + dot + rest
        link = addnodes.pending_xref(refdomain="py", reftype="obj", reftarget=target)
        link["py:module"] = module
        link["is_optional"] = True
        literal.replace_self(link)
        link += literal


def leave_plain(
    app: Sphinx, env: object, link: nodes.Element, text: nodes.Node
) -> nodes.Node | None:
    return text if link.get("is_optional") else None


def link_changelog(app: Sphinx, docname: str, source: list[str]) -> None:
    """It lies outside this folder, and would otherwise be offered as a download."""
    source[0] = source[0].replace("](../CHANGELOG.md", "](changelog.md")


def link_changelog_from_readme(app: Sphinx, path: object, parent: str, source: list[str]) -> None:
    source[0] = source[0].replace("](CHANGELOG.md", "](changelog.md")


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("source-read", link_changelog)
    app.connect("include-read", link_changelog_from_readme)
    app.connect("doctree-read", link_names)
    app.connect("missing-reference", leave_plain)
    return {"parallel_read_safe": True}
