"""The properties that a term may declare about itself."""

from collections.abc import Sequence
from dataclasses import dataclass

from numpy.typing import ArrayLike

from gibbsgraph.errors import InputError, validate_bool


@dataclass(frozen=True, eq=False, kw_only=True)
class TermProperties:
    """Facts about a term that allow faster or exact methods. The defaults claim nothing.

    A model tests what a user's term declares, and raises an `InputError` on a counterexample.

    Args:
        dyad_independent: The change for a pair does not depend on any edge. A model of such terms is fitted
            exactly, with no sampling.
        component_additive: The change for a pair depends only on the components of its two nodes, and not on
            the node count. The term is then a sum over components.
        node_data: All arrays, each with one entry or row for each node, by which the term distinguishes
            nodes. Nodes that agree in all of them are exchangeable. Give `()` if the term depends only on
            the structure of the graph. None means that any two nodes may differ.
        prefers_square_move: The term rewards or penalizes four-cycles, so the sampler should also try the
            move that opens and closes them. It affects only speed.

    >>> _ = TermProperties(component_additive=True, node_data=())
    """

    dyad_independent: bool = False
    component_additive: bool = False
    node_data: Sequence[ArrayLike] | None = None
    prefers_square_move: bool = False

    def __post_init__(self) -> None:
        for name in "dyad_independent", "component_additive", "prefers_square_move":
            validate_bool(name, getattr(self, name))
        if not isinstance(self.node_data, list | tuple | None):
            type_name = type(self.node_data).__name__
            raise InputError(f"node_data must be a list of arrays, such as [self.x], not {type_name}.")
