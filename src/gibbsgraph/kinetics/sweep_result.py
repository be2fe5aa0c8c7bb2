"""The result of `sweep_evolve`."""

from __future__ import annotations

import itertools
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from gibbsgraph.display import Table
from gibbsgraph.errors import InputError, validate_choice
from gibbsgraph.io.result import Result
from gibbsgraph.kinetics.trajectories import Trajectories


class TrajectorySweep(Result):
    """Trajectories at every point of a grid.

    Attributes:
        data: `events` and each observable over (parameters…, replica, time). It is NaN after a replica ends.
        parameters: The names of the grid's axes.
    """

    def __init__(self, data: xr.Dataset, points: Sequence[Trajectories]) -> None:
        self.data, self._points = data, points
        self.parameters: list[str] = json.loads(data.attrs["parameters"])

    @classmethod
    def from_points(cls, axes: Mapping[str, list[Any]], points: Sequence[Trajectories]) -> Self:
        """Combine `points`, which share their times and are in the order of `itertools.product`."""
        stacked = xr.concat([point.data for point in points], "point", join="outer", fill_value=0)
        stacked = stacked.where(stacked["events"].notnull())
        shape = [len(values) for values in axes.values()]
        variables = {
            name: ((*axes, *variable.dims[1:]), variable.values.reshape(*shape, *variable.shape[1:]))
            for name, variable in stacked.data_vars.items()
        }
        coordinates = {name: _build_coordinate(values) for name, values in axes.items()}
        attrs = points[0].data.attrs | {"parameters": json.dumps(list(axes))}
        return cls(xr.Dataset(variables, {**coordinates, **stacked.coords}, attrs), points)

    @property
    def final(self) -> pd.DataFrame:
        """The last state of each replica, as in `Trajectories.final`, by parameters and replica."""
        return self.concatenate_points(lambda point: point.final)

    def summary(self) -> pd.DataFrame:
        """Return `Trajectories.summary` of every point, by parameters, time and observable."""
        return self.concatenate_points(Trajectories.summary)

    def trajectories(self, **point: Any) -> Trajectories:
        """Select one point, as in `sweep.trajectories(concentration=2)`.

        Args:
            **point: The value of each parameter. A parameter with only one value may be omitted.

        Returns:
            The trajectories of that point.

        Raises:
            InputError: If the point is not on the grid.
        """
        for name in point:
            validate_choice("parameter", name, self.parameters)
        flat_index = 0
        for name in self.parameters:
            values = self.data[name].values
            if name not in point:
                is_match = np.full(len(values), len(values) == 1)
            elif values.dtype.kind in "iuf" and isinstance(point[name], int | float | np.number):
                is_match = np.isclose(values, point[name], rtol=1e-12, atol=0)
            else:
                is_match = values.astype(str) == str(point[name])
            if not is_match.any():
                raise InputError(f"Give {name} one of the values {values.tolist()}.")
            flat_index = flat_index * len(values) + int(is_match.argmax())
        return self._points[flat_index]

    def concatenate_points(self, build_table: Callable[[Trajectories], pd.DataFrame]) -> pd.DataFrame:
        """Concatenate `build_table` of each point, with the parameters as the outer index levels."""
        keys = list(itertools.product(*(self.data[name].values.tolist() for name in self.parameters)))
        return pd.concat(map(build_table, self._points), keys=keys, names=self.parameters)

    def groups(self) -> dict[str, xr.Dataset]:
        return {
            f"point_{index}_{name}": group
            for index, point in enumerate(self._points)
            for name, group in point.groups().items()
        }

    @classmethod
    def from_groups(cls, data: xr.Dataset, groups: dict[str, xr.Dataset]) -> Self:
        parameters = json.loads(data.attrs["parameters"])
        groups_by_point: dict[int, dict[str, xr.Dataset]] = {}
        for name, group in groups.items():
            _, index, group_name = name.split("_", 2)
            groups_by_point.setdefault(int(index), {})[group_name] = group
        points = []
        for flat_index, indices in enumerate(np.ndindex(*(data.sizes[name] for name in parameters))):
            point_data = data.isel(dict(zip(parameters, indices, strict=True)), drop=True)
            point_data.attrs = {name: value for name, value in data.attrs.items() if name != "parameters"}
            points.append(Trajectories.from_groups(point_data, groups_by_point[flat_index]))
        return cls(data, points)

    def _build_report(self) -> list[object]:
        final = self.final.drop(columns="ending")
        return [
            f"TrajectorySweep: {len(self._points):,} points × {self.data.sizes['replica']:,} replicas of "
            f"{self.data.attrs['process']}, {final['events'].sum():,} events. Means at the end:",
            Table(final.groupby(self.parameters, sort=False).mean(), max_cols=6),
        ]


def _build_coordinate(values: list[Any]) -> np.ndarray:
    """Return numbers as they are, and any other values as text."""
    is_numeric = all(isinstance(value, int | float | np.number) for value in values)
    return np.array(values if is_numeric else list(map(str, values)))
