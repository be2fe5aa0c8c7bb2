"""No answer depends on the order of the nodes, rows, levels or named coefficients in the input.

Each case calls public functions with inputs that `Inputs` shuffles independently. A seeded simulation is
compared bit for bit on a model with a fixed node order, as its random stream is tied to that order.
"""

import random

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import gibbsgraph as gg
from gibbsgraph import terms as t

EDGES = [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (4, 5), (1, 4)]
SPECIES = "aabbccc"  # the last node is isolated
FORMULA = "edges + nodematch('s') + nodefactor('s')"
COEF = {"edges": -1.0, "nodematch.s": 0.7, "nodefactor.s.b": 0.3, "nodefactor.s.c": -0.4}
LABEL_SETS = {"text": [*"gcadfbe"], "integers": [4, 2, 0, 6, 1, 5, 3]}
OBSERVED = "nodemix('s') + triangle"


class Inputs:
    """Builds one data set in a new random order at each call."""

    def __init__(self, labels, seed, directory):
        self.labels, self.random, self.directory = labels, random.Random(seed), directory
        self.nodes = gg.Graph(7, EDGES, {"s": list(SPECIES)}, labels=labels)

    def permute_items(self, items):
        items = list(items)
        return self.random.sample(items, len(items))

    def build_series(self, values, labels=None):
        pairs = self.permute_items(zip(labels or self.labels, values, strict=True))
        return pd.Series([value for _, value in pairs], [label for label, _ in pairs])

    def build_dyad_table(self):
        table = pd.DataFrame(np.add.outer(np.arange(7), np.arange(7)) ** 2 / 50, self.labels, self.labels)
        return table.loc[self.permute_items(self.labels), self.permute_items(self.labels)]

    def build_graph(self, edges=EDGES):
        graph = nx.Graph()
        graph.add_nodes_from(
            (self.labels[node], {"s": SPECIES[node]}) for node in self.permute_items(range(7))
        )
        graph.add_edges_from(
            self.permute_items(self.labels[node] for node in edge) for edge in self.permute_items(edges)
        )
        return graph

    def build_frames(self):
        return [self.build_graph(edges) for edges in (EDGES, EDGES[1:], [*EDGES[2:], (5, 6)], EDGES[:4])]

    def build_tables(self):
        edges = pd.DataFrame(list(self.build_graph().edges), columns=["from", "to"])
        nodes = self.build_series(SPECIES).rename_axis("id").reset_index(name="s")
        return edges[self.permute_items(edges)], nodes[self.permute_items(nodes)]

    def build_model(self, nodes=None):
        coef, bounds = self.build_series(COEF.values(), list(COEF)), self.build_series([2, 3, 3, 4, 4, 2, 1])
        return gg.Model.from_ergm(FORMULA, coef, nodes or self.nodes, max_degree=bounds)

    def evolve(self, **options):
        options = {"time": 3, "replicas": 2, "seed": 1, "workers": 1, "observe": OBSERVED} | options
        return gg.evolve(self.build_model(), start=[self.build_graph(), self.build_graph()], **options)


def describe_graph(graph):
    graph = graph.to_networkx()
    return sorted(graph.nodes(data="s")), sorted(map(sorted, graph.edges))


def run_files(inputs):
    edges, nodes = inputs.build_tables()
    paths = [inputs.directory / name for name in ("edges.csv", "nodes.csv", "copy.graphml", "model.toml")]
    edges.to_csv(paths[0], index=False)
    nodes.to_csv(paths[1], index=False)
    gg.write_graph(inputs.build_graph(), paths[2])
    coef = ", ".join(f'"{name}" = {value}' for name, value in inputs.permute_items(COEF.items()))
    paths[3].write_text(f'graph = "edges.csv"\nnodes = "nodes.csv"\nformula = "{FORMULA}"\ncoef = {{{coef}}}')
    model = gg.read_model(paths[3])
    graphs = gg.read_graph(paths[0], nodes=paths[1]), gg.read_graph(paths[2]), model.graph
    return [*map(describe_graph, [*graphs, gg.Graph.from_pandas(edges, nodes=nodes)]), model.coef]


def run_statistics(inputs):
    graph = gg.Graph.from_networkx(inputs.build_graph())
    attributes = {"s": inputs.build_series(SPECIES).astype(pd.CategoricalDtype(inputs.permute_items("abc")))}
    graph = gg.Graph(7, graph.edges, attributes, {"w": inputs.build_dyad_table()}, graph.labels)
    levels = t.nodefactor("s", levels=inputs.permute_items("bc"))
    return [gg.statistics(graph, [OBSERVED, "edgecov('w')", levels]).sort_index()]


def run_exact(inputs):
    nodes = inputs.build_graph().subgraph(inputs.labels[:5])
    energies = inputs.build_series([0.5, -0.2], ["b", "c"])
    model = gg.Model(t.nodefactor("s") * energies + 0.3 * t.edges(), nodes)
    return [model.coef, gg.exact(model).mean()]


def run_model(inputs):
    model = inputs.build_model(inputs.build_graph()).replace(nodes=inputs.build_graph())
    return [model.coef, sorted(zip(model.graph.labels, model.max_degree, strict=True))]


def run_restrictions(inputs):
    pairs = [inputs.permute_items(inputs.labels[node] for node in edge) for edge in EDGES]
    restrictions = {"fixed": inputs.permute_items(pairs[:3]), "forbidden": inputs.permute_items(pairs[3:])}
    blocks = {"s": inputs.permute_items([inputs.permute_items("ac"), ["c", "c"]])}
    model = gg.Model.from_ergm(FORMULA, COEF, inputs.build_graph([]), blocks=blocks, **restrictions)
    return [describe_graph(model.sample_space.build_minimal_graph()), gg.exact(model).mean(OBSERVED)]


def run_clustered(inputs):
    degrees, clustering = inputs.build_series(inputs.nodes.degrees), inputs.build_series(np.arange(7) / 7)
    model = gg.models.clustered(degrees, clustering)
    return [gg.statistics(model.check_graph(inputs.build_graph()), list(model.hamiltonian.energies))]


def run_graph_kinds(inputs):
    arcs = pd.DataFrame(
        inputs.permute_items([inputs.labels[i], inputs.labels[j]] for i, j in EDGES), columns=["from", "to"]
    )
    directed = gg.Graph.from_pandas(arcs, nodes=inputs.build_tables()[1], directed=True)
    model = gg.Model(0, directed, max_out_degree=inputs.build_series(range(2, 9)))
    incidence = inputs.build_dyad_table().drop(index=inputs.labels[3:], columns=inputs.labels[:3])
    two_mode = gg.Graph.from_pandas(incidence.rename(index="row{}".format), threshold=0.6, bipartite=True)
    return [
        gg.statistics(directed, "nodeofactor('s') + nodemix('s')"),
        sorted(zip(directed.labels, model.degree_bounds[:7], strict=True)),
        dict(two_mode.to_networkx().degree),
    ]


def run_contacts(inputs):
    atoms = inputs.permute_items(range(14))  # two for each node, on a line
    positions = np.array([[[atom**1.2, 0, 0] for atom in atoms]])
    groups, species = [inputs.labels[atom // 2] for atom in atoms], inputs.build_series(SPECIES)
    return [describe_graph(gg.build_contact_graphs(positions, 1.7, groups=groups, species=species)[0])]


def run_rates(inputs):
    model, other = inputs.build_model(), inputs.build_model(inputs.build_graph())
    return [
        gg.log_rates(model, inputs.build_graph()),
        gg.log_rates(model, inputs.build_graph(), "cstergm", dissolution=other),
        gg.log_rates(model, inputs.build_graph(), "cdcstergm", dissolution=-1.0),
        gg.log_waiting_time(other, inputs.build_graph()),
    ]


def run_evolve(inputs):
    schedule = [(1.0, inputs.build_model(inputs.build_graph()).replace(temperature=2))]
    return [inputs.evolve().final, inputs.evolve(schedule=schedule).final]


def run_sweep_evolve(inputs):
    options = {"start": inputs.build_graph(), "time": 1, "observe": OBSERVED, "seed": 1, "workers": 1}
    return [gg.sweep_evolve(inputs.build_model(), {"temperature": [1, 2]}, **options).data.to_dataframe()]


def run_frames(inputs):
    times = [0, 1, 2, 3]
    trajectories = gg.Trajectories.from_frames(inputs.build_frames(), times, OBSERVED)
    rate = gg.fit_rate(inputs.build_model(), inputs.build_frames(), times, seed=1, workers=1).rate
    return [trajectories.final, rate]


def run_sample(inputs):
    options = {"draws": 5, "burnin": 0, "thin": 3, "seed": 1, "workers": 1, "observe": OBSERVED}
    run = gg.sample(inputs.build_model(), start=inputs.build_graph(), **options)
    sweep = gg.sweep(inputs.build_model(), {"temperature": [1, 2]}, start=inputs.build_graph(), **options)
    return [run.data.to_dataframe(), sweep.data.to_dataframe()]


def run_compare(inputs):
    return [gg.compare(inputs.build_graph(), inputs.build_frames(), OBSERVED, workers=1)]


def run_plot_envelopes(inputs):
    figure = gg.plot_envelopes(inputs.build_graph(), inputs.build_frames(), "degree_distribution", 1)
    return [line.get_xydata() for line in figure.axes[0].lines]


def run_network_indices(inputs):
    ring = nx.cycle_graph(14)  # Louvain's partition of a ring depends on the order of its visits
    shuffled = nx.empty_graph(inputs.permute_items(ring))
    shuffled.add_edges_from(inputs.permute_items(ring.edges))
    return [
        gg.compute_best_modularity(shuffled),
        gg.compute_motif_profile(inputs.build_graph(), inputs.build_frames(), 1),
        gg.compute_small_world_index(inputs.build_graph(), inputs.build_frames(), 1),
    ]


def run_drawing(inputs):
    path, values = inputs.directory / "positions.graphml", inputs.build_series(np.arange(7.0))
    gg.write_graph(inputs.build_graph(), path, positions=pd.DataFrame({"x": values, "y": -values}))
    figure = gg.plot(inputs.nodes, color=inputs.build_series(SPECIES))
    figure.draw_without_rendering()
    colours = [collection.get_facecolor() for collection in figure.axes[0].collections]
    return [dict(gg.read_graph(path).to_networkx().nodes(data="x")), *colours]


def run_null_model(inputs):
    sources = inputs.build_graph(), inputs.build_series(inputs.nodes.degrees)
    ensembles = [gg.null_model(source, "degrees", draws=2, seed=1, workers=1) for source in sources]
    return [sorted(ensemble.graphs[1].to_networkx().degree) for ensemble in ensembles]


def run_null_model_targets(inputs):
    clustering = inputs.build_series(gg.statistics(inputs.nodes, "local_clustering").fillna(0))
    targets = {"local_clustering": clustering}
    ensemble = gg.null_model(inputs.build_graph(), targets=targets, draws=1, seed=1, workers=1)
    return [sorted(nx.triangles(ensemble.graphs[0].to_networkx()).items())]


def run_fit(inputs):
    bounds = inputs.build_series([2, 3, 3, 4, 4, 2, 1])
    frames = inputs.permute_items(inputs.build_frames())
    targets = inputs.build_series([7, 3], ["edges", "nodematch.s"])
    options = {"seed": 1, "workers": 1, "likelihood": False, "precision": 0.1}
    return [
        gg.fit(frames, FORMULA, **options).coef,
        gg.fit(frames, "edges + nodematch('s')", method="mple", max_degree=bounds, **options).coef,
        gg.fit(inputs.nodes, "edges + nodematch('s')", targets=targets, **options).coef,
    ]


def run_fit_methods(inputs):
    offsets = inputs.build_series([0.3, -0.4], ["offset(nodefactor.s.b)", "offset(nodefactor.s.c)"])
    fit = gg.fit(inputs.nodes, "edges + offset(nodefactor('s'))", offset_coef=offsets, workers=1)
    check = fit.check(inputs.build_graph(), draws=4, seed=1, workers=1)
    return [fit.coef, fit.predict(inputs.build_graph()), fit.score(inputs.build_frames()), check["observed"]]


def run_stability(inputs):
    stability = gg.stability(inputs.build_model(inputs.build_graph()), inputs.build_graph())
    return [stability.largest_gain, stability.contains(inputs.build_series(COEF.values(), list(COEF)))]


def run_free_energy(inputs):
    return [gg.free_energy(inputs.build_model(), 1, observe=OBSERVED, effort=0.02, workers=1).log_z]


def run_search(inputs):
    options = {"steps": 20, "generations": 1, "replicas": 2, "seed": 1, "workers": 1}
    result = gg.search(inputs.build_model(), "edges", **options)
    return [result.model.coef, result.data["candidate_score"].values]


def run_quench(inputs):
    options = {"steps": 20, "replicas": 2, "seed": 1, "observe": OBSERVED, "workers": 1}
    result = gg.fibrils.quench(inputs.build_model(), "1-ribbon", start=inputs.build_graph(), **options)
    template = gg.fibrils.quench(inputs.build_model(), inputs.build_graph([(0, 1), (1, 2)]), **options)
    return [result.data.to_dataframe(), template.yields]


def run_fibrils(inputs):
    graph = inputs.build_graph([(node, node + 1) for node in range(5)])
    classes = gg.fibrils.classify_nodes(graph).sort_index()
    return [classes, gg.fibrils.list_fibrils(graph)["length"], gg.fibrils.fraction(graph, "1-ribbon")]


def run_embed_aggregates(inputs):
    """Nodes of one species are interchangeable, so the answer is the edge count between species."""
    model = gg.Model.from_ergm(FORMULA, COEF, inputs.build_graph())
    aggregate = gg.Graph.from_networkx(inputs.build_graph()).to_networkx().subgraph(inputs.labels[1:5])
    return [gg.statistics(gg.embed_aggregates(model, aggregate), OBSERVED)]


def run_check_term(inputs):
    """`check_term` raises if the term and the count disagree on which node has which value."""
    degrees = inputs.build_series(range(7))

    def count_deviations(graph):
        return (pd.Series(graph.degrees, graph.labels) - degrees).abs().sum()

    return [gg.check_term(t.optimization_degree(degrees), inputs.build_graph(), count_deviations, trials=3)]


CASES = [function for name, function in dict(globals()).items() if name.startswith("run_")]
SLOW_CASES = run_free_energy, run_search


def assert_same(actual, expected):
    if isinstance(expected, pd.Series | pd.DataFrame):
        pd.testing.assert_frame_equal(pd.DataFrame(actual), pd.DataFrame(expected), rtol=1e-6)
    elif isinstance(expected, float | np.ndarray):
        np.testing.assert_allclose(actual, expected, rtol=1e-6)
    else:
        assert actual == expected


@pytest.mark.parametrize("case", CASES)
@settings(max_examples=2, phases=[Phase.generate], derandomize=True, deadline=None, database=None)
@given(seed=st.integers(0, 2**32))
def test_answer_does_not_depend_on_order(tmp_path_factory, case, seed):
    for labels in [LABEL_SETS["integers"]] if case in SLOW_CASES else LABEL_SETS.values():
        first, second = (case(Inputs(labels, seed + k, tmp_path_factory.getbasetemp())) for k in (0, 1))
        for actual, expected in zip(first, second, strict=True):
            assert_same(actual, expected)
