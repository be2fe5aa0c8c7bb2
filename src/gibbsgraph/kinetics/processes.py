"""The processes: how the rate of an event follows from Δ = q(after) − q(before)."""

import math
import numbers
from typing import Any, ClassVar

from gibbsgraph.compiled.jit import inline
from gibbsgraph.compiled.structs import Struct, virtual
from gibbsgraph.errors import InputError, validate_finite
from gibbsgraph.models.model import Model, align_model
from gibbsgraph.terms.stars import edges

PROCESSES: dict[str, type["Process"]] = {}


class Process(Struct):
    """An event has the rate A · exp(`compute_log_rate` + `compute_log_state_factor`).

    Each subclass is registered in `PROCESSES` under its class name.
    """

    # The types of `formation` and `dissolution`. If there are any, exactly one must be specified.
    accepted_arguments: ClassVar[dict[str, type]] = {}

    pair_count: float  # the number of free pairs
    log_reference_per_edge: float

    def __init_subclass__(cls) -> None:
        PROCESSES[cls.__name__] = cls

    def __init__(self, model: Model) -> None:
        self.pair_count = max(model.sample_space.pair_count, 1)
        self.log_reference_per_edge = model.log_reference_per_edge

    @virtual
    def compute_log_rate(self, delta: float, is_formation: bool) -> float:
        """Return the part of the log rate that depends on the event's Δ. It is non-decreasing in Δ."""
        return delta

    @virtual
    def compute_log_state_factor(self, log_weight: float) -> float:
        """Return the part of the log rate that depends on q(before), and so is equal for all pairs."""
        return 0.0

    @classmethod
    def resolve_models(cls, model: Model, formation: Any, dissolution: Any) -> tuple[Model, Model]:
        """Return the models for formation and dissolution. A constant log rate is an edges-only model."""
        arguments = {"formation": formation, "dissolution": dissolution}
        specified = {name: value for name, value in arguments.items() if value is not None}
        valid_names = [
            name
            for name, value in specified.items()
            if isinstance(value, cls.accepted_arguments.get(name, ()))
        ]
        if not len(specified) == len(valid_names) == bool(cls.accepted_arguments):
            alternatives = [
                f"{k}=<{'a Model' if v is Model else 'a log rate'}>"
                for k, v in cls.accepted_arguments.items()
            ]
            raise InputError(
                f"The process {cls.__name__!r} takes "
                + (" or ".join(alternatives) or "neither formation nor dissolution")
                + ". A second model goes with 'cstergm', a constant dissolution with 'cdcstergm', "
                "and a constant formation with 'cfcstergm'."
            )
        for name, value in specified.items():
            if not isinstance(value, Model):
                energy = validate_finite(name, value) * (-1 if name == "formation" else 1)
                specified[name] = Model(energy * edges(), model.graph)
            elif value.n != model.n:
                raise InputError(f"The {name} model has {value.n} nodes, but the other has {model.n}.")
            else:
                specified[name] = align_model(value, model.graph, f"The {name} model")
        return specified.get("formation", model), specified.get("dissolution", model)


@inline
def _compute_log_logistic(x: float) -> float:
    return min(x, 0.0) - math.log1p(math.exp(-abs(x)))


class lergm(Process):
    """1 / (1 + e^−Δ): the longitudinal ERGM, which Huang, Diessner and Butts use."""

    def compute_log_rate(self, delta: float, is_formation: bool) -> float:
        return _compute_log_logistic(delta)


class mass_action(Process):
    """`lergm` of the energy alone, with formation slowed by the reference's factor per edge, c/N."""

    def compute_log_rate(self, delta: float, is_formation: bool) -> float:
        if is_formation:
            return self.log_reference_per_edge + _compute_log_logistic(delta - self.log_reference_per_edge)
        return _compute_log_logistic(delta + self.log_reference_per_edge)


class ci(Process):
    """min(1, e^Δ): change inhibition."""

    def compute_log_rate(self, delta: float, is_formation: bool) -> float:
        return min(delta, 0.0)


class crsaom(Process):
    """e^q(after): the competing-rate stochastic actor-oriented model."""

    def compute_log_state_factor(self, log_weight: float) -> float:
        return log_weight


class ds(Process):
    """e^−q(before) / C(N, 2): differential stability."""

    def compute_log_rate(self, delta: float, is_formation: bool) -> float:
        return 0.0

    def compute_log_state_factor(self, log_weight: float) -> float:
        return -log_weight - math.log(self.pair_count)


class ctergm(Process):
    """e^Δ: the continuum temporal ERGM. Its stationary log weight is 2q."""


class cstergm(Process):
    """e^Δ of one model for formation and of another for dissolution. Stationary q is their sum."""

    accepted_arguments: ClassVar[dict[str, type]] = {"dissolution": Model, "formation": Model}


class cdcstergm(Process):
    """Edges form at e^Δ, and dissolve at a constant rate."""

    accepted_arguments: ClassVar[dict[str, type]] = {"dissolution": numbers.Real}


class cfcstergm(Process):
    """Edges dissolve at e^Δ, and form at a constant rate."""

    accepted_arguments: ClassVar[dict[str, type]] = {"formation": numbers.Real}
