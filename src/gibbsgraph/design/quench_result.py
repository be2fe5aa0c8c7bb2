"""The result of quenching one model."""

from __future__ import annotations

from typing import Any, Self

import pandas as pd
import xarray as xr

from gibbsgraph.compiled.arrays import Floats
from gibbsgraph.errors import validate_index
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.io.result import Result, StoredModel
from gibbsgraph.io.stored_graphs import GraphList, edge_lists_from_dataset, edge_lists_to_dataset
from gibbsgraph.models.model import Model


class Quench(Result):
    """The states of independent replicas after a fixed number of steps. They are not equilibrium draws.

    Attributes:
        data: One variable for each observable, over replica.
        graphs: The final graph of each replica.
    """

    def __init__(self, data: xr.Dataset, model: StoredModel, edge_lists: Any) -> None:
        self.data, self.stored_model = data, model
        self.graphs = GraphList(model.graph, edge_lists)

    @property
    def model(self) -> Model:
        """The model that was quenched."""
        return self.stored_model.model

    @property
    def yields(self) -> Floats:
        """The fibril fraction of each replica, by the ball rule."""
        return self.data[self.data.attrs["yield"]].values

    def graph(self, replica: int = 0) -> Graph:
        """Return the final graph of one replica.

        Args:
            replica: The index of the replica.
        """
        return self.graphs[validate_index("replica", replica, self.data.sizes["replica"])]

    def summary(self) -> pd.DataFrame:
        """Return the `mean`, `sd` and `se` over replicas of each scalar observable."""
        table = pd.DataFrame({name: v.values for name, v in self.data.data_vars.items() if v.ndim == 1})
        return pd.DataFrame({"mean": table.mean(), "sd": table.std(), "se": table.sem()})

    def groups(self) -> dict[str, xr.Dataset]:
        return {
            "model": self.stored_model.to_dataset(),
            "graphs": edge_lists_to_dataset(self.graphs.edge_lists),
        }

    @classmethod
    def from_groups(cls, data: xr.Dataset, groups: dict[str, xr.Dataset]) -> Self:
        return cls(data, StoredModel.from_dataset(groups["model"]), edge_lists_from_dataset(groups["graphs"]))

    def _build_report(self) -> tuple[object, ...]:
        return (
            f"Quench: {self.data.sizes['replica']:,} replicas after {self.data.attrs['steps']:,} tie/no-tie "
            "steps. These are not equilibrium values.",
            self.summary(),
        )
