"""Displaying results: as text in a terminal, and as HTML in a notebook."""

import html
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any


class Table:
    """A pandas DataFrame, with options that its `to_string` and `to_html` share."""

    def __init__(self, frame: Any, digits: int = 5, **options: Any) -> None:
        self.frame = frame
        self.options = {"float_format": f"{{:.{digits}g}}".format, "max_rows": 60} | options

    def __str__(self) -> str:
        return self.frame.to_string(line_width=110, **self.options)

    def format_compact(self, width: int) -> str:
        """Return text that fits `width`, with a note on any trailing columns of floats that are omitted."""
        frame, options = self.frame, self.options | {"max_cols": None}
        optional = [name for name, dtype in frame.dtypes.items() if dtype.kind == "f"][1:]
        omitted = optional[width // 2 :]  # a column takes at least two characters
        while True:
            text = frame.drop(columns=omitted).to_string(**options)
            if len(omitted) == len(optional) or max(map(len, text.splitlines())) <= width:
                break
            omitted = optional[-len(omitted) - 1 :]
        note = f"Not shown (see the CSV files): {', '.join(map(str, omitted))}."
        return f"{text}\n{textwrap.fill(note, width, max_lines=3)}" if omitted else text

    def to_html(self) -> str:
        return self.frame.to_html(**self.options)


class DisplayMixin:
    """Provides `repr` and HTML from one description, `_build_report`."""

    def _build_report(self) -> Sequence[object]:
        """Lines of text, DataFrames and `Table`s. An empty line is omitted."""
        raise NotImplementedError

    def _iterate_sections(self) -> Iterator[str | Table]:
        return filter(None, (p if isinstance(p, str | Table) else Table(p) for p in self._build_report()))

    def __repr__(self) -> str:
        return "\n".join(map(str, self._iterate_sections()))

    def _repr_html_(self) -> str:
        return "\n".join(
            f"<p>{html.escape(p)}</p>" if isinstance(p, str) else p.to_html()
            for p in self._iterate_sections()
        )


def format_for_terminal(content: DisplayMixin | Table, width: int) -> str:
    """Return a result or a table as text of at most `width` columns, where its row labels allow that."""
    sections = [content] if isinstance(content, Table) else content._iterate_sections()
    return "\n".join(
        section.format_compact(width) if isinstance(section, Table) else _wrap_lines(section, width)
        for section in sections
    )


def _wrap_lines(text: str, width: int) -> str:
    return "\n".join(textwrap.fill(line, width, break_on_hyphens=False) for line in text.splitlines())
