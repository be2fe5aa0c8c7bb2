"""The arrays of a `Sweep`, assembled from the records of its points."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from gibbsgraph.equilibrium.run_record import get_observable_columns
from gibbsgraph.equilibrium.sweep_result import POINT_ATTRIBUTES
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.io.netcdf import CHUNK_ROWS, Block, Groups, create_deferred_variable
from gibbsgraph.io.stored_graphs import graph_to_dataset


def build_sweep_layout(
    grid: Mapping[str, Sequence[Any]],
    node_sets: Sequence[Graph],
    node_set_indices: Sequence[int],
    records: Callable[[], Iterable[tuple[int, dict[str, Any]]]],
    failures: Mapping[int, str],
) -> tuple[Groups, Iterator[Block]]:
    """Return the groups of a sweep, with its draws and graphs unfilled, and the blocks that fill them.

    Points are indexed with the last parameter changing fastest. `records` yields the index and the encoded
    run of each point that did not fail, in any order. Only one record is in memory at a time.
    """
    names, shape, point_count = tuple(grid), tuple(map(len, grid.values())), len(node_set_indices)
    attributes = {attribute: [default] * point_count for attribute, default in POINT_ATTRIBUTES.items()}
    models, kept, edge_counts = (
        ["null"] * point_count,
        *([np.zeros(0, np.int64)] * point_count for _ in range(2)),
    )
    details = ["{}"] * point_count
    sizes: dict[str, int] = {}
    dims: dict[str, tuple[str, ...]] = {}
    for index, record in records():
        models[index], kept[index], edge_counts[index] = record["model"], record["kept"], record["edge_count"]
        details[index] = json.dumps({k: v for k, v in record["attrs"].items() if k not in attributes})
        for attribute, column in attributes.items():
            column[index] = record["attrs"][attribute]
        for name, (point_dims, values) in get_observable_columns(record).items():
            dims[name] = point_dims
            sizes |= {
                dim: max(size, sizes.get(dim, 0)) for dim, size in zip(point_dims, values.shape, strict=True)
            }
    for index, problem in failures.items():
        attributes["problem"][index] = problem
    attributes["converged"] = [not problem for problem in attributes["problem"]]
    shapes = {name: tuple(sizes[dim] for dim in point_dims) for name, point_dims in dims.items()}
    data = xr.Dataset(
        {
            name: create_deferred_variable(
                (*names, *dims[name]),
                (*shape, *point_shape),
                np.nan,
                _compute_chunk_shape(shape, point_shape),
            )
            for name, point_shape in shapes.items()
        },
        {name: _build_coordinate(values) for name, values in grid.items()}
        | {dim: np.arange(size) for dim, size in sizes.items()}
        | {attribute: (names, _build_grid_array(values, shape)) for attribute, values in attributes.items()},
        {"seed": record["attrs"]["seed"]},
    )
    starts = np.cumsum([0, *map(np.sum, edge_counts)])
    node_type = np.min_scalar_type(max(graph.n for graph in node_sets) - 1).type
    points = xr.Dataset(
        {
            "ends": create_deferred_variable(("edge", "end"), (starts[-1], 2), node_type(0), (CHUNK_ROWS, 2)),
            "edge_count": ("graph", np.concatenate(edge_counts)),
            "model": ("point", np.array(models, bytes)),
            "attrs": ("point", np.array(details, bytes)),
            "graph_count": ("point", [len(counts) for counts in edge_counts]),
            "nodes": ("point", np.array(node_set_indices)),
            "kept_count": ("point", [len(draws) for draws in kept]),
            "kept_draw": ("kept", np.concatenate(kept)),
        }
    )

    def generate_blocks() -> Iterator[Block]:
        for index, record in records():
            columns = get_observable_columns(record)
            for name, point_shape in shapes.items():
                table = np.full(point_shape, math.nan)
                if name in columns:
                    # Outside its range, a histogram is zero, while a value for an absent node is missing.
                    table[:] = 0.0 if name.endswith("_distribution") else math.nan
                    table[..., : columns[name][1].shape[-1]] = columns[name][1]
                yield Block("", name, np.unravel_index(index, shape), table)
            yield Block("points", "ends", slice(starts[index], starts[index + 1]), record["ends"])

    node_groups = {f"nodes_{index}": graph_to_dataset(graph) for index, graph in enumerate(node_sets)}
    return {"": data, "points": points} | node_groups, generate_blocks()


def _compute_chunk_shape(grid_shape: tuple[int, ...], point_shape: tuple[int, ...]) -> tuple[int, ...]:
    """Return a chunk of whole points, several if they are small: HDF5 needs some kB for each chunk read."""
    capacity, lengths = max(1, 2048 // math.prod(point_shape)), []
    for size in reversed(grid_shape):
        lengths.append(min(size, capacity))
        capacity //= lengths[-1]
    return *reversed(lengths), *point_shape


def _build_grid_array(values: Sequence[Any], shape: tuple[int, ...]) -> np.ndarray:
    return np.array(values, object if isinstance(values[0], str) else None).reshape(shape)


def _build_coordinate(values: Sequence[Any]) -> np.ndarray:
    is_numeric = all(isinstance(value, int | float | np.number) for value in values)
    return np.array(values if is_numeric else [str(value) for value in values])
