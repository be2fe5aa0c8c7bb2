"""Steered sampling: moving a harmonic restraint along a bias coordinate, and measuring the work."""

from typing import NamedTuple

import numpy as np

from gibbsgraph.compiled.arrays import Floats
from gibbsgraph.compiled.jit import kernel
from gibbsgraph.compiled.structs import Struct
from gibbsgraph.mcmc.chain import Chain, TraceBuffer
from gibbsgraph.observables.base.observer import Observer
from gibbsgraph.parallel import CancellationToken, get_cancellation_token

UPDATE_INTERVAL = 16  # steps between updates of the restraint center
STAGE_COUNT = 1000
MIN_STEERING_STEPS = 2 * STAGE_COUNT * UPDATE_INTERVAL


class SteeredRun(NamedTuple):
    """The restraint center, grid coordinate and cumulative work in kT, at the middle of each stage."""

    restraint_centers: Floats
    coordinates: Floats
    work: Floats
    total_work: float
    trace_buffer: TraceBuffer


def run_steered_chain(
    chain: Chain, observer: Observer, target_center: float, steps: int, is_recorded: bool = False
) -> SteeredRun:
    """Move the restraint center to `target_center` at constant speed, in about `steps` steps."""
    trace_buffer = TraceBuffer(observer.allocate_table(STAGE_COUNT if is_recorded else 0), [], 0)
    updates_per_stage = 2 * max(1, round(steps / (2 * STAGE_COUNT * UPDATE_INTERVAL)))
    steering = _SteeringState(
        updates_per_stage,
        (target_center - chain.state.bias.restraint_center) / (STAGE_COUNT * updates_per_stage),
    )
    name = "drag", float(target_center), updates_per_stage, is_recorded  # a key of stored checkpoints
    chain.run_segment(
        lambda: steering.run_remaining(chain, observer, trace_buffer, get_cancellation_token()),
        [steering, trace_buffer],
        name,
    )
    return SteeredRun(
        steering.restraint_centers, steering.coordinates, steering.work, steering.total_work, trace_buffer
    )


class _SteeringState(Struct):
    """The resumable state of a steered run."""

    updates_per_stage: int
    shift: float  # of the restraint center, per update
    update_count: int
    total_work: float
    restraint_centers: Floats
    coordinates: Floats
    work: Floats
    unset_token: CancellationToken  # never cancelled, so that an update is atomic

    def __init__(self, updates_per_stage: int, shift: float) -> None:
        self.updates_per_stage, self.shift, self.unset_token = updates_per_stage, shift, CancellationToken()
        self.restraint_centers, self.coordinates, self.work = (np.zeros(STAGE_COUNT) for _ in range(3))

    @kernel
    def run_remaining(
        self, chain: Chain, observer: Observer, trace_buffer: TraceBuffer, cancellation: CancellationToken
    ) -> None:
        state, bias = chain.state, chain.state.bias
        while (
            self.update_count < len(self.restraint_centers) * self.updates_per_stage
            and not cancellation.requested
        ):
            stage, update = divmod(self.update_count, self.updates_per_stage)
            if 2 * update == self.updates_per_stage:
                self.restraint_centers[stage], self.coordinates[stage] = (
                    bias.restraint_center,
                    state.get_coordinate(),
                )
                self.work[stage] = self.total_work
                if len(trace_buffer.log_weights):
                    trace_buffer.record(state, observer, stage)
            chain._run_steps(UPDATE_INTERVAL // 2, self.unset_token)
            self.total_work -= bias.compute_restraint_energy(state.get_coordinate())
            bias.restraint_center += self.shift
            self.total_work += bias.compute_restraint_energy(state.get_coordinate())
            chain._run_steps(UPDATE_INTERVAL // 2, self.unset_token)
            self.update_count += 1
