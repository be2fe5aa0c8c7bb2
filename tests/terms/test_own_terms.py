"""Users' terms and observables: they work, never run stale, and fail with errors that can be read."""

import sys
from types import ModuleType

import numba
import numpy as np
import pytest

import gibbsgraph as gg
from gibbsgraph import terms as t

PAW = gg.Graph(4, [(0, 1), (1, 2), (0, 2), (2, 3)])


@pytest.fixture
def cell(monkeypatch):
    """Runs code as a notebook does: in one live namespace, and from no file."""
    notebook = ModuleType("notebook")
    monkeypatch.setitem(sys.modules, "notebook", notebook)
    vars(notebook).update(gg=gg, np=np, numba=numba, PAW=PAW)

    def run(code=""):
        exec(code, vars(notebook))
        return notebook

    return run


def define_term(cell, *body):
    return cell("class mine(gg.Term):\n  def change(self, g, i, j):\n    " + "\n    ".join(body)).mine()


def get_value(term):
    return gg.statistics(PAW, term).item()


class my_triangles(gg.Term):
    def change(self, g, i, j):
        return g.shared_partners(i, j)


class scaled(gg.Term):
    factor: float

    def change(self, g, i, j):
        return self.factor * self.get_unit()

    def get_unit(self):
        return 1


def test_a_copy_of_a_built_in_term_gives_the_same_chain():
    built_in, user_defined = (
        gg.sample(
            gg.Model(t.edges() - 0.3 * term, 12), 50, seed=1, burnin=100, thin=20, moves="tnt", workers=1
        )
        for term in (t.triangles(), my_triangles())
    )
    assert built_in.data.equals(user_defined.data)
    assert built_in.data["triangles_per_vertex"].any()


def test_user_term_works_in_formulas_sweeps_and_files(tmp_path):
    model = gg.Model.from_ergm("scaled(2)", [-1], 5)
    swept = gg.sweep(model, {"temperature": [1, 2]}, seed=1, draws=5, burnin=10, thin=10, workers=1)
    swept.run(temperature=2).save(tmp_path / "run.nc")
    assert gg.load(tmp_path / "run.nc").model.coef.to_dict() == {"scaled.2": -0.5}


def test_user_term_works_in_kinetics():
    model = gg.Model(t.edges() - 0.3 * my_triangles(), 5)
    paths = gg.evolve(model, time=30, at=[30], replicas=400, observe="triangle", seed=1, workers=1)
    actual = paths.data["triangle"].values
    assert abs(actual.mean() - gg.exact(model).mean("triangle").item()) < 4 * actual.std() / 20


def test_edits_of_globals_and_helpers_take_effect(cell):
    settings = cell().settings = ModuleType("settings")
    exec("import gibbsgraph\nLEVEL = 0\n@gibbsgraph.helper\ndef level(): return LEVEL", vars(settings))
    cell("A = 1\nTABLE = np.zeros(2)\nB = 0\n@numba.njit\ndef inner(): return B\ndef outer(): return inner()")
    term = define_term(cell, "return A + TABLE[1] + outer() + settings.level()")
    actual, described = [get_value(term)], [term.describe()]
    for edit in "A = 2", "TABLE[1] = 1", "B = 1", "def inner(): return 2", "settings.LEVEL = 1":
        cell(edit)
        actual.append(get_value(term))
        described.append(term.describe())
    assert actual == [4, 8, 12, 16, 20, 24]
    assert len({description["code"] for description in described}) == 6
    define_term(cell, "return -1")
    assert get_value("mine") == -4


def test_unchanged_term_is_not_recompiled(monkeypatch):
    get_value(scaled(1))
    monkeypatch.setattr(numba.core.compiler, "compile_extra", None)
    assert get_value(scaled(3)) == 12


def test_a_subclass_overrides_the_methods_that_change_calls():
    class doubled(scaled):
        def get_unit(self):
            return 2

    assert (get_value(scaled(1)), get_value(doubled(1))) == (4, 8)


@pytest.mark.parametrize(
    "body",
    [
        "return g.degree[g.n]",
        "return g.neighbours(i)[g.degree[i]]",
        "return len(g.neighbours(-1))",
        "return g.bonded(i, 10**9)",
        "self.add(1, 1.0)",
        "return read_out_of_range(g)",
    ],
)
def test_a_bad_index_is_an_error(cell, body):
    cell("def read_out_of_range(g): return g.shared_partners(0, g.n)")
    with pytest.raises(IndexError, match=r"too large in (mine.change|read_out_of_range)"):
        get_value(define_term(cell, body))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return g.neighbors(i)", r"Unknown attribute 'neighbors'(.|\n)*line 3(.|\n)*neighbours\(i\)"),
        ("return self.cutoff", "annotated as int"),
        ("return missing", "'missing' is not defined"),
        ("return TABLE[i]", "a number, a tuple or a NumPy array"),
        ("return dedent(i)", "@gibbsgraph.helper"),
        ("return g.neighbours(i)", "Return one number"),
        ("g.add(i, j)", "but not add"),
    ],
)
def test_code_that_cannot_be_compiled_is_explained(cell, body, message):
    cell("from textwrap import dedent\nTABLE = {0: 1}")
    with pytest.raises(gg.InputError, match=message) as caught:
        get_value(define_term(cell, body))
    assert str(caught.value).startswith("mine.change cannot be compiled")
    assert len(str(caught.value)) < 500


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("def chnage(self, g, i, j): return 1", "needs a method named change"),
        ("def change(g, i, j): return 1", r"\(self, g, i, j\)"),
        ("x: gg.Floats = gg.prepared()\n  def change(self, g, i, j): return 1", "must fill in the array 'x'"),
        ("def change(self, g, i, j): return 1\n  def names(self): return 'ab'", "list of one or more"),
        ("def change(self, g, i, j): return 1\n  def on_empty(self, g): return 1, 2", "on_empty"),
        ("def __init__(self, k): self.k = k", "cannot have an __init__"),
        ("theta: float", "cannot have a field named 'theta'"),
    ],
)
def test_a_faulty_declaration_is_explained(cell, body, message):
    with pytest.raises(gg.InputError, match=message):
        get_value(cell(f"class mine(gg.Term):\n  {body}").mine())


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return g.degree[i]", "not the change in any one statistic"),
        ("return g.degree[i] * g.degree[j]", "not the change in any one statistic"),
        ("return 1 / g.degree[i]", "not finite"),
        ("g.mark[i] = 1", "writes to the graph"),
        ("return g.neighbours(i)[0]", "too large"),
    ],
)
def test_a_model_refuses_an_unsound_term(cell, body, message):
    term = define_term(cell, body)
    for hamiltonian in term, t.target(term, 1):
        with pytest.raises(gg.InputError, match=message):
            gg.Model(hamiltonian, 1000)


def test_the_checker_compares_with_a_count_and_tests_locality():
    class too_local(my_triangles):
        def locality(self):
            return gg.Locality(reach=0, span=1, far=0)

    gg.check_term(scaled(2), count=lambda graph: 2 * len(graph.edges))
    with pytest.raises(gg.InputError, match=r"its value is \[2.\], but count gives \[1\]"):
        gg.check_term(scaled(2), count=lambda graph: len(graph.edges))
    with pytest.raises(gg.InputError, match="on_empty"):
        gg.check_term(scaled(2), count=lambda graph: 2 * len(graph.edges) + 1)
    with pytest.raises(gg.InputError, match="far pair"):
        gg.check_term(too_local())


class root_slack(gg.Term):
    capacity: float

    def change(self, g, i, j):
        return np.sqrt(self.capacity - g.degree[i]) + np.sqrt(self.capacity - g.degree[j])


def test_checks_reach_exactly_the_allowed_degrees():
    with pytest.raises(gg.InputError, match=r"not finite.*max_degree"):
        gg.Model(root_slack(12), 40)
    model = gg.Model(root_slack(2), 5, max_degree=3)
    assert np.isfinite(gg.exact(model).mean("edges").item())
    assert gg.evolve(model.replace(hamiltonian=-root_slack(2)), time=5, seed=1).final["events"].item() > 0


def test_check_is_repeated_only_after_a_change(cell, monkeypatch):
    cell("SLOPE = 0")
    model = gg.Model(define_term(cell, "return 1 + SLOPE * g.degree[i]"), 10)
    with monkeypatch.context() as patch:
        patch.setattr("gibbsgraph.terms.checks.consistency.TermTester", None)
        assert model.replace(temperature=2).coef.item() == -0.5
    cell("SLOPE = 1")
    with pytest.raises(gg.InputError, match="not sound"):
        model.replace(temperature=2)
    with pytest.raises(gg.InputError, match="not finite"):
        gg.Model(root_slack(2), 10, max_degree=3).replace(max_degree=4)


def test_nan_change_raises_beyond_the_checked_degrees():
    star = gg.Graph(400, [(0, leaf) for leaf in range(1, 350)])
    model = gg.Model(1e-9 * root_slack(300), 400)
    for compute in (
        lambda: gg.statistics(star, root_slack(300)),
        lambda: gg.sample(model.replace(hamiltonian=model.hamiltonian - 5 * t.edges()), moves="tnt", seed=1),
        lambda: gg.log_rates(model, star),
    ):
        with pytest.raises(gg.InputError, match=r"root_slack\(300.0\) is not finite"):
            compute()
    with pytest.raises(gg.InputError, match="one of"):
        gg.log_rates(model.replace(hamiltonian=model.hamiltonian + my_triangles()), star)


class capped_triangles(my_triangles):
    """Declares `span`, and has an extra change at nodes above `threshold` that its locality omits."""

    span: int
    threshold: int

    def change(self, g, i, j):
        return g.shared_partners(i, j) + (g.degree[i] > self.threshold) + (g.degree[j] > self.threshold)

    def locality(self):
        return gg.Locality(reach=0, span=self.span, far=0)


class short_sighted(t.three_trails):
    def locality(self):
        return gg.Locality(reach=0)


@pytest.mark.parametrize(
    ("term", "max_degree", "message"),
    [
        (capped_triangles(1, 99), 4, "far pair"),
        (capped_triangles(2, 20), 30, "far pair"),
        (short_sighted(), 4, "reach"),
    ],
)
def test_kinetics_refuses_false_locality(term, max_degree, message):
    with pytest.raises(gg.InputError, match=message):
        gg.evolve(gg.Model(6.0 * t.edges() - term, 200, max_degree=max_degree), time=0.01, seed=1)


def test_kinetics_accepts_locality_that_holds_within_the_bounds():
    model = gg.Model(6.0 * t.edges() - capped_triangles(2, 20), 200, max_degree=12)
    assert gg.evolve(model, time=1, seed=1).final["events"].item() > 0


def test_different_values_never_share_a_name():
    class same_name(scaled):
        def names(self):
            return ["triangle"]

    assert gg.statistics(PAW, [scaled(1), scaled(0.5)]).to_dict() == {"scaled.1": 4, "scaled.0.5": 2}
    assert gg.statistics(PAW, ["kstar(2) + kstar(2:3)", "dimers", t.dimers()]).tolist() == [5, 1, 0]
    targets = [t.target(t.triangles(), target_value) for target_value in (1, 2)]
    for pair in [same_name(1), same_name(2)], [same_name(1), t.triangles()], targets:
        with pytest.raises(gg.InputError, match="both have a value named"):
            gg.statistics(PAW, pair)


def test_an_observable_with_several_values_and_checked_indices():
    class first_degrees(gg.Observable):
        nodes: int

        def names(self):
            return ["first", "second"]

        def measure(self, g):
            for i in range(self.nodes):
                self.values[i] = g.degree[i]

    assert gg.statistics(PAW, first_degrees(2)).to_dict() == {"first": 2, "second": 2}
    with pytest.raises(IndexError):
        gg.statistics(PAW, first_degrees(3))
