"""Node tables: one row for each node, with its label and its attributes."""

import numbers
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gibbsgraph import limits
from gibbsgraph.errors import InputError, validate_integer
from gibbsgraph.graphs.alignment import find_labels, format_labels, is_default_index, is_pandas
from gibbsgraph.graphs.parsed_graph import ParsedGraph
from gibbsgraph.graphs.tabular.edge_table import find_case_variants
from gibbsgraph.graphs.tabular.table import normalize_name

LABEL_COLUMN_NAMES = ("id", "nodeid", "node", "vertex", "name", "vertexnames", "label")  # by priority


@dataclass
class NodeTable:
    """A node table, before its label column is known.

    Attributes:
        label_columns: The columns that could hold the labels, by priority.
        attributes: All named columns. A missing value is None.
    """

    label_columns: dict[str, Sequence[Hashable]]
    attributes: dict[str, list[Any]]

    def apply_to(self, parsed: ParsedGraph) -> None:
        """Give a graph the nodes of this table, in its order, and their attributes."""
        name, indices = self._match_label_column(parsed)
        labels = self.label_columns[name]
        if len(set(labels)) < len(labels):
            repeated = [label for label, count in Counter(labels).items() if count > 1]
            raise InputError(f"The node table repeats {format_labels(repeated)}. List each node once.")
        if any(label is None or label == "" for label in labels):
            raise InputError(
                f"The column {name!r} of the node table lacks a label. Complete or remove the row."
            )
        if parsed.has_all_nodes and len(labels) > len(indices):
            extra = [labels[index] for index in np.setdiff1d(np.arange(len(labels)), indices)]
            raise InputError(
                f"The node table lists {format_labels(extra)}, which the graph does not declare among its "
                f"{len(indices):,} nodes. Remove those rows."
            )
        if len(labels) and len(labels) - 1 not in indices and self._has_footer(name):
            raise InputError(
                f"The last row of the node table, {labels[-1]!r}, could be a total or a note, and no edge "
                "names it.",
                "Remove the row, or move it up if it is a node.",
            )
        parsed.set_nodes(labels, indices)
        columns = {key: dict(enumerate(values)) for key, values in self.attributes.items() if key != name}
        parsed.add_attributes(columns)
        for key in columns.keys() & parsed.attributes.keys():
            if variants := _find_misspelled_categories(parsed.attributes[key]):
                parsed.notes.append(
                    f"In the attribute {key!r}, {format_labels(variants)} is a category of its own, but "
                    "differs from another only in spelling."
                )

    def _has_footer(self, label_column: str) -> bool:
        """Return whether the last row is named as a total, or is the only one without attributes."""
        labels = self.label_columns[label_column]
        columns = [values for key, values in self.attributes.items() if key != label_column]
        is_only_empty_row = all(values[-1] is None and values.count(None) == 1 for values in columns)
        is_total = normalize_name(str(labels[-1])) in ("total", "totals", "grandtotal", "sum")
        return is_total or (len(columns) > 1 and is_only_empty_row)

    def _match_label_column(self, parsed: ParsedGraph) -> tuple[str, np.ndarray]:
        """Return the first column that has every label of the graph, and the row of each node."""
        matches = {name: find_labels(labels, parsed.labels) for name, labels in self.label_columns.items()}
        for name, indices in matches.items():
            if (indices >= 0).all():
                return name, indices
        name = min(matches, key=lambda key: (matches[key] < 0).sum())
        labels, node_count = self.label_columns[name], len(parsed.labels)
        if parsed.is_matrix and isinstance(parsed.labels, range) and len(labels) == node_count:
            # The rows of the matrix have no names: the table numbers them from 0 or 1, or is in their order.
            for start in 0, 1:
                if ((indices := find_labels(labels, range(start, start + node_count))) >= 0).all():
                    return name, indices
            return name, np.arange(node_count)
        absent = [parsed.labels[index] for index in np.flatnonzero(matches[name] < 0).tolist()]
        raise InputError(
            f"The node table lacks the node {format_labels(absent)}: its labels are {format_labels(labels)}. "
            "Add a row for each node, and put the labels in the first column or in one named id."
        )


def _find_misspelled_categories(values: list[Any]) -> list[str]:
    if not isinstance(values[0], str):
        return []
    categories, codes = np.unique(values, return_inverse=True)
    return categories[find_case_variants(categories.tolist(), codes)].tolist()


def build_node_table(
    columns: Mapping[str, list[Any]],
    attributes: Mapping[str, list[Any]],
    convert_labels: Callable[[list[Any]], Sequence[Hashable]] = list,
) -> NodeTable:
    """Return a node table whose labels are in its row names, a column with a usual name, or the first column.

    Args:
        columns: The cells of each column. The row names, if there are any, come first and have the name "".
        attributes: The same columns as attribute values.
        convert_labels: Converts the cells of a column to labels.
    """
    name_of = {normalize_name(name): name for name in reversed(list(columns))}
    names = [name_of[key] for key in LABEL_COLUMN_NAMES if key in name_of]
    names += [name for name in columns if name][:1]
    if "" in columns:
        if not all(str(row_name).isdecimal() for row_name in columns[""]):
            names.insert(0, "")
        elif not any(normalize_name(name) in ("id", "nodeid", "node", "vertex") for name in names):
            names.append("")  # these could be row numbers, so they are labels only if no other column is
    label_columns = {name: convert_labels(columns[name]) for name in names}
    return NodeTable(label_columns, {name: values for name, values in attributes.items() if name})


def as_node_table(nodes: Any) -> NodeTable:
    """Return a node table from a DataFrame, a sequence of labels or a node count."""
    if isinstance(nodes, NodeTable):
        return nodes
    if is_pandas(nodes, "Series") and not is_default_index(nodes.index):
        nodes = nodes.to_frame()
    if is_pandas(nodes, "DataFrame"):
        if nodes.columns.has_duplicates:
            raise InputError("Two columns of the node table have the same name. Rename one.")
        values = nodes.astype(object).where(nodes.notna(), None)
        columns = {"": nodes.index.tolist()} | {str(name): values[name].tolist() for name in values}
        table = build_node_table(columns, columns)
        if nodes.index.name is not None:
            table.label_columns = {"": columns[""]} | table.label_columns
        return table
    if isinstance(nodes, numbers.Real):
        limits.NODES.check(node_count := validate_integer("nodes", nodes, minimum=1))
        return NodeTable({"": range(node_count)}, {})
    if isinstance(nodes, Iterable) and not isinstance(nodes, str | bytes | Mapping | set):
        labels = nodes.tolist() if hasattr(nodes, "tolist") else list(nodes)
        if all(isinstance(label, Hashable) for label in labels):
            return NodeTable({"": labels}, {})
    raise InputError(f"nodes must be a table, a list of labels or a node count, not {type(nodes).__name__}.")
