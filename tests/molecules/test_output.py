"""Drawings, heat maps, and files for viewers."""

import MDAnalysis
import networkx as nx
import numpy as np
import pytest
from click.testing import CliRunner
from matplotlib import colormaps
from scipy.spatial.distance import pdist

import gibbsgraph as gg
from gibbsgraph.cli.main import main

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:MDAnalysis")


def build_mixture(species=("A", "B")):
    """A prism of 18 nodes, a star of 7, a dimer and 3 monomers."""
    edges = [*gg.fibrils.build("3-prism", 6).edges, *((18, leaf) for leaf in range(19, 25)), (25, 26)]
    return gg.Graph(30, edges, {"species": list(species) * 15})


def read_bonds(universe):
    return sorted(map(sorted, universe.bonds.indices.tolist())) if hasattr(universe, "bonds") else []


@pytest.mark.parametrize(
    ("species", "names"), [(("A", "B"), ["A", "B"]), (("αβ\n42", "tau 1"), ["001", "000"])]
)
def test_mdanalysis_reads_pdb_with_bonds(tmp_path, species, names):
    graph = build_mixture(species)
    gg.write_graph(graph, tmp_path / "aggregate.pdb")
    universe = MDAnalysis.Universe(tmp_path / "aggregate.pdb")
    assert read_bonds(universe) == graph.edges.tolist()
    assert universe.atoms.resnames.tolist() == names * 15
    assert universe.atoms.tempfactors.tolist() == graph.degrees.tolist()
    assert "".join(universe.atoms.chainIDs) == "A" * 18 + "B" * 7 + "CCDEF"
    assert pdist(universe.atoms.positions).min() > 3 and 4 < np.median(universe.bonds.values()) < 8


def test_pdb_keeps_given_positions_and_five_digit_serials(tmp_path):
    graph = gg.Graph(10_050, [(0, 10_049), (10_047, 10_049), (10_048, 10_049)])
    positions = np.random.default_rng(1).uniform(-999, 9999, (graph.n, 3))
    gg.write_graph(graph, tmp_path / "large.pdb.gz", positions=positions)
    universe = MDAnalysis.Universe(tmp_path / "large.pdb.gz")
    assert read_bonds(universe) == graph.edges.tolist()
    assert np.allclose(universe.atoms.positions, positions, atol=2e-3, rtol=0)
    with pytest.raises(gg.InputError, match="PDB holds positions"):
        gg.write_graph(graph, tmp_path / "large.pdb", positions=2 * positions)


def test_snapshots_replace_a_file_only_on_request(tmp_path):
    paths = gg.Trajectories.from_frames([build_mixture()] * 2, [0, 1])
    existing = tmp_path / "run_001.pdb"
    existing.write_text("other data")
    with pytest.raises(gg.InputError, match=r"run_001\.pdb exists.*overwrite=True"):
        gg.write_snapshots(paths, tmp_path / "run.pdb")
    assert list(tmp_path.iterdir()) == [existing] and existing.read_text() == "other data"
    gg.write_snapshots(paths, tmp_path / "run.pdb", overwrite=True)
    assert "CONECT" in existing.read_text()


def test_snapshots_have_the_bonds_of_each_frame(tmp_path):
    frames = [build_mixture().with_edges(build_mixture().edges[:count]) for count in (0, 9, 30)]
    files = gg.write_snapshots(gg.Trajectories.from_frames(frames, [0, 1, 2]), tmp_path / "run.pdb")
    assert [file.name for file in files] == ["run_000.pdb", "run_001.pdb", "run_002.pdb"]
    assert [read_bonds(MDAnalysis.Universe(file)) for file in files] == [g.edges.tolist() for g in frames]


def test_graphml_has_positions(tmp_path):
    graph, path = build_mixture(), tmp_path / "graph.graphml"
    gg.write_graph(graph, path, positions=True)
    assert len({(data["x"], data["y"]) for _, data in nx.read_graphml(path).nodes(data=True)}) == 30
    gg.write_graph(graph, path, positions={node: (0, 1, node) for node in reversed(range(30))})
    assert gg.read_graph(path).attributes["z"].tolist() == list(range(30))
    for positions, name in ([1, 2], "a.graphml"), (np.full((30, 2), np.nan), "a.pdb"), (True, "a.csv"):
        with pytest.raises(gg.InputError, match="positions"):
            gg.write_graph(graph, tmp_path / name, positions=positions)


@pytest.mark.parametrize(
    ("color", "expected_classes", "legend"),
    [
        ("species", [0, 1] * 15, ["A", "B"]),
        ("component", [0] * 18 + [1] * 7 + [2, 2, 3, 3, 3], None),
        ("fibril", [0] * 18 + [1] * 12, ["3-prism", "none"]),
        (["$x$"] * 29 + ["y"], [0] * 29 + [1], [r"\$x\$", "y"]),
    ],
)
def test_nodes_are_coloured_by_class(color, expected_classes, legend):
    (panel,) = gg.plot(build_mixture(), color=color).axes
    colours = [tuple(colour) for colour in panel.collections[-1].get_facecolors()]
    assert [list(dict.fromkeys(colours)).index(colour) for colour in colours] == expected_classes
    assert (panel.get_legend() and [text.get_text() for text in panel.get_legend().texts]) == legend


def test_numbers_get_a_colour_bar_and_labels_are_written():
    graph = build_mixture()
    panel = gg.plot(graph, color="degree", labels="species").axes[0]
    assert np.allclose(panel.collections[-1].get_facecolors(), colormaps["viridis"](graph.degrees / 6))
    assert panel.child_axes[0].get_xlim() == (0, 6)
    assert [text.get_text() for text in panel.texts] == ["A", "B"] * 15
    with pytest.raises(gg.InputError, match="Did you mean 'species'"):
        gg.plot(graph, color="specie")


def test_heat_map_has_the_mean_of_each_point(tmp_path):
    grid = {"n": [8, 4, 6], "temperature": [1.0, 2.0]}
    sweep = gg.sweep(
        lambda n, temperature: gg.Model(gg.terms.edges(), n, temperature),
        grid,
        draws=20,
        observe="edges",
        seed=1,
        workers=1,
    )
    panel = gg.plot(sweep, x="n", y="temperature").axes[0]
    expected = sweep.data["edges"].mean(["chain", "draw"]).sortby("n").transpose("temperature", "n")
    assert np.allclose(panel.images[0].get_array(), expected)
    assert [text.get_text() for text in panel.get_xticklabels()] == ["4", "6", "8"]
    with pytest.raises(gg.InputError, match="two different parameters"):
        gg.plot(sweep, x="n", y="n")
    sweep.save(path := tmp_path / "sweep.nc")
    assert CliRunner().invoke(main, ["plot", str(path), "--y", "n"], catch_exceptions=False).exit_code == 0
    assert "Add --graph" in CliRunner().invoke(main, ["plot", str(path), "--color", "degree"]).output
