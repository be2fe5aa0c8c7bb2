"""MDAnalysis topologies: the node of each atom, and the species of each node."""

import itertools
import os
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from gibbsgraph.errors import Argument, InputError, validate_choice

GROUPINGS = ("molecules", "chains", "segments", "residues", "atoms")
MAX_SPELLED_RESIDUES = 3  # a longer sequence is abbreviated in the name of its species


def load_atoms(topology: os.PathLike[str], trajectories: Sequence[os.PathLike[str]], selection: str) -> Any:
    """Read files with MDAnalysis, and return the AtomGroup that `selection` describes."""
    try:
        import MDAnalysis
    except ImportError:
        advice = "Install it with: pip install 'gibbsgraph[molecules]'"
        raise InputError("Reading a trajectory needs MDAnalysis.", advice) from None
    paths = [os.fspath(path) for path in (topology, *trajectories)]
    try:
        universe = MDAnalysis.Universe(*paths, to_guess=("types",))
    except Exception as error:  # each of its readers raises its own types
        raise InputError(f"MDAnalysis cannot read {', '.join(paths)}: {error}") from error
    if not hasattr(universe, "trajectory"):
        raise InputError(f"{paths[0]} has no coordinates.", "Give a trajectory file after it.")
    try:
        return universe.select_atoms(selection)
    except (MDAnalysis.SelectionError, AttributeError) as error:
        raise InputError(f"Cannot select {selection!r}: {error}") from error


def get_group_indices(atoms: Any, grouping: str) -> np.ndarray:
    """Return, for each of `atoms`, the index in the whole universe of its molecule, chain or other group."""
    if validate_choice("groups", grouping, GROUPINGS) == "molecules":
        return _get_molecule_indices(atoms)
    if grouping == "chains":
        return _get_chain_indices(atoms.universe.atoms)[atoms.ix]
    return getattr(atoms, {"segments": "segindices", "residues": "resindices", "atoms": "ix"}[grouping])


def _get_molecule_indices(atoms: Any) -> np.ndarray:
    if hasattr(atoms, "molnums"):
        return atoms.molnums
    members = atoms.residues.atoms
    if hasattr(atoms, "bonds") and len(members.bonds):
        # A PDB file often lists only a few bonds, which would make a molecule of nearly every atom.
        pieces = np.unique(np.column_stack([members.resindices, members.fragindices]), axis=0)
        if len(pieces) == len(atoms.residues) or len(atoms.universe.residues) == 1:
            return atoms.fragindices
    raise InputError(
        "The topology does not define molecules: it has no molecule numbers, and lacks some or all bonds.",
        "Pass {}, {} or {}, or the number of atoms in each molecule.",
        *(Argument("groups", name) for name in ("chains", "segments", "residues")),
    )


def _get_chain_indices(atoms: Any) -> np.ndarray:
    """A chain is a run of atoms with one chain ID and one segment, as large files reuse their IDs."""
    if not hasattr(atoms, "chainIDs"):
        raise InputError("The topology has no chain IDs.", "Pass {}.", Argument("groups", "segments"))
    is_first = (atoms.chainIDs[1:] != atoms.chainIDs[:-1]) | (np.diff(atoms.segindices) != 0)
    return np.concatenate([[0], np.cumsum(is_first)])


def name_species(atoms: Any, nodes: np.ndarray, grouping: Any) -> list[str] | None:
    """Return the species of each node, or None if the topology has no names.

    Args:
        atoms: An AtomGroup.
        nodes: The node index of each atom.
        grouping: One of `GROUPINGS`, or None for the user's own groups.
    """
    source = {"molecules": "moltypes", "atoms": "names"}.get(grouping)
    if source and hasattr(atoms, source):
        return getattr(atoms, source)[np.unique(nodes, return_index=True)[1]].tolist()
    if not hasattr(atoms, "resnames"):
        return None
    members = np.unique(np.column_stack([nodes, atoms.resindices]), axis=0).tolist()
    names = atoms.universe.residues.resnames
    return [
        _name_sequence([names[residue] for _, residue in rows])
        for _, rows in itertools.groupby(members, key=lambda row: row[0])
    ]


def _name_sequence(residue_names: list[str]) -> str:
    """The name depends only on the sequence, so a species has the same name in every system."""
    sequence = "-".join(residue_names)
    if len(residue_names) <= MAX_SPELLED_RESIDUES:
        return sequence
    return f"{residue_names[0]}{len(residue_names)}-{zlib.crc32(sequence.encode()):08x}"
