"""An initial model for a search, inside the cone of coefficients for which a graph is locally stable.

Most of that cone favours some other structure, such as the complete graph. Cutting planes exclude those
parts: each pilot quench adds the inequality that the graph must outweigh its result, node for node.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from gibbsgraph.compiled.arrays import Floats, FloatTable
from gibbsgraph.design.cone import find_shortest_step
from gibbsgraph.design.stability import stability
from gibbsgraph.errors import Argument, InputError
from gibbsgraph.fitting.family import Family
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.models.model import Model
from gibbsgraph.observables.fibrils import fraction

# The least log weight that a toggle or a misplaced node must lose, in units of ln N. With too little the
# structure melts, and with too much its defects freeze.
MARGINS = (0.5, 1.0, 2.0)
CUTTING_ROUNDS = 8  # for each margin
QUENCHES_PER_ROUND = 4
MAX_PILOT_QUENCHES = len(MARGINS) * CUTTING_ROUNDS * QUENCHES_PER_ROUND

QuenchRunner = Callable[[Sequence[Model], str], tuple[Floats, list[Graph]]]  # returns scores and graphs


def find_stable_start(family: Family, target: Graph, run_quenches: QuenchRunner) -> Model:
    """Return the member of `family` with the best pilot score, among some under which `target` is stable.

    The toggles are those of `target` alone, and the coefficients are those at the base's own node count.
    """
    base = family.base
    generic_model = family.build_model(np.random.default_rng(0).uniform(1, 2, len(family.names)))
    target_model = generic_model.replace(nodes=target)  # it has every term, varied or not
    rows = stability(target_model, target).inequalities
    theta = base.coef.reindex(rows.columns, fill_value=0.0).to_numpy()
    target_values = _measure_graphs(target_model, [target], rows.columns) * base.n / target.n
    margin_factors, candidates = np.ones(len(rows)), []
    for margin in MARGINS:
        for round_index in range(CUTTING_ROUNDS):
            bounds = -rows.to_numpy() @ theta - margin * math.log(base.n) * margin_factors
            if (step := find_shortest_step(rows[family.names].to_numpy(), bounds)) is None:
                break
            model = family.build_model(step)
            scores, graphs = run_quenches([model] * QUENCHES_PER_ROUND, f"stable {margin} {round_index}")
            candidates.append((scores.mean(), model))
            cuts = pd.DataFrame(
                _measure_graphs(generic_model, graphs, rows.columns) - target_values, columns=rows.columns
            )
            misplaced_counts = np.array([base.n * (1 - fraction(graph, target)) for graph in graphs])
            for index in np.flatnonzero(misplaced_counts > base.n / 2):
                extended_rows = pd.concat([rows, cuts.iloc[[index]]])
                if _is_feasible(extended_rows, family.names, theta):
                    rows, margin_factors = (
                        extended_rows,
                        np.append(margin_factors, misplaced_counts[index] / 2),
                    )
    if not candidates:
        raise InputError(
            f"No coefficients of {', '.join(family.names)} make every toggle of the graph unfavourable.",
            "Add terms that distinguish it from its neighbours to {}. Give a periodic structure as a ring.",
            Argument("vary"),
        )
    return max(reversed(candidates), key=lambda candidate: candidate[0])[1]


def _is_feasible(rows: pd.DataFrame, varied_names: list[str], theta: Floats) -> bool:
    return find_shortest_step(rows[varied_names].to_numpy(), -rows.to_numpy() @ theta - 1) is not None


def _measure_graphs(model: Model, graphs: list[Graph], names: pd.Index) -> FloatTable:
    family = Family(list(model.theta), model)
    return family.measure(graphs)[:, [family.all_names.index(name) for name in names]]
