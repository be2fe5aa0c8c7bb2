"""Schedules: models that replace each other at fixed times."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from gibbsgraph import limits
from gibbsgraph.errors import InputError, validate_positive
from gibbsgraph.jobs.identity import compute_digest
from gibbsgraph.kinetics.dynamics import Dynamics, have_same_free_pairs
from gibbsgraph.models.model import Model, align_model

_FORMAT = "schedule must list (time, model) pairs, such as [(10.0, model)] or [(10.0, {'temperature': 0.2})]"


class Segment(NamedTuple):
    """A time interval with constant rates."""

    start_time: float
    end_time: float
    dynamics: Dynamics


def build_segments(dynamics: Dynamics, schedule: Any) -> list[Segment]:
    """Validate the `schedule` of `evolve`, and return the segments of a run that starts under `dynamics`."""
    try:
        steps = [(time, change) for time, change in (() if schedule is None else schedule)]
    except (TypeError, ValueError):
        raise InputError(f"{_FORMAT}.") from None
    limits.SCHEDULE_STEPS.check(len(steps))
    segments = [Segment(0.0, math.inf, dynamics)]
    for time, change in steps:
        previous = segments[-1]
        if validate_positive("A time in schedule", time) <= previous.start_time:
            raise InputError(
                f"The times in schedule must increase, but {time:g} follows {previous.start_time:g}."
            )
        model = previous.dynamics.model.replace(**change) if isinstance(change, Mapping) else change
        if not isinstance(model, Model):
            raise InputError(f"{_FORMAT}, but has a {type(change).__name__} at time {time:g}.")
        model = align_model(model, dynamics.model.graph, f"The model at time {time:g} in schedule")
        if not _has_same_graphs(model, dynamics.model):
            raise InputError(
                f"The model at time {time:g} in schedule has other nodes or constraints than the first.",
                "Change only the energies, the temperature and the concentration.",
            )
        segments[-1] = previous._replace(end_time=float(time))
        segments.append(Segment(float(time), math.inf, dynamics.replace_model(model)))
    return segments


def _has_same_graphs(model: Model, reference: Model) -> bool:
    minimal_graphs = (each.sample_space.build_minimal_graph() for each in (model, reference))
    return (
        np.array_equal(model.degree_bounds, reference.degree_bounds)
        and have_same_free_pairs(model, reference)
        and len({compute_digest(nodes=graph) for graph in minimal_graphs}) == 1
    )
