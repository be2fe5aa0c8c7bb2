"""The directory that a command writes into."""

import filecmp
import hashlib
import itertools
import os
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

import gibbsgraph as gg
from gibbsgraph.atomic import write_atomically
from gibbsgraph.display import Table, format_for_terminal
from gibbsgraph.errors import InputError

MANIFEST_NAME = ".gibbsgraph-outputs"  # one line for each file written: its SHA-256 and its relative path
BACKUP_NAME = "previous"


class OutputDirectory:
    """Writes files, and replaces only those that a command wrote and that are unchanged since."""

    def __init__(self, directory: Path) -> None:
        self.directory, self._manifest_path = directory, directory / MANIFEST_NAME
        self._predates_manifest = False
        try:
            directory.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=directory).close()
            has_manifest = self._manifest_path.exists()
            self._manifest = set(self._manifest_path.read_bytes().splitlines() if has_manifest else [])
        except OSError as error:
            reason = f"Cannot write in {directory}: {error.strerror}."
            raise InputError(reason, "Choose another --out.") from None

    def is_own_file(self, path: Path) -> bool:
        """Return True if a command wrote `path` with its current content."""
        return (
            os.access(path, os.R_OK) and path.is_file() and self._format_entry(path, path) in self._manifest
        )

    def write_file(self, path: Path, write: Callable[[Path], Any]) -> Path:
        """Let `write` create a temporary file, and move it to `path`, or beside it if that is in use."""
        try:
            with tempfile.TemporaryDirectory(prefix=".", dir=self.directory) as staging_directory:
                write(staged_path := Path(staging_directory, path.name))
                target = self._choose_target(path, staged_path)
                # The entry comes first, so that a killed command leaves no file without one.
                if (entry := self._format_entry(target, staged_path)) not in self._manifest:
                    with self._manifest_path.open("ab") as manifest:
                        manifest.write(entry + b"\n")
                    self._manifest.add(entry)
                with write_atomically(target) as temporary_path:
                    shutil.copyfile(staged_path, temporary_path)
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}.", "Choose another --out.") from error
        return target

    def _format_entry(self, path: Path, content_path: Path) -> bytes:
        with content_path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        return os.fsencode(f"{digest}  {path.relative_to(self.directory).as_posix()}")

    def _choose_target(self, path: Path, staged_path: Path) -> Path:
        def is_available(candidate: Path) -> bool:
            return not os.path.lexists(candidate) or self.is_own_file(candidate)

        if is_available(path) or (path.is_file() and filecmp.cmp(path, staged_path, shallow=False)):
            return path
        backup_path = self.directory / BACKUP_NAME / path.relative_to(self.directory)
        if self._predates_manifest and path.is_file() and not os.path.lexists(backup_path):
            backup_path.parent.mkdir(parents=True, exist_ok=True)
            path.rename(backup_path)
            click.echo(f"Note: the earlier {path} is now {backup_path}.", err=True)
            return path
        candidates = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
        target = next(filter(is_available, candidates))
        click.echo(f"Note: {path} is kept, as gibbsgraph did not write it. The output is {target}.", err=True)
        return target


class Output(OutputDirectory):
    """The output of a job. It is checked before the job starts, so that no result can be lost.

    `stores` names the result files that the command resumes. A directory with any other result is refused.
    """

    def __init__(self, directory: Path, *stores: str) -> None:
        from gibbsgraph.jobs.store import read_job_header

        self.stores = stores
        jobs = {
            path.stem: job for path in sorted(directory.glob("*.nc.parts")) if (job := read_job_header(path))
        }
        if others := {*jobs, *(path.name for path in directory.glob("[!.]*.nc"))}.difference(stores):
            reason = f"{directory / min(others)} is the result of another job."
            raise InputError(reason, "Choose another --out, or remove it.")
        self.stored_seed = next((job["seed"] for job in jobs.values()), None)
        if jobs:
            click.echo(f"Resuming the job in {directory}, which has the seed {self.stored_seed}.", err=True)
        super().__init__(directory)
        # Version 0.1.0 wrote no manifest, so a file beside its store may be an output or a user's edit.
        self._predates_manifest = not self._manifest and any("definitions" not in j for j in jobs.values())

    def get_seed(self, seed: int | None) -> int | None:
        """Return `seed`, or else that of the stores. All the stores of a study share one."""
        return self.stored_seed if seed is None else seed

    def write(self, name: str, content: Any) -> None:
        """Write a result (.nc), a table (.csv), text (.txt, also printed), a .gif or a figure."""
        path = self.directory / name
        if name not in self.stores:  # a store writes its own result
            path = self.write_file(path, partial(_write_content, content))
        if path.suffix == ".txt":
            click.echo(content)
        click.echo(f"Wrote {path}", err=True)

    def write_comparison(self, graph: Any, ensemble: Any, observe: Any, workers: int | None) -> None:
        """Write and print the comparison of `graph` with `ensemble`."""
        table = gg.compare(graph, ensemble, observe, workers)
        self.write("compare.csv", table)
        self.write("envelopes.png", gg.plot_envelopes(graph, ensemble, workers=workers))
        click.echo()
        print_result(Table(table.drop(columns=["low", "high"], errors="ignore"), digits=4))


def print_result(result: Any) -> None:
    """Print a result or a table, fitted to the terminal, or to 110 columns if there is none."""
    click.echo(format_for_terminal(result, shutil.get_terminal_size((110, 24)).columns))


def _write_content(content: Any, path: Path) -> None:
    from gibbsgraph.io.tables import write_table
    from gibbsgraph.plots.style import save_figure

    if path.suffix == ".nc":
        content.save(path)
    elif path.suffix == ".csv":
        write_table(content, path)
    elif path.suffix == ".txt":
        path.write_text(content + "\n", "utf-8")
    elif path.suffix == ".gif":
        gg.animate(content, path)
    else:
        save_figure(content, path)
