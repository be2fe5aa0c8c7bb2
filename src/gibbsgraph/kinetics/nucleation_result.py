"""The result of `estimate_nucleation_rate`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr

from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.io.result import Checked, StoredModel
from gibbsgraph.kinetics.dynamics import Dynamics
from gibbsgraph.kinetics.history import Events, apply_toggles
from gibbsgraph.kinetics.tables import build_dataset, build_final_table
from gibbsgraph.kinetics.trajectories import Trajectories
from gibbsgraph.models.model import Model
from gibbsgraph.observables.base.observer import Observer

PATHWAY_TIME_COUNT = 101


class NucleationRate(Checked):
    """The rate of a rare transition.

    Attributes:
        data: `probability` by repeat and stage, `cycle_time` by repeat, and `interface` by stage.
        pathways: Independent successful paths, as `Trajectories` from the first interface to the condition.
            For direct runs they begin at the start.
    """

    def __init__(self, data: xr.Dataset, pathways: Trajectories) -> None:
        self.data, self.pathways = data, pathways

    @property
    def log_rate(self) -> float:
        """The natural logarithm of `rate`."""
        return float(self.data.attrs["log_rate"])

    @property
    def se(self) -> float:
        """The standard error of `log_rate`, which is about the relative error of `rate`."""
        return float(self.data.attrs["se"])

    @property
    def rate(self) -> float:
        """One over the mean first-passage time of the whole system."""
        return math.exp(self.log_rate)

    @property
    def model(self) -> Model:
        """The model of the transition."""
        return self.pathways.model

    def summary(self) -> pd.DataFrame:
        """Summarise the stages.

        Returns:
            By stage: the `interface` at which it starts, the `probability` of reaching the next one or the
            condition before the basin, and the `committor`, which is that of reaching the condition.
        """
        reached = self.data["probability"].cumprod("stage").mean("repeat").values
        earlier = np.append(1.0, reached[:-1])
        columns = {"probability": reached / earlier, "committor": reached[-1] / earlier}
        return pd.DataFrame({"interface": self.data["interface"].values.round(12)} | columns).rename_axis(
            "stage"
        )

    def groups(self) -> dict[str, xr.Dataset]:
        return {"pathways": self.pathways.data} | self.pathways.groups()

    @classmethod
    def from_groups(cls, data: xr.Dataset, groups: dict[str, xr.Dataset]) -> Self:
        return cls(data, Trajectories.from_groups(groups["pathways"].load(), groups))

    def _build_report(self) -> list[object]:
        attrs, is_direct = self.data.attrs, self.data.attrs["method"] == "direct"
        method = (
            "direct runs" if is_direct else f"repeats of forward flux sampling along {attrs['coordinate']}"
        )
        return [
            f"NucleationRate: ln rate = {self.log_rate:.2f} ± {self.se:.2f} (rate {self.rate:.3g}) to reach "
            f"{attrs['until']}, from {self.data.sizes['repeat']:,} {method}, in {attrs['events']:,} events.",
            self.problem,
            "" if is_direct else self.summary(),
        ]


def replay_pathways(
    dynamics: Dynamics, pathways: Sequence[tuple[np.ndarray, Events]], observer: Observer
) -> Trajectories:
    """Measure pathways, each given by its first edges and its events, at evenly spaced times."""
    nodes, g = dynamics.model.graph, Adjacency(dynamics.model.n)
    starts, histories = zip(*pathways, strict=True)
    event_times = [events.times() for events in histories]
    end_times = [float(times.max(initial=0)) for times in event_times]
    times = np.unique(np.linspace(0, max(end_times), PATHWAY_TIME_COUNT))
    rows, ends = np.zeros((len(pathways), len(times) + 1, observer.width + 1)), []
    for replica, (edges, events) in enumerate(pathways):
        graph, previous_count = nodes.with_edges(edges), 0
        counts = [*np.searchsorted(event_times[replica], times, "right"), len(events.pairs)]
        for row, count in enumerate(counts):
            graph, previous_count = apply_toggles(graph, events.pairs[previous_count:count]), count
            g.load(graph.edges)
            observer.record(g, rows[replica], row)
            rows[replica, row, -1] = count
        ends.append(graph.edges)
    data = build_dataset(observer, rows[:, :-1], times, times <= np.array(end_times)[:, None])
    data.attrs = dynamics.get_attributes()
    final = build_final_table(observer, rows[:, -1], ["until"] * len(pathways), end_times)
    models = {name: StoredModel.from_model(model) for name, model in dynamics.get_models().items()}
    return Trajectories(data, final, models, starts, ends, histories)
