"""Contact graphs against a brute-force count, from arrays and through MDAnalysis."""

import itertools

import MDAnalysis
import numpy as np
import pytest
from click.testing import CliRunner
from MDAnalysis.lib.mdamath import triclinic_vectors

import gibbsgraph as gg
from gibbsgraph.cli.main import main

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:MDAnalysis")
DODECAHEDRON = [14, 14, 14, 60, 60, 90]


def find_edges_by_brute_force(points, groups, cutoff, vectors=None):
    offsets = points[:, None] - points
    shifts = np.zeros((1, 3))
    if vectors is not None:
        offsets = offsets - np.round(offsets @ np.linalg.inv(vectors)) @ vectors
        shifts = np.array(list(itertools.product((-1, 0, 1), repeat=3))) @ vectors
    distances = np.linalg.norm(offsets[:, :, None] + shifts, axis=-1).min(axis=-1)
    pairs = np.asarray(groups)[np.argwhere(distances <= cutoff)].tolist()
    return {(i, j) for i, j in pairs if i < j}


def get_labelled_edges(graph):
    return {(graph.labels[i], graph.labels[j]) for i, j in graph.edges.tolist()}


@pytest.mark.parametrize(
    ("box", "vectors"),
    [
        (None, None),
        (12, 12 * np.eye(3)),
        ([6, 12, 20], np.diag([6.0, 12, 20])),
        (DODECAHEDRON, triclinic_vectors(DODECAHEDRON)),
        ([12, 13, 14, 70, 110, 65], triclinic_vectors([12, 13, 14, 70, 110, 65])),
        ([[0, 9, 9], [9, 0, 9], [9, 9, 0]], np.array([[0, 9, 9], [9, 0, 9], [9, 9, 0]])),
    ],
)
def test_contacts_equal_brute_force(box, vectors):
    random = np.random.default_rng(1)
    positions, groups = (
        random.normal(0, 5 if box is None else 20, (4, 90, 3)),
        3 * random.integers(50, size=90),
    )
    for graph, points in zip(gg.build_contact_graphs(positions, 2.5, box, groups), positions, strict=True):
        expected = find_edges_by_brute_force(points, groups, 2.5, vectors)
        assert get_labelled_edges(graph) == expected and len(expected) > 10


def test_streamed_frames_use_their_own_box_and_stride():
    positions = np.random.default_rng(2).uniform(0, 12, (6, 40, 3))
    boxes = np.arange(8, 14)[:, None] * np.ones(3)
    frames = gg.build_contact_graphs(iter(positions), 2, boxes, start=1, step=2)
    assert frames.times.tolist() == [1, 3, 5] and frames[1:].times.tolist() == [3, 5]
    for graph, index in zip(frames, (1, 3, 5), strict=True):
        expected = find_edges_by_brute_force(positions[index], range(40), 2, np.diag(boxes[index]))
        assert get_labelled_edges(graph) == expected


def test_an_edge_persists_up_to_break_cutoff():
    positions = [[[0, 0, 0], [-distance, 0, 0]] for distance in (5, 4, 5, 6, 6.1, 5, 3)]
    frames = gg.build_contact_graphs(positions, 4, box=20, break_cutoff=6)
    assert [len(graph.edges) for graph in frames] == [0, 1, 1, 1, 0, 0, 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"box": 5}, "more than half"),
        ({"box": [10, 10, 0]}, "no volume"),
        ({"box": [10, 10, 10, 10, 10, 170]}, "no volume"),
        ({"box": -10}, "no volume"),
        ({"box": [10, 10]}, "shape"),
        ({"box": np.full((3, 3), 10)}, "three frames"),
        ({"groups": [0, 1]}, "each of 4 atoms"),
        ({"groups": ["a", None, "b", "b"]}, "no label for atom 1"),
        ({"groups": 3}, "do not divide"),
        ({"groups": "chains"}, "needs a topology"),
        ({"break_cutoff": 1}, "at least the cutoff"),
        ({"start": 3}, "no frames"),
        ({"positions": "run.xtc"}, "Universe"),
        ({"positions": np.full((1, 2, 3), np.nan)}, "atom 0 has the position"),
        ({"positions": [np.eye(3), np.ones((2, 3))]}, "Frame 1: There are 2 atoms"),
        ({"positions": np.random.default_rng(0).random((30_000, 3))}, "pairs of atoms"),
    ],
)
def test_invalid_input_is_refused(arguments, message):
    with pytest.raises(gg.InputError, match=message):
        gg.build_contact_graphs(**{"positions": np.zeros((3, 4, 3))} | arguments)


def build_universe(has_bonds=True):
    """Twelve dipeptides of four atoms. Their chain IDs alternate, as do their two sequences."""
    universe = MDAnalysis.Universe.empty(48, 24, atom_resindex=np.arange(48) // 2)
    universe.add_TopologyAttr("names", ["N", "CA"] * 24)
    universe.add_TopologyAttr("resnames", ["PHE", "PHE", "ALA", "GLY"] * 6)
    universe.add_TopologyAttr("resids", np.arange(1, 25))
    universe.add_TopologyAttr("chainIDs", list("AAAABBBB") * 6)
    universe.add_TopologyAttr("bonds", [(i, i + 1) for i in range(47 if has_bonds else 1) if i % 4 < 3])
    positions = np.random.default_rng(3).uniform(0, 14, (5, 48, 3)).round(2)
    return universe.load_new(positions, dimensions=np.array(DODECAHEDRON, float), dt=2.0), positions


@pytest.mark.parametrize(
    ("groups", "size", "species"),
    [
        (None, 4, ["PHE-PHE", "ALA-GLY"]),
        ("chains", 4, ["PHE-PHE", "ALA-GLY"]),
        ("residues", 2, ["PHE", "PHE"]),
        ("atoms", 1, ["CA", "CA"]),
    ],
)
def test_atom_group_gives_nodes_species_and_times(groups, size, species):
    universe, positions = build_universe()
    universe.trajectory[3]
    frames = gg.build_contact_graphs(universe.select_atoms("name CA"), 3, groups=groups)
    assert frames.times.tolist() == [0, 2, 4, 6, 8] and universe.trajectory.frame == 3
    assert frames[0].attributes["species"][:2].tolist() == species
    labels, vectors = np.arange(1, 48, 2) // size, triclinic_vectors(DODECAHEDRON)
    for graph, points in zip(frames, positions, strict=True):
        assert get_labelled_edges(graph) == find_edges_by_brute_force(points[1::2], labels, 3, vectors)


def test_incomplete_bonds_do_not_define_molecules():
    with pytest.raises(gg.InputError, match='groups="chains"'):
        gg.build_contact_graphs(build_universe(has_bonds=False)[0])


def test_contacts_command_writes_frames_and_trajectories(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    universe, _ = build_universe()
    universe.atoms.write("system.pdb")
    universe.atoms.write("run.trr", frames="all")
    command = ["contacts", "system.pdb", "run.trr", "--cutoff", "2", "--groups", "chains"]
    result = CliRunner().invoke(main, command, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    expected = list(gg.build_contact_graphs(universe, 2))
    assert [gg.read_graph(path) for path in sorted(tmp_path.glob("results/frames/*"))] == expected
    assert gg.load("results/trajectories.nc").graph(time=4) == expected[2]
    assert CliRunner().invoke(main, command).exit_code == 1
    single_frame = CliRunner().invoke(
        main, ["contacts", "system.pdb", "--out", "one"], catch_exceptions=False
    )
    assert single_frame.exit_code == 0, single_frame.output
    invalid = CliRunner().invoke(main, ["contacts", "system.pdb", "--select", "nam CA", "--out", "other"])
    assert "Cannot select 'nam CA'" in invalid.output
