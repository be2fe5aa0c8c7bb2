"""Terms that count edges by the pair of species at their ends. The arguments are as in `attributes`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gibbsgraph import limits
from gibbsgraph.compiled.arrays import Floats, Int32Table
from gibbsgraph.errors import InputError
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.terms.attributes import OMITTED, SpeciesTerm, resolve_base
from gibbsgraph.terms.base.attribute_values import AttributeSpec, read_numeric_attribute
from gibbsgraph.terms.base.locality import Between, End, Locality
from gibbsgraph.terms.base.quantity import ALL_GRAPH_KINDS, optional_argument, prepared
from gibbsgraph.terms.base.species import (
    Levels,
    SortKey,
    Species,
    build_species_locality,
    get_species,
    list_levels,
    select_levels,
    validate_known_levels,
)
from gibbsgraph.terms.base.syntax import format_expression, format_r_number, parse_expression
from gibbsgraph.terms.base.term import Term


class _SpeciesPairTerm(SpeciesTerm, abstract=True):
    """An edge between the species a and b adds 1 to the value `value_index[a, b]`, unless that is −1."""

    value_index: Int32Table = prepared()
    counts_both_orders: bool = prepared()  # whether it also adds 1 to `value_index[b, a]`

    def change(self, g: Adjacency, i: int, j: int) -> None:
        a, b = self.species[i], self.species[j]
        if a >= 0 and b >= 0:
            if self.value_index[a, b] >= 0:
                self.add(self.value_index[a, b], 1.0)
            if self.counts_both_orders and self.value_index[b, a] >= 0:
                self.add(self.value_index[b, a], 1.0)

    def locality(self) -> Locality:
        def far(a: End, b: End) -> Floats:
            if min(a.kind, b.kind) < 0:
                return self.get_unit_vector(-1)
            reverse = self.counts_both_orders * self.get_unit_vector(self.value_index[b.kind, a.kind])
            return self.get_unit_vector(self.value_index[a.kind, b.kind]) + reverse

        return build_species_locality(self.species, far, Between(0, 1 + self.counts_both_orders))


def select_cells(
    rows: list[str], columns: list[str] | None, levels2: Levels, name: str
) -> tuple[Int32Table, list[tuple[str, str]]]:
    """Select cells of a table in column-major order, or of its upper triangle if `columns` is None.

    Returns:
        The position of each cell in the selection, or −1, and the row and column of each selected cell.
    """
    is_symmetric, columns = columns is None, rows if columns is None else columns
    limits.MIXED_SPECIES.check(max(len(rows), len(columns)))
    cells = [(a, b) for b in range(len(columns)) for a in range(b + 1 if is_symmetric else len(rows))]
    cell_of = {f"{rows[a]}.{columns[b]}": (a, b) for a, b in cells}
    if len(cell_of) < len(cells):
        raise InputError(
            f"Two pairs of levels of {name!r} have the same name. Remove the dots from the levels."
        )
    selected = [cell_of[label] for label in select_levels(list(cell_of), levels2, name)]
    table = np.full((len(rows), len(columns)), -1, np.int32)
    table[*np.transpose(selected)] = np.arange(len(selected))
    return np.maximum(table, table.T) if is_symmetric else table, [(rows[a], columns[b]) for a, b in selected]


def _validate_cell_positions(levels2: Any) -> Levels:
    """Refuse text as `levels2` in a formula, where ergm would pool cells by those labels."""
    if any(isinstance(entry, str) for entry in np.ravel(np.array(levels2, object))):
        raise InputError(
            f"In ergm, levels2={levels2!r} does not select pairs by name. Give their positions, or select "
            "them by name with the functions terms.nodemix and terms.mm."
        )
    return levels2


class nodemix(_SpeciesPairTerm):
    """For each pair of species, in the order a.a, a.b, b.b, a.c and so on, the number of edges between them.

    Args:
        attr: The attribute that gives the species.
        levels: The species to count.
        levels2: The pairs to count. As in ergm, the default is all but the first.
        known_levels: The species that `levels` selects from, if not those of the graph.
    """

    arguments_in_names = ("levels", "levels2", "known_levels")
    attr: AttributeSpec
    levels: Levels = None
    levels2: Levels = -1
    known_levels: Sequence[str] | None = optional_argument()

    @classmethod
    def from_formula(
        cls, attr: Any, base: Any = OMITTED, *, levels: Any = None, levels2: Any = OMITTED
    ) -> Term:
        return cls(attr, levels, _validate_cell_positions(resolve_base(base or OMITTED, levels2)))

    def list_known_levels(self, graphs: Sequence[Graph], key: SortKey) -> Any:
        """Return the `known_levels` for `graphs`."""
        return list_levels(graphs, self.attr, key)

    def prepare(self, graph: Graph) -> None:
        self.species, labels, self._name = get_species(graph, self.attr, self.levels, self.known_levels)
        self.value_index, cells = select_cells(labels, None, self.levels2, self._name)
        self.labels = [f"{a}.{b}" for a, b in cells]

    def names(self) -> list[str]:
        return [f"mix.{self._name}.{label}" for label in self.labels]


class mm(_SpeciesPairTerm):
    """Cells of the mixing matrix of one attribute, as in `nodemix`, or of two.

    With two attributes an edge counts in both directions: the row is the level of one end, and the column
    that of the other.

    Args:
        attrs: One attribute, or "row ~ column". A dot for either side sums over it.
        levels: The levels to count, on both sides.
        levels2: The cells to count, in column-major order. The default is all but the first.
        known_levels: For each side, the levels that `levels` selects from, if not those of the graph.
    """

    arguments_in_names = ("levels", "levels2", "known_levels")
    attrs: AttributeSpec
    levels: Levels = None
    levels2: Levels = -1
    known_levels: Sequence[Sequence[str]] | None = optional_argument()

    @classmethod
    def from_formula(cls, attrs: Any, levels: Any = None, levels2: Any = -1) -> Term:
        return cls(attrs, levels, _validate_cell_positions(levels2))

    def list_known_levels(self, graphs: Sequence[Graph], key: SortKey) -> Any:
        """Return the `known_levels` for `graphs`."""
        return [[] if side is None else list_levels(graphs, side, key) for side in self._get_sides(graphs[0])]

    def _get_sides(self, graph: Graph) -> list[AttributeSpec | None]:
        """Return the attributes of the rows and the columns. None stands for a dot."""
        if not isinstance(self.attrs, str) or "~" not in self.attrs or self.attrs in graph.attributes:
            return [self.attrs, self.attrs]
        tree = parse_expression(self.attrs)
        sides = [format_expression(side) for side in (tree.operands[:1] + tree.operands[-1:])]
        if not tree.is_operator("~") or sides == [".", "."]:
            raise InputError(f"mm needs an attribute or 'row ~ column', not {self.attrs!r}.")
        return [None if side == "." else f"~{side}" for side in sides]

    def prepare(self, graph: Graph) -> None:
        if self.attrs is None:
            raise InputError("mm needs an attribute or 'row ~ column', not None.")
        if self.known_levels is not None and len(self.known_levels) != 2:
            raise InputError("known_levels of mm needs two lists: one for the rows and one for the columns.")
        sides, margin = self._get_sides(graph), Species(np.zeros(graph.n, np.int32), ["."], "")
        levels_by_side: Any = self.known_levels or [None, None]
        row, column = (
            margin if side is None else get_species(graph, side, self.levels, known_levels)
            for side, known_levels in zip(sides, levels_by_side, strict=True)
        )
        self.counts_both_orders = sides[0] != sides[1]
        columns = column.labels if self.counts_both_orders else None
        table, cells = select_cells(row.labels, columns, self.levels2, row.name or column.name)
        classes, codes = np.unique([row.codes, column.codes], axis=1, return_inverse=True)
        self.species = codes.ravel().astype(np.int32)
        limits.MIXED_SPECIES.check(classes.shape[1])
        self.value_index = np.pad(table, (0, 1), constant_values=-1)[np.ix_(*classes)]
        self.labels = [f"{a}.{b}" for a, b in cells]
        row_prefix, column_prefix = (f"{side.name}=" if side.name else "" for side in (row, column))
        self._names = [f"mm[{row_prefix}{a},{column_prefix}{b}]" for a, b in cells]

    def names(self) -> list[str]:
        return self._names


class absdiffcat(_SpeciesPairTerm):
    """For each nonzero value of |x_i − x_j|, the number of edges with that difference.

    Args:
        attr: The numeric attribute x.
        levels: The differences to count, among those of all pairs of nodes.
        known_levels: The differences that `levels` selects from, if not those of the graph.
    """

    graph_kinds = ALL_GRAPH_KINDS
    arguments_in_names = ("levels", "known_levels")
    attr: AttributeSpec
    levels: Levels = None
    known_levels: Sequence[str] | None = optional_argument()

    @classmethod
    def from_formula(cls, attr: Any, base: Any = None, levels: Any = OMITTED) -> Term:
        return cls(attr, resolve_base(base or 0, levels))

    def list_known_levels(self, graphs: Sequence[Graph], key: SortKey | None = None) -> Any:
        """Return the `known_levels` for `graphs`."""
        tables = (_compute_differences(read_numeric_attribute(graph, self.attr)[0])[1] for graph in graphs)
        differences = np.unique(np.concatenate([table[table > 0] for table in tables]))
        limits.TERM_VALUES.check(len(differences))
        return list(dict.fromkeys(map(format_r_number, differences.tolist())))

    def prepare(self, graph: Graph) -> None:
        values, self._name = read_numeric_attribute(graph, self.attr)
        self.species, table = _compute_differences(values)
        known = self.list_known_levels([graph]) if self.known_levels is None else self.known_levels
        self.labels = select_levels(validate_known_levels(known), self.levels, self._name, allow_absent=True)
        index_of = {label: index for index, label in enumerate(self.labels)}
        differences, codes = np.unique(table, return_inverse=True)
        indices = [index_of.get(format_r_number(difference), -1) for difference in differences.tolist()]
        self.value_index = np.array(indices)[codes].reshape(table.shape)

    def names(self) -> list[str]:
        return [f"absdiff.{self._name}.{label}" for label in self.labels]


def _compute_differences(values: Floats) -> tuple[np.ndarray, np.ndarray]:
    """Return each node's index among the distinct `values`, and the table of their differences."""
    distinct, codes = np.unique(values, return_inverse=True)
    limits.MIXED_SPECIES.check(len(distinct))
    return codes, np.abs(distinct[:, None] - distinct)
