"""The Sphinx configuration. From the project's root: sphinx-build -W -c docs . build/manual

The pages are plain Markdown. The table of contents and the API reference are appended while they are read.
"""

import inspect
import re
import typing

from sphinx.util.inspect import stringify_signature

import gibbsgraph
from gibbsgraph.compiled.structs import Struct

project, version = "gibbsgraph", gibbsgraph.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
root_doc, include_patterns = "README", ["README.md", "CHANGELOG.md", "docs/*.md"]
html_theme, html_title = "furo", f"{project} {version}"
default_role = "code"
myst_heading_anchors = 4
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
python_use_unqualified_type_names = True
python_maximum_signature_line_length = 100
napoleon_use_ivar = True

TABLE_OF_CONTENTS = "```{toctree}\n:hidden:\n:glob:\n\ndocs/*\nCHANGELOG\n```"
# The protocols of storage and of compiled code, which only the package calls.
INTERNAL_MEMBERS = "groups, from_groups, describe, restore, bind, stays_on_disk, compute_code_digest"


def format_directive(module, name):
    """Return the autodoc directive for one public name."""
    value, path = getattr(module, name), f"{module.__name__}.{name}"
    if typing.get_origin(value):
        return f".. py:type:: {path}\n\n   The type of a field that is an array."
    if inspect.isroutine(value):
        return f".. autofunction:: {path}"
    if not inspect.isclass(value):
        return f".. py:data:: {path}\n   :value: {value!r}"
    if module is not gibbsgraph:  # a term or an observable, whose methods are those of its base
        return f".. autoclass:: {path}"
    options = ["members:", "inherited-members: Struct, BaseException, tuple"]
    options += [] if issubclass(value, Struct) else ["undoc-members:"]
    return "\n   :".join([f".. autoclass:: {path}", *options, f"exclude-members: {INTERNAL_MEMBERS}"])


def format_reference(module):
    """Return a section for `module`, followed by one for each of its public submodules."""
    names = getattr(module, "__all__", None) or [name for name in vars(module) if not name.startswith("_")]
    submodules = [name for name in names if inspect.ismodule(getattr(module, name))]
    directives = [format_directive(module, name) for name in sorted({*names} - {*submodules}, key=str.lower)]
    section = "\n\n".join([f"## `{module.__name__}`", "```{eval-rst}", *directives, "```"])
    children = submodules if module is gibbsgraph else []
    return "\n\n".join([section, *(format_reference(getattr(module, name)) for name in children)])


def append_generated_text(app, page, source):
    if page == root_doc:
        source[0] += f"\n\n{TABLE_OF_CONTENTS}"
    elif page == "docs/reference":
        source[0] += f"\n\n{format_reference(gibbsgraph)}"


def escape_docstring(app, what, name, value, options, lines):
    """Docstrings write |x| for an absolute value and `name`s for a plural, which reStructuredText rejects."""

    def escape_match(match):
        return r"\|" if match[0] == "|" else match[0] + (r"\ " if match[1] else "")

    for index, line in enumerate(lines):
        if not line.lstrip().startswith((">>>", "...")):
            lines[index] = re.sub(r"\||`[^`]+`(?=(\w)?)", escape_match, line)


def format_struct_signature(app, what, name, value, options, signature, return_annotation):
    """Autodoc would show `Struct.__new__`, and not the fields that are a term's arguments."""
    if inspect.isclass(value) and issubclass(value, Struct):
        fields = inspect.signature(value.__init__)
        parameters = [] if value.__init__ is object.__init__ else list(fields.parameters.values())[1:]
        return stringify_signature(fields.replace(parameters=parameters), show_return_annotation=False), None


def setup(app):
    app.connect("source-read", append_generated_text)
    app.connect("autodoc-process-docstring", escape_docstring, priority=400)
    app.connect("autodoc-process-signature", format_struct_signature)
