"""The result of a search for coefficients."""

from __future__ import annotations

from typing import Self

import pandas as pd
import xarray as xr

from gibbsgraph.io.result import Result, StoredModel
from gibbsgraph.models.model import Model


class Search(Result):
    """The best model that a search found. It is the initial model if none was better.

    Attributes:
        data: `score` and `start_score` by replica, from seeds that the search did not use, and
            `candidate_score` by generation and candidate.
    """

    def __init__(self, data: xr.Dataset, model: StoredModel, start: StoredModel) -> None:
        self.data, self.stored_model, self.stored_start = data, model, start

    @property
    def model(self) -> Model:
        """The best model."""
        return self.stored_model.model

    @property
    def start(self) -> Model:
        """The initial model."""
        return self.stored_start.model

    def summary(self) -> pd.DataFrame:
        """Return the `mean`, `sd` and `se` of the score on held-out seeds, for both models."""
        table = pd.DataFrame({"start": self.data["start_score"].values, "found": self.data["score"].values})
        return pd.DataFrame({"mean": table.mean(), "sd": table.std(), "se": table.sem()})

    def groups(self) -> dict[str, xr.Dataset]:
        return {"model": self.stored_model.to_dataset(), "start": self.stored_start.to_dataset()}

    @classmethod
    def from_groups(cls, data: xr.Dataset, groups: dict[str, xr.Dataset]) -> Self:
        return cls(data, StoredModel.from_dataset(groups["model"]), StoredModel.from_dataset(groups["start"]))

    def _build_report(self) -> tuple[object, ...]:
        attrs = self.data.attrs
        return (
            f"Search: {attrs['maximised']} after {attrs['steps']:,} tie/no-tie steps, on "
            f"{self.data.sizes['replica']:,} fresh seeds.",
            self.summary(),
        )
