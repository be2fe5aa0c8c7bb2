"""Delimited text: its separator, its comments, and the quoting of labels."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator

from gibbsgraph.errors import InputError
from gibbsgraph.graphs.tabular.table import NUMBER, Table
from gibbsgraph.io.formats.labels import CONTROL_CHARACTER

HEAD_ROW_COUNT = 30  # the rows that are searched for a title and a header
COMMENT_MARK = re.compile(r"%|#(?!N/A|[A-Z/0]+[!?])")  # a spreadsheet's #N/A or #DIV/0! is not a comment
_FORMULA = re.compile(r"'*[-+=@]")
_NETWORKX_WEIGHT = re.compile(r"'weight': (?:np\.\w+\(|np\.)?'?([^,'})_]*)")  # 0, np.int64(0) or np.False_


def parse_delimited(text: str) -> Table:
    """Return the rows of delimited text, with its comment lines in `comments`."""
    separator = _detect_separator(itertools.islice(filter(str.strip, _blank_comments(text, [], {})), 200))
    comments: list[str] = []
    weight_texts: dict[int, str] = {}
    table = Table(_split_rows(_blank_comments(text, comments, weight_texts), separator), separator)
    table.comments, table.weight_texts = comments, weight_texts
    return table


def escape_formula(text: str) -> str:
    """Return the text after an apostrophe, if a spreadsheet would evaluate it."""
    return "'" + text if _FORMULA.match(text) and not NUMBER.fullmatch(text) else text


def format_labels_as_cells(labels: Iterable[str], separator: str) -> list[str]:
    """Return the labels, escaped and quoted for a file with this separator."""
    cells = []
    for label in labels:
        if not label or label != label.strip() or CONTROL_CHARACTER.search(label):
            raise InputError(f"A table cannot hold the label {label!r}. Write a .gml or .graphml file.")
        label = label if separator == " " else escape_formula(label)
        needs_quotes = re.search(r'[,;|"{]|^[#%*<\ufeff]|\[', label) or separator in label
        cells.append('"' + label.replace('"', '""') + '"' if needs_quotes else label)
    return cells


def parse_label(cell: str, separator: str) -> str:
    """Return the label in a cell, without the apostrophe that `escape_formula` adds."""
    if CONTROL_CHARACTER.search(cell):
        raise InputError(f"The label {cell[:60]!r} holds a control character. Is a quote left open?")
    is_escaped = separator != " " and cell.startswith("'") and _FORMULA.match(cell)
    return cell[1:] if is_escaped else cell


def _split_rows(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    if separator == " ":
        lines = (line.replace("\t", " ") for line in lines)
    reader, line_number = csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
    try:
        for row in reader:
            yield line_number, row
            line_number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"On line {line_number}: {error}. Is a quote left open?") from None


def _blank_comments(text: str, comments: list[str], weight_texts: dict[int, str]) -> Iterator[str]:
    """Yield each line, and move comments to `comments` and networkx's weights to `weight_texts`.

    Below the first row, `#tag` may be a label.
    """
    has_data = False
    for line_number, line in enumerate(io.StringIO(text), 1):
        stripped = line.strip()
        if COMMENT_MARK.match(stripped) and not (has_data and stripped.lstrip("#%")[:1].strip()):
            comments.append(stripped)
            yield "\n"
            continue
        has_data = has_data or bool(stripped)
        if stripped.endswith("}"):  # remove the attributes that networkx writes after an edge
            line = re.sub(r"[ \t,;]\{('.*)?\}$", "", stripped, count=1) + "\n"
            if weight := _NETWORKX_WEIGHT.search(stripped, len(line) - 1):
                weight_texts[line_number] = weight[1]
        yield line


def _detect_separator(lines: Iterable[str]) -> str:
    """Return the character that most lines have outside quotes, or else a space."""
    rows = [re.sub(r'"[^"]*"', "q", line) for line in lines]
    is_numeric = all(len(row.split()) > 1 and all(map(NUMBER.fullmatch, row.split())) for row in rows)
    if is_numeric and any(" " in row.strip() for row in rows):
        return " "
    counts = {separator: sum(separator in row for row in rows) for separator in "\t;,|"}
    candidate = max(counts, key=counts.__getitem__)
    return candidate if 2 * counts[candidate] >= len(rows) else " "
