"""The result of sampling a grid of models."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from gibbsgraph.equilibrium.run import Run
from gibbsgraph.equilibrium.summary import summarize_draws
from gibbsgraph.errors import InputError, validate_choice
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.io.netcdf import Groups
from gibbsgraph.io.result import Result, StoredModel
from gibbsgraph.io.stored_graphs import edge_lists_from_dataset, graph_from_dataset

# The attributes of a run that a sweep stores by point, with their values for a point that raised an error.
POINT_ATTRIBUTES = {"problem": "", "burnin": 0, "thin": 0, "moves": ""}


class Sweep(Result):
    """Draws at every point of a grid.

    `data` has one variable for each observable, over (the parameters, chain, draw). Its coordinates say of
    each point whether it `converged`, and if not, its `problem`.
    """

    stays_on_disk = True

    def __init__(self, data: xr.Dataset, groups: Groups) -> None:
        self.data, self._groups = data, groups

    @property
    def parameters(self) -> tuple[str, ...]:
        """The names of the grid's parameters."""
        return tuple(map(str, self.data["converged"].dims))

    @property
    def converged(self) -> bool:
        """Whether every point converged."""
        return bool(self.data["converged"].all())

    @property
    def methods(self) -> pd.Series:
        """`Run.method` at each point."""
        converged = self.data["converged"]
        methods = [
            self._select_point(index).attrs.get("method", "chains") for index in np.ndindex(converged.shape)
        ]
        return pd.Series(methods, converged.to_series().index, name="method")

    def refused(self) -> pd.Series:
        """List the points that did not converge.

        Returns:
            The `problem` of each such point, indexed by the parameters.
        """
        problems = self.data["problem"].to_series()
        return problems[problems != ""]

    def report(self) -> str:
        """Describe the points that did not converge.

        Returns:
            One line for each such point, with its parameters and its problem.
        """
        rows = self.refused().reset_index().to_dict("records")
        return "\n".join(
            f"{', '.join(f'{name} {row[name]}' for name in self.parameters)}: {row['problem']}"
            for row in rows
        )

    def summary(self) -> pd.DataFrame:
        """Summarize the draws at every point.

        Returns:
            The columns of `Run.summary`, and `converged`, indexed by the parameters and the observable.
        """
        converged = self.data["converged"]
        tables = [
            summarize_draws(self._select_point(index)).assign(converged=converged.values[index])
            for index in np.ndindex(converged.shape)
        ]
        return pd.concat(tables, keys=list(converged.to_series().index), names=list(self.parameters))

    def run(self, **point: Any) -> Run:
        """Select one point, as in `sweep.run(order=2, temperature=0.1)`.

        Args:
            **point: the value of each parameter. A parameter with only one value may be omitted.

        Returns:
            The run at that point.

        Raises:
            InputError: if the point is not on the grid, or has no draws.
        """
        for name in point:
            validate_choice("parameter", name, self.parameters)
        index = tuple(self._find_index(name, point) for name in self.parameters)
        flat_index, data = (
            int(np.ravel_multi_index(index, self.data["converged"].shape)),
            self._select_point(index),
        )
        attrs = {name: np.asarray(data[name]).item() for name in POINT_ATTRIBUTES}
        data = data.reset_coords(drop=True).assign_attrs(attrs)
        points = self._groups["points"]
        first, stop = self._kept_starts[flat_index : flat_index + 2]
        if first == stop:
            raise InputError(f"That point has no draws. {attrs['problem']}")
        nodes = graph_from_dataset(self._groups[f"nodes_{points['nodes'].values[flat_index]}"])
        model = StoredModel(json.loads(points["model"][flat_index].item()), nodes)
        edge_lists = self._edge_lists[slice(*self._graph_starts[flat_index : flat_index + 2])]
        return Run(data.compute(), model, points["kept_draw"][first:stop].values, edge_lists)

    @cached_property
    def _kept_starts(self) -> np.ndarray:
        return np.append(0, np.cumsum(self._groups["points"]["kept_count"].values))

    @cached_property
    def _graph_starts(self) -> np.ndarray:
        points = self._groups["points"]
        counts = points.get("graph_count", self.data.sizes["chain"] * points["kept_count"])
        return np.append(0, np.cumsum(counts.values))

    @cached_property
    def _edge_lists(self) -> Sequence[np.ndarray]:
        return edge_lists_from_dataset(self._groups["points"])

    def graph(self, **point: Any) -> Graph:
        """Return a graph that was drawn at one point.

        Args:
            **point: the value of each parameter, as for `run`.

        Returns:
            The last graph of the first chain.

        Raises:
            InputError: if the point is not on the grid, or has no draws.
        """
        return self.run(**point).graph()

    def _select_point(self, index: tuple[int, ...]) -> xr.Dataset:
        data, points = self.data.isel(dict(zip(self.parameters, index, strict=True))), self._groups["points"]
        if "attrs" not in points:
            return data
        flat_index = int(np.ravel_multi_index(index, self.data["converged"].shape))
        return data.assign_attrs(json.loads(points["attrs"][flat_index].item()))

    def _find_index(self, name: str, point: Mapping[str, Any]) -> int:
        axis = self.data[name].values
        if name not in point and len(axis) == 1:
            return 0
        if name in point:
            value = point[name]
            is_number = axis.dtype.kind in "biuf" and np.asarray(value).dtype.kind in "biuf"
            matches = np.isclose(axis, value, rtol=1e-9, atol=0) if is_number else axis == str(value)
            if matches.any():
                return int(matches.argmax())
        raise InputError(f"Give {name} as one of the sweep's values: {axis.tolist()}.")

    def groups(self) -> Groups:
        return self._groups

    @classmethod
    def from_groups(cls, data: xr.Dataset, groups: Groups) -> Self:
        return cls(data, groups)

    def _build_report(self) -> list[object]:
        axes = " × ".join(f"{self.data.sizes[name]} {name}" for name in self.parameters)
        means = self.data.mean(("chain", "draw")).drop_vars(list(POINT_ATTRIBUTES))
        table = means.drop_dims(set(means.dims) - set(self.parameters)).to_dataframe(self.parameters)
        if self.converged and len(table.columns) > 1:
            table = table.drop(columns="converged")
        cluster_count = (self.methods == "clusters").sum()
        origin = f"{cluster_count} from cluster weights; " * bool(cluster_count)
        return [f"Sweep: {axes}; {origin}{len(self.refused())} refused. Means:", table]
