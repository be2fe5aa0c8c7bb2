"""`gibbsgraph fit`"""

from pathlib import Path
from typing import Any

import click

import gibbsgraph as gg
from gibbsgraph.cli.options import (
    EXISTING_FILE,
    job_options,
    number_in,
    reading_options,
    shows_progress,
    take_graph,
)
from gibbsgraph.cli.output import Output, print_result


@click.command()
@click.argument("files", nargs=-1, type=EXISTING_FILE)
@click.option("--formula", required=True, help="The terms to fit, such as 'edges + gwesp(0.5, fixed=TRUE)'.")
@click.option(
    "--method", type=click.Choice(["mle", "mple"], case_sensitive=False), default="mle", show_default=True
)
@click.option("--targets", metavar="LIST", help="Mean statistics to match, with commas between them.")
@click.option("-n", "--n", type=int, help="The number of nodes, for --targets without a graph file.")
@click.option("--order", type=int, default=0, help="Add the motional correction of this order, as an offset.")
@click.option("--concentration", type=float, default=1.0, help="Relative to 1, with --reference krivitsky.")
@click.option("--reference", default="plain", show_default=True, help="Or 'krivitsky'.")
@click.option(
    "-T", "--temperature", type=float, help="kT, or kelvin with --units. It sets the energies shown."
)
@click.option("--units", help="'kcal/mol' or 'kJ/mol'.")
@click.option("--max-degree", type=int, help="A bound on every degree.")
@click.option("--conserve", help="'edges' or 'degrees': keep those of each graph.")
@click.option("--offset-coef", metavar="LIST", help="The coefficients of the formula's offset() terms.")
@click.option("--tapered", is_flag=True, help="Restrain the statistics near the data, against degeneracy.")
@click.option("--independent", is_flag=True, help="The graphs are independent, and not a time series.")
@click.option("--precision", type=float, help="Monte Carlo error / standard error: 0.025, or more if large.")
@click.option("--effort", type=float, default=1.0, help="Multiplies the step budget.")
@click.option("--likelihood/--no-likelihood", default=None, help="For AIC and BIC. By default, unless large.")
@click.option("--check", is_flag=True, help="Compare the graphs with draws from the fitted model.")
@reading_options
@job_options
def fit(files: tuple[Path, ...], formula: str, n: int | None, check: bool, out: Path, **options: Any) -> None:
    """Estimate a model's coefficients from one graph, from many, or from target statistics.

    \b
    gibbsgraph fit network.csv --formula "edges + gwesp(0.5, fixed=TRUE)" --check
    gibbsgraph fit frames/*.graphml --formula edges --order 2 --reference krivitsky -T 0.2
    gibbsgraph fit -n 100 --formula "edges + concurrent" --targets 60,25
    """
    graphs = [take_graph(path, dict(options)) for path in files]
    take_graph(None, options)
    if bool(graphs) == (n is not None):
        raise gg.InputError("Give either graph files, or -n with --targets.")
    data: Any = graphs or n
    if options["targets"] is not None:
        if len(graphs) > 1 or check:
            raise gg.InputError("--targets replaces the graphs. Give at most one file, and no --check.")
        options["targets"] = [number_in("--targets", text) for text in options["targets"].split(",")]
        data = graphs[0] if graphs else n
    if options["offset_coef"] is not None:
        options["offset_coef"] = [_parse_coefficient(text) for text in options["offset_coef"].split(",")]
    offset, output = gg.terms.motional_correction(options.pop("order")), Output(out)
    failure_reason = None
    try:
        result = gg.fit(data, formula, **options, offset=offset, progress=shows_progress())
    except gg.ConvergenceError as error:
        result, failure_reason = error.run, error.reason
    output.write("fit.nc", result)
    energies = result.summary(energies=True).rename(columns={"se": "energy_se", "mcse": "energy_mcse"})
    table = result.summary().join(energies).assign(converged=result.converged, z=result.z, p=result.p)
    output.write("coefficients.csv", table)
    output.write("fit.png", gg.plot(result))
    if failure_reason:
        raise gg.ConvergenceError(failure_reason)
    print_result(result)
    if check:
        _check_goodness_of_fit(graphs, result, output, options["workers"])


def _parse_coefficient(text: str) -> float:
    return float(text) if text.strip().lstrip("+-").lower() == "inf" else number_in("--offset-coef", text)


def _check_goodness_of_fit(graphs: list[Any], result: Any, output: Output, workers: int | None) -> None:
    from gibbsgraph.null_models.model_draws import ModelDraws

    draws = ModelDraws(
        result.model, seed=int(result.data.attrs["seed"]), workers=workers, progress=shows_progress()
    )
    output.write_comparison(graphs, draws, None, workers)
