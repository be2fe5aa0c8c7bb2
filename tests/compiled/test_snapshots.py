"""A snapshot holds all that a kernel needs to continue."""

import numpy as np
import pytest

import gibbsgraph as gg
from gibbsgraph.compiled.random import derive_seed
from gibbsgraph.compiled.snapshots import restore_snapshot, take_snapshot
from gibbsgraph.kinetics.dynamics import Dynamics
from gibbsgraph.kinetics.event_loop import Trajectory
from gibbsgraph.kinetics.history import History
from gibbsgraph.mcmc.chain import Chain
from gibbsgraph.mcmc.chain_state import ChainState
from gibbsgraph.mcmc.mixture import Mixture

DENSE = gg.Model.from_ergm("edges + triangle", [0.5, -0.01], 40)  # its arrays are resized during a run
EMPTY = np.zeros((0, 2), int)


def create_chain():
    mixture = Mixture(DENSE)
    chain = Chain(
        ChainState(DENSE, EMPTY, derive_seed(1)), mixture.create_moves(), mixture.proposals_per_cycle
    )
    return chain, chain.state.g, chain.advance


def create_trajectory():
    trajectory = Trajectory(Dynamics(DENSE), EMPTY, derive_seed(1), History(True))
    return (
        trajectory,
        trajectory.evaluator.g,
        lambda count: trajectory.advance(events=trajectory.events + count),
    )


@pytest.mark.parametrize("create", [create_chain, create_trajectory])
def test_restored_struct_continues_like_the_original(create):
    (first, first_graph, advance_first), (second, second_graph, advance_second) = create(), create()
    advance_first(3000)
    shapes, content = take_snapshot([first])
    assert len(content) > 1.5 * len(take_snapshot([second])[1])
    restore_snapshot([second], shapes, content)
    advance_first(2000)
    advance_second(2000)
    assert np.array_equal(first_graph.edges(), second_graph.edges())
    assert all(map(np.array_equal, take_snapshot([first]), take_snapshot([second])))
