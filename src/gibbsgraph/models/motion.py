"""The models of Huang, Diessner and Butts."""

from gibbsgraph.models.model import Model
from gibbsgraph.terms import edges, motional_correction


def motional(
    order: int, n: int = 500, temperature: float = 1.0, max_degree: int | None = 12, dimension: int = 3
) -> Model:
    """Build the model of the paper's Eq. 4 and Table 1: an edge energy of −1 and a motional correction.

    Args:
        order: The order of the motional correction, from 0 to 3.
        n: The number of nodes.
        temperature: kT, in units of the edge energy.
        max_degree: The degree bound, or None.
        dimension: The number of spatial dimensions, at least `order`.

    Returns:
        The model, with the Krivitsky reference.

    Raises:
        InputError: If `order` is out of range or exceeds `dimension`.

    >>> motional(order=2, n=500, temperature=0.1)
    Model: 500 nodes, kT = 0.1, krivitsky reference, degrees ≤ 12
    H = (-1 + kT) * edges() + kT * open_two_paths()
    """
    hamiltonian = -1.0 * edges() + motional_correction(order, dimension)
    return Model(hamiltonian, n, temperature, reference="krivitsky", max_degree=max_degree)
