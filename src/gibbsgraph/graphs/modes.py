"""The two modes of a bipartite graph: their validation, and the attributes that declare them."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gibbsgraph.errors import InputError
from gibbsgraph.graphs.alignment import align_values
from gibbsgraph.graphs.immutable import freeze_array

MODE_ATTRIBUTE = "bipartite"  # networkx's convention; igraph uses a Boolean `type`


def validate_modes(labels: Sequence[Hashable], bipartite: Any) -> NDArray[np.bool_]:
    """Return whether each node is in the second mode, from such values or from the size of the first mode."""
    modes = np.asarray(align_values(bipartite, labels, "bipartite"))
    if modes.ndim == 0 and modes.dtype.kind in "iu":
        modes = np.arange(len(labels)) >= modes
    if modes.shape != (len(labels),) or not _is_binary(modes):
        raise InputError(
            f"bipartite must be the number of nodes in the first mode, or give each of the {len(labels)} "
            "nodes False for the first mode or True for the second. Each mode needs a node."
        )
    return freeze_array(modes.astype(bool))


def check_modes(labels: Sequence[Hashable], modes: NDArray[np.bool_], pairs: NDArray[np.int64]) -> None:
    """Raise an `InputError` if one of `pairs` lies within a mode."""
    for i, j in pairs[modes[pairs[:, 0]] == modes[pairs[:, 1]]]:
        raise InputError(
            f"The edge {labels[i], labels[j]} joins two nodes of one mode, which a two-mode graph cannot. "
            "Remove it, or correct bipartite."
        )


def find_declared_modes(attributes: Mapping[str, Any], edges: Any, allow_type: bool) -> Any:
    """Return the modes that a node attribute declares, or None if there is none that all `edges` cross."""
    pairs = np.asarray(edges, np.int64).reshape(-1, 2)
    for name in MODE_ATTRIBUTE, "type":
        modes = np.asarray(attributes.get(name, ()))
        is_convention = name == MODE_ATTRIBUTE or (allow_type and modes.dtype == bool and len(pairs))
        if is_convention and _is_binary(modes) and (modes[pairs[:, 0]] != modes[pairs[:, 1]]).all():
            return modes
    return None


def _is_binary(values: NDArray[Any]) -> bool:
    return values.dtype.kind in "biuf" and np.array_equal(np.unique(values), [0, 1])
