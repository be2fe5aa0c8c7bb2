"""Node tables in files."""

import math
import re
import unicodedata
from typing import Any

from gibbsgraph.errors import InputError
from gibbsgraph.graphs.tabular.node_table import LABEL_COLUMN_NAMES, NodeTable, build_node_table
from gibbsgraph.graphs.tabular.table import (
    BOOLEANS,
    Table,
    has_ambiguous_comma,
    is_missing_attribute,
    normalize_name,
    parse_number,
)
from gibbsgraph.io.formats.delimited import HEAD_ROW_COUNT, parse_label
from gibbsgraph.io.formats.header import find_first_row
from gibbsgraph.io.formats.labels import convert_labels

_CODE = re.compile(r"0[0-9]+|[-+]?[0-9]{19,}")  # an identifier whose digits a number would not keep


def read(table: Table) -> NodeTable:
    """Return the node table in the rows of a file. Only a list of numbered nodes needs no header."""
    if not len(table):
        raise InputError("The node table is empty. Give it a header and one row for each node.")
    head = [
        set(map(normalize_name, table.get_row(index))) for index in range(min(HEAD_ROW_COUNT, len(table)))
    ]
    start = next((index for index, keys in enumerate(head) if keys & {*LABEL_COLUMN_NAMES}), None)
    if start is None and table.widths.max() == 1:
        if not all(math.isfinite(parse_number(text)) for text in table.get_texts(0)):
            raise InputError(
                "The first row of the node list could be a header or a node. Give it the header id."
            )
        return NodeTable({"": convert_labels(table.get_texts(0))}, {})
    if start is None:  # R's write.table has no corner cell, so its header may have one name
        is_r_table = table.separator == " " and (table.widths[1:] == table.widths[0] + 1).all()
        start = 0 if is_r_table else find_first_row(table)
    names = table.get_row(start)
    table.keep_rows(slice(start + 1, None))
    if table.separator == " " and len(names) == 1 and normalize_name(names[0]) in LABEL_COLUMN_NAMES:
        return NodeTable(
            {"": convert_labels([" ".join(table.get_row(row)) for row in range(len(table))])}, {}
        )
    if len(table) and (table.widths == len(names) + 1).all():
        names = ["", *names]
    table.reject_rows(
        table.widths > len(names),
        f"there are more fields than the {len(names)} in the header. Quote text that holds the separator.",
    )
    columns = {name: table.get_texts(index) for index, name in enumerate(names) if name or not index}
    is_data = not head[start] & {*LABEL_COLUMN_NAMES} and any(
        math.isfinite(parse_number(name)) or name in texts for name, texts in columns.items() if name
    )
    if is_data or len(set(names) - {""}) < sum(map(bool, names)):
        raise InputError(
            f"The node table needs a header of distinct names, such as id, not {names[:5]}.", "Add one."
        )
    attributes = {name: _parse_attribute(texts, table.separator) for name, texts in columns.items()}
    return build_node_table(
        columns,
        attributes,
        lambda texts: convert_labels([parse_label(text, table.separator) for text in texts]),
    )


def _parse_attribute(texts: list[str], separator: str) -> list[Any]:
    """Return a column as booleans, numbers or text, with None for a missing value."""
    present = {text for text in set(texts) if not is_missing_attribute(text)}
    numbers = {text: parse_number(text) for text in present}
    could_be_thousands = has_ambiguous_comma(present, separator)
    values: dict[str, Any] = {text: unicodedata.normalize("NFC", text) for text in present}
    if {text.lower() for text in present} <= {"true", "false"}:
        values = {text: bool(BOOLEANS[text.lower()]) for text in present}
    elif all(map(math.isfinite, numbers.values())) and not (
        could_be_thousands or any(map(_CODE.fullmatch, present))
    ):
        is_integer = all(text.lstrip("+-").isdecimal() for text in present)
        values = {text: int(text) for text in present} if is_integer else numbers
    return [values.get(text) for text in texts]
