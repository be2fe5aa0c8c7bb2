"""The result of `evolve`."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from gibbsgraph import limits
from gibbsgraph.display import Table
from gibbsgraph.errors import InputError, validate_index
from gibbsgraph.graphs.cover import from_cover, to_cover
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.io.result import Result, StoredModel
from gibbsgraph.io.stored_graphs import GraphList, edge_lists_from_dataset, edge_lists_to_dataset
from gibbsgraph.kinetics.frames import convert_frames, read_replicas
from gibbsgraph.kinetics.history import Events, apply_toggles
from gibbsgraph.kinetics.tables import build_dataset, build_final_table, create_observer
from gibbsgraph.models.model import Model
from gibbsgraph.parallel import run_tasks

OBSERVED = "observed"  # the `process` of frames


class Trajectories(Result):
    """Replicas of one kinetic process, or observed frames.

    Attributes:
        data: `events` and each observable over (replica, time). It is NaN after a replica has ended.
        final: A row for each replica: its `ending` ("time", "events", "until" or "stuck"), its last `time`,
            its count of `events`, and the last value of each scalar observable.
        graphs: The last graph of each replica.
    """

    def __init__(
        self,
        data: xr.Dataset,
        final: pd.DataFrame,
        models: dict[str, StoredModel],
        starts: Sequence[np.ndarray],
        ends: Sequence[np.ndarray],
        histories: Sequence[Events] | None,
        schedule: Sequence[tuple[float, StoredModel]] = (),
    ) -> None:
        self._schedule = schedule
        self.data, self.final, self.stored_models, self._histories = data, final, models, histories
        self._starts, self.graphs = (GraphList(models["model"].graph, edges) for edges in (starts, ends))

    @classmethod
    def from_frames(cls, frames: Any, times: ArrayLike, observe: Any = None) -> Self:
        """Convert observed graphs to trajectories, so that every analysis and plot of `evolve` takes them.

        Each pair that differs between two frames is one event, at the time of the later frame.
        Dissolutions come before formations.

        Args:
            frames: A list of graphs on the same nodes, or a list with one such list for each replica.
            times: The time of each frame, in increasing order.
            observe: What to measure on each frame, as in `evolve`.

        Returns:
            Trajectories that have a history, but no `model`.

        Raises:
            InputError: If the frames have different nodes, or there is not one time for each.
        """
        times = validate_times(times, "times")
        replicas = read_replicas(frames, len(times))
        nodes = replicas[0][0].with_edges(())
        observer = create_observer(observe, nodes)
        limits.DENSE_VALUES.check(len(replicas) * len(times) * observer.width)
        rows = np.zeros((len(replicas), len(times), observer.width + 1))
        converted = [
            convert_frames(graphs, times, observer, replica_rows)
            for graphs, replica_rows in zip(replicas, rows, strict=True)
        ]
        starts, ends, histories = zip(*converted, strict=True)
        data = build_dataset(observer, rows, times, np.ones(rows.shape[:2], bool))
        final = build_final_table(observer, rows[:, -1], ["time"] * len(rows), [times[-1]] * len(rows))
        models = {"model": StoredModel.from_model(Model(0, nodes))}  # stores the nodes
        return cls(data.assign_attrs(process=OBSERVED), final, models, starts, ends, histories)

    @property
    def is_observed(self) -> bool:
        """Whether these trajectories were made by `from_frames`."""
        return self.data.attrs["process"] == OBSERVED

    @property
    def start_time(self) -> float:
        """The time of the first frame, or 0 for simulated trajectories."""
        return float(self.data["time"][0]) if self.is_observed else 0.0

    @property
    def model(self) -> Model:
        """The model that was evolved."""
        if self.is_observed:
            raise InputError("Observed frames have no model. Estimate one with fit.")
        return self.stored_models["model"].model

    @property
    def schedule(self) -> list[tuple[float, Model]]:
        """The time and the model of each change of model."""
        return [(time, stored.model) for time, stored in self._schedule]

    def summary(self) -> pd.DataFrame:
        """Summarise the scalar observables over the replicas that have a value.

        Returns:
            `mean`, `sd`, `se` and the count of `replicas`, by time and observable.
        """
        scalars = self.data.drop_dims(set(self.data.dims) - {"replica", "time"}).to_dataframe()
        values = scalars.rename_axis(columns="observable").stack(future_stack=True)  # keeps NaN
        table = values.groupby(["time", "observable"], sort=False).agg(["mean", "std", "sem", "count"])
        return table.set_axis(["mean", "sd", "se", "replicas"], axis="columns")

    def start(self, replica: int = 0) -> Graph:
        """Return the initial graph of a replica.

        Args:
            replica: The index of the replica.
        """
        return self._starts[
            validate_index("replica", replica, self.data.sizes["replica"]) % len(self._starts)
        ]

    def events(self, replica: int = 0) -> Events:
        """A replica's history as it is stored."""
        if self._histories is None:
            raise InputError("This needs the events, which were not kept. Evolve with history=True.")
        events = self._histories[validate_index("replica", replica, self.data.sizes["replica"])]
        if not self.is_observed:
            return events
        counts = np.diff(self.data["events"].values[replica], prepend=0).astype(np.int64)
        return events._replace(frame_times=np.repeat(self.data["time"].values, counts))

    def history(self, replica: int = 0) -> pd.DataFrame:
        """Return a row for each event: `time`, `i`, `j`, `formed` and `log_wait`. An arc goes from i to j.

        `log_wait` is exact even where `time` is too large to resolve the waiting time.

        Args:
            replica: The index of the replica.

        Raises:
            InputError: If the history was not kept.
        """
        events = self.events(replica)
        i, j = np.sort(events.pairs, axis=1).T
        columns = {"time": events.times(), "i": i, "j": j % self.graphs.nodes.n, "formed": events.formed()}
        return pd.DataFrame(columns | {"log_wait": events.log_waits}).rename_axis("event")

    def graph(self, replica: int = 0, time: float | None = None) -> Graph:
        """Return the graph of a replica at one time.

        Args:
            replica: The index of the replica.
            time: By default, the end of the replica.

        Raises:
            InputError: If `time` is outside the run, or is specified and the history was not kept.
        """
        if time is None:
            return self.graphs[validate_index("replica", replica, self.data.sizes["replica"])]
        return next(self.snapshots([time], replica))

    def snapshots(self, times: ArrayLike, replica: int = 0) -> Iterator[Graph]:
        """Iterate over the graphs of a replica at many times.

        Args:
            times: The times. Increasing order is fastest.
            replica: The index of the replica.

        Yields:
            The graph at each time.

        Raises:
            InputError: If a time is outside the run, or the history was not kept.
        """
        graph, pairs, applied_count = to_cover(self.start(replica)), self.events(replica).pairs, 0
        for count in self.count_events(times, replica):
            graph = apply_toggles(graph, pairs[min(applied_count, count) : max(applied_count, count)])
            applied_count = count
            yield from_cover(graph)

    def count_events(self, times: ArrayLike, replica: int = 0) -> np.ndarray:
        """Return the number of events of a replica up to each of `times`."""
        times, start, end = np.ravel(times), self.start_time, self.get_end_time(replica)
        if times.dtype.kind not in "iuf" or not ((times >= start) & (times <= end)).all():
            raise InputError(f"Replica {replica} covers the times from {start:g} to {end:g}, not {times}.")
        return np.searchsorted(self.events(replica).times(), times, "right") * (times > 0)

    def get_end_time(self, replica: int = 0) -> float:
        """Return the last time at which a replica's graph is known: inf in an absorbing state."""
        final = self.final.iloc[validate_index("replica", replica, self.data.sizes["replica"])]
        return np.inf if final["ending"] == "stuck" else float(final["time"])

    def concatenate_replicas(self, build_table: Callable[[int], pd.DataFrame]) -> pd.DataFrame:
        """Concatenate `build_table(replica)` over all replicas, with a leading `replica` column."""
        tables = run_tasks([partial(build_table, replica) for replica in self.final.index])
        table = pd.concat(tables, ignore_index=True)
        table.insert(0, "replica", np.repeat(self.final.index, [len(part) for part in tables]))
        return table

    def groups(self) -> dict[str, xr.Dataset]:
        numbers = self.final.drop(columns=["ending", "events"])
        final = xr.Dataset(
            {
                "ending": ("replica", self.final["ending"].to_numpy(str)),
                "events": ("replica", self.final["events"].to_numpy()),
                "value": (("replica", "quantity"), numbers.to_numpy(float)),
                "name": ("quantity", numbers.columns.to_numpy(str)),
            }
        )
        groups = {name: model.to_dataset() for name, model in self.stored_models.items()} | {
            "final": final,
            "starts": edge_lists_to_dataset(self._starts.edge_lists),
            "graphs": edge_lists_to_dataset(self.graphs.edge_lists),
        }
        if self._schedule:
            descriptions = json.dumps([stored.description for _, stored in self._schedule], default=repr)
            times = ("step", [time for time, _ in self._schedule])
            groups["schedule"] = xr.Dataset({"time": times}, attrs={"models": descriptions})
        if self._histories is not None:
            pairs, log_waits, _ = zip(*self._histories, strict=True)
            history = edge_lists_to_dataset(pairs).assign(log_wait=("edge", np.concatenate(log_waits)))
            groups["history"] = history.rename(edge="event", graph="replica", edge_count="event_count")
        return groups

    @classmethod
    def from_groups(cls, data: xr.Dataset, groups: dict[str, xr.Dataset]) -> Self:
        names = ["model", *{"formation", "dissolution"}.intersection(groups)]
        models, stored = {name: StoredModel.from_dataset(groups[name]) for name in names}, groups["final"]
        final = pd.DataFrame(stored["value"].values, columns=stored["name"].values.tolist())
        final.insert(0, "ending", stored["ending"].values.tolist())
        final.insert(2, "events", stored["events"].values)
        starts, ends = (edge_lists_from_dataset(groups[name]) for name in ("starts", "graphs"))
        histories = (
            _read_histories(groups["history"], to_cover(models["model"].graph).n)
            if "history" in groups
            else None
        )
        schedule = _read_schedule(groups["schedule"], models["model"].graph) if "schedule" in groups else ()
        return cls(data, final.rename_axis("replica"), models, starts, ends, histories, schedule)

    def _build_report(self) -> list[object]:
        replicas, events = len(self.final), self.final["events"].sum()
        return [
            f"Trajectories: {replicas:,} × {self.data.attrs['process']}, {events:,} events. At the end:",
            Table(self.final.T, max_cols=6),
        ]


def as_trajectories(paths: Any) -> Trajectories:
    if not isinstance(paths, Trajectories):
        raise InputError(
            f"Expected the result of evolve or of Trajectories.from_frames, not {type(paths).__name__}."
        )
    return paths


def validate_times(at: Any, name: str = "at") -> np.ndarray:
    times = np.atleast_1d(at)
    is_list = times.ndim == 1 and times.size and times.dtype.kind in "iuf"
    if not (is_list and np.isfinite(times).all() and times[0] >= 0 and (times[1:] > times[:-1]).all()):
        raise InputError(
            f"{name} must list one or more finite times from 0 on, in strictly increasing order."
        )
    return times.astype(float)


def _read_schedule(stored: xr.Dataset, graph: Graph) -> list[tuple[float, StoredModel]]:
    models = (StoredModel(description, graph) for description in json.loads(stored.attrs["models"]))
    return list(zip(stored["time"].values.tolist(), models, strict=True))


def _read_histories(stored: Any, n: int) -> list[Events]:
    pairs, offsets = stored["ends"].values.astype(np.int32), np.cumsum(stored["event_count"].values)[:-1]
    if ((pairs < 0) | (pairs >= n)).any() or np.equal(*pairs.T).any():
        raise InputError("The file is damaged: its history holds pairs that its graph does not have.")
    return list(map(Events, np.split(pairs, offsets), np.split(stored["log_wait"].values, offsets)))
