"""The result of `null_model`."""

from __future__ import annotations

import json
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from gibbsgraph.compiled.arrays import Floats
from gibbsgraph.display import Table
from gibbsgraph.errors import InputError, validate_index
from gibbsgraph.graphs.alignment import align_graph
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.io.result import Checked
from gibbsgraph.io.stored_graphs import (
    GraphList,
    edge_lists_from_dataset,
    edge_lists_to_dataset,
    graph_from_dataset,
    graph_to_dataset,
)
from gibbsgraph.null_models.annealing_targets import (
    OUTLIER_ERROR,
    PROFILE_FEATURES,
    PROFILE_TOLERANCE_FACTOR,
    SCALAR_FEATURES,
)

_KEPT_BY_BASE = {
    "edges": {"edges": "exact"},
    "expected_degrees": dict.fromkeys(["edges", "degrees"], "on average"),
    "degrees": dict.fromkeys(["edges", "degrees"], "exact"),
    "joint_degrees": dict.fromkeys(["edges", "degrees", "joint_degrees", "assortativity"], "exact"),
}
_ALSO_FIXED = {  # with fixed degrees
    "degrees": {"degree_distribution", "in_degree_distribution", "out_degree_distribution", "degree_sd"},
    "reciprocity": {"mutual", "asymmetric", "node_mutual_degrees"},
    "connected": {"components", "largest_component"},
    "transitivity": {
        "triangle",
        "triangles_per_vertex",
        "open_two_paths",
        "cycle3",
        "graphlet.1.Count",
        "graphlet.2.Count",
    },
    "assortativity": {"degree_products"},
    "clustering_by_degree": {"mean_corner_degree"},
    "local_clustering": {"mean_corner_degree", "clustering_by_degree", "node_triangles"},
}
_ERROR_SUFFIXES = "miss", "worst_error", "worst_index", "outliers"


class NullEnsemble(Checked):
    """Independent random graphs that keep some features of a network.

    `graphs` holds them. `data` has what was measured on each, over (draw,): the features of `summary`,
    `edge_overlap`, the relative error of each annealed feature, and whether the draw has `condensed`.
    """

    def __init__(self, data: xr.Dataset, nodes: Graph, edge_lists: Any) -> None:
        self.data, self.graphs = data, GraphList(nodes, edge_lists)

    def _load_attribute(self, name: str) -> Any:
        return json.loads(self.data.attrs[name])

    @property
    def network(self) -> Graph | None:
        """The input, unless that was a list of degrees."""
        return self.graphs.nodes if self._load_attribute("observed") else None

    @property
    def kept(self) -> dict[str, str]:
        """How each feature is kept: "exact", "on average" or "annealed"."""
        constraints = dict.fromkeys(json.loads(self.data.attrs.get("constraints", "[]")), "exact")
        return (
            _KEPT_BY_BASE[self.data.attrs["base"]]
            | constraints
            | dict.fromkeys(self._load_attribute("requested"), "annealed")
        )

    @property
    def condensation(self) -> str:
        """A description of the draws whose triangles have condensed, or an empty string."""
        if not self.data["condensed"].any():
            return ""
        dense, observed = self.data.isel(draw=self.data["condensed"].values), self._load_attribute("observed")
        mean = {name: float(dense[name].mean()) for name in dense if dense[name].ndim == 1}
        in_network = f" (in the network, {observed['triangle_crowding']:.1f} times)" if observed else ""
        return (
            f"Triangles have condensed in {dense.sizes['draw']} of {len(self.graphs)} draws: they crowd on "
            f"the same edges {mean['triangle_crowding']:.1f} times as much as if spread evenly{in_network}, "
            f"and the deepest core has {mean['deepest_core_size']:.0f} nodes of {mean['deepest_core']:.0f} "
            "edges or more. Preserving local_clustering spreads them out."
        )

    def graph(self, draw: int = -1) -> Graph:
        """Return the graph of one draw.

        Args:
            draw: The index of the draw. The default is the last.

        Returns:
            The graph, with the network's labels and attributes.

        Raises:
            InputError: If `draw` is out of range.
        """
        return self.graphs[validate_index("draw", draw, self.data.sizes["draw"])]

    def summary(self) -> pd.DataFrame:
        """Summarize how well each feature is preserved.

        Returns:
            A row for each feature: how it is kept, its value in the network, the requested value, and its
            mean and sd over the draws. `worst_miss` is the largest relative error in any draw. For a
            profile that is a weighted mean, so `worst_node_miss` gives the largest error in one clustering
            coefficient, and `worst_node` the node or degree that has it.
        """
        kept, observed, requested = (
            self.kept,
            self._load_attribute("observed"),
            self._load_attribute("requested"),
        )
        measured = [str(name) for name, values in self.data.items() if values.ndim == 1]
        hidden = {
            "condensed",
            "annealing_steps",
            *(f"{k}_{suffix}" for k in requested for suffix in _ERROR_SUFFIXES),
        }
        rows = {}
        for name in dict.fromkeys([*kept, *(name for name in measured if name not in hidden)]):
            values = pd.Series(self.data[name].values if name in measured else [], dtype=float)
            errors = self.data.get(f"{name}_miss")
            requested_value = requested.get(name, observed.get(name) if name in kept else None)
            worst = None if errors is None else float(errors.max())
            rows[name] = (observed.get(name), requested_value, values.mean(), values.std(), worst)
        columns = ["network", "requested", "achieved", "sd", "worst_miss"]
        table = pd.DataFrame(list(rows.values()), pd.Index(rows, name="feature"), columns, float)
        table["sd"] = table["sd"].mask(table["sd"] < 1e-12 * table["achieved"].abs(), 0.0)
        table.insert(0, "kept", [kept.get(name, "free") for name in rows])
        for name in PROFILE_FEATURES:
            if f"{name}_worst_error" in self.data:
                error, position = self._find_worst_error(name)
                table.loc[name, "worst_node_miss"], table.loc[name, "worst_node"] = error, position
        return table

    def _find_worst_error(self, name: str) -> tuple[float, str]:
        """Return the largest error of a clustering coefficient in any draw, and its node or degree."""
        errors = self.data[f"{name}_worst_error"].values
        index = int(self.data[f"{name}_worst_index"][errors.argmax()])
        position = str(self.graphs.nodes.labels[index]) if name == "local_clustering" else f"degree {index}"
        return float(errors.max()), position

    def _describe_outliers(self, name: str) -> str:
        if not (count := int(self.data.get(f"{name}_outliers", xr.DataArray(0)).max())):
            return ""
        unit = "nodes" if name == "local_clustering" else "degrees"
        return f"In one draw, {name} is off by more than {OUTLIER_ERROR} for {count:,} of the {unit}."

    def is_null_of(self, graph: Graph) -> bool:
        """Return whether the draws were made to match `graph`, with no `targets` in place of its values."""
        if self.network is None or self._load_attribute("targets"):
            return False
        try:
            return align_graph(graph, self.network, "The network", exchangeable=True) == self.network
        except InputError:
            return False

    def get_allowed_errors(self) -> dict[str, float]:
        """Return the relative error allowed in each statistic that the draws were made to match."""
        tolerance = self.data.attrs["tolerance"]
        errors: dict[str, float] = {}
        for name, how in self.kept.items():
            if how != "on average":
                factor = PROFILE_TOLERANCE_FACTOR if name in PROFILE_FEATURES else 1
                implied = _ALSO_FIXED.get(name, set()) if self.kept.get("degrees") == "exact" else set()
                errors |= dict.fromkeys({name, *implied}, factor * tolerance * (how == "annealed"))
        return errors

    def get_annealed_values(self) -> list[Floats]:
        """Return the values of each annealed scalar feature: in the network, and then in each draw."""
        observed, requested = self._load_attribute("observed"), self._load_attribute("requested")
        names = [name for name in SCALAR_FEATURES if name in requested and name in observed]
        return [np.array([observed[name], *self.data[name].values], float) for name in names]

    def groups(self) -> dict[str, xr.Dataset]:
        graphs = self.graphs
        return {"network": graph_to_dataset(graphs.nodes), "graphs": edge_lists_to_dataset(graphs.edge_lists)}

    @classmethod
    def from_groups(cls, data: xr.Dataset, groups: dict[str, xr.Dataset]) -> Self:
        return cls(data, graph_from_dataset(groups["network"]), edge_lists_from_dataset(groups["graphs"]))

    def _build_report(self) -> list[object]:
        heading = f"Null ensemble: {len(self.graphs):,} graphs on {self.graphs.nodes.n:,} nodes."
        table = Table(self.summary().dropna(axis=1, how="all"), na_rep="")
        return [
            f"{heading} {self.problem}".strip(),
            table,
            *map(self._describe_outliers, PROFILE_FEATURES),
            self.condensation,
        ]
