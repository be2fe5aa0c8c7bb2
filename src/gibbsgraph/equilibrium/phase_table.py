"""The table of phases that a result stores: numbers in the attribute `phases`, and one graph for each row."""

import json
from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from gibbsgraph.display import Table
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.io.stored_graphs import GraphList

COLUMNS = ["log_weight", "lower", "upper", "edges"]


def encode_phase_table(rows: Sequence[Sequence[float]]) -> str:
    """Return the attribute for `rows`, each of which has a number for every one of `COLUMNS`."""
    return json.dumps([[float(value) for value in row] for row in rows])


def decode_phase_table(data: xr.Dataset, nodes: Graph, edge_lists: Sequence[np.ndarray]) -> pd.DataFrame:
    graphs = np.empty(len(edge_lists), object)
    graphs[:] = list(GraphList(nodes, edge_lists))
    return _read_numbers(data).assign(graph=graphs)


def format_phase_table(data: xr.Dataset) -> list[object]:
    """Return the lines that a result prints if it has more than one phase."""
    table = _read_numbers(data)
    return ["Phases, with log weights relative to the heaviest:", Table(table)] if len(table) > 1 else []


def _read_numbers(data: xr.Dataset) -> pd.DataFrame:
    rows = json.loads(data.attrs.get("phases", "[]"))
    return pd.DataFrame(rows, columns=COLUMNS, dtype=float).rename_axis("phase")
