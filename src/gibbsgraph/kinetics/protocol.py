"""The validated arguments of one kinetic run, its tasks and the assembly of its result."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from gibbsgraph import limits
from gibbsgraph.compiled.arrays import Int64s
from gibbsgraph.compiled.random import derive_seed
from gibbsgraph.errors import InputError, validate_integer
from gibbsgraph.graphs.graph import is_graph_collection
from gibbsgraph.io.result import StoredModel
from gibbsgraph.jobs.job import Task
from gibbsgraph.kinetics.dynamics import Dynamics
from gibbsgraph.kinetics.event_loop import NO_LIMIT, Trajectory
from gibbsgraph.kinetics.history import Events
from gibbsgraph.kinetics.processes import PROCESSES
from gibbsgraph.kinetics.replica import ReplicaRecord, StopCriteria, run_replica
from gibbsgraph.kinetics.schedule import build_segments
from gibbsgraph.kinetics.tables import build_dataset, build_final_table, create_observer
from gibbsgraph.kinetics.trajectories import Trajectories
from gibbsgraph.mcmc.initial_states import build_initial_graphs
from gibbsgraph.models.edge_limit import check_expected_edges
from gibbsgraph.models.model import Model

TYPICAL_TIME_COUNT = 100  # estimates the size of a result on the default grid


class Protocol:
    """What `evolve` is asked to simulate. The arguments are those of `evolve`."""

    def __init__(
        self,
        model: Model,
        process: str = "lergm",
        rate: float = 1.0,
        start: Any = None,
        time: float | None = None,
        events: int | None = None,
        replicas: int = 1,
        at: Any = None,
        observe: Any = None,
        dissolution: Any = None,
        formation: Any = None,
        schedule: Any = None,
        until: Any = None,
        history: bool = True,
    ) -> None:
        self.dynamics = Dynamics(model, process, rate, formation, dissolution)
        model = self.dynamics.model
        self.segments = build_segments(self.dynamics, schedule)
        self.replicas = validate_integer("replicas", replicas, minimum=1)
        limits.REPLICAS.check(self.replicas)
        self.stops = StopCriteria.from_arguments(time, events, until, at)
        self.observe, self.until, self.history, self.has_default_times = observe, until, history, at is None
        if history and self.stops.events < NO_LIMIT and time is None and until is None:
            limits.KEPT_EVENTS.check(self.stops.events * self.replicas)
        start = list(start) if is_graph_collection(start) else start
        if isinstance(start, list) and len(start) != replicas:
            raise InputError(
                f"start lists {len(start)} graphs for {replicas} replicas. Give one, or one for each."
            )
        starts = start if isinstance(start, list) else ["empty" if start is None else start]
        graphs = build_initial_graphs(model, starts, len(starts))
        self.starts = [self.dynamics.check_graph(graph, "The start") for graph in graphs]
        if self.stops.events == NO_LIMIT and until is None and len(self.segments) == 1:
            self._check_expected_edges()
        self.observer = create_observer(observe, model.graph)
        time_count = TYPICAL_TIME_COUNT if at is None else len(self.stops.at)
        self.value_count = self.replicas * self.observer.width * time_count
        limits.DENSE_VALUES.check(self.value_count)

        rate_models = {"model": model, "formation": formation, "dissolution": dissolution}
        self.schedule = [(segment.start_time, segment.dynamics.model) for segment in self.segments[1:]]
        self.settings: dict[str, Any] = rate_models | {"process": self.dynamics.process, "rate": rate}
        self.settings |= {"start": self.starts, "history": history, "time": time, "events": events}
        self.settings |= {"until": until, "at": at, "observe": observe}
        if self.schedule:  # a store without a schedule has no such setting
            self.settings["schedule"] = self.schedule

    def _check_expected_edges(self) -> None:
        """Refuse at once a model of independent pairs whose graph would exceed the limit on edges."""
        dynamics = self.dynamics
        if dynamics.process not in ("lergm", "mass_action", "ci", "ctergm"):
            return
        process = PROCESSES[dynamics.process](dynamics.model)

        def compute_edge_probability(delta: float) -> float:
            log_formation = process.compute_log_rate(delta, True)
            log_total = np.logaddexp(log_formation, process.compute_log_rate(-delta, False))
            exponent = dynamics.rate * self.stops.time * math.exp(min(log_total, 700))
            return -math.exp(log_formation - log_total) * math.expm1(-exponent)

        check_expected_edges(dynamics.model, compute_edge_probability)

    def generate_tasks(
        self, seed: np.random.SeedSequence, running: set[Trajectory], total_replicas: int
    ) -> Iterator[Task]:
        """Yield the task of each replica. `running` and `total_replicas` are shared by the whole job."""
        arguments = self.segments, self.stops, self.observe, self.until, self.history, total_replicas, running
        for replica in range(self.replicas):
            edges = self.starts[replica % len(self.starts)].edges
            yield partial(run_replica, *arguments, edges, derive_seed(seed, "replica", replica))

    def select_time_indices(self, records: Sequence[ReplicaRecord]) -> Int64s:
        """Return the indices of the observation times to keep. The default grid is cut to `records`."""
        indices = np.arange(len(self.stops.at))
        if not self.has_default_times:
            return indices
        last = int(np.searchsorted(self.stops.at, max(record.time for record in records), "right"))
        return np.union1d([0], indices[min(last, *(record.first for record in records)) - 1 : last])

    def build_result(
        self, records: Sequence[ReplicaRecord], time_indices: Int64s, seed: np.random.SeedSequence
    ) -> Trajectories:
        data = self._build_dataset(records, time_indices)
        data.attrs = {"seed": str(seed.entropy)} | self.dynamics.get_attributes()
        models = {name: StoredModel.from_model(model) for name, model in self.dynamics.get_models().items()}
        final = build_final_table(
            self.observer,
            np.array([record.rows[-1] for record in records]),
            [record.ending for record in records],
            [record.time for record in records],
        )
        return Trajectories(
            data,
            final,
            models,
            [graph.edges for graph in self.starts],
            [record.edges for record in records],
            [Events(record.pairs, record.log_waits) for record in records] if self.history else None,
            [(time, StoredModel.from_model(model)) for time, model in self.schedule],
        )

    def _build_dataset(self, records: Sequence[ReplicaRecord], time_indices: Int64s) -> xr.Dataset:
        table = np.zeros((len(records), len(time_indices), self.observer.width + 1))
        is_observed = np.zeros(table.shape[:2], bool)
        for replica, record in enumerate(records):
            row_indices, last = np.maximum(time_indices - record.first + 1, 0), len(record.rows) - 1
            is_observed[replica] = (row_indices < last) | (record.ending == "stuck")
            table[replica] = record.rows[np.minimum(row_indices, last)]
        return build_dataset(self.observer, table, self.stops.at[time_indices], is_observed)
