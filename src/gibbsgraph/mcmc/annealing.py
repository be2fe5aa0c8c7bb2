"""Annealed importance sampling: a chain follows the weights exp(β · q + μ · edges) along a schedule."""

from typing import NamedTuple

import numpy as np

from gibbsgraph.compiled.arrays import Floats
from gibbsgraph.compiled.jit import kernel
from gibbsgraph.mcmc.bias import Bias
from gibbsgraph.mcmc.chain import Chain
from gibbsgraph.parallel import CancellationToken, get_cancellation_token


class Schedule(NamedTuple):
    inverse_temperatures: Floats  # β
    edge_fields: Floats  # μ

    def reverse_order(self) -> "Schedule":
        return Schedule(self.inverse_temperatures[::-1].copy(), self.edge_fields[::-1].copy())


def run_annealing(chain: Chain, schedule: Schedule, steps: int) -> float:
    """Follow `schedule` in about `steps` steps, and return the log importance weight.

    Its exponential has the mean Z(last) / Z(first), if the chain starts at equilibrium in the first entry.
    """
    chain.state.bias = Bias.from_slopes()
    stage_steps = max(1, round(steps / len(schedule.edge_fields)))
    log_weight = _follow_schedule(chain, *schedule, stage_steps, get_cancellation_token())
    chain.state.bias = Bias()
    return log_weight


@kernel
def _follow_schedule(
    chain: Chain, betas: Floats, fields: Floats, stage_steps: int, cancellation: CancellationToken
) -> float:
    state, total = chain.state, 0.0
    for stage in range(1, len(betas)):
        total += (betas[stage] - betas[stage - 1]) * state.log_weight
        total += (fields[stage] - fields[stage - 1]) * state.g.edge_count
        state.bias.log_weight_slope, state.bias.edge_slope = betas[stage] - 1, fields[stage]
        chain._run_steps(stage_steps, cancellation)
    return total


def concatenate_schedules(*schedules: Schedule) -> Schedule:
    return Schedule(*(np.concatenate(parts) for parts in zip(*schedules, strict=True)))
