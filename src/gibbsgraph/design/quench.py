"""Quenches: a fixed number of tie/no-tie steps from the empty graph, which defines a fibril yield."""

import math
import threading
from functools import partial
from typing import Any

import numpy as np

from gibbsgraph import limits
from gibbsgraph.compiled.random import Seed, derive_seed
from gibbsgraph.design.quench_result import Quench
from gibbsgraph.errors import InputError, validate_integer
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.io.result import StoredModel
from gibbsgraph.mcmc.chain import Chain
from gibbsgraph.mcmc.chain_state import ChainState
from gibbsgraph.mcmc.moves.tie_no_tie import TieNoTie
from gibbsgraph.models.model import Model, as_model
from gibbsgraph.observables.base.observer import Observer
from gibbsgraph.observables.fibrils import build_yield_observable
from gibbsgraph.parallel import run_tasks
from gibbsgraph.progress import create_progress_bar

STEPS_PER_CYCLE = 4096  # steps between checks for cancellation


def quench(
    model: Model,
    kind: Any,
    steps: int | None = None,
    replicas: int = 16,
    seed: Seed = None,
    observe: Any = ("edges", "components"),
    start: Any = None,
    workers: int | None = None,
    *,
    progress: bool = False,
) -> Quench:
    """Measure the yield of a fibril type or a template after a fixed number of tie/no-tie steps.

    The yield depends on the step count and on these moves. It is not an equilibrium value, so convergence is
    not checked.

    Args:
        model: The model to quench.
        kind: The fibril type, one of `fibrils.KINDS`; or a template graph, or a `template_fraction`.
        steps: Steps for each replica. By default the power of two nearest to 440 N², 2^20 at N = 48.
        replicas: The number of independent quenches.
        seed: Fixes the result for any number of workers.
        observe: Further observables to measure on the final graphs.
        start: The initial graph, such as a seed fibril among monomers. By default it is empty.
        workers: The number of threads. By default, one for each core.
        progress: Whether to show a progress bar.

    Returns:
        The yield, the observables and the final graph of each replica.

    Raises:
        InputError: If an argument is invalid, or the model conserves edges or degrees.

    Examples:
        >>> from gibbsgraph import models
        >>> quench(models.fibril("1-ribbon", n=24), "1-ribbon", replicas=4, seed=1).yields.shape
        (4,)
    """
    model, seed, measure = as_model(model), derive_seed(seed), build_yield_observable(kind)
    step_count, replicas = get_step_count(model, steps), validate_integer("replicas", replicas, minimum=1)
    limits.QUENCHES.check(replicas)
    initial_graph = model.graph.with_edges(()) if start is None else model.check_graph(start, "The start")
    observables = [measure, () if observe is None else observe]
    observer = Observer(observables, model.graph)
    table, observer_lock = observer.allocate_table(replicas), threading.Lock()
    finished: list[int] = []

    def run_replica(replica: int) -> np.ndarray:
        g = run_quench(model, initial_graph, step_count, derive_seed(seed, "replica", replica))
        with observer_lock:
            observer.record(g, table, replica)
        finished.append(replica)
        return g.edges()

    with create_progress_bar(progress, total=replicas, unit=" replicas") as bar:
        tasks = (partial(run_replica, replica) for replica in range(replicas))
        edge_lists = run_tasks(tasks, workers, lambda: bar.update(len(finished) - bar.n))
    data = observer.to_dataset(table, ("replica",))
    data.attrs = {"seed": str(seed.entropy), "steps": step_count, "yield": observer.asked[0]}
    return Quench(data, StoredModel.from_model(model), edge_lists)


def get_step_count(model: Model, steps: int | None) -> int:
    """Return `steps` or its default, after checking that `model` can be quenched."""
    if model.conserve:
        raise InputError(f"A quench adds and removes single edges, so it cannot conserve {model.conserve}.")
    return 2 ** round(math.log2(440 * model.n**2)) if steps is None else validate_integer("steps", steps)


def run_quench(model: Model, start: Graph, steps: int, seed: np.random.SeedSequence) -> Adjacency:
    """Run one replica, and return its final graph."""
    state = ChainState(model, start.edges, seed)
    Chain(state, [TieNoTie()], [STEPS_PER_CYCLE]).advance(steps)
    return state.g
