"""PDB files for molecular viewers: one atom for each node, and a CONECT record for each edge."""

import itertools
import re
import string
from collections.abc import Iterator

import numpy as np

from gibbsgraph import limits
from gibbsgraph.compiled.arrays import FloatTable
from gibbsgraph.errors import InputError
from gibbsgraph.graphs.graph import Graph

EDGE_LENGTH = 5.0  # in Å, so that viewers infer no further bonds from the distances
MIN_COORDINATE, MAX_COORDINATE = -999.999, 9999.999  # the range of the eight columns
_CHAIN_IDS = string.ascii_uppercase + string.ascii_lowercase + string.digits


def scale_layout(layout: FloatTable) -> FloatTable:
    """Convert from edge lengths to Å. A layout that would overflow the columns is shrunk."""
    shifted = layout - layout.min(axis=0)
    return shifted * min(EDGE_LENGTH, int(MAX_COORDINATE) / max(shifted.max(), 1.0))


def write(graph: Graph, positions: FloatTable) -> Iterator[str]:
    """Yield the lines. The residue name, chain and B-factor hold the species, component and degree."""
    from scipy.sparse import csgraph

    limits.DRAWN_NODES.check(graph.n)  # below the largest serial number
    if positions.min() < MIN_COORDINATE or positions.max() > MAX_COORDINATE:
        raise InputError(
            f"PDB holds positions from {MIN_COORDINATE} to {MAX_COORDINATE}. Shift or scale them."
        )
    species, codes = np.unique(graph.attributes.get("species", ["NOD"] * graph.n), return_inverse=True)
    names = [str(name) for name in species.tolist()]
    if not all(re.fullmatch("[A-Za-z0-9]{1,3}", name) for name in names):
        for index, name in enumerate(names):
            names[index] = np.base_repr(index, 36).rjust(3, "0")[-3:]
            yield f"REMARK 999 SPECIES {names[index]} IS {name!a}"[:80] + "\n"
    matrix = graph.to_scipy()
    matrix = matrix.maximum(matrix.T).tocsr()
    _, components = csgraph.connected_components(matrix, directed=False)
    chains = np.argsort(np.argsort(-np.bincount(components), kind="stable"))[components] % len(_CHAIN_IDS)
    for node, (x, y, z) in enumerate(positions.tolist()):
        residue = f"{names[codes[node]]:>3} {_CHAIN_IDS[chains[node]]}{(node + 1) % 10_000:4}"
        numbers = f"{x:8.3f}{y:8.3f}{z:8.3f}  1.00{min(graph.degrees[node], 999):6.2f}"
        yield f"HETATM{node + 1:5}  C   {residue}    {numbers}           C  \n"
    for node, (start, stop) in enumerate(itertools.pairwise(matrix.indptr.tolist())):
        serials = [f"{neighbour + 1:5}" for neighbour in matrix.indices[start:stop].tolist()]
        for offset in range(0, len(serials), 4):
            yield f"CONECT{node + 1:5}{''.join(serials[offset : offset + 4])}\n"
    yield "END\n"
