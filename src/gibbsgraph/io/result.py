"""Saving and loading results. A file is netCDF: the result's dataset, with the rest in groups."""

from __future__ import annotations

import json
import os
import re
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import xarray as xr

import gibbsgraph
from gibbsgraph.display import DisplayMixin
from gibbsgraph.errors import InputError
from gibbsgraph.graphs.cover import from_cover
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.io.definitions import CodeChecksums, Definition, compute_definitions, warn_unverified
from gibbsgraph.io.netcdf import (
    FilePath,
    get_format_attributes,
    read_groups,
    translate_read_errors,
    write_groups,
)
from gibbsgraph.io.stored_graphs import graph_from_dataset, graph_to_dataset
from gibbsgraph.models.model import Model, from_cover_model


class Result(DisplayMixin):
    """The base of results that can be saved. A subclass is exported from `gibbsgraph` under its own name."""

    data: xr.Dataset
    stays_on_disk: ClassVar[bool] = False  # whether `load` leaves the large variables of `data` in the file

    def groups(self) -> dict[str, xr.Dataset]:
        """Return the datasets that a file needs besides `data`, by group name."""
        raise NotImplementedError

    @classmethod
    def from_groups(cls, data: xr.Dataset, groups: dict[str, xr.Dataset]) -> Self:
        raise NotImplementedError

    def save(self, path: FilePath) -> None:
        """Write this result atomically to a netCDF file, which `gibbsgraph.load` and xarray both open.

        Args:
            path: The file to write. An existing file is replaced.

        Raises:
            InputError: If `path` cannot be written.
        """
        root = self.data.assign_attrs(get_format_attributes(type(self).__name__))
        write_groups(path, {"": root} | self.groups())


def save(result: Result, path: FilePath) -> None:
    """Write a result atomically to a netCDF file.

    Args:
        result: The result of a job, such as a `Run`.
        path: The file to write. An existing file is replaced.

    Raises:
        InputError: If `result` cannot be saved, or `path` cannot be written.
    """
    if not isinstance(result, Result):
        raise InputError(f"save takes a result and then a path, not a {type(result).__name__} first.")
    result.save(path)


def load(path: FilePath) -> Any:
    """Read a result that `save` or a store wrote.

    Args:
        path: The netCDF file.

    Returns:
        The result. Large lists of graphs, and the draws of a large sweep, are read on demand.

    Raises:
        InputError: If the file is missing, is damaged, is not a result, or has a later format.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"load takes the path of a file, not a {type(path).__name__}.")
    if not Path(path).is_file():
        advice = " Its job is unfinished: run it again." if get_parts_directory(path).is_dir() else ""
        raise InputError(f"There is no file {path}.{advice}")
    groups = read_groups(path)
    data = groups.pop("")
    result_class = getattr(gibbsgraph, str(data.attrs.pop("gibbsgraph_result", "")), None)
    if not (isinstance(result_class, type) and issubclass(result_class, Result)):
        raise InputError(f"{path} is not a result that gibbsgraph saved. Try xarray.open_dataset.")
    data.attrs = {k: v for k, v in data.attrs.items() if k not in ("gibbsgraph_format", "gibbsgraph_job")}
    with translate_read_errors(path):
        return result_class.from_groups(data if result_class.stays_on_disk else data.load(), groups)


def get_parts_directory(path: FilePath) -> Path:
    """Return the directory of the store whose result file is `path`."""
    return Path(f"{os.path.realpath(path)}.parts")


class Checked(Result):
    """A result that may have failed its convergence checks."""

    @property
    def problem(self) -> str:
        """The check that failed, or an empty string."""
        return self.data.attrs["problem"]

    @property
    def converged(self) -> bool:
        """Whether every convergence check passed."""
        return not self.problem


class StoredModel:
    """A model as a result holds it. A file with a user's own term opens even where that is not defined."""

    def __init__(self, description: dict[str, Any], graph: Graph) -> None:
        self.description, self.graph = description, from_cover(graph)

    @classmethod
    def from_model(cls, model: Model) -> StoredModel:
        model = from_cover_model(model)
        description = model.describe()
        if definitions := compute_definitions(model.hamiltonian.energies, model.graph):
            description["definitions"] = [d._asdict() | {"code": d.code._asdict()} for d in definitions]
        stored = cls(description, model.graph)
        stored.model = model
        return stored

    @cached_property
    def model(self) -> Model:
        """The model, rebuilt from its description. It is refused if one of the user's terms has changed."""
        description = dict(self.description)
        stored_definitions = description.pop("definitions", None)
        model = Model.restore(description, self.graph)
        if stored_definitions is None:  # it has no user's term, or version 0.1.0 wrote it
            stored, current = (
                re.findall(r"'code': '(\w+)'", str(d)) for d in (description, model.describe())
            )
            if stored != current:
                warn_unverified("a term of this model", "either its code or the version of Python differs")
            return model
        definitions = compute_definitions(model.hamiltonian.energies, model.graph)
        for definition, fields in zip(definitions, stored_definitions, strict=False):
            if change := definition.describe_change(
                Definition(**fields | {"code": CodeChecksums(**fields["code"])})
            ):
                raise InputError(
                    f"The class {definition.code.name} differs from that of the stored model in {change}.",
                    "Restore its definition, or build a new Model. The stored data are unaffected.",
                )
        return model

    def to_dataset(self) -> xr.Dataset:
        return graph_to_dataset(self.graph).assign_attrs(model=json.dumps(self.description, default=repr))

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset) -> StoredModel:
        return cls(json.loads(dataset.attrs["model"]), graph_from_dataset(dataset))
