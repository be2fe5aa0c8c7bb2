"""The user's classes and jobs of tests/jobs/stored/1/user_terms, which 0.1.0 wrote under Python 3.11.

Any edit to these classes, even to a docstring, changes the checksums in those files.
"""

import numpy as np

import gibbsgraph as gg
from gibbsgraph import Between, Locality

SCALE = 0.5


def scale_weight(weight):
    return SCALE * weight


class stored_site_energy(gg.Term):
    strength: float
    weights: gg.Floats = gg.prepared()

    def prepare(self, graph):
        self.weights = np.linspace(0, self.strength, graph.n)

    def change(self, g, i, j):
        return scale_weight(self.weights[i] + self.weights[j])

    def locality(self):
        return Locality(reach=0, far=Between(0, self.strength))


class stored_first_degree(gg.Observable):
    def measure(self, g):
        return g.degree[0]


def run_jobs(directory, **options):
    model = gg.Model(gg.terms.edges() + stored_site_energy(2.0), 6)
    options |= {"observe": ["edges", "stored_first_degree"]}
    steps = {"draws": 3, "burnin": 100, "thin": 10}
    return {
        "sweep.nc": gg.sweep(
            model, {"temperature": [1, 2]}, store=directory / "sweep.nc", **steps, **options
        ),
        "run.nc": gg.sample(model, store=directory / "run.nc", **steps, **options),
        "evolve.nc": gg.evolve(model, events=5, at=[0.1], store=directory / "evolve.nc", **options),
    }
