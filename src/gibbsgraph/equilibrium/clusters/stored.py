"""A table together with what is needed to evaluate and check it, which is what a result stores."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import xarray as xr

from gibbsgraph.compiled.arrays import FloatTable
from gibbsgraph.equilibrium.clusters.coverage import describe_poor_sampling, describe_truncation
from gibbsgraph.equilibrium.clusters.ensemble import ClusterEnsemble
from gibbsgraph.equilibrium.clusters.gel import describe_gel
from gibbsgraph.equilibrium.clusters.layout import SizeLimits
from gibbsgraph.equilibrium.clusters.refinement import ErrorRatio, TableBuilder
from gibbsgraph.equilibrium.clusters.solver import ClusterSolver, EdgeParameters, StatePoint
from gibbsgraph.equilibrium.clusters.species import Species
from gibbsgraph.equilibrium.clusters.table import ClusterTable
from gibbsgraph.graphs.graph import Graph

TARGET_RELATIVE_ERROR = 0.03  # of a mean, in standard deviations: that of 1,000 independent draws


class StoredTable(NamedTuple):
    """It needs no term of the model, so a file opens where a user's term is not defined."""

    solver: ClusterSolver
    gel: FloatTable
    point: StatePoint  # of the model
    seed: np.random.SeedSequence  # of the draws that some means need

    def describe_problem(self, ensemble: ClusterEnsemble) -> str:
        """Return why the table does not describe the equilibrium of `ensemble`, or an empty string."""
        return (
            describe_gel(ensemble, self.gel)
            or describe_truncation(ensemble)
            or describe_poor_sampling(ensemble)
        )

    def to_dataset(self) -> xr.Dataset:
        data = self.solver.table.to_dataset().assign(
            node_species=("node", self.solver.species.node_species.astype(np.int8)),
            gel=(("gel_field", "gel_column"), self.gel),
        )
        attrs = {"temperature": self.point.temperature, "concentration": self.point.concentration}
        seeds = {"seed": str(self.seed.entropy), "draw_seed": str(self.seed.generate_state(1)[0])}
        return data.assign_attrs(attrs | self.solver.parameters._asdict() | seeds)

    @classmethod
    def from_dataset(cls, data: xr.Dataset, graph: Graph) -> Self:
        table, attrs = ClusterTable.from_dataset(data), data.attrs
        species = Species(graph, data["node_species"].values.astype(np.int64))
        if len(species.node_species) != graph.n or len(species.counts) != len(table.layout.capacities):
            raise ValueError("the species do not match the table")
        solver = ClusterSolver(
            table, species, EdgeParameters(*(attrs[name] for name in EdgeParameters._fields))
        )
        point = StatePoint(graph.n, attrs["temperature"], attrs["concentration"])
        return cls(solver, data["gel"].values, point, np.random.SeedSequence(int(attrs["draw_seed"])))


def compute_mean_error_ratio(ensemble: ClusterEnsemble) -> float:
    return ensemble.compute_relative_error() / TARGET_RELATIVE_ERROR


def measure_table(
    builder: TableBuilder,
    limits: SizeLimits,
    points: Sequence[StatePoint],
    may_enlarge: bool = True,
    error_ratio: ErrorRatio = compute_mean_error_ratio,
) -> tuple[StoredTable, str]:
    """Return a table for `points` with its estimate of the gel, and why it fails a point, if it does."""
    model, species, parameters = builder.model, builder.species, EdgeParameters.from_model(builder.model)
    conditions = [parameters.build_conditions(point, species) for point in points]
    table, gel, problem = builder.build_table(limits, conditions, error_ratio, may_enlarge)
    point = StatePoint(model.n, model.temperature, model.concentration)
    return StoredTable(ClusterSolver(table, species, parameters), gel, point, builder.seed), problem
