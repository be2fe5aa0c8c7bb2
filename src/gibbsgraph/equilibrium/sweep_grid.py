"""The points of a sweep: their parameters, models, seeds and task names."""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from gibbsgraph import limits
from gibbsgraph.compiled.random import Seed, derive_seed
from gibbsgraph.errors import InputError, call_by_name
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.jobs.identity import Identity
from gibbsgraph.models.model import Model, as_model

Point = dict[str, Any]
_CHECKSUM_SEPARATOR = ", model "


class SweepGrid:
    """The points of a grid, with the last parameter changing fastest.

    Every model is built and validated at once. Without `caches_models` it is built again when it is needed.
    """

    def __init__(
        self,
        build: Callable[..., Model],
        axes: dict[str, list[Any]],
        caches_models: bool,
        identity: Identity,
        observe: Any,
    ) -> None:
        self.build, self.axes, self.identity, self.observe = build, axes, identity, observe
        self.models: list[Model] = []
        self.names: list[str] = []
        self.node_sets: list[Graph] = []  # the distinct values of `Model.graph`
        self.node_set_indices: list[int] = []  # by point
        indices: dict[str, int] = {}
        for point in self:
            model, name = self._build_named_model(point)
            self.models += [model] * caches_models
            self.names.append(name)
            checksum = identity.compute_digest(nodes=model.graph)
            self.node_set_indices.append(indices.setdefault(checksum, len(indices)))
            if len(indices) > len(self.node_sets):
                self.node_sets.append(model.graph)

    def __iter__(self) -> Iterator[Point]:
        for values in itertools.product(*self.axes.values()):
            yield dict(zip(self.axes, values, strict=True))

    def get_model(self, index: int, point: Point) -> Model:
        """Return the model of `point`, which has the position `index` in the grid."""
        if self.models:
            return self.models[index]
        model, name = self._build_named_model(point)
        if name != self.names[index]:
            raise InputError(
                f"At {point}, the function returned another model when it was called again, so a store could "
                "never resume it. Give every random value in it a fixed seed."
            )
        return model

    def get_reference_point(self) -> dict[str, Any]:
        """Return one point and its name, by which a store identifies the model family under any grid."""
        point = {k: v for k, v in next(iter(self)).items() if v is None or np.isscalar(v)}
        return {"name": self.names[0], "point": point}

    def validate_store(self, store: Any) -> None:
        """Raise `StoreError` if `store` holds a different model for a point or for its reference point."""
        checksums = dict(name.rsplit(_CHECKSUM_SEPARATOR, 1) for name in self.names)
        reference = store.notes["name"].rsplit(_CHECKSUM_SEPARATOR, 1)[0]
        if reference not in checksums:
            checksums[reference] = "unknown"
            with contextlib.suppress(InputError, LookupError):
                name = self._build_named_model(store.notes["point"])[1]
                checksums[reference] = name.rsplit(_CHECKSUM_SEPARATOR, 1)[1]
        for task in store.notes["name"], *store:
            parameters, checksum = task.rsplit(_CHECKSUM_SEPARATOR, 1)
            if not checksum.startswith(checksums.get(parameters, "")):
                raise store.create_mismatch_error(
                    f"model at {parameters}, or in the definition of a user's class"
                )

    def _build_named_model(self, point: Point) -> tuple[Model, str]:
        """Return the model of `point`, and a name that ends in the model's checksum."""
        model = as_model(call_by_name(self.build, point), allow_restricted=True)
        checksum = self.identity.compute_digest(self.observe, model=model)
        return model, f"{', '.join(_format_parameters(point))}{_CHECKSUM_SEPARATOR}{checksum}"


def derive_point_seed(seed: Seed, point: Mapping[str, Any]) -> np.random.SeedSequence:
    """Return a seed that depends only on `seed` and the parameters of `point`."""
    return derive_seed(seed, "point", *_format_parameters(point))


def validate_grid(grid: Mapping[str, Any]) -> dict[str, list[Any]]:
    """Return the list of values of each parameter. A single value becomes a list of one."""
    if not (isinstance(grid, Mapping) and grid):
        raise InputError("The grid maps names to lists of values, as in {'temperature': [0.1, 0.2]}.")
    axes = {
        name: list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
        for name, values in grid.items()
    }
    limits.SWEEP_POINTS.check(math.prod(map(len, axes.values())))
    for name, values in axes.items():
        if not values or len(set(map(_format_value, values))) < len(values):
            raise InputError(f"The grid needs one or more values of {name}, each listed once.")
    return axes


def _format_parameters(point: Mapping[str, Any]) -> list[str]:
    return [f"{name}={_format_value(value)}" for name, value in sorted(point.items())]


def _format_value(value: Any) -> str:
    """Return the same text for 1, 1.0 and NumPy's 1.0, and for values that differ only by rounding."""
    return f"{value:.12g}" if isinstance(value, int | float | np.number) else str(value)
