"""Non-reversible parallel tempering (Syed, Bouchard-Côté, Deligiannidis and Doucet, 2022).

Replicas sample exp(β · q) from β = 1 down to 0, where every graph is equally likely. Adjacent replicas
exchange their β, alternately in the even and in the odd pairs.
"""

import math
from collections.abc import Sequence

import numpy as np

from gibbsgraph.compiled.arrays import Floats, FloatTable, Int32s
from gibbsgraph.compiled.jit import kernel
from gibbsgraph.compiled.random import Random
from gibbsgraph.compiled.structs import Struct
from gibbsgraph.mcmc.bias import Bias
from gibbsgraph.mcmc.chain import Chain, TraceBuffer
from gibbsgraph.observables.base.observer import Observer
from gibbsgraph.parallel import CancellationToken, get_cancellation_token, run_checkpointed


class ReplicaLadder(Struct):
    """In one scan, each chain makes `scan_steps` steps and then half of the exchanges are proposed."""

    chains: list[Chain]
    chain_indices: Int32s  # by level, from β = 1 to β = 0
    inverse_temperatures: Floats  # by level
    random: Random
    scan_steps: int
    scan_count: int
    rejection_sums: Floats  # of the exchange between each level and the next, since the last adaptation
    has_melted: Int32s  # by chain: whether it has been at β = 0 since it was last at β = 1
    round_trip_count: int  # since the start of the last call of `draw`
    level_log_weights: FloatTable  # q by (draw, level), in the last call of `draw`
    never: CancellationToken  # a scan is not interrupted

    def __init__(
        self, chains: Sequence[Chain], scale: float, scan_steps: int, seed: np.random.SeedSequence
    ) -> None:
        """`scale` is the largest change in the log weight that one move makes."""
        self.chains, self.scan_steps, self.random, self.scale = (
            list(chains),
            scan_steps,
            Random(seed),
            scale + 1,
        )
        self.chain_indices = np.arange(len(chains), dtype=np.int32)
        self.has_melted, self.never = np.zeros(len(chains), np.int32), CancellationToken()
        for chain in chains:
            chain.state.bias = Bias.from_slopes()
        self._set_levels(np.linspace(math.log1p(self.scale), 0, len(chains)))

    def _set_levels(self, log_levels: Floats) -> None:
        self.inverse_temperatures = np.concatenate([[1], np.expm1(log_levels[1:-1]) / self.scale, [0]])
        self.rejection_sums = np.zeros(len(self.chains) - 1)

    def adapt_levels(self) -> None:
        """Space the levels so that all exchanges are rejected equally often."""
        rejections = self.rejection_sums + 0.02 * self.rejection_sums.mean() + 1e-9
        cumulative = np.concatenate([[0], np.cumsum(rejections)])
        targets = np.linspace(0, cumulative[-1], len(cumulative))
        self._set_levels(np.interp(targets, cumulative, np.log1p(self.scale * self.inverse_temperatures)))

    def draw(
        self, observer: Observer, draws: int, thin: int, kept: Sequence[int] | np.ndarray = ()
    ) -> TraceBuffer:
        """Record the replica at β = 1 after every `thin` scans."""
        buffer = TraceBuffer(observer.allocate_table(draws), np.array(kept, int), 64)
        self.round_trip_count, self.level_log_weights = 0, np.zeros((draws, len(self.chains)))
        first_scan = self.scan_count

        def run_remaining() -> None:
            self._run_scans(observer, buffer, first_scan, thin, get_cancellation_token())

        name = self.random.a, self.random.counter, draws, thin, list(map(int, kept))
        run_checkpointed(run_remaining, [self, observer, buffer], name)
        return buffer

    @kernel
    def _run_scans(
        self,
        observer: Observer,
        buffer: TraceBuffer,
        first_scan: int,
        thin: int,
        cancellation: CancellationToken,
    ) -> None:
        while buffer.count < len(buffer.log_weights) and not cancellation.requested:
            self._run_scan()
            if (self.scan_count - first_scan) % thin == 0:
                for level, index in enumerate(self.chain_indices):
                    self.level_log_weights[buffer.count, level] = self.chains[index].state.log_weight
                buffer.record(self.chains[self.chain_indices[0]].state, observer, buffer.count)

    @kernel
    def _run_scan(self) -> None:
        betas, indices = self.inverse_temperatures, self.chain_indices
        for level, index in enumerate(indices):
            self.chains[index].state.bias.log_weight_slope = betas[level] - 1
            self.chains[index]._run_steps(self.scan_steps, self.never)
        for level in range(len(indices) - 1):
            colder, hotter = indices[level], indices[level + 1]
            difference = self.chains[hotter].state.log_weight - self.chains[colder].state.log_weight
            probability = math.exp(min((betas[level] - betas[level + 1]) * difference, 0.0))
            if (level + self.scan_count) % 2 == 0:
                self.rejection_sums[level] += 1 - probability
                if self.random.draw_uniform() < probability:
                    indices[level], indices[level + 1] = hotter, colder
        self.round_trip_count += self.has_melted[indices[0]]
        self.has_melted[indices[0]], self.has_melted[indices[len(indices) - 1]] = 0, 1
        self.scan_count += 1
