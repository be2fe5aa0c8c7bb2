"""Models from plain settings, as a TOML file or the command line gives them. Nothing is evaluated."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gibbsgraph import limits, models
from gibbsgraph.errors import InputError, call_by_name, validate_choice
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.io.graph_file import READING_OPTIONS, read_graph, read_nodes
from gibbsgraph.models.model import Model
from gibbsgraph.terms.base.formula import parse_formula
from gibbsgraph.terms.base.hamiltonian import Hamiltonian, kT
from gibbsgraph.terms.motion import motional_correction

_PHYSICAL_SETTINGS = ("temperature", "reference", "concentration")
_COMMON_SETTINGS = ("n", "graph", "order", "dimension", "max_degree", "conserve", *_PHYSICAL_SETTINGS)


def read_model(path: str | os.PathLike[str]) -> Model:
    """Read a model from a TOML file.

    Args:
        path: The file. Paths in it are relative to its directory.

    Returns:
        The model.

    Raises:
        InputError: If the file cannot be read, a setting is invalid, or the file describes a sweep.
    """
    settings = read_settings(path)
    if "sweep" in settings:
        raise InputError(f"{path} has a [sweep] table, and so holds many models. Use `gibbsgraph sweep`.")
    return build_model(**settings)


def read_settings(path: str | os.PathLike[str], **reading: Any) -> dict[str, Any]:
    """Return the settings in a model file, with their names in lower case and its graph read.

    `reading` holds arguments of `read_graph`, which replace those in the file.
    """
    try:
        limits.MODEL_FILE_BYTES.check(os.path.getsize(path))
        document = tomllib.loads(Path(path).read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a TOML file in UTF-8: {error}.") from None
    settings = _normalize_keys(document)
    if "sweep" in settings:
        settings["sweep"] = _normalize_keys(_validate_table("sweep", settings["sweep"]))
    directory = Path(path).parent
    if isinstance(settings.get("nodes"), str):
        settings["nodes"] = directory / settings["nodes"]
    if isinstance(settings.get("columns"), list):  # TOML has no None
        settings["columns"] = [None if column == "none" else column for column in settings["columns"]]
    if "graph" in settings:
        reading = {name: settings.pop(name) for name in READING_OPTIONS if name in settings} | reading
        settings["graph"] = read_graph(directory / str(settings["graph"]), **reading)
    elif "nodes" in settings:
        settings["graph"] = read_nodes(settings.pop("nodes"), settings.pop("encoding", None))
    return settings


def build_model(**settings: Any) -> Model:
    """Return a model from a `preset`, from a `formula` and `coef`, or from the tables `energy` and `kt`."""
    for name, value in settings.items():
        _check_flat_value(name, value)
    if "preset" not in settings and not settings.keys() & {"formula", "energy", "kt"}:
        if "order" not in settings:
            raise InputError("No model was given. Give a preset, a formula with coef, or an [energy] table.")
        settings["preset"] = "motional"
    if "preset" in settings:
        presets = {name: value for name, value in vars(models).items() if callable(value)}
        concentration = settings.pop("concentration", None)
        model = call_by_name(presets[validate_choice("preset", settings.pop("preset"), presets)], settings)
        return model if concentration is None else model.replace(concentration=concentration)
    specific = ("formula", "coef") if "formula" in settings else ("energy", "kt", "units", "note")
    for name in settings:
        validate_choice("setting", name, _COMMON_SETTINGS + specific)
    settings["nodes"] = _select_nodes(settings.pop("n", None), settings.pop("graph", None))
    correction = motional_correction(settings.pop("order", 0), settings.pop("dimension", 3))
    if "formula" not in settings:
        hamiltonian = _build_hamiltonian("energy", settings.pop("energy", {})) + kT * _build_hamiltonian(
            "kT", settings.pop("kt", {})
        )
        return Model(hamiltonian + correction, **settings)
    physical = {name: settings.pop(name) for name in _PHYSICAL_SETTINGS if name in settings}
    model = call_by_name(Model.from_ergm, settings)
    return model.replace(hamiltonian=model.hamiltonian + correction, **physical)


def _check_flat_value(name: str, value: Any) -> None:
    """No setting takes a list of lists, or an integer too large to become a float."""
    for entry in value.values() if isinstance(value, Mapping) else [value]:
        for item in entry if isinstance(entry, list) else [entry]:
            if isinstance(item, list):
                raise InputError(f"{name} holds a list within a list. Write one flat list.")
            if isinstance(item, int) and abs(item) >= 2**63:
                raise InputError(f"{name} holds an integer beyond 2^63. Correct it, or write it as in 1e20.")


def _select_nodes(n: Any, graph: Graph | None) -> Any:
    if (n is None) == (graph is None):
        raise InputError("Give either n, the number of nodes, or a graph file or node table.")
    return n if graph is None else graph


def _build_hamiltonian(name: str, energies: Any) -> Hamiltonian:
    total = Hamiltonian()
    for formula, energy in _validate_table(name, energies).items():
        terms = parse_formula(formula)
        if len(terms) != 1:
            raise InputError(
                f"Each line of [{name}] gives one term, and {formula!r} is {len(terms)}. Split it."
            )
        total += terms[0] * energy
    return total


def _validate_table(name: str, value: Any) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f"{name} must be a table: a line [{name}], then lines of the form name = value.")
    return value


def _normalize_keys(table: Mapping[str, Any]) -> dict[str, Any]:
    normalized = {name.lower().replace("-", "_"): value for name, value in table.items()}
    if len(normalized) < len(table):
        raise InputError("A setting is given twice, in different spellings. Remove one.")
    return normalized
