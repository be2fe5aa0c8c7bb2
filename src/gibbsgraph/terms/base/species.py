"""The levels of a categorical node attribute, and their selection with ergm's `levels` argument."""

import contextlib
import difflib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gibbsgraph.compiled.arrays import Int32s
from gibbsgraph.errors import InputError
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.terms.base.attribute_values import AttributeSpec, read_node_attribute
from gibbsgraph.terms.base.collation import get_collation_key
from gibbsgraph.terms.base.expressions import UnquotedText, format_level
from gibbsgraph.terms.base.locality import MAX_NODE_TYPES, Between, End, Locality

Levels = bool | int | str | Sequence[int] | Sequence[str] | None
SortKey = Callable[[str], Any]
MIN_TYPO_SIMILARITY = 0.85


class Species(NamedTuple):
    """The nodes of a graph, classified by the selected levels of an attribute."""

    codes: Int32s  # each node's index in `labels`, or −1
    labels: list[str]
    name: str  # of the attribute


def list_levels(graphs: Sequence[Graph], attr: AttributeSpec, key: SortKey = get_collation_key) -> list[str]:
    """Return the names of all levels that `attr` has in any of `graphs`, in sorted order."""
    columns = [np.unique(read_node_attribute(graph, attr)[0]) for graph in graphs]
    if len({column.dtype.kind == "U" for column in columns}) > 1:
        raise InputError(
            f"The attribute {attr!r} is text in some graphs and numeric in others. Use one type."
        )
    values = np.unique(np.concatenate(columns))
    names = list(dict.fromkeys(map(format_level, values.tolist())))
    return sorted(names, key=key) if values.dtype.kind == "U" else names


def get_species(
    graph: Graph, attr: AttributeSpec, levels: Levels = None, known_levels: Sequence[str] | None = None
) -> Species:
    """Classify the nodes by `levels`, which selects from `known_levels` or else from the graph's levels."""
    column, name = read_node_attribute(graph, attr)
    available = list_levels([graph], attr) if known_levels is None else validate_known_levels(known_levels)
    labels = select_levels(available, levels, name, allow_absent=True)
    values, codes = np.unique(column, return_inverse=True)
    index_of: dict[Any, int] = {label: index for index, label in enumerate(labels)}
    if values.dtype.kind != "U":  # 100000 and 1e+05 are one level
        for index, label in enumerate(labels):
            with contextlib.suppress(ValueError):
                index_of[float({"TRUE": "1", "FALSE": "0"}.get(label, label))] = index
    indices = [index_of.get(format_level(value), index_of.get(value, -1)) for value in values.tolist()]
    for label in set(labels) - set(available) - {labels[index] for index in indices if index >= 0}:
        _check_spelling(label, available, name)
    return Species(np.array(indices, np.int32)[codes], labels, name)


def get_optional_species(
    graph: Graph, attr: AttributeSpec | None, levels: Levels, known_levels: Sequence[str] | None
) -> Species:
    """Return the result of `get_species`, or one unnamed species of all nodes if `attr` is None."""
    if attr is None:
        if levels is not None:
            raise InputError(f"levels={levels!r} needs the attribute whose levels it selects.")
        return Species(np.zeros(graph.n, np.int32), [""], "")
    return get_species(graph, attr, levels, known_levels)


def validate_known_levels(known_levels: Any) -> list[str]:
    """Return `known_levels` as a list of distinct names."""
    names = list(map(format_level, np.ravel(np.array(known_levels, object)).tolist()))
    if len(set(names)) < len(names):
        raise InputError(f"known_levels must list each level once, not {known_levels!r}.")
    return names


def select_levels(names: list[str], levels: Levels, attribute: str, allow_absent: bool = False) -> list[str]:
    """Return the `names` that `levels` selects. With `allow_absent` it may name others too."""
    entries = [] if isinstance(levels, UnquotedText) else np.ravel(np.array(levels, object)).tolist()
    entries = [entry.item() if isinstance(entry, np.generic) else entry for entry in entries]
    selected: list[str] = []
    if levels is None:
        selected = names
    elif all(isinstance(entry, str) for entry in entries):
        selected = entries if allow_absent or set(entries) <= set(names) else []
    elif all(type(entry) is bool for entry in entries) and len(entries) <= len(names):
        selected = [name for index, name in enumerate(names) if entries[index % len(entries)]]
    elif all(type(entry) is int and 1 <= entry <= len(names) for entry in entries):
        selected = [names[entry - 1] for entry in entries]
    elif all(type(entry) is int and 1 <= -entry <= len(names) for entry in entries):
        excluded = set(entries)
        selected = [name for index, name in enumerate(names) if -(index + 1) not in excluded]
    if not selected or len(set(selected)) < len(selected):
        raise InputError(
            f"{levels!r} does not choose one or more different levels of {attribute!r} from {names[:20]}. "
            "Give their quoted names, their positions from 1, negative positions to leave out, or TRUE."
        )
    return selected


def is_selection(levels: Levels) -> bool:
    """Return whether `levels` may exclude a level."""
    return levels is not None and levels is not True


def convert_positions(argument: str, positions: Any, sign: int) -> Levels:
    """Convert ergm's `keep` (`sign` = +1) or `base` (−1) to `levels`. A base of 0 excludes nothing."""
    entries = positions if isinstance(positions, list) else [positions]
    if not all(type(entry) is int for entry in entries):
        raise InputError(
            f"In ergm this argument is {argument}, which takes positions, not {positions!r}. "
            "Give levels or levels2 by keyword."
        )
    return None if entries == [0] and sign < 0 else [sign * entry for entry in entries]


def _check_spelling(label: str, available: list[str], attribute: str) -> None:
    """Refuse an absent level whose name is probably a misspelling of a level that is present."""
    by_folded = {name.casefold().strip(): name for name in available}
    if nearest := difflib.get_close_matches(label.casefold().strip(), by_folded, 1, MIN_TYPO_SIMILARITY):
        raise InputError(
            f"The attribute {attribute!r} has no level {label!r}. Did you mean {by_folded[nearest[0]]!r}? "
            "If the level is only absent from this graph, list it in the term's known_levels."
        )


def invert_selection(selected: Sequence[int], count: int) -> Int32s:
    """Return the position in `selected` of each index below `count`, or −1."""
    indices = np.full(count, -1, np.int32)
    indices[selected] = np.arange(len(selected))
    return indices


def build_species_locality(
    species: Int32s, far: Callable[[End, End], Any], overall_range: Between
) -> Locality:
    """Return the locality of a change that is `far` of two degrees and species, within `overall_range`."""
    present, kinds = np.unique(species, return_inverse=True)
    if len(present) > MAX_NODE_TYPES:
        return Locality(reach=0, far=overall_range)

    def far_by_kind(*ends: End) -> Any:
        return far(*(end._replace(kind=present[end.kind]) for end in ends))

    return Locality(reach=0, far=far_by_kind, kinds=kinds)


def build_node_sum_locality(
    evaluate_degree: Callable[[int], Any], species: Int32s, species_count: int, overall_range: Between
) -> Locality:
    """Return the locality of Σ `evaluate_degree`(degree) over the nodes of each species."""

    def compute_end_change(end: End) -> Any:
        increments = evaluate_degree(end.degree + 1) - evaluate_degree(end.degree)
        return np.outer(np.equal(range(species_count), end.kind), increments).ravel()

    return build_species_locality(species, lambda *ends: sum(map(compute_end_change, ends)), overall_range)
