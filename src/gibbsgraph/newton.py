"""Newton's method for concave functions, such as log-likelihoods."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

MAX_NEWTON_STEPS = 500


class QuadraticApproximation(NamedTuple):
    """A concave function around one point."""

    value: float
    gradient: Array
    information: Array  # the negative Hessian


class UnboundedError(Exception):
    """The function has no unique finite maximum. It does not decrease along `direction`."""

    def __init__(self, direction: Array) -> None:
        self.direction = direction


def invert_scaled(information: Array) -> Array:
    """Return the inverse, whatever the units of the variables. It is large but finite if there is none."""
    units = np.sqrt(np.maximum(np.diag(information), 1e-100))
    products = np.outer(units, units)
    return np.linalg.inv(information / products + 1e-13 * np.eye(len(units))) / products


def maximize_newton(
    compute_approximation: Callable[[Array], QuadraticApproximation],
    start: Array,
    scale: Array,
    gradient_tolerance: Array | None = None,
) -> tuple[Array, QuadraticApproximation]:
    """Return the maximum, and the approximation there.

    General optimisers stop at a small gradient, which also occurs on the way to infinity. There, Newton steps
    stay long while they gain almost nothing, which tells the two cases apart.

    Args:
        compute_approximation: The function with its derivatives.
        start: The first point.
        scale: For each variable, the reciprocal of a moderate step.
        gradient_tolerance: If given, return the first point whose gradient is within it, even if the
            maximum lies at infinity.

    Raises:
        UnboundedError: If there is no unique finite maximum.
    """
    point, current, max_length, idle_steps = start, compute_approximation(start), 4.0, 0
    for _ in range(MAX_NEWTON_STEPS):
        if gradient_tolerance is not None and (np.abs(current.gradient) <= gradient_tolerance).all():
            return point, current
        step = invert_scaled(current.information) @ current.gradient
        length, increase = np.abs(step * scale).max(), current.gradient @ step
        if gradient_tolerance is None:
            if increase < 1e-15 * (1 + abs(current.value)) and length < 1e-2:
                curvatures, directions = np.linalg.eigh(current.information / np.outer(scale, scale))
                if curvatures[0] < 1e-9:
                    raise UnboundedError(directions[:, 0] / scale)
                return point + step, current
            idle_steps = idle_steps + 1 if increase < 1e-7 and length >= 1e-2 else 0
            if idle_steps == 3:
                break
        if length > max_length:
            step, max_length = step * max_length / length, 2 * max_length
        min_value = current.value - 1e-10 * (1 + abs(current.value))
        while (candidate := compute_approximation(point + step)).value < min_value:
            step = step / 2
        point, current = point + step, candidate
    raise UnboundedError(step)
