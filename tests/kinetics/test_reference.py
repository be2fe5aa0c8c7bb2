"""Against ergmgp, and against closed forms."""

import numpy as np
import pytest
from support import reference, reference_graph

import gibbsgraph as gg


@pytest.mark.parametrize("case", reference("hazards")["cases"], ids=lambda c: f"{c['graph']}-{c['process']}")
def test_hazards(case):
    graph = reference_graph("hazards", case["graph"])
    arguments = {
        name: gg.Model.from_ergm(law["formula"], law["coef"], graph)
        for name, law in (("formation", case.get("formation")), ("dissolution", case.get("dissolution")))
        if law
    }
    model = (
        arguments.pop(next(iter(arguments)))
        if arguments
        else gg.Model.from_ergm(case["formula"], case["coef"], graph)
    )
    arguments |= {
        name: case[key] for name in ("formation", "dissolution") if (key := f"log_{name}_rate") in case
    }
    positional = model, graph, case["process"], case["rate_factor"]
    np.testing.assert_allclose(gg.log_rates(*positional, **arguments), case["log_hazard"], rtol=0, atol=1e-9)
    wait = -np.logaddexp.reduce(case["log_hazard"])
    assert gg.log_waiting_time(*positional, **arguments) == pytest.approx(wait, abs=1e-9)


@pytest.mark.parametrize("case", reference("kinetics")["cases"], ids=lambda case: case["id"])
def test_trajectories(case):
    model, replicas = gg.Model.from_ergm(case["formula"], case["coef"], case["n"]), 250
    options = {"at": case["times"], "observe": case["monitor"], "replicas": replicas, "workers": 1}
    paths = gg.evolve(model, case["process"], case["rate_factor"], seed=1, **options)
    actual = paths.data[case["names"]].to_dataarray("name").transpose("replica", "time", "name").values
    # Rare counts can be zero in every trajectory of one side, so both errors use the pooled variance.
    variance = (actual.var(axis=0, ddof=1) + np.square(case["sd"])) / 2
    error = np.sqrt(variance * (1 / replicas + 1 / case["trajectories"]))
    assert (np.abs(actual.mean(axis=0) - case["mean"]) <= 4 * error).all()
