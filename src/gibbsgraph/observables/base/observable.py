"""The base of all observables."""

from typing import ClassVar, Self, dataclass_transform

import numpy as np

from gibbsgraph.compiled.arrays import Floats
from gibbsgraph.compiled.structs import virtual
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.parallel import CancellationToken
from gibbsgraph.terms.base.quantity import Quantity, prepared


@dataclass_transform(eq_default=False, field_specifiers=(prepared,))
class Observable(Quantity, abstract=True):
    """A quantity that is measured on a whole graph. Unlike a term, it cannot enter a Hamiltonian.

    A subclass defines `measure`. Its annotated fields are its constructor arguments.
    """

    provides: ClassVar[tuple[str, ...]] = ()  # names for `observe`, if one pass measures several things

    defining_methods = ("measure",)

    values: Floats

    @virtual
    def measure(self, g: Adjacency) -> float | None:
        """Measure a graph. This method is compiled.

        Args:
            g: The graph, which must not be modified.

        Returns:
            The value, if there is one. With several values, fill in `self.values`, initially zero, instead.
        """

    def names(self) -> list[str]:
        return list(self.provides) or super().names()

    def set_cancellation(self, token: CancellationToken) -> None:
        """Allow a slow `measure` to return early, with meaningless values.

        Args:
            token: The flag that requests it.
        """

    def bind(self, graph: Graph) -> Self:
        bound = super().bind(graph)
        bound.values = np.zeros(bound.count())
        return bound
