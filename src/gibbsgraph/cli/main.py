"""The `gibbsgraph` command."""

import atexit
import gc
import io
import os
import sys
import warnings
from typing import Any

import click

from gibbsgraph import __version__
from gibbsgraph.cli.contacts import contacts
from gibbsgraph.cli.evolve import evolve
from gibbsgraph.cli.fit import fit
from gibbsgraph.cli.nucleate import nucleate
from gibbsgraph.cli.null import null
from gibbsgraph.cli.options import format_option
from gibbsgraph.cli.plot import plot
from gibbsgraph.cli.reproduce import reproduce
from gibbsgraph.cli.sample import sample
from gibbsgraph.cli.stats import stats
from gibbsgraph.cli.sweep import sweep
from gibbsgraph.errors import ConvergenceError, InputError

COMMANDS = [sample, sweep, stats, null, evolve, nucleate, fit, contacts, plot, reproduce]
EXIT_NOT_CONVERGED = 3
EXIT_INTERRUPTED = 130


class _NotConverged(click.ClickException):
    exit_code = EXIT_NOT_CONVERGED


class _Group(click.Group):
    def main(self, *arguments: Any, **keywords: Any) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows has no − or ≤
            sys.stdout.reconfigure(errors="replace")
        gc.set_threshold(50_000)  # importing and compiling make many objects, and little garbage
        atexit.register(gc.freeze)  # a final collection would take a third of a second
        return super().main(*arguments, **keywords)

    def invoke(self, context: click.Context) -> Any:
        """Show errors and warnings as plain messages."""
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: click.echo(f"Note: {message}", err=True)
                return super().invoke(context)
        except InputError as error:
            raise click.ClickException(error.format_message(format_option)) from error
        except ConvergenceError as error:
            raise _NotConverged(error.reason) from error
        except KeyboardInterrupt:
            click.echo("\nInterrupted.", err=True)
            sys.stdout.flush()
            os._exit(EXIT_INTERRUPTED)  # a plain exit would wait for any thread that is compiling


@click.group(
    cls=_Group,
    commands=COMMANDS,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__)
def main() -> None:
    """Network Hamiltonian models: ensembles of graphs weighted by exp(−H/kT)."""
