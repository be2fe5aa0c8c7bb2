"""Write one small file of each kind into a new directory, for test_format.py: python make_stored.py stored/2

Run it when the format gets a new number. The files of a released format are never made again.
"""

import json
import sys
from functools import partial
from pathlib import Path

import gibbsgraph as gg

directory = Path(sys.argv[1])
directory.mkdir()
edges = [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (4, 5), (5, 6), (6, 7), (4, 6), (1, 7)]
network = gg.Graph(8, edges, {"kind": list("aabbaabb")}, labels=[*"ABCDEFG", ("Å", 1)])
model = gg.Model.from_ergm("edges + nodematch('kind')", [-1, 0.5], network)
steps = {"draws": 5, "burnin": 100, "thin": 10, "seed": 1, "observe": ["edges", "degree_distribution"]}
family, grid = partial(gg.models.motional, 2, 8), {"temperature": [0.5, 1]}
free = gg.free_energy(model, seed=1, observe="edges")
free.data = free.data.isel(  # to keep the file small
    trip=slice(8), stage=slice(None, None, 10), missing_dims="ignore"
)
kinetic = {"time": 2, "at": [0, 1, 2], "replicas": 2, "observe": "edges", "seed": 1}
dilute = gg.Model.from_ergm("edges", [-2], network)
results = [
    gg.sample(model, **steps),
    gg.sweep(family, grid, store=directory / "Sweep.nc", **steps),
    gg.evolve(model, **kinetic),
    gg.sweep_evolve(model, grid, **kinetic),
    gg.estimate_nucleation_rate(dilute, "edges >= 13", coordinate="edges", observe="edges", seed=1),
    gg.compute_cluster_weights(gg.Model.from_ergm("edges", [-5], network), seed=1, max_size=5, effort=0.05),
    gg.null_model(network, draws=3, seed=1),
    gg.fibrils.quench(gg.models.fibril("1-ribbon", n=8), "1-ribbon", steps=100, replicas=2, seed=1),
    free,
    gg.fit(network, "edges", method="mple"),
    gg.search(model, "edges", steps=50, generations=2, replicas=4, seed=1),
]
expected = {}
for result in results:
    name = type(result).__name__
    if name != "Sweep":
        result.save(directory / f"{name}.nc")
    expected[name] = {"sums": {name: float(values.sum()) for name, values in result.data.data_vars.items()}}
    if hasattr(result, "graph"):
        graph = result.graph(temperature=1) if name == "Sweep" else result.graph()
        expected[name]["edges"] = graph.edges.tolist()
pairs, energy = [(0, 3), (4, 1), (1, 5)], 0.5 * gg.terms.edges()
kind_models = {
    "directed": gg.Model(energy, gg.Graph(6, pairs, directed=True), max_out_degree=2),
    "two_mode": gg.Model(energy, gg.Graph(6, pairs, bipartite=[False] * 3 + [True] * 3)),
    "restricted": gg.Model(
        energy,
        gg.Graph(6, pairs, missing=[(2, 3)]),
        fixed=[(0, 3)],
        forbidden=[(0, 1)],
        concentration=2,
        reference="krivitsky",
    ),
}
(directory / "graph_kinds").mkdir()
for name, kind_model in kind_models.items():
    gg.sample(kind_model, **steps | {"observe": "edges"}).save(directory / "graph_kinds" / f"{name}.nc")
(directory / "Sweep.nc.parts" / "lock").unlink(missing_ok=True)
(directory / "expected.json").write_text(json.dumps(expected) + "\n")
