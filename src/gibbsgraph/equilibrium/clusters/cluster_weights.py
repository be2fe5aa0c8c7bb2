"""The entry point `compute_cluster_weights`."""

from collections.abc import Sequence

from gibbsgraph.compiled.random import Seed, derive_seed
from gibbsgraph.equilibrium.clusters.layout import SizeLimits
from gibbsgraph.equilibrium.clusters.refinement import TableBuilder
from gibbsgraph.equilibrium.clusters.result import ClusterWeights
from gibbsgraph.equilibrium.clusters.solver import StatePoint
from gibbsgraph.equilibrium.clusters.species import find_species
from gibbsgraph.equilibrium.clusters.stored import measure_table
from gibbsgraph.errors import validate_integer, validate_positive
from gibbsgraph.io.result import StoredModel
from gibbsgraph.models.model import Model, as_model
from gibbsgraph.progress import create_progress_bar


def compute_cluster_weights(
    model: Model,
    seed: Seed = None,
    *,
    max_size: int | None = None,
    effort: float = 1.0,
    workers: int | None = None,
    progress: bool = False,
) -> ClusterWeights:
    """Measure the weights of connected clusters, which give the equilibrium at any node count.

    The table is most precise at the model's own node count, temperature and concentration. If a gel
    outweighs the clusters there, the table is still returned, and answers wherever none does.

    Args:
        model: A model whose terms are sums over components, with at most six species of nodes.
        seed: Fixes the result, whatever the number of workers.
        max_size: The number of nodes in the largest cluster. By default it is chosen from the weights, and
            a query that needs larger clusters measures a further table.
        effort: Multiplies the work. Errors fall as its square root.
        workers: The number of threads. By default, one for each core.
        progress: Whether to show a progress bar.

    Returns:
        The table, with methods for means, thermodynamics, size distributions and draws.

    Raises:
        InputError: If cluster weights do not apply to `model`.
        LimitError: If the model has too many species, or `max_size` needs too many bins.
    """
    model, seed, effort = as_model(model), derive_seed(seed), validate_positive("effort", effort)
    max_size = None if max_size is None else validate_integer("max_size", max_size, minimum=2)
    with create_progress_bar(progress, unit=" steps", unit_scale=True) as bar:
        builder = TableBuilder(model, find_species(model), seed, seed, workers, bar, effort)
        limits = SizeLimits(max_size, max_size) if max_size else builder.select_initial_limits()
        point = StatePoint(model.n, model.temperature, model.concentration)
        return measure_weights(builder, limits, max_size is None, [point])


def measure_weights(
    builder: TableBuilder, limits: SizeLimits, may_enlarge: bool, points: Sequence[StatePoint] = ()
) -> ClusterWeights:
    """Return weights of at least `limits`, whether or not they turn out to cover `points`."""
    stored, _ = measure_table(builder, limits, points, may_enlarge)
    data = stored.to_dataset().assign_attrs(effort=builder.effort, may_enlarge=int(may_enlarge))
    return ClusterWeights(data, StoredModel.from_model(builder.model))
