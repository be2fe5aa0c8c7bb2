"""Equilibrium draws from one model."""

from functools import partial
from typing import Any

from gibbsgraph import limits
from gibbsgraph.compiled.random import Seed, derive_seed
from gibbsgraph.equilibrium.chain_sampling import SampleSettings, sample_with_chains
from gibbsgraph.equilibrium.clusters.routes import METHODS, describe_method, sample_with_clusters
from gibbsgraph.equilibrium.run import Run
from gibbsgraph.equilibrium.run_record import decode_run, encode_run
from gibbsgraph.errors import ConvergenceError, validate_choice, validate_integer, validate_positive
from gibbsgraph.io.netcdf import FilePath
from gibbsgraph.jobs.job import Job
from gibbsgraph.jobs.records import Record
from gibbsgraph.models.model import Model, as_model
from gibbsgraph.progress import create_progress_bar


def sample(
    model: Model,
    draws: int = 500,
    chains: int = 2,
    seed: Seed = None,
    observe: Any = None,
    burnin: int | None = None,
    thin: int | None = None,
    moves: Any = None,
    start: Any = None,
    workers: int | None = None,
    store: FilePath | None = None,
    *,
    executor: Any = None,
    method: str = "auto",
    keep: int | None = None,
    effort: float = 1.0,
    progress: bool = False,
) -> Run:
    """Draw graphs from a model at equilibrium.

    The phases of the model are searched for and compared first, so the draws come from the dominant ones.

    Args:
        model: The model.
        draws: The number of draws of each chain.
        chains: The number of chains to return.
        seed: Fixes the result, whatever the number of workers.
        observe: Observable names, formulas or terms. By default, the edges and the paper's nine observables.
        burnin: The minimum burn-in, in steps. With `thin` too, exactly those steps are made and no error is
            raised: check `run.converged`.
        thin: The steps between draws. By default, the measured autocorrelation time.
        moves: A name such as "tnt", a list of names to tune, or a mapping from name to frequency. Chains with
            chosen moves are never moved to another phase.
        start: A graph, "empty" or "cliques", or a list with one for each chain. If the model conserves a
            quantity, "shuffled" replaces "empty". Unless `moves` or both of `burnin` and `thin` are given,
            a start is one more candidate in the search for phases.
        workers: The number of threads. By default, one for each core.
        store: A file for the result. The chains are checkpointed beside it, and the same call resumes them.
        executor: A `concurrent.futures` executor or a Dask client. One of its workers runs all the chains.
        method: "chains", "clusters", or "auto" for cluster weights where they apply and are faster. `burnin`,
            `thin`, `moves` and `start` imply chains.
        keep: The number of graphs to keep for each chain. By default all, or as many as fit in 256 MB.
        effort: Multiplies the budget of work.
        progress: Whether to show a progress bar.

    Returns:
        The draws, their graphs, and the phases that were found.

    Raises:
        ConvergenceError: If equilibrium cannot be shown within the budget. Its `run` holds the draws.
        LimitError: If the dominant phase is too large to simulate.
    """
    model = as_model(model, allow_restricted=True)
    draws, chains = validate_integer("draws", draws, minimum=1), validate_integer("chains", chains, minimum=1)
    burnin = None if burnin is None else validate_integer("burnin", burnin)
    thin = None if thin is None else validate_integer("thin", thin, minimum=1)
    keep = None if keep is None else validate_integer("keep", keep, minimum=1)
    effort = validate_positive("effort", effort)
    method = validate_choice("method", method, METHODS)
    limits.CHAINS.check(chains)
    if store is not None or executor is not None:
        options = {"chains": chains, "observe": observe, "burnin": burnin, "thin": thin, "moves": moves}
        options |= {"start": start, "keep": keep, "effort": effort} | describe_method(method)
        with Job("sample", seed, {"model": model} | options, store, executor) as job:
            options |= {"draws": draws, "workers": workers, "progress": progress and executor is None}
            record = job.run_one(f"chains | {draws} draws", partial(sample_record, model, job.seed, options))
            run = job.write_result(decode_run(record, model), keep_checkpoints=True)
        if record["refusal"]:
            raise ConvergenceError(record["refusal"], run)
        return run
    settings = SampleSettings(
        draws, chains, derive_seed(seed), observe, burnin, thin, moves, start, workers, keep, effort
    )
    with create_progress_bar(progress, unit=" steps", unit_scale=True) as bar:
        outcome = sample_with_clusters(model, settings, method, bar)
        run = outcome if isinstance(outcome, Run) else sample_with_chains(model, settings, bar, outcome)
    if run.problem and not settings.is_manual:
        advice = "Leave out moves" if moves else "Leave out thin" if thin else f"Raise effort from {effort:g}"
        raise ConvergenceError(
            f"No equilibrium after a burn-in of {run.data.attrs['burnin']:,} steps. {run.problem} {advice}, "
            "or, if the model freezes, use a higher temperature or weaker coefficients.",
            run,
        )
    return run


def sample_record(model: Model, seed: Seed, options: dict[str, Any]) -> Record:
    """`sample` as the task of a job."""
    try:
        return encode_run(sample(model, seed=seed, **options)) | {"refusal": ""}
    except ConvergenceError as error:
        return encode_run(error.run) | {"refusal": error.reason}
