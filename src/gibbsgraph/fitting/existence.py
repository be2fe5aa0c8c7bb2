"""Existence of the estimate: statistics at their limits, constant statistics, and collinearity."""

from collections.abc import Callable, Sequence

import numpy as np

from gibbsgraph.compiled.arrays import Floats, FloatTable
from gibbsgraph.errors import InputError
from gibbsgraph.fitting.graph_groups import GraphGroup, compute_pooled_mean
from gibbsgraph.fitting.pseudolikelihood import Pseudolikelihood

DROP_OR_FIX = "Drop the term, or fix its coefficient with offset."
COLLINEAR_RESIDUAL = 1e-11  # of a statistic's changes after regression on others, relative to their norm
ILL_CONDITIONED_RESIDUAL = 1e-2


def prepare_pseudolikelihood(
    groups: Sequence[GraphGroup],
    build_pseudolikelihood: Callable[[Sequence[GraphGroup]], Pseudolikelihood],
    is_local_limit_final: bool,
    has_targets: bool,
) -> Pseudolikelihood:
    """Return the pseudolikelihood of groups whose free parameters are finite and well conditioned.

    Args:
        groups: The data.
        build_pseudolikelihood: Collects the change statistics of some groups.
        is_local_limit_final: Whether the estimator sees only the graphs one move away.
        has_targets: Whether the graphs only approximate the observed statistics.

    Raises:
        InputError: If a parameter has no estimate, or none has a finite one.
    """
    pseudo, limit_message = build_pseudolikelihood(groups), ""
    while not np.isnan(values := _find_infinite_coefficients(pseudo, has_targets)).all():
        limit_message = limit_message or _describe_limit(pseudo, int(np.argmin(np.isnan(values))))
        if not np.isnan(values).any():
            raise InputError(limit_message)
        groups = [group._replace(family=group.family.fix_parameters(values)) for group in groups]
        pseudo = build_pseudolikelihood(groups)
        if not pseudo.gram_factor.any():
            raise InputError(limit_message)
    _check_local_limits(pseudo, is_local_limit_final)
    _check_collinearity(pseudo)
    basis = _compute_conditioning_basis(pseudo)
    if np.array_equal(basis, np.eye(len(basis))):
        return pseudo
    return build_pseudolikelihood(
        [group._replace(family=group.family.change_basis(basis)) for group in groups]
    )


def _get_observed(pseudo: Pseudolikelihood) -> Floats:
    return compute_pooled_mean(pseudo.groups, (group.observed for group in pseudo.groups))


def _find_infinite_coefficients(pseudo: Pseudolikelihood, has_targets: bool) -> Floats:
    """Return ∓∞ for each statistic at its minimum or maximum over all graphs, and NaN for the others.

    A limit among the neighbouring graphs is global if it is a count of zero, or if pairs are unconstrained
    and the statistic is dyad independent.
    """
    family, observed = pseudo.family, _get_observed(pseudo)
    decreases, increases = pseudo.decrease_counts > 0, pseudo.increase_counts > 0
    is_global = family.is_dyadic & (family.is_unconstrained and not pseudo.is_sampled and not has_targets)
    is_zero_count = (observed == 0) & (increases | (not family.base.conserve))
    values = np.full(len(observed), np.nan)
    values[~decreases & (is_zero_count | is_global & increases)] = -np.inf
    values[is_global & decreases & ~increases] = np.inf
    for k in np.flatnonzero(family.is_decay & ~np.isnan(values)):
        raise InputError(
            f"{family.names[k]} has no estimate: no count in the data is high enough for the decay to change "
            f"{family.names[k - 1]}. Pass fixed=TRUE."
        )
    return values


def _describe_limit(pseudo: Pseudolikelihood, k: int) -> str:
    name, value = pseudo.family.names[k], _get_observed(pseudo)[k]
    limit, sign = ("maximum", "+") if pseudo.decrease_counts[k] else ("minimum", "−")
    return (
        f"{name} is at its {limit}, {value:g}, among the graphs one move away, so no finite estimate exists: "
        f"the fit keeps improving as its coefficient goes to {sign}∞. {DROP_OR_FIX}"
    )


def _check_local_limits(pseudo: Pseudolikelihood, is_final: bool) -> None:
    """Refuse a statistic that no move changes, and, if `is_final`, one that no move lowers or none raises."""
    conserved = pseudo.family.base.conserve
    for k, name in enumerate(pseudo.family.names):
        decreases, increases = pseudo.decrease_counts[k], pseudo.increase_counts[k]
        if not (decreases or increases):
            cause = f"With the {conserved} conserved" if conserved else "On these data"
            raise InputError(f"{cause}, no move changes {name}, so it has no estimate. Drop the term.")
        if is_final and not (decreases and increases):
            raise InputError(_describe_limit(pseudo, k))


def _check_collinearity(pseudo: Pseudolikelihood) -> None:
    """Refuse the first statistic whose changes are a linear combination of those of earlier ones."""
    names, norms = pseudo.family.names, np.linalg.norm(pseudo.gram_factor, axis=0)
    factor = pseudo.gram_factor / norms
    for k in np.flatnonzero(np.abs(np.diag(factor)) < COLLINEAR_RESIDUAL):
        direction = np.append(np.linalg.solve(factor[:k, :k], factor[:k, k]), -1.0)
        constant = format_combination(direction / norms[: k + 1], names[: k + 1], norms[: k + 1], 1e-4)
        raise InputError(
            f"The terms are collinear on these data: no move changes {constant}, so their coefficients "
            f"cannot be told apart. Drop one of them, such as {names[k]}."
        )


def _compute_conditioning_basis(pseudo: Pseudolikelihood) -> FloatTable:
    """Replace each statistic that dyad-independent ones nearly explain by its residual.

    A covariate with a large offset, such as a date, is nearly a multiple of the edge count.
    """
    family, factor = pseudo.family, pseudo.gram_factor.copy()
    basis = np.eye(len(factor))
    predictors: list[int] = []
    orthonormal, triangle = np.zeros((len(factor), 0)), np.zeros((0, 0))
    for k in np.argsort(~family.is_dyadic, kind="stable").tolist():
        projection = orthonormal.T @ factor[:, k]
        residual = factor[:, k] - orthonormal @ projection
        is_explained = np.linalg.norm(residual) < ILL_CONDITIONED_RESIDUAL * np.linalg.norm(factor[:, k])
        if is_explained and not family.is_decay[k]:
            basis[:, k] -= basis[:, predictors] @ np.linalg.solve(triangle, projection)
            projection = np.zeros(len(predictors))
        if family.is_dyadic[k]:
            residual -= orthonormal @ (orthonormal.T @ residual)  # removes the rounding error
            predictors.append(k)
            triangle = np.pad(triangle, (0, 1))
            triangle[:, -1] = *projection, np.linalg.norm(residual)
            orthonormal = np.column_stack([orthonormal, residual / triangle[-1, -1]])
    return basis


def format_combination(
    direction: Floats, names: Sequence[str], scale: Floats, min_share: float = 0.02
) -> str:
    """Return a direction in θ as a sum such as 'kstar2 − 3·triangle', without its small parts."""
    sizes = np.abs(direction * scale)
    parts = np.flatnonzero(sizes > min_share * sizes.max()).tolist()
    factors = direction[parts] / direction[parts[0]]
    signed = (f"{'−' if f < 0 else '+'} {abs(f):.3g}·{names[k]}" for k, f in zip(parts, factors, strict=True))
    return " ".join(signed).replace(" 1·", " ").removeprefix("+ ")
