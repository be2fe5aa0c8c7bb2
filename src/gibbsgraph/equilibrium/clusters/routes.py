"""When `sample`, `sweep` and `free_energy` use cluster weights in place of Markov chains."""

import contextlib
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from typing import Any

import numpy as np

from gibbsgraph.compiled.random import derive_seed
from gibbsgraph.equilibrium.chain_sampling import SampleSettings
from gibbsgraph.equilibrium.clusters.assembly import draw_graphs, draw_run
from gibbsgraph.equilibrium.clusters.competitors import describe_ordered_competitor
from gibbsgraph.equilibrium.clusters.estimation import select_table_kT
from gibbsgraph.equilibrium.clusters.free_energy_estimator import build_free_energy_data
from gibbsgraph.equilibrium.clusters.refinement import MAX_INITIAL_SIZE, TableBuilder
from gibbsgraph.equilibrium.clusters.solver import StatePoint
from gibbsgraph.equilibrium.clusters.species import SelectionError, Species, find_species
from gibbsgraph.equilibrium.clusters.stored import measure_table
from gibbsgraph.equilibrium.free_energy_result import FreeEnergy
from gibbsgraph.equilibrium.phase_table import encode_phase_table
from gibbsgraph.equilibrium.phases.finder import PhaseFinder, PhaseSet
from gibbsgraph.equilibrium.run import Run
from gibbsgraph.errors import Argument, ConvergenceError, InputError, LimitError
from gibbsgraph.io.result import StoredModel
from gibbsgraph.models.model import Model
from gibbsgraph.observables.base.observer import DEFAULT_OBSERVABLES, Observer

METHODS = ("auto", "chains", "clusters")
MIN_NODES = 100  # chains are faster on fewer
MIN_DISORDERED_NODES = 1_000  # the same, for `free_energy` where no ordered structure competes
TARGET_LOG_Z_ERROR = 0.3  # at an effort of 1
RANGE_TEMPERATURES = 7  # at which a range is checked

_sweep_seed: ContextVar[np.random.SeedSequence | None] = ContextVar("sweep_seed", default=None)


@contextlib.contextmanager
def share_tables(seed: np.random.SeedSequence) -> Iterator[None]:
    """Let the calls of `sample` in this block share tables with all blocks that have the same `seed`."""
    token = _sweep_seed.set(seed)
    try:
        yield
    finally:
        _sweep_seed.reset(token)


def describe_method(method: str) -> dict[str, str]:
    """Return the setting for the identity of a store. It omits the default, which format 1 does not hold."""
    return {} if method == "auto" else {"method": method}


def sample_with_clusters(
    model: Model, settings: SampleSettings, method: str, bar: Any
) -> Run | PhaseSet | None:
    """Return the run, or else the phases that chains can start from if they were searched for."""
    chain_arguments = [
        name for name in ("burnin", "thin", "moves", "start") if getattr(settings, name) is not None
    ]
    if chain_arguments and method == "clusters":
        raise InputError(
            f"{chain_arguments[0]} applies only to chains.",
            "Leave it out, or pass {}.",
            Argument("method", "chains"),
        )
    species = None if chain_arguments else _find_species_if_applicable(model, method)
    if species is None:
        return None
    seed, workers, effort = derive_seed(settings.seed, "clusters"), settings.workers, settings.effort
    finder = PhaseFinder(model, settings.seed, workers, bar, effort)
    if method == "clusters" or _favours_small_clusters(finder):
        builder = TableBuilder(model, species, seed, _sweep_seed.get(), workers, bar, effort)
        with _fall_back_to_chains(method):
            stored, problem = measure_table(
                builder, builder.select_initial_limits(), [_get_state_point(model)]
            )
            ensemble = stored.solver.build_ensemble(stored.point)
            _raise_problem(problem or describe_ordered_competitor(ensemble, model, finder.search))
            shape = settings.chains, settings.draws
            return draw_run(
                ensemble, model, species.node_species, shape, settings.observe, settings.keep, seed, workers
            )
    finder.relax_candidates([])
    finder.separate_phases()
    return finder.get_phase_set()


def compute_free_energy_with_clusters(
    model: Model,
    finders: Mapping[float, PhaseFinder],
    observe: Any,
    method: str,
    seed: np.random.SeedSequence,
    workers: int | None,
    bar: Any,
    effort: float,
) -> FreeEnergy | None:
    """Return the result, or None if chains must compute it.

    `finders` holds the search at each temperature, in ascending order.
    """
    is_ordered = any(map(_favours_small_clusters, finders.values()))
    species = _find_species_if_applicable(model, method, MIN_NODES if is_ordered else MIN_DISORDERED_NODES)
    if species is None:
        return None
    observer, temperatures = (
        Observer(["edges", DEFAULT_OBSERVABLES if observe is None else observe], model.graph),
        list(finders),
    )
    with _fall_back_to_chains(method):
        if any(observer.variables[name].source.is_user_defined for name in observer.asked):
            _raise_problem("The result cannot store a user's observable.")
        if len({select_table_kT(finder.model) for finder in finders.values()}) > 1:
            _raise_problem("Terms other than the edges have an energy, so one table cannot cover a range.")
        grid = np.union1d(temperatures, np.linspace(temperatures[0], temperatures[-1], RANGE_TEMPERATURES))
        builder = TableBuilder(model, species, derive_seed(seed, "clusters"), None, workers, bar, effort)
        stored, problem = measure_table(
            builder,
            builder.select_initial_limits(),
            [_get_state_point(model)._replace(temperature=each) for each in grid.tolist()],
            error_ratio=lambda ensemble: ensemble.compute_log_z_error() / TARGET_LOG_Z_ERROR,
        )
        _raise_problem(problem)
        for finder in finders.values():
            ensemble = stored.solver.build_ensemble(_get_state_point(finder.model))
            _raise_problem(describe_ordered_competitor(ensemble, finder.model, finder.search))
        ensemble = stored.solver.build_ensemble(stored.point)
        draws = draw_graphs(
            ensemble, model.graph, species.node_species, "edges", np.ones(1, bool), stored.seed
        )
        data = build_free_energy_data(stored, observer)
        data.attrs |= {"coldest": temperatures[0], "hottest": temperatures[-1], "problem": ""}
        data.attrs["phases"] = encode_phase_table([[0, 0, 0, ensemble.mean_edges]])
        return FreeEnergy(data, StoredModel.from_model(model), draws.edge_lists)
    return None


def _find_species_if_applicable(model: Model, method: str, min_nodes: int = MIN_NODES) -> Species | None:
    if method == "clusters":
        return find_species(model)
    if method == "auto" and model.n >= min_nodes:
        with contextlib.suppress(InputError):
            return find_species(model)
    return None


def _fall_back_to_chains(method: str) -> contextlib.suppress:
    return contextlib.suppress(*((ConvergenceError, LimitError, SelectionError) if method == "auto" else ()))


def _raise_problem(problem: str) -> None:
    if problem:
        raise ConvergenceError(f'Cluster weights give no answer. {problem} Use method="auto" or "chains".')


def _get_state_point(model: Model) -> StatePoint:
    return StatePoint(model.n, model.temperature, model.concentration)


def _favours_small_clusters(finder: PhaseFinder) -> bool:
    """Return whether the best structure found is small and has a cycle, which makes chains slow."""
    if not finder.search.candidates:
        return False
    motif = finder.search.candidates[0].motif
    return len(motif.pool_indices) <= min(motif.edge_count, MAX_INITIAL_SIZE)
