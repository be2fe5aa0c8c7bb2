"""Local stability: whether every change of one pair makes a graph less likely."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from gibbsgraph import limits
from gibbsgraph.design.cone import DECIMALS, compute_rays, find_faces, get_unique_rows
from gibbsgraph.display import DisplayMixin, Table
from gibbsgraph.errors import InputError, validate_integer
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.models.model import Model, as_model
from gibbsgraph.terms.base.changes import iterate_toggle_changes
from gibbsgraph.terms.base.hamiltonian import Energy, check_finite_energies
from gibbsgraph.terms.base.tracker import StatisticTracker


class Stability(DisplayMixin):
    """The change in log weight under every toggle of one pair that the model allows.

    Attributes:
        inequalities: The matrix M of distinct change statistics, with a column for each name in `model.coef`.
            The graph is stable for the ERGM coefficients in the cone M θ < 0.
    """

    def __init__(self, model: Model, graph: Graph) -> None:
        self.model, self.graph, self._theta = model, graph, model.coef
        names = [name for term in model.theta for name in term.bind(model.graph).get_value_names()]
        columns = np.flatnonzero(~pd.Index(names).duplicated())
        is_unsaturated = graph.degrees < model.degree_bounds
        pairs, deltas, distinct = [np.zeros((0, 3), np.int32)], [np.zeros(0)], [np.zeros((0, len(columns)))]
        for block, changes in iterate_toggle_changes(StatisticTracker(list(model.theta), graph), graph):
            i, j, is_edge = block.T
            allowed = (is_edge == 1) | (is_unsaturated[i] & is_unsaturated[j])
            changes = changes[allowed][:, columns]
            pairs.append(block[allowed])
            deltas.append((changes @ self._theta.to_numpy()).round(DECIMALS))
            distinct.append(get_unique_rows(changes))
            limits.DENSE_VALUES.check(sum(rows.size for rows in distinct))
        self._pairs, self._deltas = np.concatenate(pairs), np.concatenate(deltas)
        self.inequalities = self._build_table(get_unique_rows(np.concatenate(distinct)))

    def _build_table(self, rows: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(rows, columns=self._theta.index)

    @property
    def largest_gain(self) -> float:
        """The most that one toggle adds to the log weight: the largest entry of M θ."""
        return float(self._deltas.max(initial=-np.inf))

    @property
    def is_stable(self) -> bool:
        """Whether every allowed toggle lowers the log weight."""
        return self.largest_gain < 0

    def weakest(self, count: int = 10) -> pd.DataFrame:
        """List the pairs whose toggle increases the log weight most.

        Args:
            count: The number of pairs.

        Returns:
            A row for each pair: `i`, `j`, whether it is `bonded`, and the `gain` in log weight.
        """
        deltas = pd.Series(self._deltas).nlargest(validate_integer("count", count))
        i, j, is_edge = self._pairs[deltas.index].T
        return pd.DataFrame({"i": i, "j": j, "bonded": is_edge == 1, "gain": deltas.to_numpy()})

    def contains(self, coef: ArrayLike) -> bool:
        """Return whether the graph is stable under other coefficients.

        Args:
            coef: ERGM coefficients, by name or in the order of `model.coef`.

        Raises:
            InputError: If `coef` does not have one value for each coefficient.
        """
        names = list(self._theta.index)
        if isinstance(coef, pd.Series | dict) and set(coef.keys()) == set(names):
            coef = [coef[name] for name in names]
        if isinstance(coef, pd.Series | dict) or np.shape(coef) != (len(names),):
            raise InputError(f"Give one coefficient for each of {names}.")
        return bool(
            ((self.inequalities.to_numpy() @ Energy.from_value(coef).fixed).round(DECIMALS) < 0).all()
        )

    @cached_property
    def faces(self) -> pd.DataFrame:
        """The inequalities that bound the cone. Each of the others follows from these."""
        return self.inequalities[find_faces(self.inequalities.to_numpy())]

    @cached_property
    def rays(self) -> pd.DataFrame:
        """Unit vectors whose sums, with positive weights, are the cone. There are none if it is empty.

        A direction that changes no gain is listed with both signs.
        """
        return self._build_table(compute_rays(self.faces.to_numpy()))

    def _build_report(self) -> list[object]:
        return [
            f"{'Stable' if self.is_stable else 'Not stable'}: one toggle gains at most "
            f"{self.largest_gain:.4g} in log weight. {len(self.inequalities):,} inequalities. "
            "The weakest pairs:",
            Table(self.weakest(5), digits=4, index=False),
        ]


def stability(model: Model, graph: Any) -> Stability:
    """Test whether a graph is a local maximum of a model's probability, and for which coefficients.

    Stability is necessary for a structure to persist, but does not imply that it forms.

    Args:
        model: The model.
        graph: The graph to test.

    Returns:
        The changes in log weight, and the cone of coefficients for which the graph is stable.

    Raises:
        InputError: If the model conserves edges or degrees, or `graph` violates its constraints.

    Examples:
        >>> from gibbsgraph import fibrils, models
        >>> ring = fibrils.build("2-ribbon", layers=24, ring=True)
        >>> stability(models.fibril("2-ribbon", n=48), ring).is_stable
        True
    """
    model = as_model(model)
    check_finite_energies(model.hamiltonian, "stability")
    if model.conserve:
        raise InputError(
            f"No toggle of one pair conserves the {model.conserve}. Use model.replace(conserve=None)."
        )
    limits.TOGGLED_NODES.check(model.n)
    return Stability(model, model.graph.with_edges(model.check_graph(graph).edges))
