"""ln Z from chains that are steered from the empty graph to the densest phase and back."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from gibbsgraph.compiled.arrays import Floats
from gibbsgraph.compiled.random import derive_seed
from gibbsgraph.equilibrium.bias_estimation import BiasEstimator
from gibbsgraph.equilibrium.phase_comparison import (
    PhaseRepresentative,
    estimate_edge_force,
    get_phase_representatives,
)
from gibbsgraph.equilibrium.phases.finder import PhaseFinder
from gibbsgraph.equilibrium.phases.phase import MAX_SEPARATION, Phase
from gibbsgraph.equilibrium.record_layout import RecordLayout
from gibbsgraph.mcmc.bias import Bias, build_edge_knots
from gibbsgraph.mcmc.chain_group import ChainGroup
from gibbsgraph.mcmc.initial_states import build_initial_graphs
from gibbsgraph.mcmc.mixture import Mixture

CHAINS, CYCLES = 2, 10  # cycles of each chain
TARGET_DISSIPATED_WORK = 3.0  # kT in a cycle, at effort 1
MAX_DISSIPATED_WORK = 40.0
PILOT_SWEEPS, PILOT_DRAWS = 60, 30
MAX_LOG_WEIGHT_SHORTFALL = 10.0  # of the records, below a phase with as many edges


def run_steered_simulations(
    finders: Mapping[float, PhaseFinder],
    layout: RecordLayout,
    seed: np.random.SeedSequence,
    workers: int | None,
    bar: Any,
    effort: float,
) -> tuple[xr.Dataset, str]:
    """Return the records for the temperatures of `finders`, and why they cannot be trusted, if so."""
    groups, pilots = {}, {}
    for temperature, finder in finders.items():
        model, own_seed = finder.model, derive_seed(seed, temperature)
        starts = build_initial_graphs(model, None, CHAINS)
        needs_motifs = not all(candidate.is_plain_clique for candidate in finder.search.candidates)
        mixture = Mixture(model, extra_moves=finder.extra_moves if needs_motifs else ())
        group = ChainGroup(model, starts, mixture, layout.observe, own_seed, workers, bar, effort)
        group.grant_full_budget()
        group.run_warmup(PILOT_SWEEPS * group.sweep_steps)
        pilot = group.draw(PILOT_DRAWS, group.sweep_steps, stage="burn-in")
        pilots[temperature] = get_phase_representatives(group, pilot)
        if not layout.has_only_edge_energy or temperature == layout.model.temperature:
            groups[temperature] = group
    representatives = [phase for phases in pilots.values() for phase in phases]
    edge_counts = [phase.mean_edge_count for phase in representatives]
    edge_counts += [
        phase.mean_edges for finder in finders.values() for phase in finder.get_phase_set().relevant
    ]
    knots, force = (
        build_edge_knots(layout.model, 0, max(1.0, *edge_counts)),
        estimate_edge_force(representatives),
    )
    simulations = {
        t: _run_cycles(group, Bias(knots).with_restraint(force), layout) for t, group in groups.items()
    }
    data = xr.concat(list(simulations.values()), "simulation").assign_coords(
        simulation=list(groups), knot=knots
    )

    problems = [_describe_problem(records, pilots[t], knots) for t, records in simulations.items()]
    for temperature, finder in finders.items():
        own_temperature = temperature if temperature in simulations else layout.model.temperature
        records, kT = simulations[own_temperature], finder.model.kT
        log_weights = records["_log_weight"] + records["_energy"] * (temperature / own_temperature - 1) / kT
        for phase in finder.get_phase_set().relevant:
            if not _is_visited(phase, records["edges"].values, log_weights.values):
                problems.append(f"The steered chains missed a phase with {phase.mean_edges:,.0f} edges.")
    return data, next(filter(None, problems), "")


def _run_cycles(group: ChainGroup, bias: Bias, layout: RecordLayout) -> xr.Dataset:
    """Return the records of one temperature, by (trip, direction, stage). Stages rise in both directions."""
    group.tune(0, exploration_weight=0.8)
    estimator = BiasEstimator(group, bias)
    estimator.calibrate_speed(TARGET_DISSIPATED_WORK / group.effort, cycle_count=CYCLES, reserve=0.0)
    cycles = estimator.run_cycles(CYCLES, is_recorded=True)
    buffers = [(cycle.up.trace_buffer, cycle.down.trace_buffer) for cycle in cycles]
    table = np.array([[up.table, down.table[::-1]] for up, down in buffers])
    log_weights = np.array([[up.log_weights, down.log_weights[::-1]] for up, down in buffers])
    variables = layout.build_variables(group.observers[0], table, log_weights)
    variables["_work"] = np.array([cycle.work for cycle in cycles])
    return xr.Dataset(
        {name: (("trip", "direction", "stage"), values) for name, values in variables.items()}
        | {
            "_anchor": ("stage", cycles[0].up.restraint_centers),
            "_friction": ("trip", [cycle.dissipated_work for cycle in cycles]),
            "_stiffness": bias.force_constant,
            "_height": ("knot", bias.log_bias),
        }
    )


def describe_dissipation(dissipated_work: float) -> str:
    if dissipated_work <= MAX_DISSIPATED_WORK:
        return ""
    return f"A cycle dissipates {dissipated_work:.0f} kT, above the limit of {MAX_DISSIPATED_WORK:.0f} kT."


def _describe_problem(records: xr.Dataset, pilots: list[PhaseRepresentative], knots: Floats) -> str:
    edge_counts, log_weights = records["edges"].values, records["_log_weight"].values
    if problem := describe_dissipation(float(records["_friction"].mean())):
        return problem
    if not (edge_counts == 0).any(axis=(1, 2)).all():
        return "Some steering cycles did not reach the empty graph."
    coordinates = np.interp(edge_counts, knots, np.arange(len(knots)))
    for phase in pilots:
        is_near = np.abs(coordinates - np.interp(phase.mean_edge_count, knots, np.arange(len(knots)))) <= 1.5
        if phase.mean_log_weight > log_weights[is_near].max(initial=-math.inf) + MAX_LOG_WEIGHT_SHORTFALL:
            return f"The steered chains missed a phase with {phase.mean_edge_count:,.0f} edges."
    return ""


def _is_visited(phase: Phase, edge_counts: np.ndarray, log_weights: np.ndarray) -> bool:
    """Return True if nearly every cycle has records that resemble `phase`."""
    tolerances = MAX_SEPARATION * phase.sds[:2] + 1e-6 * (1 + np.abs(phase.means[:2]))
    is_near = np.abs(np.stack([log_weights, edge_counts], axis=-1) - phase.means[:2]) <= tolerances
    return bool(is_near.all(axis=-1).any(axis=(1, 2)).mean() >= 0.9)
