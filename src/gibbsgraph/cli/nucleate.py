"""`gibbsgraph nucleate`"""

from pathlib import Path
from typing import Any

import click

import gibbsgraph as gg
from gibbsgraph.cli.evolve import START_HELP, process_options
from gibbsgraph.cli.options import job_options, model_options, shows_progress, take_model
from gibbsgraph.cli.output import Output, print_result


@click.command()
@model_options
@click.option("--until", required=True, help="The condition that marks the transition.")
@click.option("--coordinate", help="A scalar that rises along the transition. By default, pilots choose one.")
@click.option("--precision", type=float, default=0.3, show_default=True, help="The error of the log rate.")
@click.option("--effort", type=float, default=1.0, help="Multiplies the budget of events.")
@click.option("--observe", multiple=True, help="An observable of the pathways. Repeat it for more.")
@click.option("--start", help=START_HELP)
@process_options
@job_options
def nucleate(out: Path, **options: Any) -> None:
    """Estimate the rate of a rare transition, by forward flux sampling.

    \b
    gibbsgraph nucleate --order 2 -n 200 -T 0.148 --until "transitivity > 0.6"
    """
    model, output, failure_reason = take_model(options), Output(out), None
    options["observe"] = options["observe"] or None
    try:
        result = gg.estimate_nucleation_rate(model, progress=shows_progress(), **options)
    except gg.ConvergenceError as error:
        if error.run is None:
            raise
        result, failure_reason = error.run, error.reason
    output.write("nucleation.nc", result)
    output.write("stages.csv", result.summary())
    output.write("nucleation.png", gg.plot(result))
    print_result(result)
    if failure_reason:
        raise gg.ConvergenceError(failure_reason)
