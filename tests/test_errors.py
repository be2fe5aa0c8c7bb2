"""Errors carry their parts as fields, in any process."""

import pickle

import pytest

import gibbsgraph as gg
from gibbsgraph.cli.options import format_option
from gibbsgraph.errors import Argument


@pytest.mark.parametrize(
    ("argument", "python", "option"),
    [
        (Argument("header", False), "header=False", "--no-header"),
        (Argument("symmetrize", True), "symmetrize=True", "--symmetrize"),
        (Argument("format", "edges"), 'format="edges"', "--format edges"),
        (Argument("columns", (0, 1)), "columns=(0, 1)", "--columns 0,1"),
        (Argument("max_degree"), "max_degree=", "--max-degree"),
        (Argument("store"), "store=", "--out"),
    ],
)
def test_only_arguments_are_formatted(argument, python, option):
    error = gg.InputError("the label is '{} header=True'.", "Pass {}.", argument).add_prefix("a.csv: ")
    error = pickle.loads(pickle.dumps(error))
    assert str(error) == f"a.csv: the label is '{{}} header=True'. Pass {python}."
    assert error.format_message(format_option) == f"a.csv: the label is '{{}} header=True'. Pass {option}."


def test_limit_error_has_the_size_and_the_maximum():
    with pytest.raises(gg.LimitError) as raised:
        gg.Graph(10**9)
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.size, error.maximum) == (10**9, 20_000_000)


def test_convergence_error_mentions_its_run_only_if_it_has_one():
    error = pickle.loads(pickle.dumps(gg.ConvergenceError("R-hat is 2.", run=[1])))
    assert (error.reason, error.run) == ("R-hat is 2.", [1])
    assert ".run" in str(error)
    assert str(gg.ConvergenceError("R-hat is 2.")) == "R-hat is 2."
