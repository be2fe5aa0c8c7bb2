"""Models under which monomers assemble into fibrils."""

from gibbsgraph.errors import validate_choice
from gibbsgraph.graphs.fibrils import validate_fibril_kind
from gibbsgraph.models.model import Model
from gibbsgraph.terms import cycles, edges, esp, kstars, nsp

_SOURCES = {
    "reasoning": "Coefficients derived for gibbsgraph by reasoning. They are not from a publication.",
    "search": "Coefficients derived for gibbsgraph by a search at N = 48. They are not from a publication.",
    "ergmgp": "Coefficients from the example on the help page of simEGP, in the R package ergmgp.",
}

# θ · t, before the reference's −ln N. A fibril's default source comes first.
_LOG_WEIGHTS = {
    "1-ribbon": {"reasoning": 60 * edges() - 25 * kstars(2) + 3 * nsp(1)},
    "2-ribbon": {
        "search": 125.4 * edges()
        - 42.3 * kstars(2)
        + [12, 41.3] * nsp([1, 2])
        + [-10.9, -11.6] * cycles([5, 6]),
        "ergmgp": 109 * edges() - 25 * kstars(2) + [-1.25, 3.25] * nsp([1, 2]),
    },
    "1,2 2-ribbon": {
        "search": 153 * edges()
        - 26.3 * kstars(2)
        + [8.5, -14] * nsp([2, 3])
        + [-16, 7.5, -18] * esp([0, 2, 3])
    },
    "double 1,2 2-ribbon": {
        "search": 44.1 * edges()
        - 5.44 * kstars(2)
        + [0.71, 2.2] * nsp([1, 2])
        + [-7.43, -3.79, -1.77, -1.34, 2.28] * esp([0, 1, 2, 3, 4])
    },
    "3-prism": {
        "search": 31.8 * edges()
        - 5.9 * kstars(2)
        + [0.73, 6.03] * nsp([1, 2])
        + [2.82, 5.7, 0.9, -6.79] * esp([0, 1, 2, 3])
        + [0.34, -1.93] * cycles([5, 6])
    },
}


def fibril(
    kind: str, n: int = 100, temperature: float = 1.0, max_degree: int | None = 12, source: str | None = None
) -> Model:
    """Build a model that forms one type of fibril from monomers.

    Fibrils are what a quench or a trajectory reaches, and need not be the equilibrium. So run the model with
    `fibrils.quench` or `evolve`.

    Args:
        kind: The fibril type, one of `fibrils.KINDS`.
        n: The number of nodes.
        temperature: kT.
        max_degree: The degree bound, or None.
        source: The origin of the coefficients. The 2-ribbon also has those of "ergmgp".

    Returns:
        The model. Its `note` gives the source of the coefficients.

    Raises:
        InputError: If `kind` or `source` is unknown.

    >>> print(fibril("2-ribbon", source="ergmgp").note)
    Coefficients from the example on the help page of simEGP, in the R package ergmgp.
    """
    log_weights = _LOG_WEIGHTS[validate_fibril_kind(kind)]
    source = next(iter(log_weights)) if source is None else source
    validate_choice(f"source for the {kind}", source, log_weights)
    return Model(-log_weights[source], n, temperature, "krivitsky", max_degree, note=_SOURCES[source])
