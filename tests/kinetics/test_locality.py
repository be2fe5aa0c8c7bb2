import networkx as nx
import pytest

from gibbsgraph import terms as t
from gibbsgraph.errors import InputError
from gibbsgraph.terms.base.locality import Locality
from gibbsgraph.terms.checks.locality import check_locality

GRAPHS = [nx.gnm_random_graph(12, edges, seed=edges) for edges in (0, 8, 14, 22)]


@pytest.mark.parametrize(
    "term", [t.edges(), t.kstars([1, 2, 3]), t.triangles(), t.open_two_paths(), t.four_lines()], ids=repr
)
def test_declarations_hold(term):
    for graph in GRAPHS:
        check_locality(term, graph)


@pytest.mark.parametrize(
    ("locality", "message"),
    [
        (Locality(reach=0), "Raise reach"),
        (Locality(reach=1, span=3, far=lambda a, b: a.degree * b.degree), "Widen far"),
        (Locality(reach=1, span=3, far=[0, 1]), "far must give"),
        (Locality(reach=1, far=0, kinds=range(12)), "kinds must give"),
    ],
)
def test_false_declarations_are_caught(monkeypatch, locality, message):
    monkeypatch.setattr(t.four_lines, "locality", lambda self: locality)
    with pytest.raises(InputError, match=message):
        check_locality(t.four_lines(), GRAPHS[2])
