"""Estimation of coefficients from observed graphs, or from their statistics."""

import math
import numbers
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from gibbsgraph.compiled.arrays import Floats
from gibbsgraph.compiled.random import Seed, derive_seed
from gibbsgraph.errors import ConvergenceError, InputError, validate_bool, validate_choice, validate_positive
from gibbsgraph.fitting.chains import count_sweep_steps
from gibbsgraph.fitting.diagnostics import describe_largest_residual
from gibbsgraph.fitting.estimators import (
    Estimate,
    SamplingSettings,
    estimate_by_monte_carlo,
    estimate_by_pseudolikelihood,
    estimate_exactly,
)
from gibbsgraph.fitting.existence import prepare_pseudolikelihood
from gibbsgraph.fitting.family import MAX_DECAY, Family
from gibbsgraph.fitting.fit_result import Fit
from gibbsgraph.fitting.frames import check_drift, compute_variance_inflation, count_effective_parameters
from gibbsgraph.fitting.graph_groups import (
    GraphGroup,
    compute_pooled_mean,
    count_frames,
    count_pairs,
    group_graphs_by_model,
)
from gibbsgraph.fitting.independent_dyads import estimate_from_dyads, has_independent_dyads
from gibbsgraph.fitting.pseudolikelihood import Pseudolikelihood, count_evaluated_pairs
from gibbsgraph.fitting.sandwich import add_sandwich_covariance
from gibbsgraph.fitting.specification import Specification, align_numbers
from gibbsgraph.fitting.tapering import add_taper
from gibbsgraph.fitting.targets import build_target_group
from gibbsgraph.graphs.cover import to_cover
from gibbsgraph.graphs.graph import as_graphs, as_nodes
from gibbsgraph.io.result import StoredModel
from gibbsgraph.models.model import Model
from gibbsgraph.models.sample_space import RESTRICTIONS, SampleSpace
from gibbsgraph.parallel import get_worker_count
from gibbsgraph.progress import create_progress_bar

MAX_EXACT_PAIRS = 100_000_000  # distinct ones. Beyond this, chains are quicker than a sum over pairs
MIN_PRECISION, MAX_PRECISION = 0.025, 0.1  # the range of the default
PRECISE_SWEEP = 5_000  # steps. Beyond this, the default precision keeps the length of the run constant
MAX_LIKELIHOOD_SWEEP = 50_000  # steps. Beyond this, the log-likelihood is estimated only on request


def fit(
    graphs: Any,
    terms: Any,
    method: str = "mle",
    seed: Seed = None,
    *,
    targets: Any = None,
    offset: Any = 0,
    offset_coef: Any = None,
    tapered: bool = False,
    independent: bool = False,
    temperature: float | None = None,
    units: str | None = None,
    reference: str = "plain",
    concentration: float = 1.0,
    max_degree: ArrayLike | None = None,
    conserve: str | None = None,
    start: Any = None,
    precision: float | None = None,
    likelihood: bool | None = None,
    sandwich: bool = True,
    effort: float = 1.0,
    workers: int | None = None,
    progress: bool = False,
    **restrictions: Any,
) -> Fit:
    """Estimate the ERGM coefficient of each term. Graphs with a high θ · t are likely.

    Args:
        graphs: One graph, or a list of them, which may differ in size. With `targets`, a node count, or a
            graph that gives the attributes and the conserved quantity.
        terms: A formula, or a sum or list of terms. In a formula, a geometrically weighted term without
            `fixed=TRUE` has its decay estimated.
        method: "mle" for maximum likelihood, or "mple" for maximum pseudolikelihood.
        seed: Fixes the result, whatever the number of workers.
        targets: The mean statistics to match, by name or in order, in place of a graph's.
        offset: A fixed part of the Hamiltonian, such as `terms.motional_correction(2)`.
        offset_coef: The coefficients of the `offset()` terms of the formula, by name or in order.
        tapered: Whether to add a quadratic restraint that keeps each dyad-dependent statistic near its
            observed value. It prevents degeneracy.
        independent: Whether the graphs are known to be independent. By default, graphs on the same nodes are
            a time series: the errors allow for their correlation, and a drift is refused.
        temperature: As in `Model`.
        units: As in `Model`.
        reference: As in `Model`.
        concentration: As in `Model`.
        max_degree: As in `Model`.
        conserve: As in `Model`.
        start: The parameters to try first, by name or in order.
        precision: The target Monte Carlo error, as a fraction of the standard error from one frame. The
            default is 0.025, and rises to 0.1 for large graphs.
        likelihood: Whether to estimate the log-likelihood, which AIC and BIC need. By default it is
            estimated if nodes and edges together number at most 50,000.
        sandwich: Whether "mple" simulates the fitted model to get valid errors. Otherwise it reports those
            of a logistic regression.
        effort: Multiplies the budget of work.
        workers: The number of threads. By default, one for each core.
        progress: Whether to show a progress bar, with the estimate and its distance from the data.
        **restrictions: `fixed`, `forbidden`, `free`, `blocks`, `max_out_degree` and `max_in_degree`, as in
            `Model`.

    Returns:
        The estimates, their errors and the fitted model.

    Raises:
        InputError: If the data have no estimate, as when terms are collinear, or if frames drift.
        ConvergenceError: If the model is degenerate or the fit does not converge. `run` is the fit so far.

    >>> from gibbsgraph import Graph
    >>> fit(Graph(4, [(0, 1), (1, 2), (2, 3)]), "edges").coef.to_dict()
    {'edges': 0.0}
    """
    method, seed = validate_choice("method", method, ["mle", "mple"]), derive_seed(seed)
    effort, workers = validate_positive("effort", effort), get_worker_count(workers)
    precision = None if precision is None else validate_positive("precision", precision)
    likelihood = None if likelihood is None else validate_bool("likelihood", likelihood)
    for name, flag in {"tapered": tapered, "independent": independent, "sandwich": sandwich}.items():
        validate_bool(name, flag)
    if method == "mple" and (targets is not None or tapered):
        raise InputError("Pseudolikelihood can neither match targets nor be tapered. Use method='mle'.")
    if targets is None and isinstance(graphs, numbers.Real):
        raise InputError("A node count holds no data. Give a graph, or give targets too.")
    for name in restrictions:
        validate_choice("argument of fit", name, RESTRICTIONS)
    frames = as_graphs(graphs, allow_directed=True) if targets is None else [as_nodes(graphs)]
    if restrictions:  # pairs are validated on the user's own graph
        restrictions = dict(SampleSpace(frames[0], **restrictions).restrictions)
    frames = [to_cover(frame) for frame in frames]
    specification = Specification(terms, frames, offset_coef)

    def build_base(nodes: Any) -> Model:
        settings = temperature, reference, max_degree, conserve
        return specification.add_offsets(
            Model(offset, nodes, *settings, concentration=concentration, units=units, **restrictions)
        )

    if targets is None:
        groups = group_graphs_by_model(frames, specification.terms, build_base, specification.curved)
    else:
        groups = [
            _build_target_group(
                specification,
                build_base(frames[0] if frames[0].kind == "directed" else graphs),
                targets,
                seed,
            )
        ]
    if not independent:
        check_drift(groups)
    has_independent_pairs = targets is None and all(group.family.has_independent_pairs for group in groups)
    if has_independent_pairs and (method == "mple" or count_evaluated_pairs(groups) <= MAX_EXACT_PAIRS):
        method = "exact"
    if method == "mple" and any(
        group.observed_pair_count < group.family.base.sample_space.pair_count for group in groups
    ):
        raise InputError(
            "The pseudolikelihood of a dyad-dependent model depends on the states of the missing pairs.",
            "Use method='mle', which sums over those states.",
        )
    sweep_steps = max(map(count_sweep_steps, groups))
    if precision is None:
        precision = min(MIN_PRECISION * math.sqrt(max(sweep_steps / PRECISE_SWEEP, 1)), MAX_PRECISION)
    if likelihood is None:
        likelihood = sweep_steps <= MAX_LIKELIHOOD_SWEEP

    with create_progress_bar(progress, desc="change statistics", unit=" steps", unit_scale=True) as bar:
        settings = SamplingSettings(seed, precision, effort, workers, bar)
        build_pseudolikelihood = partial(Pseudolikelihood, seed=seed, subsample=method == "mle", bar=bar)
        pseudo = prepare_pseudolikelihood(
            groups, build_pseudolikelihood, method != "mle", targets is not None
        )
        guess = None if start is None else _convert_start(start, specification, pseudo.family)
        if method == "exact":
            estimate = estimate_exactly(pseudo)
        elif method == "mle" and targets is None and not tapered and has_independent_dyads(pseudo.groups):
            method, estimate = "exact", estimate_from_dyads(pseudo)
        elif method == "mple":
            estimate = estimate_by_pseudolikelihood(pseudo)
            estimate = add_sandwich_covariance(estimate, settings) if sandwich else estimate
        else:
            groups = [add_taper(group) if tapered else group for group in pseudo.groups]
            with_likelihood = likelihood and targets is None and not tapered
            estimate = estimate_by_monte_carlo(pseudo, groups, guess, with_likelihood, settings)

    model = estimate.groups[0].family.build_model(estimate.theta)
    data = _build_dataset(estimate, specification, independent).assign_attrs(
        method=method,
        seed=str(seed.entropy),
        kT=model.kT,
        units=units or "",
        source="one graph" if targets is None else "target statistics",
        tapered=int(tapered and method == "mle"),
        sandwich=int(sandwich and method == "mple"),
    )
    result = Fit(data, StoredModel.from_model(model))
    if result.problem:
        raise ConvergenceError(f"{result.problem} {describe_largest_residual(data)}".strip(), result)
    return result


def _build_target_group(specification: Specification, base: Model, targets: Any, seed: Seed) -> GraphGroup:
    if specification.curved:
        raise InputError(
            "Targets cannot determine a decay. Give each weighted term its decay, and fixed=TRUE."
        )
    family = Family(specification.terms, base)
    values = align_numbers("targets", targets, family.names)
    if not np.isfinite(values).all():
        raise InputError(f"targets must be finite, not {values}.")
    return build_target_group(family, values, seed)


def _convert_start(start: Any, specification: Specification, family: Family) -> Floats:
    """Return the free parameters. `start` may list the offsets too, as `Fit.coef` does."""
    if np.size(list(start) if isinstance(start, dict) else start) == len(specification.names):
        values = align_numbers("start", start, specification.names)[~specification.is_offset]
    else:
        values = align_numbers("start", start, family.all_names)
    if not np.isfinite(values[family.free_indices]).all():
        raise InputError(f"start must be finite, not {values}.")
    theta = family.reduce_parameters(values)
    return np.where(family.is_decay, np.clip(theta, 0, MAX_DECAY), theta)


def _build_dataset(estimate: Estimate, specification: Specification, independent: bool) -> xr.Dataset:
    groups, family = estimate.groups, estimate.groups[0].family
    inflation, free = np.ones(len(family.all_names)), family.free_indices
    effective_parameters = float(len(free))
    if not independent and estimate.expected is not None and np.isfinite(estimate.covariance).all():
        jacobian = family.compute_jacobian(estimate.theta)
        sensitivity = (
            estimate.covariance[:, family.free_indices] @ np.linalg.inv(jacobian[family.free_indices]).T
        )
        inflation = compute_variance_inflation(groups, estimate.expected, sensitivity)
        effective_parameters = count_effective_parameters(
            groups, estimate.expected, sensitivity[free], estimate.covariance[np.ix_(free, free)]
        )
    rows = np.flatnonzero(~specification.is_offset)  # of the family's parameters, among all
    free_rows, size = rows[family.free_indices], len(specification.names)

    def insert_offsets(values: np.ndarray, offsets: Any) -> np.ndarray:
        result = np.zeros((*values.shape[:-1], size))
        result[..., rows], result[..., specification.is_offset] = values, offsets
        return result

    covariance = estimate.covariance * np.sqrt(np.outer(inflation, inflation))
    observed = family.differentiate_decays(
        compute_pooled_mean(groups, (group.values.mean(axis=0) for group in groups))
    )
    data = xr.Dataset(
        {
            "coef": (
                "statistic",
                insert_offsets(family.expand_parameters(estimate.theta), specification.offset_coef),
            ),
            "mcse": ("statistic", insert_offsets(estimate.mcse, 0)),
            "covariance": (("statistic", "other"), insert_offsets(insert_offsets(covariance, 0).T, 0)),
            "observed": ("statistic", insert_offsets(observed, math.nan)),
            "is_estimated": ("statistic", np.isin(np.arange(size), free_rows)),
        },
        {"statistic": specification.names},
        {
            "problem": estimate.problem,
            "remark": estimate.remark,
            "log_likelihood": estimate.log_likelihood.value,
            "log_likelihood_mcse": estimate.log_likelihood.mcse,
            "frames": count_frames(groups),
            "effective_frames": count_frames(groups) / inflation[family.free_indices].max(),
            "effective_parameters": effective_parameters,
            "pairs": count_pairs(groups),
        },
    )
    if estimate.path:
        path = np.array([family.expand_parameters(theta) for theta in estimate.path])
        data["path"] = ("step", "statistic"), insert_offsets(path, specification.offset_coef)
    if estimate.draws is not None:
        draws = np.zeros((*estimate.draws.shape[:2], size)) + data["observed"].values
        draws[..., free_rows] = family.expand_statistics(estimate.draws)
        data["draws"] = ("chain", "draw", "statistic"), draws
    return data
