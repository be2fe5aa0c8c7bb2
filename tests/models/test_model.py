import contextlib
import itertools
import math
import pickle
import random

import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gibbsgraph as gg
from gibbsgraph import kT
from gibbsgraph import terms as t
from gibbsgraph.terms.base.formula import get_term_classes, parse_formula


def test_algebra_gives_ergm_coefficients():
    hamiltonian = (
        (kT - 1) * t.edges() + sum([t.kstars([2, 3]) * [1, 2], t.triangles()]) / 2 - 3 * kT * t.triangles()
    )
    coef = gg.Model(hamiltonian, 10, temperature=0.25, reference="krivitsky").coef
    assert coef.to_dict() == pytest.approx(
        {"edges": 3 - math.log(10), "kstar2": -2, "kstar3": -4, "triangle": 1}
    )


def test_the_motional_model_is_the_papers_ergm():
    theta = [1 / 0.3 - 1 - math.log(6), -1, 3, -1]
    ergm = gg.Model.from_ergm("edges + kstar(2) + triangle + graphletCount(3)", theta, 6)
    assert gg.exact(gg.models.motional(3, 6, 0.3)).log_weights == pytest.approx(gg.exact(ergm).log_weights)


def test_enumeration_matches_a_plain_sum():
    model = gg.Model(0.4 * t.edges() - t.triangles(), 4, temperature=2.0, max_degree=[3, 2, 2, 1])
    exact = gg.exact(model)
    graphs = [exact.graph(index).to_networkx() for index in range(len(exact.codes))]
    weights = [math.exp(-(0.4 * g.size() - sum(nx.triangles(g).values()) / 3) / 2) for g in graphs]
    assert len(graphs) == 8 + 8 + 6 + 6  # with node 3 alone, or adjacent to node 0, 1 or 2
    assert exact.log_z == pytest.approx(math.log(sum(weights)))


@pytest.mark.parametrize(
    ("construct", "message"),
    [
        (lambda: math.nan * t.edges(), "must be finite"),
        (lambda: math.inf * t.edges() - math.inf * t.edges(), "Opposite infinities"),
        (lambda: gg.Model.from_ergm("edges + kstar(2:3)", [1, 2], 5), "needs 3 coefficients"),
        (lambda: gg.Model([1, 2, 3] * t.kstars([2, 3]), 5), "2 values"),
        (lambda: gg.Model(t.edges(), 5, temperature=0), "above zero"),
        (lambda: gg.Model(t.edges(), 5, temperature=math.nan), "finite"),
        (lambda: gg.Model(t.edges(), 5, temperature=1e-300), "Check the units"),
        (lambda: gg.Model(t.edges(), 5, reference="krivitzky"), "Did you mean 'krivitsky'"),
        (lambda: gg.Model(t.edges(), 5, max_degree=-1), "max_degree"),
        (lambda: gg.Model(t.edges(), 5, max_degree=[1, 2]), "each of the 5 nodes"),
        (lambda: gg.Model("edges", 5), "Model.from_ergm"),
        (lambda: t.edges() * t.triangles(), "sum of coefficient"),
        (lambda: kT * kT * t.edges(), "linear in kT"),
        (lambda: gg.models.motional(4), "order is 0 to 3"),
        (lambda: gg.models.motional(3, dimension=2), "need 3 dimensions"),
        (lambda: gg.exact(gg.models.motional(1, 8)), "the limit is 7"),
        (lambda: gg.Model.from_ergm("edges + triangel", [1, 1], 5), "Did you mean 'triangle'"),
        (lambda: gg.Model.from_ergm("edges triangle", [1, 1], 5), "expected '.' between terms"),
        (lambda: gg.Model.from_ergm("kstar(__import__('os'))", [1], 5), "Cannot read the formula"),
        (lambda: gg.Model.from_ergm("kstar(k=2, k=3)", [1], 5), "given k twice"),
        (lambda: gg.Model.from_ergm("_degree_classes(0)", [1], 5), "Unknown term"),
        (lambda: [1, 2] * t.kstars([2, 3]) + kT * [1, 2, 3] * t.kstars([2, 3]), "differ in length"),
        (lambda: gg.Model.from_ergm("kstar(1:1e9)", [1], 5), "the limit is"),
    ],
)
def test_bad_models(construct, message):
    with pytest.raises(gg.InputError, match=message):
        construct()


TOKENS = (
    "edges kstar triangle degree gwesp nodematch c ( ) ( ) + , = : - ~ 0 2 0.5 1e999 TRUE NULL 'x' k fixed \""
)


@settings(max_examples=300)
@given(st.lists(st.sampled_from(TOKENS.split()), max_size=9).map(" ".join))
def test_any_formula_gives_a_model_or_a_clear_error(formula):
    with contextlib.suppress(gg.InputError):
        assert gg.Model.from_ergm(formula, [1.0], gg.Graph(3, attributes={"x": [1, 1, 2]})).coef.tolist() == [
            1
        ]


ARGUMENTS = "0 1 3 -1 0.5 1e999 2147483647 TRUE NULL 'x' 'edges' c() c(1,1) c('a',1) 0:3 fixed=TRUE levels=2"


@pytest.mark.filterwarnings("error")
def test_any_call_of_a_term_gives_a_model_or_a_clear_error():
    graph, values, accepted = gg.Graph(3, attributes={"x": [1, 1, 2]}), ARGUMENTS.split(), set()
    names = [name for name, cls in get_term_classes().items() if not cls.is_user_defined]
    for name in names:
        generator = random.Random(name)  # so that the calls do not depend on the order of the registry
        for arguments in ["", *values, *(", ".join(generator.choices(values, k=k)) for k in [2, 3] * 20)]:
            formula = f"{name}({arguments})"
            with contextlib.suppress(gg.InputError):
                coef = [0.5] * parse_formula(formula)[0].bind(graph).count()
                assert gg.Model.from_ergm(formula, coef, graph).coef.tolist() == coef, formula
                accepted.add(name)
    assert len(accepted) > len(names) / 2


MODELS = [
    {"n": "6", "energy": "{edges=-1}", "kT": '{"kstar(2:3)"=[1,2]}'},
    {"n": "5", "formula": '"edges"', "coef": "[1]"},
    {"preset": '"clustered"', "degrees": "[2,2,2]", "clustering": "0.3"},
    {"order": "2", "n": "6"},
]
VALUES = '0 2 -1 0.5 nan 1e308 true "" "edges" [] [1,2] [1,[2]] ["a"] {} {"kstar(2:3)"=[1,2,3]} 2020-01-01'


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("model", MODELS)
def test_any_setting_gives_a_model_or_a_clear_error(model, tmp_path):
    path, accepted = tmp_path / "model.toml", 0
    names = [*model, "temperature", "max_degree", "conserve", "units", "graph", "sweep"]
    for name, value in itertools.product(names, [*VALUES.split(), "9" * 400]):
        path.write_text("".join(f"{k} = {v}\n" for k, v in (model | {name: value}).items()))
        with contextlib.suppress(gg.InputError):
            assert all(map(math.isfinite, gg.read_model(path).coef))
            accepted += 1
    assert accepted


@pytest.mark.parametrize(
    "text",
    [
        'preset = "motional"\norder = 2\nn = 6\ntemperature = 0.3',
        '\ufeffN = 6\r\nTemperature = 0.3\r\nreference = "krivitsky"\r\norder = 2\r\n\r\n'
        "[Energy]\r\nedges = -1",
        'n = 6\ntemperature = 0.3\nreference = "krivitsky"\n[energy]\nedges = -1\n'
        '[kT]\nedges = 1\n"kstar(2)" = 1\ntriangle = -3',
        f'formula = "edges + open_two_paths"\ncoef = [{1 / 0.3 - 1 - math.log(6)}, -1]\nn = 6',
    ],
)
def test_model_files_give_the_same_model(text, tmp_path):
    (tmp_path / "model.toml").write_text(text, "utf-8", newline="")
    expected = gg.exact(gg.models.motional(2, 6, 0.3)).log_z
    assert gg.exact(gg.read_model(tmp_path / "model.toml")).log_z == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "No model was given"),
        ("n = ", "not a TOML file"),
        ("order = 2\ntemprature = 1", "Did you mean 'temperature'"),
        ('preset = "__class__"', "Unknown preset"),
        ("[energy]\nedges = 1", "Give either n"),
        ('n = 5\n[energy]\nedges = "1"', "A coefficient is a number"),
        ("n = 5\n[energy]\nedges = nan", "must be finite"),
        ("n = 5\nN = 6", "given twice"),
        ("n = 5\nnodes = 6\n[energy]\nedges = 1", "Give either n"),
        ("order = 2\nmax_degree = [1, [2]]", "list within a list"),
        pytest.param("order = 2\ntemperature = " + "9" * 400, "integer beyond", id="huge"),
        pytest.param("n = " + "9" * 5000, "not a TOML file", id="endless"),
    ],
)
def test_bad_model_files(text, message, tmp_path):
    (tmp_path / "model.toml").write_text(text)
    with pytest.raises(gg.InputError, match=message):
        gg.read_model(tmp_path / "model.toml")


@pytest.mark.parametrize("copy", [lambda model: model, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_model_is_immutable(copy):
    model = copy(gg.Model([1, 2] * t.kstars([2, 3]), 4, max_degree=[1, 2, 3, 3]))
    term = t.kstars([2, 3])
    for name in ("temperature", "max_degree", "theta", "hamiltonian", "misspelled"):
        with pytest.raises(AttributeError, match=r"model\.replace"):
            setattr(model, name, 0.2)
    with pytest.raises(AttributeError, match="immutable"):
        model.sample_space.conserve = "edges"
    for mapping in model.theta, model.hamiltonian.energies:
        with pytest.raises(TypeError):
            mapping[term] = 0
    for array in model.theta[term], model.max_degree, model.hamiltonian.energies[term].fixed:
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0


def test_concentration_adds_its_log_to_the_edge_coefficient(tmp_path):
    reference = gg.models.motional(2, 6, 0.3)
    model = reference.replace(concentration=2.5)
    (tmp_path / "preset.toml").write_text("order = 2\nn = 6\ntemperature = 0.3\nconcentration = 2.5")
    restored = gg.Model.restore(model.describe(), model.graph)
    for same in model, restored, model.replace(max_degree=3), gg.read_model(tmp_path / "preset.toml"):
        assert (same.coef - reference.coef).tolist() == pytest.approx([math.log(2.5), 0])
    assert model.table().iloc[:, 1:-1].sum(axis=1).tolist() == pytest.approx(model.coef.tolist())
    assert "concentration 2.5" in repr(model)
    assert "concentration" not in reference.describe()
    with pytest.raises(gg.InputError, match="reference='krivitsky'"):
        model.replace(reference="plain")
