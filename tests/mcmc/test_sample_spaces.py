"""Every registered move on restricted sample spaces, against enumeration."""

import numpy as np
import pytest
from scipy import stats

import gibbsgraph as gg
from gibbsgraph import terms as t
from gibbsgraph.mcmc.chain import Chain
from gibbsgraph.mcmc.chain_state import ChainState
from gibbsgraph.mcmc.moves.move import MOVES
from gibbsgraph.models.model import as_model
from gibbsgraph.observables.base.observer import Observer

DRAWS, THIN = 4000, 200
HAMILTONIAN = -0.7 * t.edges() + 0.5 * t.open_two_paths() + 0.2 * t.triangles()
NODES = gg.Graph(5, [(0, 1), (2, 3)], {"kind": list("aabbb")})
MODELS = {
    "fixed": gg.Model(HAMILTONIAN, NODES, max_degree=3, fixed=[(0, 1)], forbidden=[(2, 4)]),
    "free": gg.Model(HAMILTONIAN, NODES, free=[(0, 1), (0, 2), (1, 2), (1, 3), (0, 3), (3, 4)]),
    "blocks": gg.Model(HAMILTONIAN, NODES, max_degree=3, blocks={"kind": [("b", "b")]}),
    "two-mode": gg.Model.from_ergm(
        "edges + b1star(2) + cycle(4)", [0.3, -0.6, 0.8], gg.Graph(6, [(0, 1)], bipartite=[0, 1, 1, 0, 1, 1])
    ),
    "directed": gg.Model.from_ergm(
        "edges + mutual + ctriple + ttriple",
        [-0.6, 0.9, 0.7, -0.2],
        gg.Graph(4, directed=True),
        max_out_degree=[2, 1, 2, 1],
        max_in_degree=2,
    ),
}


def compute_p_value(model, moves, proposals_per_cycle):
    """χ² test of the graphs that a chain visits."""
    model = as_model(model, allow_restricted=True)
    exact, start = gg.exact(model), model.graph.edges
    chain = Chain(ChainState(model, start, np.random.SeedSequence(1)), moves, proposals_per_cycle)
    chain.advance(10 * THIN)
    trace = chain.draw(Observer("edges", model.graph), DRAWS, THIN, range(DRAWS))
    bits, pairs = np.zeros((model.n, model.n), int), model.sample_space.list_pairs()
    bits[*pairs.T] = bits[*pairs.T[::-1]] = 1 << np.arange(len(pairs))
    values = [bits[*trace.edges(draw).T] for draw in range(DRAWS)]
    assert {np.count_nonzero(v == 0) for v in values} == {len(model.sample_space.fixed_edges)}
    codes = np.array([v.sum() for v in values])
    index = np.searchsorted(exact.codes, codes)
    assert (exact.codes[index] == codes).all()
    np.testing.assert_allclose(trace.log_weights, exact.log_weights[index], atol=1e-6)
    expected, observed = DRAWS * exact.probabilities, np.bincount(index, minlength=len(exact.codes))
    pooled = np.unique(np.where(expected < 10, -1, np.arange(len(expected))), return_inverse=True)[1]
    return stats.chisquare(np.bincount(pooled, observed), np.bincount(pooled, expected)).pvalue


@pytest.mark.parametrize("space", MODELS)
@pytest.mark.parametrize("name", sorted(MOVES))
def test_move_samples_the_exact_distribution(name, space):
    move = MOVES[name]()
    if name in ("nucleate", "closing_swap") and space in ("two-mode", "directed"):
        with pytest.raises(gg.InputError, match="for undirected graphs only"):
            compute_p_value(MODELS[space], [move], [100])
    elif move.is_irreducible and not move.conserved_quantity:
        assert compute_p_value(MODELS[space], [move], [100]) > 1e-4
    else:
        assert compute_p_value(MODELS[space], [move, MOVES["tnt"]()], [3, 3]) > 1e-4
