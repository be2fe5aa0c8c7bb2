"""Every registered move, against full enumeration."""

import math

import numpy as np
import pytest
from scipy import stats
from support import graph_code

import gibbsgraph as gg
from gibbsgraph import terms as t
from gibbsgraph.mcmc.bias import Bias
from gibbsgraph.mcmc.chain import Chain
from gibbsgraph.mcmc.chain_state import ChainState
from gibbsgraph.mcmc.moves.motif_exchange import MotifExchange
from gibbsgraph.mcmc.moves.move import MOVES, Move
from gibbsgraph.observables.base.observer import Observer

DRAWS, THIN = 20_000, 150
HAMILTONIAN = -0.9 * t.edges() + 0.5 * t.open_two_paths() + 0.3 * t.four_lines() + 0.2 * t.triangles()
GRAPHS = {
    None: gg.Graph(5),
    "edges": gg.Graph(5, [(0, 1), (1, 2), (2, 3), (0, 3)]),
    "degrees": gg.Graph(7, [(0, 1), (1, 2), (2, 3), (0, 3), (0, 4), (3, 5), (5, 6), (2, 6)]),
}
MAX_DEGREES = {"none": lambda n: None, "shared": lambda n: 3, "per node": lambda n: [3, 2, 4, 3, 1, 2, 2][:n]}


def compute_p_value(move, max_degree_case, bias=None):
    """χ² test of the sampled graphs. A reducible move is mixed with a little of an irreducible one."""
    graph = GRAPHS[move.conserved_quantity]
    model = gg.Model(
        HAMILTONIAN, graph, max_degree=MAX_DEGREES[max_degree_case](graph.n), conserve=move.conserved_quantity
    )
    irreducible_move = next(
        move_class
        for move_class in MOVES.values()
        if move_class.is_irreducible and move_class.conserved_quantity == move.conserved_quantity
    )
    moves, proposals_per_cycle = (
        ([move], [100]) if move.is_irreducible else ([move, irreducible_move()], [6, 1])
    )
    thin = THIN if move.is_irreducible else 3 * THIN
    chain = Chain(ChainState(model, graph.edges, np.random.SeedSequence(1)), moves, proposals_per_cycle)
    chain.state.bias, chain.max_steps_per_draw = bias or Bias(), 10**9
    chain.advance(10 * thin)
    codes = chain.draw(Observer(graph_code(), graph), DRAWS, thin).table[:, 0].astype(int)
    assert chain.accepted_toggle_counts[0] > DRAWS / 10, "the move is hardly ever accepted"

    exact = gg.exact(model)
    assert np.isin(codes, exact.codes).all(), "the chain broke a constraint"
    index = np.searchsorted(exact.codes, codes)
    # Single graphs find a local fault. Graphs pooled by weight find a small fault that is everywhere.
    p_values = []
    for cell in np.arange(len(exact.codes)), np.unique(exact.log_weights.round(6), return_inverse=True)[1]:
        expected = DRAWS * np.bincount(cell, exact.probabilities)
        observed = np.bincount(cell[index], minlength=len(expected))
        pooled = np.unique(np.where(expected < 10, -1, np.arange(len(expected))), return_inverse=True)[1]
        p_values.append(stats.chisquare(np.bincount(pooled, observed), np.bincount(pooled, expected)).pvalue)
    return np.nanmin(p_values)


@pytest.mark.parametrize("max_degree_case", MAX_DEGREES)
@pytest.mark.parametrize("name", sorted(MOVES))
def test_move_samples_the_exact_distribution(name, max_degree_case):
    assert compute_p_value(MOVES[name](), max_degree_case) > 1e-4


def test_triad_is_exact_at_low_closing_probability():
    move = MOVES["triad"]()
    move.closing_probability = 0.05
    assert compute_p_value(move, "shared") > 1e-4
    assert move.closing_probability == 0.05


@pytest.mark.parametrize("name", ["pivot", "closing_relocate"])
def test_arbitrary_screening_probabilities_are_exact(name):
    move = MOVES[name]()
    move.screening_probability = np.random.default_rng(1).uniform(0.2, 1, len(move.screening_probability))
    assert compute_p_value(move, "none") > 1e-4


def test_nucleate_is_exact_with_truncated_excursions():
    move = MOVES["nucleate"]()
    move.max_excursion_steps = 4
    assert compute_p_value(move, "shared") > 1e-4


def test_nucleate_is_exact_under_a_bias():
    bias = Bias(np.arange(8.0)).with_log_bias(np.array([0, 0.1, 0, 0.3, 0.6, 0.4, 1.5, 2.5]))
    assert compute_p_value(MOVES["nucleate"](), "shared", bias) > 1e-4


@pytest.mark.parametrize(
    ("first", "second", "position_pools", "node_pools"),
    [
        ([], [(0, 1), (1, 2)], [0, 0, 0], [0] * 5),
        ([], [(2, 1), (1, 0), (0, 2)], [0, 1, 0], [0, 1, 0, 1, 0]),
        ([(0, 1), (2, 3)], [(1, 2), (2, 3), (3, 1)], [0] * 4, [0] * 5),
    ],
    ids=["path", "triangle of two pools", "two dimers for a triangle"],
)
def test_motif_exchange_is_exact(first, second, position_pools, node_pools):
    patterns = (np.reshape(edges, (-1, 2)) for edges in (first, second))
    move = MotifExchange(*patterns, np.array(position_pools), np.array(node_pools))
    assert compute_p_value(move, "per node") > 1e-4


class Flip(Move):
    """Toggles a random pair, with new edges favoured by the factor `bias`."""

    is_irreducible = True
    bias: float

    def step(self, state):
        g = state.g
        i, j = state.random.draw_integer(g.n), state.random.draw_integer(g.n)
        if g.bonded(i, j):
            state.propose_remove_edge(g.find_half_edge(i, j), 1.0)
        elif i != j and g.is_unsaturated(i) and g.is_unsaturated(j):
            state.add_edge(i, j)
            state.accept_or_reject(math.log(self.bias))


@pytest.mark.parametrize("max_degree_case", MAX_DEGREES)
def test_check_rejects_an_incorrect_hastings_ratio(max_degree_case):
    move = Flip()
    move.bias = 1.0
    assert compute_p_value(move, max_degree_case) > 1e-4
    move.bias = 1.15
    assert compute_p_value(move, max_degree_case) < 1e-4
