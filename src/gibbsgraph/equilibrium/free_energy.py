"""The partition function, and the choice of the method that measures it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from gibbsgraph.compiled.random import Seed, derive_seed
from gibbsgraph.equilibrium.chain_sampling import check_phase_sizes
from gibbsgraph.equilibrium.clusters.routes import METHODS, compute_free_energy_with_clusters
from gibbsgraph.equilibrium.free_energy_result import FreeEnergy
from gibbsgraph.equilibrium.phase_free_energy import measure_phases
from gibbsgraph.equilibrium.phase_table import encode_phase_table
from gibbsgraph.equilibrium.phases.finder import PhaseFinder
from gibbsgraph.equilibrium.record_layout import RecordLayout
from gibbsgraph.equilibrium.steered_free_energy import run_steered_simulations
from gibbsgraph.errors import ConvergenceError, InputError, validate_choice, validate_positive
from gibbsgraph.io.result import StoredModel
from gibbsgraph.models.edge_limit import check_expected_edges
from gibbsgraph.models.model import Model, as_model
from gibbsgraph.progress import create_progress_bar
from gibbsgraph.terms.base.hamiltonian import check_finite_energies


def free_energy(
    model: Model,
    seed: Seed = None,
    *,
    temperatures: Any = (),
    observe: Any = None,
    method: str = "auto",
    effort: float = 1.0,
    workers: int | None = None,
    progress: bool = False,
) -> FreeEnergy:
    """Estimate ln Z and the thermodynamics that follow from it, across first-order transitions too.

    Args:
        model: The model. It may not conserve a quantity.
        seed: Fixes the result, whatever the number of workers.
        temperatures: The result covers their range as well as the model's own temperature. If only the edges
            have an energy apart from kT, the two ends are usually enough. Otherwise they must lie close
            enough for their energies to overlap.
        observe: What to record for means and profiles. By default, those of `sample`.
        method: "chains", "clusters", or "auto" for cluster weights where they apply and are faster.
        effort: Multiplies the work. Errors fall as its square root.
        workers: The number of threads. By default, one for each core.
        progress: Whether to show a progress bar.

    Returns:
        The estimates, with standard errors.

    Raises:
        ConvergenceError: If no method reaches every phase that has weight slowly enough.
        LimitError: If the dominant phase is too large to simulate.
    """
    model, seed, effort = as_model(model), derive_seed(seed), validate_positive("effort", effort)
    check_finite_energies(model.hamiltonian, "free_energy")
    if model.conserve:
        raise InputError(
            f"ln Z is counted from the empty graph, which conserve={model.conserve!r} rules out."
        )
    covered = sorted(
        {model.temperature, *(validate_positive("A temperature", t) for t in np.ravel(temperatures))}
    )
    method = validate_choice("method", method, METHODS)
    layout = RecordLayout(model, observe)
    for temperature in covered:
        check_expected_edges(model.replace(temperature=temperature))

    with create_progress_bar(progress, unit=" steps", unit_scale=True) as bar:
        finders = {}
        for temperature in covered:
            finders[temperature] = PhaseFinder(
                model.replace(temperature=temperature), derive_seed(seed, temperature), workers, bar, effort
            )
        if result := compute_free_energy_with_clusters(
            model, finders, observe, method, seed, workers, bar, effort
        ):
            return result
        for finder in finders.values():
            finder.relax_candidates([], always=True)
            finder.separate_phases()
            check_phase_sizes(finder.get_phase_set())
        data, problem = _run_simulations(finders, layout, seed, workers, bar, effort)

    phase_rows, phase_graphs = finders[model.temperature].get_phase_set().tabulate_phases()
    data.attrs = {
        "seed": str(seed.entropy),
        "coldest": covered[0],
        "hottest": covered[-1],
        "temperature": model.temperature,
        "boltzmann": model.kT / model.temperature,
        "log_reference_per_edge": model.log_reference_per_edge,
        "problem": problem,
        "phases": encode_phase_table(phase_rows),
    }
    result = FreeEnergy(data, StoredModel.from_model(model), [graph.edges for graph in phase_graphs])
    if problem:
        advice = f"Raise effort from {effort:g}, or try a higher temperature or fewer nodes."
        raise ConvergenceError(f"No free energy. {problem} {advice}", result)
    return result


def _run_simulations(
    finders: Mapping[float, PhaseFinder],
    layout: RecordLayout,
    seed: np.random.SeedSequence,
    workers: int | None,
    bar: Any,
    effort: float,
) -> tuple[xr.Dataset, str]:
    """Steer if that can reach the phases, as it also measures the barriers. Otherwise measure each phase."""
    data, steering_problem = xr.Dataset(), ""
    if all(map(_is_steerable, finders.values())):
        data, steering_problem = run_steered_simulations(finders, layout, seed, workers, bar, effort)
        if not steering_problem:
            return data, ""
    simulations = []
    for temperature, finder in finders.items():
        records, problem = measure_phases(
            finder, layout, derive_seed(seed, temperature), workers, bar, effort
        )
        if records is None or problem:
            return data, f"{steering_problem} {problem}".strip()
        simulations.append(records)
    return xr.concat(simulations, "simulation").assign_coords(simulation=list(finders)), ""


def _is_steerable(finder: PhaseFinder) -> bool:
    """Return True unless the best candidate is heavy and is no clique, which local moves would assemble."""
    best = next((candidate for candidate in finder.search.candidates if not candidate.is_dilute), None)
    return best is None or best.is_plain_clique or not finder.resembles_relevant_phase(best.graph)
