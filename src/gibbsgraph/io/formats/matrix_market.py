"""Matrix Market files.

SciPy 1.17's reader crashes Python on a NUL byte, and reads the values 0,5 and (if integer) 0.5 as zero.
"""

import re
from collections.abc import Iterator

import numpy as np

from gibbsgraph.errors import Argument, InputError
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.graphs.parsed_graph import ParsedGraph
from gibbsgraph.graphs.tabular.matrix import check_square
from gibbsgraph.io.formats.delimited import parse_delimited
from gibbsgraph.io.formats.labels import format_node_comments, parse_node_comments

_BANNER = re.compile(
    r"\s*%+ *MatrixMarket\s+matrix\s+(coordinate|array)"
    r"\s+(pattern|(?:unsigned-)?integer|real|double)\s+(general|symmetric)",
    re.IGNORECASE,
)


def read(text: str) -> ParsedGraph:
    """Return the entries of a matrix. The nodes are numbered from 1, unless comments name them."""
    if not (banner := _BANNER.match(text)):
        raise InputError(
            "The first line must be like '%%MatrixMarket matrix coordinate pattern symmetric', for a real "
            "matrix that is general or symmetric.",
            "Pass {} if this is an edge list.",
            Argument("format", "edges"),
        )
    layout, field, symmetry = map(str.lower, banner.groups())
    is_sparse, is_general = layout == "coordinate", symmetry == "general"
    table = parse_delimited(text.replace("\t", " "))
    sizes = " ".join(table.get_row(0)) if len(table) else ""
    if not re.fullmatch(" ".join(["[0-9]{1,18}"] * (2 + is_sparse)), sizes):
        raise InputError(f"The sizes of the matrix must follow the first line, not {sizes[:60]!r}.")
    n, column_count, *entry_counts = map(int, sizes.split())
    check_square((n, column_count))
    table.keep_rows(slice(1, None))
    entry_count = entry_counts[0] if is_sparse else n * n if is_general else n * (n + 1) // 2
    if len(table) != entry_count:
        raise InputError(
            f"The file declares {entry_count:,} entries and lists {len(table):,}. "
            "Get it again if it is cut short, or correct the count."
        )

    # Some files that declare a pattern have values.
    has_values = field != "pattern" or not is_sparse or (table.widths == 3).all()
    values = table.numbers[table.get_codes(2 * is_sparse)] if has_values else np.ones(entry_count)
    table.reject_rows(np.isnan(values), "the value is missing or not a number. Correct it.")
    table.reject_rows(
        table.widths > 1 + 2 * is_sparse, "there is more than one entry. Give each its own line."
    )
    if is_sparse:
        pairs = np.column_stack([table.numbers[table.get_codes(column)] for column in (0, 1)]) - 1
        is_valid = ((pairs >= 0) & (pairs < n) & (pairs == np.floor(pairs))).all(axis=1)
        table.reject_rows(~is_valid, f"the row and the column must be whole numbers from 1 to {n:,}.")
    else:
        pairs = np.column_stack(
            np.divmod(np.arange(entry_count), n)[::-1] if is_general else np.triu_indices(n)
        )
    labels = parse_node_comments(table.comments)
    if labels and len(labels) != n:
        raise InputError(f"The 'nodes:' comments list {len(labels):,} nodes, but the matrix has {n:,} rows.")
    return ParsedGraph(labels or range(1, n + 1), pairs, is_general, values, is_matrix=True)


def write(graph: Graph, labels: list[str]) -> Iterator[str]:
    """Yield the lines of a pattern matrix."""
    yield f"%%MatrixMarket matrix coordinate pattern {'general' if graph.directed else 'symmetric'}\n"
    if labels != [str(node + 1) for node in range(graph.n)]:
        yield from format_node_comments(labels, "%")
    yield f"{graph.n} {graph.n} {len(graph.edges)}\n"
    for i, j in zip(*(graph.edges.T + 1).tolist(), strict=True):
        yield f"{i} {j}\n" if graph.directed else f"{j} {i}\n"
