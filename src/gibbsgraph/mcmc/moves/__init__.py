"""The moves, one to a file. Importing a move registers it."""

from gibbsgraph.mcmc.moves import (  # noqa: F401
    closing_relocate,
    closing_swap,
    hop,
    nucleate,
    pivot,
    relabel,
    relocate,
    square,
    surge,
    swap,
    sweep,
    tie_no_tie,
    triad,
    twin,
)
