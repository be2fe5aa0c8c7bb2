"""`gibbsgraph sample`"""

from pathlib import Path
from typing import Any

import click

import gibbsgraph as gg
from gibbsgraph.cli.options import (
    job_options,
    model_options,
    sampling_arguments,
    sampling_options,
    scheduler_option,
    take_model,
)
from gibbsgraph.cli.output import Output, print_result

LARGEST_DRAWN = 5_000  # nodes and edges; `gibbsgraph plot` draws larger graphs on request


@click.command()
@model_options
@sampling_options
@job_options
@scheduler_option
def sample(out: Path, **options: Any) -> None:
    """Draw graphs from a model at equilibrium.

    \b
    gibbsgraph sample --order 2 -n 500 -T 0.1
    gibbsgraph sample --formula "edges + triangle" --coef -4,0.1 -n 50
    gibbsgraph sample model.toml
    """
    model, arguments, output = take_model(options), sampling_arguments(options), Output(out, "run.nc")
    failure_reason = None
    try:
        run = gg.sample(model, store=out / "run.nc", **arguments)
    except gg.ConvergenceError as error:
        run, failure_reason = error.run, error.reason
    output.write("run.nc", run)
    output.write("summary.csv", run.summary().assign(converged=run.converged))
    scalars = run.data.drop_dims(set(run.data.dims) - {"chain", "draw"})
    if scalars.data_vars:
        output.write("draws.csv", scalars.to_dataframe())
        output.write("traces.png", gg.plot(run))
    if model.n + len(run.graph().edges) <= LARGEST_DRAWN:
        output.write("graph.png", gg.plot(run.graph()))
    print_result(run)
    if not run.converged:
        raise gg.ConvergenceError(
            failure_reason or f"{run.problem} Raise --burnin and --thin, or leave them out."
        )
