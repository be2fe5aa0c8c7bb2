"""Fibrils: build one, measure a graph's yield, or quench a model. The presets are in `models.fibril`."""

from gibbsgraph.design.quench import quench as quench
from gibbsgraph.graphs import fibrils as _structures
from gibbsgraph.graphs.fibrils import build as build
from gibbsgraph.observables.aggregation import classify_nodes as classify_nodes
from gibbsgraph.observables.aggregation import list_fibrils as list_fibrils
from gibbsgraph.observables.fibrils import fraction as fraction

KINDS = tuple(_structures.KINDS)
