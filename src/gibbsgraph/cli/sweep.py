"""`gibbsgraph sweep`"""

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
    take_settings,
)
from gibbsgraph.cli.output import Output, print_result


@click.command()
@model_options
@sampling_options
@job_options
@scheduler_option
def sweep(out: Path, **options: Any) -> None:
    """Sample a model over temperatures or other settings.

    Give a setting several values: a list such as 2,3, or first:last:count for a geometric series. A model
    file may list them in a [sweep] table.

    \b
    gibbsgraph sweep --order 0,1,2,3 -n 500 -T 0.15:10:12
    """
    from functools import partial

    from gibbsgraph.io.model_file import build_model

    settings, grid = take_settings(options)
    if not grid:
        raise gg.InputError("Nothing to sweep. Give a setting several values, as in -T 0.2,0.5,1.")
    arguments, output = sampling_arguments(options), Output(out, "sweep.nc")
    result = gg.sweep(partial(build_model, **settings), grid, store=out / "sweep.nc", **arguments)
    output.write("sweep.nc", result)
    output.write("summary.csv", result.summary())
    if any(variable.ndim == len(grid) + 2 for variable in result.data.data_vars.values()):
        output.write("sweep.png", gg.plot(result))
    print_result(result)
    if not result.converged:
        raise gg.ConvergenceError(
            f"Some points were refused. Raise --effort, or drop them.\n{result.report()}"
        )
