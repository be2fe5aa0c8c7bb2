"""Testing a network, or many frames, against an ensemble of graphs."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gibbsgraph import limits
from gibbsgraph.compiled.arrays import Floats, FloatTable
from gibbsgraph.compiled.random import derive_seed
from gibbsgraph.errors import ConvergenceError, InputError
from gibbsgraph.graphs.alignment import align_graph
from gibbsgraph.graphs.cover import from_cover, to_cover
from gibbsgraph.graphs.graph import Graph, as_graphs, is_graph_collection
from gibbsgraph.io.stored_graphs import GraphList
from gibbsgraph.null_models.annealing_targets import ERROR_FLOORS
from gibbsgraph.null_models.model_draws import ModelDraws, add_isolated_nodes, convert_fit
from gibbsgraph.null_models.null_ensemble import NullEnsemble
from gibbsgraph.null_models.null_model import null_model
from gibbsgraph.null_models.pooled import Stratum, resample_means
from gibbsgraph.observables.base.tables import (
    Measures,
    build_table,
    get_node_key,
    group_indices,
    measure_edge_lists,
    reads_attributes,
)
from gibbsgraph.observables.components import component_size_distribution

DEFAULT_OBSERVABLES = {
    "undirected": (
        "edges",
        "transitivity",
        "mean_clustering",
        "unbuttressed_edges",
        "mean_corner_degree",
        "assortativity",
        "components",
        "largest_component",
        "mean_distance",
        "deepest_core",
    ),
    "two-mode": (
        "edges",
        "cycle(4)",
        "threetrail",
        "assortativity",
        "components",
        "largest_component",
        "mean_distance",
        "deepest_core",
    ),
    "directed": ("edges", "reciprocity", "transitivity", "components", "largest_component", "triadcensus"),
}
COMPONENT_SIZES = component_size_distribution(largest=10)  # a further default for frames and for fits
_ROUNDING = 1e-9

Functions = dict[str, Callable[[Graph], Any]]


def compare(graph: Any, ensemble: Any, observe: Any = None, workers: int | None = None) -> pd.DataFrame:
    """Test each statistic of a network against its values in an ensemble.

    Args:
        graph: The network, or a list of frames in order of time, whose mean is tested.
        ensemble: The result of `null_model` or `sample`, a list of graphs on as many nodes, or a `Fit`,
            whose model is sampled on the nodes of each frame.
        observe: What `statistics` takes, functions of a `Graph`, dicts from a name to such a function, or
            a list of any of these. A function returns a number, a list of numbers or a dict of numbers.
        workers: The number of threads. The default is all cores.

    Returns:
        A row for each statistic. `mean`, `sd`, and `low` to `high` (the central 95%) describe the ensemble.
        `p` is two-sided: (1 + draws at least as far from the mean) / (1 + draws). `p_adjusted` allows for
        all the rows being tested at once. A statistic that the ensemble was made to keep, and that every
        draw matches, is `preserved` and is not tested: its p is 1. Against "expected_degrees", `z` and `p`
        are conditional on the network's degrees. For frames, the columns describe the mean of as many
        frames, and allow for their correlation.

    Raises:
        InputError: If the ensemble's graphs do not have the network's nodes.
        ConvergenceError: If the ensemble did not converge.

    >>> import gibbsgraph as gg
    >>> ring = gg.Graph(40, [(i, (i + step) % 40) for i in range(40) for step in (1, 2)])
    >>> float(compare(ring, gg.null_model(ring, "degrees", draws=99, seed=1)).loc["transitivity", "p"])
    0.01
    """
    frames, ensemble = as_graphs(graph, allow_directed=True), convert_fit(ensemble, workers)
    if is_model := isinstance(ensemble, ModelDraws):
        frames = [add_isolated_nodes(frame, ensemble.model.graph) for frame in frames]
    if observe is None:
        observe = [*DEFAULT_OBSERVABLES[frames[0].kind], *[COMPONENT_SIZES] * (is_model or len(frames) > 1)]
    builtin, functions = _split_observables(observe)
    if len(frames) > 1:
        columns = _compare_frames(frames, ensemble, builtin, functions, workers)
    else:
        columns = _compare_graph(frames[0], ensemble, builtin, functions, workers)
    return pd.DataFrame(columns).rename_axis("statistic")


def _compare_graph(
    graph: Graph, ensemble: Any, builtin: list[Any], functions: Functions, workers: int | None
) -> dict[str, Any]:
    edge_lists = [
        to_cover(graph).edges,
        *_get_edge_lists(ensemble, graph, not reads_attributes(builtin, graph)),
    ]
    draw_count = len(edge_lists) - 1
    null = ensemble if isinstance(ensemble, NullEnsemble) and ensemble.is_null_of(graph) else None
    if null and null.data.attrs["base"] == "expected_degrees":
        null = _condition_on_degrees(null, workers)
        edge_lists += _get_edge_lists(null, graph, exchangeable=False)
    values = build_table(_measure_graphs(graph, edge_lists, builtin, functions, workers))
    observed, draws = values.iloc[0], values.iloc[1 : 1 + draw_count]
    tested = values.iloc[[0, *range(-draw_count, 0)]]
    return _summarise_draws(observed, draws.mean(), draws) | _compute_tests(
        tested, _find_preserved(tested, null)
    )


def _compare_frames(
    frames: list[Graph], ensemble: Any, builtin: list[Any], functions: Functions, workers: int | None
) -> dict[str, Any]:
    uses_attributes, is_model = reads_attributes(builtin, frames[0]), isinstance(ensemble, ModelDraws)
    if not is_model and not hasattr(ensemble, "graphs") and is_graph_collection(ensemble):
        ensemble = ensemble if isinstance(ensemble, Sequence) else list(ensemble)  # it may be read again

    def get_key(frame: Graph) -> Any:
        return get_node_key(frame, uses_attributes or bool(functions)), is_model and ensemble.get_key(frame)

    groups, rows, row_counts = group_indices(frames, get_key), [], []
    for indices in groups:
        first = frames[indices[0]]
        edge_lists = [to_cover(frames[index]).edges for index in indices]
        edge_lists += _get_edge_lists(ensemble, first, not uses_attributes)
        rows += _measure_graphs(first, edge_lists, builtin, functions, workers)
        row_counts.append(len(edge_lists))
        limits.DENSE_VALUES.check(len(rows) * len(rows[-1]))
    table = build_table(rows)
    parts = zip(groups, np.split(table.to_numpy(), np.cumsum(row_counts)[:-1]), strict=True)
    means = resample_means([Stratum(indices, *np.split(values, [len(indices)])) for indices, values in parts])
    observed, expected = (pd.Series(values, table.columns) for values in (means.observed, means.expected))
    columns = _summarise_draws(observed, expected, pd.DataFrame(means.predicted, columns=table.columns))
    columns["low"] = columns["low"].clip(lower=table.min())
    tested = pd.DataFrame(np.vstack([observed, means.expected + means.errors]), columns=table.columns)
    deviations = (observed - expected).mask((observed - expected).abs() <= _ROUNDING * expected.abs(), 0.0)
    return columns | _compute_tests(tested, np.zeros(len(observed), bool)) | {"z": deviations / columns["sd"]}


def _summarise_draws(observed: pd.Series, mean: pd.Series, draws: pd.DataFrame) -> dict[str, Any]:
    low, high = draws.quantile(0.025), draws.quantile(0.975)
    return {"observed": observed, "mean": mean, "sd": _compute_sd(draws), "low": low, "high": high}


def _measure_graphs(
    graph: Graph, edge_lists: list[Any], builtin: list[Any], functions: Functions, workers: int | None
) -> list[Measures]:
    """Measure edge lists of the cover of `graph`, with its attributes."""
    cover = to_cover(graph)
    rows = measure_edge_lists(cover, edge_lists, builtin, workers) if builtin else [{} for _ in edge_lists]
    for row, edges in zip(rows, edge_lists, strict=True) if functions else ():
        member = from_cover(cover.with_edges(edges))
        for name, function in functions.items():
            if clash := row.keys() & (measures := _flatten_result(name, function(member))).keys():
                raise InputError(f"Two statistics are named {min(clash)!r}. Pass {{'name': function}}.")
            row |= measures
    return rows


def _condition_on_degrees(null: NullEnsemble, workers: int | None) -> NullEnsemble:
    """Draw from the distribution of `null` given the network's degrees.

    The parameters of `expected_degrees` are fitted to the network, so the network is not exchangeable with
    its draws. The degrees are sufficient for those parameters, so a test given the degrees is exact.
    """
    annealed = [name for name, how in null.kept.items() if how == "annealed"]
    seed = derive_seed(int(null.data.attrs["seed"]), "conditional")
    options = {"workers": workers, "tolerance": null.data.attrs["tolerance"]}
    return null_model(null.network, ["degrees", *annealed], len(null.graphs), seed, **options)


def _find_preserved(values: pd.DataFrame, null: NullEnsemble | None) -> np.ndarray:
    """Mark each statistic that `null` was made to match, if every draw does match the first row."""
    allowed_errors = null.get_allowed_errors() if null else {}
    families = [name.partition("[")[0] for name in values.columns]
    relative = np.array([allowed_errors.get(family, np.nan) for family in families])
    floors = np.array([ERROR_FLOORS.get(family, 0.0) for family in families])
    observed, errors = values.iloc[0].fillna(0.0), (values - values.iloc[0]).abs().max().fillna(0.0)
    preserved = (errors <= (relative + _ROUNDING) * np.maximum(observed.abs(), floors) + _ROUNDING).to_numpy()
    for feature in null.get_annealed_values() if null else ():
        preserved = preserved | _find_linear_functions(values.to_numpy(float), feature)
    return preserved


def _find_linear_functions(values: FloatTable, feature: Floats) -> np.ndarray:
    """Mark the columns that vary, and are a linear function of `feature` in every row.

    A line passes through any two points, so with two distinct values of `feature` it must be proportional.
    """
    distinct_count = len(np.unique(feature.round(12)))
    if distinct_count < 2 or not np.isfinite(feature).all():
        return np.zeros(values.shape[1], bool)
    basis = np.linalg.qr(np.column_stack([feature, np.ones(len(feature))][: distinct_count - 1]))[0]
    residuals, noise = values - basis @ (basis.T @ values), _ROUNDING * np.abs(values).max(axis=0)
    return (np.abs(residuals).max(axis=0) <= noise) & (np.ptp(values, axis=0) > noise)


def _compute_sd(values: pd.DataFrame) -> pd.Series:
    return values.std().mask(values.std() <= _ROUNDING * values.abs().max(), 0.0)


def _get_edge_lists(ensemble: Any, graph: Graph, exchangeable: bool) -> Sequence[np.ndarray]:
    """Return the edges of each graph of the ensemble, with the node indices of `graph`."""
    if isinstance(ensemble, ModelDraws):
        ensemble = ensemble.draw_graphs(graph)
    if problem := getattr(ensemble, "problem", ""):
        raise ConvergenceError(f"This ensemble was refused. {problem} To use it anyway, pass its .graphs.")
    graphs = getattr(ensemble, "graphs", ensemble)
    if not isinstance(graphs, GraphList):
        graphs = list(graphs) if is_graph_collection(graphs) else []
    if len(graphs) < 2:
        raise InputError("compare needs an ensemble of two or more graphs, such as the result of null_model.")
    if isinstance(graphs, GraphList) and (graphs.nodes.labels, graphs.nodes.kind) == (
        graph.labels,
        graph.kind,
    ):
        return graphs.edge_lists
    members = [
        align_graph(member, graph, f"Graph {index} of the ensemble", exchangeable=exchangeable)
        for index, member in enumerate(graphs)
    ]
    if graph.kind == "two-mode":  # refuses an edge within a mode
        members = [graph.with_edges(member.edges) for member in members]
    return [to_cover(member).edges for member in members]


def _split_observables(observe: Any) -> tuple[list[Any], Functions]:
    """Split `observe` into compiled observables and the user's functions by name."""
    builtin, functions = [], {}
    for item in observe if isinstance(observe, list | tuple) else [observe]:
        if isinstance(item, Mapping):
            named = list(item.items())
        elif callable(item) and not isinstance(item, type):
            named = [(getattr(item, "__name__", "function").strip("<>"), item)]
        else:
            builtin.append(item)
            continue
        for name, function in named:
            if name in functions or not callable(function):
                raise InputError(f"{name!r} must name one function of a graph. Pass {{'name': function}}.")
            functions[str(name)] = function
    if not (builtin or functions):
        raise InputError("There is nothing to compare. Leave out observe, or name a statistic.")
    return builtin, functions


def _flatten_result(name: str, result: Any) -> Measures:
    is_keyed = isinstance(result, Mapping | pd.Series)
    values = np.asarray(list(dict(result).values()) if is_keyed else result)
    if values.dtype.kind not in "biuf" or values.ndim > 1 or np.isinf(values).any():
        raise InputError(
            f"{name} must return finite numbers or NaN: one, a list or a dict. Got {result!r:.80}."
        )
    if not values.ndim:
        return {name: float(values)}
    keys = result.keys() if is_keyed else range(len(values))
    return {f"{name}[{key}]": float(value) for key, value in zip(keys, values, strict=True)}


def _compute_tests(values: pd.DataFrame, preserved: np.ndarray) -> dict[str, Any]:
    """The first row of `values` is the network's. An undefined value is left out."""
    observed, draws = values.iloc[0], values.iloc[1:]
    noise = _ROUNDING * values.abs().max()
    mean, sd = draws.mean(), _compute_sd(draws)
    deviation = (observed - mean).mask((observed - mean).abs() <= noise, 0.0)

    # Scores treat the network as one more draw, which makes p exact if it is one.
    is_tested = (values.std() > noise) & ~preserved
    scores = ((values - values.mean()).abs() / values.std()).mul(is_tested).fillna(0.0).where(values.notna())
    p = (scores >= scores.iloc[0] - _ROUNDING).sum() / scores.count()
    is_known = observed.notna() & draws.notna().any()
    adjusted = np.maximum(p, _adjust_step_down(scores.fillna(0.0).to_numpy()))
    return {
        "z": (deviation / sd).mask(preserved),
        "p": p.where(is_known),
        "p_adjusted": adjusted.where(is_known),
        "preserved": preserved,
    }


def _adjust_step_down(scores: FloatTable) -> Floats:
    """Westfall and Young: how often the largest score of a draw, among those yet to test, is as large."""
    ascending = np.argsort(scores[0])
    largest = np.maximum.accumulate(scores[:, ascending], axis=1)
    frequencies = (largest >= scores[0, ascending] - _ROUNDING).mean(axis=0)
    return np.maximum.accumulate(frequencies[::-1])[::-1][np.argsort(ascending)]
