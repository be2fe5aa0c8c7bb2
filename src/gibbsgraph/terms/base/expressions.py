"""The arithmetic of term arguments and attribute expressions. Only the operations listed here exist."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from gibbsgraph import limits
from gibbsgraph.errors import InputError
from gibbsgraph.terms.base.syntax import Node, format_expression, format_r_number

_FUNCTIONS = {
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.abs,
}
_ARITHMETIC = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power, "%%": np.mod}
_LOGIC = {"&": np.logical_and, "|": np.logical_or}
_EQUALITIES = {"==": np.equal, "!=": np.not_equal}
_ORDERINGS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}

Lookup = Callable[[str], np.ndarray]


class UnquotedText(str):
    """A bare name or a one-sided or two-sided formula, given as an argument. It may name an attribute."""


def convert_argument(node: Node) -> Any:
    """Return a term's argument as None, a bool, a number, a string or a list of those."""
    if node.type == "name":
        return UnquotedText(node.text.strip("`"))
    if node.is_operator("~"):
        return UnquotedText(format_expression(node))
    if node.type == "constant" and node.value is None:
        return None
    if node.type == "call" and node.text == "I" and len(node.operands) == 1:  # values, and not positions
        return [format_level(value) for value in compute_expression(node).ravel().tolist()]
    value = compute_expression(node).tolist()
    return list(map(_narrow_number, value)) if isinstance(value, list) else _narrow_number(value)


def compute_expression(node: Node, get_variable: Lookup | None = None) -> np.ndarray:
    """Return the value of a tree. Names are looked up with `get_variable`."""
    if node.type == "constant" and node.value is not None:
        return np.asarray(node.value)
    if node.type == "name" and get_variable:
        return get_variable(node.text.strip("`"))
    if node.type in ("name", "constant") or any(node.keywords):
        raise _make_error(node, "it must be a number, quoted text, TRUE or FALSE")
    operands = [compute_expression(operand, get_variable) for operand in node.operands]
    if node.text == "c":
        return _concatenate_values(node, operands)
    if node.text in ("(", "I") and len(operands) == 1:
        return operands[0]
    is_text = [operand.dtype.kind == "U" for operand in operands]
    if node.is_operator("%in%", *_EQUALITIES) and any(is_text) != all(is_text):
        raise _make_error(node, "it compares text with numbers")
    if node.is_operator("%in%"):
        return np.isin(operands[0], operands[1])
    if len({operand.size for operand in operands} - {1}) > 1:
        raise _make_error(node, "its operands differ in length")
    if node.is_operator(*_EQUALITIES):
        return np.asarray(_EQUALITIES[node.text](*operands))
    if node.type == "call" and (node.text not in _FUNCTIONS or len(operands) != 1):
        raise _make_error(
            node, f"the functions are c, I, {', '.join(_FUNCTIONS)}, and all but c take one value"
        )
    if any(is_text):
        raise _make_error(node, "it needs numbers, not text")
    with np.errstate(all="ignore"):
        result = np.asarray(_apply_numeric(node, [operand.astype(float) for operand in operands]))
    if np.isnan(result).any():
        raise _make_error(node, "its value is undefined")
    return result


def format_level(value: Any) -> str:
    """Return the value of an attribute as it appears in the name of a statistic."""
    if isinstance(value, bool):
        return str(value).upper()
    return format_r_number(value) if isinstance(value, float) else str(value)


def _apply_numeric(node: Node, operands: list[np.ndarray]) -> Any:
    if node.is_operator(":"):
        first, last = (_narrow_number(x.item()) if x.size == 1 else None for x in operands)
        if not (isinstance(first, int) and isinstance(last, int)):
            raise _make_error(node, "a range needs two integers")
        limits.TERM_VALUES.check(abs(last - first) + 1)
        return np.arange(first, last + 1) if first <= last else np.arange(first, last - 1, -1)
    if node.is_operator("~"):
        raise _make_error(node, "a formula cannot be part of a value")
    if len(operands) == 1:
        return (_FUNCTIONS | {"-": np.negative, "!": np.logical_not})[node.text](operands[0])
    return functools.reduce((_ARITHMETIC | _LOGIC | _ORDERINGS)[node.text], operands)


def _concatenate_values(node: Node, operands: list[np.ndarray]) -> np.ndarray:
    limits.TERM_VALUES.check(sum(operand.size for operand in operands))
    if len({operand.dtype.kind == "U" for operand in operands if operand.size}) > 1:
        raise _make_error(node, "it mixes text and numbers")
    return np.array([value for operand in operands for value in operand.ravel().tolist()])


def _narrow_number(value: Any) -> Any:
    """Return an integral float as an int, as R does not distinguish them in arguments."""
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value


def _make_error(node: Node, cause: str) -> InputError:
    return InputError(f"Cannot read the formula at {format_expression(node)}: {cause}.")
