"""A table that compares fits."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from gibbsgraph.errors import ConvergenceError, InputError
from gibbsgraph.fitting.fit_result import Fit


def compare_fits(fits: Any) -> pd.DataFrame:
    """Tabulate fits of the same data side by side.

    Args:
        fits: A list of fits, or a mapping from a name to each.

    Returns:
        The columns `(name, "estimate")` and `(name, "se")` for each fit. There is a row for each parameter of
        any fit, and then `log_likelihood`, `aic` and `bic`, whose `se` is the Monte Carlo error.

    Raises:
        InputError: If an item is not a fit, or the fits have different data or conserved quantities.
        ConvergenceError: If a fit was refused.

    >>> from gibbsgraph import Graph, fit
    >>> path = Graph(4, [(0, 1), (1, 2), (2, 3)], {"x": [0, 0, 1, 2]})
    >>> compare_fits([fit(path, "edges"), fit(path, "edges + nodecov('x')")]).index.tolist()
    ['edges', 'nodecov.x', 'log_likelihood', 'aic', 'bic']
    """
    named = dict(
        fits if isinstance(fits, Mapping) else enumerate(fits) if isinstance(fits, list | tuple) else {}
    )
    if not named or not all(isinstance(fit, Fit) for fit in named.values()):
        raise InputError("compare_fits takes a list of fits, or a mapping from a name to each fit.")
    descriptions = {name: _describe_data(fit) for name, fit in named.items()}
    estimates, criteria = {}, {}
    for name, fit in named.items():
        if fit.problem:
            raise ConvergenceError(f"Fit {name!r} was refused. {fit.problem}")
        if descriptions[name] != descriptions[first := next(iter(named))]:
            raise InputError(
                f"Fits {first!r} and {name!r} differ in their data or conserved quantity, so their "
                "likelihoods cannot be compared. Print each fit instead."
            )
        estimates[name] = pd.DataFrame({"estimate": fit.coef, "se": fit.se})
        error = fit.data.attrs["log_likelihood_mcse"]
        rows = {
            "log_likelihood": (fit.log_likelihood, error),
            "aic": (fit.aic, 2 * error),
            "bic": (fit.bic, 2 * error),
        }
        criteria[name] = pd.DataFrame(rows, index=["estimate", "se"]).T
    return pd.concat([pd.concat(estimates, axis=1), pd.concat(criteria, axis=1)])


def _describe_data(fit: Fit) -> tuple[Any, ...]:
    """Return what identifies the data, whatever the order of their nodes."""
    attrs, stored = fit.data.attrs, fit.stored_model
    degrees = sorted(stored.graph.degrees.tolist()) if attrs["frames"] == 1 else None
    return attrs["frames"], attrs["pairs"], stored.description["conserve"], degrees
