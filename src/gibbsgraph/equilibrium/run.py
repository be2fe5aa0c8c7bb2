"""The result of sampling one model."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from gibbsgraph.equilibrium.phase_table import decode_phase_table, format_phase_table
from gibbsgraph.equilibrium.summary import summarize_draws
from gibbsgraph.errors import InputError, validate_index
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.io.result import Checked, StoredModel
from gibbsgraph.io.stored_graphs import GraphList, edge_lists_from_dataset, edge_lists_to_dataset
from gibbsgraph.models.model import Model


class Run(Checked):
    """Draws from one model.

    `data` has one variable for each observable, over (chain, draw). Its attributes hold the seed, the
    burn-in, the thinning and the moves. `graphs` holds the graphs of the draws in `kept`, chain after chain.
    `edge_lists` holds the edges of those, and then those of one graph for each row of `phases`.
    """

    def __init__(self, data: xr.Dataset, model: StoredModel, kept: np.ndarray, edge_lists: Any) -> None:
        self.data, self.stored_model, self.kept = data, model, kept
        self._edge_lists, self._graph_count = edge_lists, data.sizes["chain"] * len(kept)
        self.graphs = GraphList(model.graph, edge_lists[: self._graph_count])

    @property
    def phases(self) -> pd.DataFrame:
        """The phases that were found, heaviest first.

        `log_weight` is ln Z of a phase minus that of the heaviest, and lies between `lower` and `upper`.
        `edges` is the phase's mean edge count, and `graph` is a draw from it.
        """
        return decode_phase_table(self.data, self.stored_model.graph, self._edge_lists[self._graph_count :])

    @property
    def model(self) -> Model:
        """The model that was sampled."""
        return self.stored_model.model

    @property
    def method(self) -> str:
        """How the draws were made: "chains" or "clusters"."""
        return self.data.attrs.get("method", "chains")

    def summary(self) -> pd.DataFrame:
        """Summarize the draws.

        Returns:
            One row for each observable, with its `mean`, `sd`, Monte Carlo standard error `mcse`, effective
            sample size `ess` and `rhat`.
        """
        return summarize_draws(self.data)

    def graph(self, chain: int = 0, draw: int = -1) -> Graph:
        """Return the graph of one draw.

        Args:
            chain: the index of the chain. A negative index counts from the end.
            draw: the index of the draw. By default, the last.

        Returns:
            The graph, with the labels and attributes of the model's nodes.

        Raises:
            InputError: if an index is out of range, or the graph of `draw` was not kept.
        """
        chain = validate_index("chain", chain, self.data.sizes["chain"])
        draw = validate_index("draw", draw, self.data.sizes["draw"])
        if draw not in self.kept:
            nearest = self.kept[np.abs(self.kept - draw).argmin()]
            raise InputError(
                f"Only {len(self.kept)} graphs of each chain were kept, and the nearest to {draw} is draw "
                f"{nearest}. Sample with keep={self.data.sizes['draw']} to keep them all."
            )
        return self.graphs[chain * len(self.kept) + int(np.searchsorted(self.kept, draw))]

    def groups(self) -> dict[str, xr.Dataset]:
        graphs = edge_lists_to_dataset(self._edge_lists).assign(kept_draw=("kept", self.kept))
        return {"model": self.stored_model.to_dataset(), "graphs": graphs}

    @classmethod
    def from_groups(cls, data: xr.Dataset, groups: dict[str, xr.Dataset]) -> Self:
        model, graphs = StoredModel.from_dataset(groups["model"]), groups["graphs"]
        return cls(data, model, graphs["kept_draw"].values, edge_lists_from_dataset(graphs))

    def _build_report(self) -> list[object]:
        sizes, attrs = self.data.sizes, self.data.attrs
        conclusion = self.problem or "Converged."
        origin = f"burn-in {attrs['burnin']:,}, thinning {attrs['thin']:,}"
        if self.method == "clusters":
            origin = "independent, from cluster weights"
        return [
            f"Run: {sizes['chain']} chains × {sizes['draw']:,} draws, {origin}. {conclusion}",
            self.summary(),
            *format_phase_table(self.data),
        ]
