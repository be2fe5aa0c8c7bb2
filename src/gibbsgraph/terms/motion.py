"""The motional corrections of Huang, Diessner and Butts (their Section III and Table 1)."""

from gibbsgraph.errors import InputError, validate_integer
from gibbsgraph.terms.base.hamiltonian import Hamiltonian, kT
from gibbsgraph.terms.induced_paths import four_lines
from gibbsgraph.terms.stars import edges
from gibbsgraph.terms.triads import open_two_paths


def motional_correction(order: int, dimension: int = 3) -> Hamiltonian:
    """kT for each bound motion, to be added to any Hamiltonian.

    Order 1 counts edge vibrations, order 2 adds librations and order 3 adds dihedral oscillations.
    Order k needs at least k dimensions.

    Args:
        order: The highest order of motion, from 0 to 3.
        dimension: The number of spatial dimensions, from 1 to 3.

    Returns:
        The Hamiltonian, a multiple of kT.

    Raises:
        InputError: If `order` or `dimension` is out of range, or `order` exceeds `dimension`.

    >>> motional_correction(2)
    kT * edges() + kT * open_two_paths()
    """
    order, dimension = validate_integer("order", order), validate_integer("dimension", dimension, minimum=1)
    if order > 3 or dimension > 3:
        raise InputError(f"The order is 0 to 3 and the dimension 1 to 3, not {order} and {dimension}.")
    if order > dimension:
        raise InputError(
            f"Motions of order {order} need {order} dimensions, and there are {dimension}. "
            f"Use order={dimension}."
        )
    vibration, libration, dihedral = edges(), open_two_paths(), four_lines()
    return kT * sum([vibration, libration, dihedral][:order], Hamiltonian())
