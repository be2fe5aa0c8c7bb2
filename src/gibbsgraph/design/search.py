"""A search for the coefficients that maximise an observable after a quench."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from gibbsgraph import limits
from gibbsgraph.compiled.arrays import Floats, FloatTable
from gibbsgraph.compiled.random import Seed, derive_seed
from gibbsgraph.design.quench import get_step_count, run_quench
from gibbsgraph.design.search_result import Search
from gibbsgraph.design.stable_start import MAX_PILOT_QUENCHES, find_stable_start
from gibbsgraph.errors import InputError, validate_integer, validate_positive
from gibbsgraph.fitting.change_statistics import ChangeCollector
from gibbsgraph.fitting.family import Family, as_terms
from gibbsgraph.graphs.graph import Graph, as_graph
from gibbsgraph.io.result import StoredModel
from gibbsgraph.models.model import Model, as_model
from gibbsgraph.observables.base.observer import Observer
from gibbsgraph.observables.fibrils import template_fraction
from gibbsgraph.parallel import run_tasks
from gibbsgraph.progress import create_progress_bar
from gibbsgraph.terms.base.hamiltonian import check_finite_energies

POPULATION_SIZE = 32  # candidates per generation, with one quench each; a large population averages out noise
MAX_INITIAL_STEP = 3.0  # for a coefficient that does not affect any likely move
INITIAL_SCALE_SD = 0.15  # of a common factor on all coefficients
MOVE_TEMPERATURE_FACTOR = 4.0  # a move counts as likely if it is so at this many times the temperature


def search(
    model: Model,
    maximise: Any,
    vary: Any = None,
    steps: int | None = None,
    generations: int = 40,
    replicas: int = 64,
    seed: Seed = None,
    workers: int | None = None,
    *,
    stable: Any = None,
    spread: float = 1.0,
    progress: bool = False,
) -> Search:
    """Search by CMA-ES for coefficients that maximise the mean of an observable after a quench.

    Args:
        model: The initial model. Some of its quenches must score above the minimum.
        maximise: A scalar observable or term, such as "fibril_fraction.2-ribbon". NaN counts as zero.
            A template graph stands for its `template_fraction`.
        vary: The terms whose coefficients may change, which may be new to the model. By default, its own.
        steps: Tie/no-tie steps in each quench from the empty graph, as in `fibrils.quench`.
        generations: The number of generations, of 32 quenches each.
        replicas: The number of quenches that choose between the initial and the final model. As many again,
            on held-out seeds, give the reported score of each.
        seed: Fixes the result for any number of workers.
        workers: The number of threads. By default, one for each core.
        stable: A graph, or True for the template. The initial model is then replaced with a nearby one under
            which this graph is locally stable.
        spread: The sd of the energy of a likely move in the first generation, in kT.
        progress: Whether to show a progress bar.

    Returns:
        The best model, the initial model and their scores.

    Raises:
        InputError: If an argument is invalid, `maximise` is not a scalar, there is no term to vary, or no
            coefficients make `stable` stable.
    """
    from cmaes import CMA

    model, seed, spread = as_model(model), derive_seed(seed), validate_positive("spread", spread)
    check_finite_energies(model.hamiltonian, "search")
    generations = validate_integer("generations", generations, minimum=1)
    replicas = validate_integer("replicas", replicas, minimum=2)
    if isinstance(maximise, Graph | np.ndarray) or hasattr(maximise, "degree"):  # networkx and igraph too
        maximise = template_fraction(maximise)
    stable_graph = _get_stable_graph(stable, maximise)
    pilot_count = 0 if stable_graph is None else MAX_PILOT_QUENCHES
    limits.QUENCHES.check(total := generations * POPULATION_SIZE + 4 * replicas + pilot_count)
    family = Family(list(model.hamiltonian.energies) if vary is None else as_terms(vary), model)
    limits.FREE_COEFFICIENTS.check(len(family.names))
    # Terms may share a statistic, as kstar(2) and kstar(2:3) do. It varies once.
    family = family.fix_parameters(np.where(pd.Index(family.names).duplicated(), 0.0, np.nan))
    if not family.names:
        raise InputError("The model has no terms to vary. Name some with vary.")

    with create_progress_bar(progress, total=total, unit=" quenches") as bar:
        scorer = _QuenchScorer(model, maximise, get_step_count(model, steps), seed, workers, bar)
        if stable_graph is not None:
            model = scorer.model = find_stable_start(family, stable_graph, scorer.run_quenches)
            family = family.with_base(model)
        axes = spread * _compute_preconditioner(family, scorer.sample_pilot_graphs(), seed)
        optimiser_seed = int(derive_seed(seed, "optimiser").generate_state(1)[0])
        optimiser = CMA(np.zeros(len(axes)), 1.0, seed=optimiser_seed, population_size=POPULATION_SIZE)
        scores, means = [], []
        for generation in range(generations):
            points = [optimiser.ask() for _ in range(POPULATION_SIZE)]
            scores.append(
                scorer.score_models([family.build_model(axes @ point) for point in points], generation)
            )
            optimiser.tell(list(zip(points, -scores[-1], strict=True)))
            means.append(axes @ optimiser.mean)
            bar.set_postfix(score=scores[-1].mean(), refresh=False)
        final_model = family.build_model(np.mean(means[-max(1, generations // 8) :], axis=0))
        best = max(
            model,
            final_model,
            key=lambda candidate: scorer.score_models([candidate] * replicas, "choice").mean(),
        )
        start_scores = scorer.score_models([model] * replicas, "fresh")
        best_scores = start_scores if best is model else scorer.score_models([best] * replicas, "fresh")

    data = xr.Dataset(
        {
            "score": ("replica", best_scores),
            "start_score": ("replica", start_scores),
            "candidate_score": (("generation", "candidate"), np.array(scores)),
        },
        attrs={"seed": str(seed.entropy), "steps": scorer.steps, "maximised": scorer.name},
    )
    return Search(data, StoredModel.from_model(best), StoredModel.from_model(model))


def _get_stable_graph(stable: Any, maximise: Any) -> Graph | None:
    if stable is None or stable is False:
        return None
    if stable is not True:
        return as_graph(stable)
    if not isinstance(maximise, template_fraction):
        raise InputError("stable=True needs a template to maximise.", "Pass the graph itself as stable.")
    return maximise.get_template()


class _QuenchScorer:
    """Quenches on the nodes of one model, and their scores."""

    def __init__(
        self, model: Model, maximise: Any, steps: int, seed: Seed, workers: int | None, bar: Any
    ) -> None:
        self.model, self.steps, self.seed, self.workers, self.bar = model, steps, seed, workers, bar
        self.empty, self.observer = model.graph.with_edges(()), Observer(maximise, model.graph)
        self.name = self.observer.asked[0] if self.observer.asked else ""
        if len(self.observer.asked) != 1 or self.observer.variables[self.name].source.dimension:
            raise InputError(f"maximise takes one number to observe, and {maximise!r} gives several.")

    def score_models(self, models: Sequence[Model], stage: Any) -> Floats:
        return self.run_quenches(models, stage)[0]

    def run_quenches(self, models: Sequence[Model], stage: Any) -> tuple[Floats, list[Graph]]:
        """Return the score and the graph of one quench of each model. `stage` keys the seeds."""
        seeds = [derive_seed(self.seed, stage, index) for index in range(len(models))]
        tasks = (
            partial(run_quench, m, self.empty, self.steps, s) for m, s in zip(models, seeds, strict=True)
        )
        table, graphs = self.observer.allocate_table(len(models)), []
        for row, g in enumerate(run_tasks(tasks, self.workers)):
            self.observer.record(g, table, row)
            graphs.append(self.empty.with_edges(g.edges()))
        self.bar.update(len(models))
        return np.nan_to_num(table[:, self.observer.variables[self.name].columns]), graphs

    def sample_pilot_graphs(self) -> list[Graph]:
        tasks = (
            partial(
                run_quench, self.model, self.empty, self.steps >> k // 2, derive_seed(self.seed, "look", k)
            )
            for k in range(20)
        )
        return [self.empty.with_edges(g.edges()) for g in run_tasks(tasks, self.workers)]


def _compute_preconditioner(family: Family, graphs: list[Graph], seed: np.random.SeedSequence) -> FloatTable:
    """Return columns of changes in θ that together change the log odds of a likely move by about one.

    Coefficients such as those of edges and two-stars nearly cancel in every accepted move, so the objective
    is ill-conditioned, and CMA-ES would need many generations to learn that covariance. One direction of
    large variance is added: a common scale factor, which determines whether defects anneal.
    """
    size = len(family.names)
    squares, total = np.zeros((size, size)), 1e-300
    for changes, log_odds, counts in ChangeCollector(family, seed).iterate_blocks(graphs):
        weights = counts * np.exp(-np.abs(log_odds) / MOVE_TEMPERATURE_FACTOR)
        squares, total = squares + changes.T * weights @ changes, total + weights.sum()
    covariance = np.linalg.inv(size * squares / total + np.eye(size) / MAX_INITIAL_STEP**2)
    start = family.base.coef
    if set(start.index) <= set(family.names):
        scaling = INITIAL_SCALE_SD * start.reindex(family.names, fill_value=0.0).values
        covariance += np.outer(scaling, scaling)
    variances, directions = np.linalg.eigh(covariance)
    return directions * np.sqrt(np.abs(variances)) @ directions.T
