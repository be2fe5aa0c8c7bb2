"""The result of fitting a model."""

from __future__ import annotations

import math
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtr, stdtrit

from gibbsgraph.display import Table
from gibbsgraph.errors import ConvergenceError, InputError, validate_finite
from gibbsgraph.fitting.diagnostics import compute_mixing, compute_residuals
from gibbsgraph.io.result import Checked, StoredModel
from gibbsgraph.models.model import Model

_METHODS = {
    "exact": "exact maximum likelihood",
    "mle": "Monte Carlo maximum likelihood",
    "mple": "maximum pseudolikelihood",
}


class Fit(Checked):
    """Estimated ERGM coefficients, without `offset=` and the reference. Graphs with a high θ · t are likely.

    Attributes:
        data: `coef`, `mcse`, `covariance`, `is_estimated` and the `observed` mean of each statistic. A Monte
            Carlo fit adds `path`, every θ at which it made a run, and `draws`, the statistics of the last.
    """

    def __init__(self, data: xr.Dataset, model: StoredModel) -> None:
        self.data, self.stored_model = data, model

    @property
    def model(self) -> Model:
        """The whole fitted model, on the nodes of the first graph. For others, use `replace(nodes=...)`."""
        return self.stored_model.model

    @property
    def coef(self) -> pd.Series:
        """The coefficients and decays by name. A statistic at its limit has an infinite coefficient."""
        return self.data["coef"].to_series()

    @property
    def mcse(self) -> pd.Series:
        """The standard deviation of each estimate from one seed to another."""
        return self.data["mcse"].to_series()

    @property
    def se(self) -> pd.Series:
        """The standard errors, including the Monte Carlo error. They are 0 where nothing is estimated."""
        return np.sqrt(np.diag(self.data["covariance"]) + self.mcse**2).rename("se")

    @property
    def z(self) -> pd.Series:
        """Each estimate divided by its standard error. It is NaN for an infinite coefficient or an offset."""
        return (self.coef / self.se).where(self._is_estimated).rename("z")

    @property
    def p(self) -> pd.Series:
        """The two-sided p-value of each `z`, in the normal approximation."""
        return (2 * ndtr(-self.z.abs())).rename("p")

    @property
    def log_likelihood(self) -> float:
        """The sum of the log-likelihoods of the frames, or NaN if it is unknown.

        For correlated frames that is a composite log-likelihood: compare models by `aic` or `bic`.
        Where a quantity is conserved, it is relative to the uniform distribution on the allowed graphs.
        """
        return float(self.data.attrs["log_likelihood"])

    @property
    def aic(self) -> float:
        """Akaike's information criterion. It counts the finite estimated parameters.

        For correlated frames, each parameter counts as often as the correlation inflates its variance.
        """
        return 2 * self._effective_parameter_count - 2 * self.log_likelihood

    @property
    def bic(self) -> float:
        """The Bayesian information criterion, with the number of observed pairs as the sample size.

        It counts the parameters as `aic` does.
        """
        return math.log(self.data.attrs["pairs"]) * self._effective_parameter_count - 2 * self.log_likelihood

    @property
    def _effective_parameter_count(self) -> float:
        return float(self.data.attrs.get("effective_parameters", self._is_estimated.sum()))

    @property
    def _is_estimated(self) -> np.ndarray:
        return (
            self.data["is_estimated"].values if "is_estimated" in self.data else np.isfinite(self.coef.values)
        )

    @property
    def _has_valid_errors(self) -> bool:
        return self.data.attrs["method"] != "mple" or bool(self.data.attrs.get("sandwich"))

    def summary(self, energies: bool = False) -> pd.DataFrame:
        """Tabulate each estimate with its standard error and Monte Carlo error.

        Args:
            energies: Whether to give each coefficient as the energy −kT · θ. Decays are then left out.

        Returns:
            A table by statistic, with the columns `coef` or `energy`, `se` and `mcse`.
        """
        table = pd.concat([self.coef, self.se, self.mcse], axis=1)
        if not energies:
            return table
        is_decay = [name.endswith(".decay") and name[:-6] in table.index for name in table.index]
        table = table[np.logical_not(is_decay)] * self.data.attrs["kT"]
        return table.assign(coef=-table["coef"]).rename(columns={"coef": "energy"})

    def interval(self, level: float = 0.95) -> pd.DataFrame:
        """Compute Wald confidence intervals. For correlated frames, they use Student's distribution.

        Args:
            level: The confidence level.

        Returns:
            A table by statistic, with the columns `low` and `high`.

        Raises:
            InputError: If `level` is not between 0 and 1, or the errors are those of a logistic regression.
        """
        if not 0 < validate_finite("level", level) < 1:
            raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level}.")
        if not self._has_valid_errors:
            raise InputError(
                "The errors of a logistic regression give no valid intervals where edges interact. "
                "Use method='mle', or sandwich=True."
            )
        attrs = self.data.attrs
        effective_frames = attrs.get("effective_frames", attrs["frames"])
        freedom = max(effective_frames / 2, 2) if effective_frames < attrs["frames"] else 1e12
        half_width = stdtrit(freedom, (1 + level) / 2) * self.se
        return pd.DataFrame({"low": self.coef - half_width, "high": self.coef + half_width})

    def residuals(self) -> pd.DataFrame:
        """Compare the data with the last run. The estimate is one step on, and closes gaps of a few tenths.

        Returns:
            A table by statistic: its `observed` value, its `mean` and `sd` in the run, and the gap `z` in
            units of sd.

        Raises:
            InputError: If the fit made no draws.
        """
        return compute_residuals(self.data, self._is_estimated)

    def diagnostics(self) -> pd.DataFrame:
        """Summarise how well the chains of the last run mixed.

        Returns:
            A table by statistic: the effective sample size `ess`, `rhat`, and the `autocorrelation` of
            successive draws.

        Raises:
            InputError: If the fit made no draws.
        """
        return compute_mixing(self.data, self._is_estimated)

    def predict(self, graph: Any = None, pairs: Any = None) -> pd.DataFrame:
        """Compute the probability that each pair is an edge, given the rest of a graph.

        Args:
            graph: The rest. By default, the first graph of the fit.
            pairs: A list of pairs of labels, or an array of node indices. By default, all free pairs.

        Returns:
            A row for each pair: the labels `source` and `target`, whether it is an `edge` of `graph`, and
            the `probability`. `edge` is NA for a missing pair.

        Raises:
            InputError: If the model conserves a quantity, if it is dyad-dependent and `graph` has missing
                pairs, or if there are too many pairs to list.
            ConvergenceError: If the fit was refused.
        """
        from gibbsgraph.fitting.prediction import predict_edges

        return predict_edges(self._get_accepted_model(), graph, pairs)

    def check(
        self, graphs: Any = None, draws: int = 200, seed: Any = None, workers: int | None = None
    ) -> pd.DataFrame:
        """Test the goodness of fit, by comparing the data with graphs drawn from the fitted model.

        Args:
            graphs: The data. By default, the one graph of the fit.
            draws: The number of graphs to draw.
            seed: Fixes the draws.
            workers: The number of threads. By default, one for each core.

        Returns:
            The table of `compare`, for the model's statistics and for the distributions of degrees, shared
            partners, distances and component sizes. Several graphs are pooled.

        Raises:
            InputError: If `graphs` is omitted for a fit to several graphs or to targets.
            ConvergenceError: If the fit was refused, or its model cannot be sampled.
        """
        from gibbsgraph.fitting.validation import check_goodness_of_fit

        if graphs is None and (self.data.attrs["frames"] > 1 or self.data.attrs["source"] != "one graph"):
            raise InputError("This fit does not hold its data. Pass the graphs to check.")
        return check_goodness_of_fit(self._get_accepted_model(), graphs, draws, seed, workers)

    def score(self, graphs: Any, seed: Any = None, workers: int | None = None) -> pd.Series:
        """Compute the log-likelihood of held-out graphs. The better model has the higher score.

        Args:
            graphs: One graph or a list of them, of any sizes.
            seed: Fixes the result.
            workers: The number of threads. By default, one for each core.

        Returns:
            The mean `log_likelihood` per graph, and its Monte Carlo error `mcse`.

        Raises:
            InputError: If a graph breaks the constraints of the model.
            ConvergenceError: If the fit was refused, or the log-likelihood cannot be estimated.
        """
        from gibbsgraph.fitting.validation import score_graphs

        return score_graphs(self._get_accepted_model(), graphs, seed, workers)

    def _get_accepted_model(self) -> Model:
        if self.problem:
            raise ConvergenceError(f"This fit was refused. {self.problem}")
        return self.model

    def groups(self) -> dict[str, xr.Dataset]:
        return {"model": self.stored_model.to_dataset()}

    @classmethod
    def from_groups(cls, data: xr.Dataset, groups: dict[str, xr.Dataset]) -> Self:
        return cls(data, StoredModel.from_dataset(groups["model"]))

    def _build_report(self) -> list[object]:
        attrs, table = self.data.attrs, self.summary()
        if self._has_valid_errors:
            table = table.assign(z=self.z.values, p=self.p.values)
        if attrs["units"] or attrs["kT"] != 1:
            energies = self.summary(energies=True)
            table[f"energy ({attrs['units']})" if attrs["units"] else "energy"] = energies["energy"]
            table["energy se"] = energies["se"]
        source = f"{attrs['frames']:,} graphs" if attrs["frames"] > 1 else attrs["source"]
        method = "tapered " * attrs.get("tapered", 0) + _METHODS[attrs["method"]]
        formatters = {"z": "{:.2f}".format, "p": "{:.2g}".format}
        return [
            f"Fit: {method}, to {source}. {self.problem or 'Converged.'}",
            Table(table.rename_axis(None), formatters=formatters, na_rep=""),
            *self._list_remarks(),
        ]

    def _list_remarks(self) -> list[str]:
        attrs, remarks = self.data.attrs, []
        for value, limit, sign in (-math.inf, "minimum", "−"), (math.inf, "maximum", "+"):
            if names := [
                name for name in self.coef.index[self.coef == value] if not name.startswith("offset(")
            ]:
                remarks.append(
                    f"At the {limit} that a graph can have, so fixed at {sign}∞: {', '.join(names)}."
                )
        if not math.isnan(self.log_likelihood):
            error = f" ± {attrs['log_likelihood_mcse']:.2g}" if attrs["log_likelihood_mcse"] else ""
            remarks.append(
                f"Log-likelihood {self.log_likelihood:.2f}{error}, AIC {self.aic:.1f}, BIC {self.bic:.1f}."
            )
            if self.stored_model.description["conserve"]:
                remarks.append("Those are relative to the model in which all allowed graphs are as likely.")
        if not self._has_valid_errors:
            remarks.append("These errors take the pairs as independent, and are often too small.")
        if attrs.get("effective_frames", math.inf) < attrs["frames"]:
            remarks.append(
                "The errors, AIC and BIC allow for correlation between the graphs, which count as about "
                f"{attrs['effective_frames']:,.0f} independent ones. The log-likelihood is composite."
            )
        elif attrs["frames"] > 1:
            remarks.append("The errors take the graphs as independent.")
        return [*remarks, attrs.get("remark", "")]
