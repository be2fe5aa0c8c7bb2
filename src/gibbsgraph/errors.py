"""The public exceptions and warnings, and the validation of plain arguments."""

import difflib
import inspect
import math
import numbers
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple, Self


class Argument(NamedTuple):
    """An argument that an error recommends. `str` gives its Python form; a command shows its option."""

    name: str
    value: Any = ...  # `...` if the user chooses the value

    def __str__(self) -> str:
        if self.value is ...:
            return f"{self.name}="
        return f'{self.name}="{self.value}"' if isinstance(self.value, str) else f"{self.name}={self.value}"


class InputError(ValueError):
    """An argument or a file cannot be used. The message gives the cause and the remedy.

    Args:
        reason: The cause.
        advice: The remedy, with one `{}` for each of `arguments`.
        *arguments: The arguments that `advice` recommends, each with a `name` and a `value`.
    """

    def __init__(self, reason: str, advice: str = "", *arguments: Argument) -> None:
        self.reason, self.advice, self.arguments = reason, advice, arguments
        super().__init__(self.format_message(str))

    def format_message(self, format_argument: Callable[[Argument], str]) -> str:
        """Join the reason and the advice.

        Args:
            format_argument: Returns the text for one of `arguments`.

        Returns:
            The message.
        """
        advice = self.advice.format(*map(format_argument, self.arguments)) if self.arguments else self.advice
        return f"{self.reason} {advice}".strip()

    def add_prefix(self, prefix: str) -> Self:
        """Insert context, such as a file name, before the reason.

        Args:
            prefix: The text to insert.

        Returns:
            This error, with its other fields unchanged.
        """
        self.reason = prefix + self.reason
        self.args = (self.format_message(str),)
        return self


class LimitError(InputError):
    """A job exceeds one of the sizes in `gibbsgraph.limits`.

    Attributes:
        size: The size that the job needs.
        maximum: The limit.
    """

    size: int
    maximum: int


class StoreError(InputError):
    """A store cannot be used: it holds another job, is in use, is damaged, or cannot be written."""


class ConvergenceError(RuntimeError):
    """A result did not pass its convergence checks.

    Args:
        reason: The check that failed, and the remedy.
        run: The result so far, or None.
    """

    def __init__(self, reason: str, run: Any = None) -> None:
        super().__init__(reason)
        self.reason, self.run = reason, run

    def __str__(self) -> str:
        return self.reason + ("" if self.run is None else " The result so far is in this error's .run.")


class GraphFileWarning(UserWarning):
    """Something was left out while a graph was read or written, such as self-loops or repeated edges."""


class CondensationWarning(UserWarning):
    """The triangles of a null model are concentrated in dense cores that the network does not have."""


def validate_integer(name: str, value: Any, minimum: int = 0) -> int:
    """Return `value` as an int. An integral float, such as 2.5e7, is accepted."""
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not (is_number and minimum <= value < 2**63 and value == int(value)):
        raise InputError(f"{name} must be a whole number from {minimum} to 2^63 − 1, not {value!r}.")
    return int(value)


def validate_index(dimension: str, index: Any, size: int) -> int:
    """Return `index` as an int in `range(size)`. A negative index counts from the end."""
    if not (isinstance(index, numbers.Integral) and -size <= int(index) < size):
        raise InputError(f"There is no {dimension} {index!r}: the indices run from 0 to {size - 1}.")
    return int(index) % size


def validate_finite(name: str, value: Any) -> float:
    """Return `value` as a float that is neither NaN nor infinite."""
    if not (isinstance(value, numbers.Real) and math.isfinite(value)):
        raise InputError(f"{name} must be a finite number, not {value}.")
    return float(value)


def validate_positive(name: str, value: Any) -> float:
    """Return `value` as a finite float above zero."""
    if validate_finite(name, value) <= 0:
        raise InputError(f"{name} must be above zero, not {value}.")
    return float(value)


def validate_bool(name: str, value: Any) -> bool:
    """Return `value` as a bool. Numbers and text are refused: they are usually a misplaced argument."""
    if not (isinstance(value, bool) or getattr(value, "dtype", None) == "bool"):
        raise InputError(f"{name} must be true or false, not {value!r}.")
    return bool(value)


def validate_choice(kind: str, name: Any, choices: Collection[str]) -> str:
    """Return `name` if it is in `choices`. Otherwise the error suggests the nearest choice."""
    if isinstance(name, str) and name in choices:
        return name
    nearest = difflib.get_close_matches(str(name), list(choices), n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    listing = ", ".join(sorted(choices)) or "none"
    raise InputError(f"Unknown {kind} {name!r}.{hint}", f"The choices are: {listing}.")


def call_by_name(function: Callable[..., Any], arguments: Mapping[str, Any]) -> Any:
    """Call a function with arguments whose names come from a user."""
    signature = inspect.signature(function)
    parameters = signature.parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        for name in arguments:
            validate_choice("setting", name, parameters)
    try:
        signature.bind(**arguments)
    except TypeError as error:
        raise InputError(f"Cannot call {getattr(function, '__name__', function)}: {error}.") from None
    return function(**arguments)
