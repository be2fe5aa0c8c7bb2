"""A quadratic restraint on the values of a term."""

import numpy as np

from gibbsgraph.graphs.graph import Graph
from gibbsgraph.terms.base.term import Derived, nan_to_zero
from gibbsgraph.terms.targets import target


class taper(target):
    """Σ weight · (φ − value)² over the values φ of any term. The arguments are those of `target`.

    >>> from gibbsgraph import Graph, statistics
    >>> float(statistics(Graph(3, [(0, 1), (1, 2)]), taper("edges", 5)).iloc[0])
    9.0
    """

    def names(self) -> list[str]:
        return [f"taper.{self._bound_variable.names()[0]}"]

    def on_empty(self, graph: Graph) -> float:
        at_zero = self._bound_variable.start if isinstance(self.variable, Derived) else 0.0
        return float(self.scale @ np.square(np.nan_to_num(at_zero) - self.target_values))

    def update(self) -> None:
        variable, change = self.dependencies[0], 0.0
        for k in variable.get_changed_indices():
            before, after = nan_to_zero(variable.current[k]), nan_to_zero(variable.proposed[k])
            change += self.scale[k] * (after - before) * (after + before - 2 * self.target_values[k])
        self.add(0, change)
