"""A table of text cells, and the meaning of a cell as a number, a boolean or a missing value."""

import itertools
import math
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gibbsgraph.errors import Argument, InputError

NUMBER = re.compile(r"[-+]?([0-9]+(\.[0-9]*|,[0-9]+)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
# Case matters: Na is an element, Nan a name and None an answer in a survey.
MISSING = re.compile(r"|NA|na|N/A|n/a|NaN|nan|NAN|NULL|null|<NA>|[?.-]|#N/A|#[A-Z/0]+[!?]")
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")
BOOLEANS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


class Table:
    """The non-empty rows of a table, without spaces around cells or empty cells at the end of a row.

    Each distinct text is stored once, in `texts`. A cell is a code: its index there. The empty cell is 0.

    Args:
        rows: The line number and the cells of each row.
        separator: The separator of the cells in the file.
    """

    def __init__(self, rows: Iterable[tuple[int, Sequence[str]]], separator: str = ",") -> None:
        raw_codes: dict[str, int] = defaultdict(itertools.count().__next__)
        codes, row_ends, line_numbers = array("i"), array("i", [0]), array("i")
        for line_number, row in rows:
            codes.extend(map(raw_codes.__getitem__, row))
            row_ends.append(len(codes))
            line_numbers.append(line_number)
        stripped_codes = {"": 0}
        recoding = [stripped_codes.setdefault(text.strip(), len(stripped_codes)) for text in raw_codes]
        self.separator = separator
        self.comments: list[str] = []
        self.weight_texts: dict[int, str] = {}  # by line number, from networkx's attribute dictionaries
        self.texts = list(stripped_codes)
        self.codes = np.array(recoding, np.int32)[np.asarray(codes)]
        last_filled = np.maximum.accumulate(np.r_[0, np.arange(1, len(codes) + 1) * (self.codes != 0)])
        self.starts = np.asarray(row_ends)[:-1]
        self.widths = last_filled[np.asarray(row_ends)[1:]] - self.starts
        self.line_numbers = np.asarray(line_numbers)
        self.keep_rows(self.widths > 0)

    def __len__(self) -> int:
        return len(self.starts)

    def keep_rows(self, rows: slice | NDArray[np.bool_]) -> None:
        """Remove all other rows."""
        self.starts, self.widths = self.starts[rows], self.widths[rows]
        self.line_numbers = self.line_numbers[rows]

    def get_row(self, index: int) -> list[str]:
        """Return the text of the cells in a row."""
        return [self.texts[code] for code in self.codes[self.starts[index] :][: self.widths[index]]]

    def get_codes(self, column: int) -> NDArray[np.int32]:
        """Return the codes of the cells in a column."""
        return np.where(column < self.widths, self.codes.take(self.starts + column, mode="clip"), 0)

    def get_texts(self, column: int) -> list[str]:
        """Return the text of the cells in a column."""
        return [self.texts[code] for code in self.get_codes(column).tolist()]

    @cached_property
    def numbers(self) -> NDArray[np.float64]:
        """The number for each code, or NaN."""
        return np.array([parse_number(text) for text in self.texts])

    @cached_property
    def values(self) -> NDArray[np.float64]:
        """As `numbers`, with 1 for true and 0 for false."""
        booleans = [BOOLEANS.get(text.lower(), math.nan) for text in self.texts]
        return np.where(np.isnan(self.numbers), booleans, self.numbers)

    @cached_property
    def is_missing(self) -> NDArray[np.bool_]:
        """Whether each code is a marker of a missing value."""
        return np.array([bool(MISSING.fullmatch(text)) for text in self.texts])

    def reject_rows(self, is_invalid: ArrayLike, cause: str, advice: str = "", *arguments: Argument) -> None:
        """Raise an `InputError` that cites the first invalid row, if there is one."""
        if np.any(is_invalid):
            index = int(np.argmax(is_invalid))
            excerpt = self.separator.join(self.get_row(index))[:60]
            raise InputError(f"On line {self.line_numbers[index]} ({excerpt!r}), {cause}", advice, *arguments)


def parse_number(text: str) -> float:
    """Return the value of a decimal number, with a point or a comma, or else NaN."""
    return float(text.replace(",", ".")) if NUMBER.fullmatch(text) else math.nan


def has_ambiguous_comma(texts: Iterable[str], separator: str) -> bool:
    """Return whether every comma in a column of numbers could be a thousands separator, as in 1,250."""
    with_comma = [text for text in texts if "," in text]
    return separator != ";" and bool(with_comma) and all(map(_THOUSANDS.fullmatch, with_comma))


def is_missing_attribute(text: str) -> bool:
    """Return whether the text of a node attribute is a marker of a missing value. "-" could be a charge."""
    return text != "-" and bool(MISSING.fullmatch(text.strip()))


def format_cell(value: Any) -> str:
    """Return the text of a cell of a workbook or an array. A whole float is written as an integer."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None or value != value else str(value)


def normalize_name(name: str) -> str:
    """Return a column name without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())
