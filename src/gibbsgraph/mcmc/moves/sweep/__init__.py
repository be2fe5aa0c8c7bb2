"""The sequential edge sweep, and the data structures that only it uses."""

from gibbsgraph.mcmc.moves.sweep.sweep import Sweep  # noqa: F401
