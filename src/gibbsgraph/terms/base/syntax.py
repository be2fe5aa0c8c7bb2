"""The subset of R's expression syntax that formulas use: a parser to syntax trees, and its inverse."""

from __future__ import annotations

import re
from typing import Any, Literal, NamedTuple

import numpy as np

from gibbsgraph import limits
from gibbsgraph.errors import InputError

MAX_TREE_DEPTH = 60

_TOKEN = re.compile(
    r"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)L?
      | (?P<name>(?:[^\W\d]|\.)[\w.]*|`[^`]+`)
      | (?P<string>"[^"]*"|'[^']*')
      | (?P<symbol>[<>=!]=|%%|%in%|\S)""",
    re.VERBOSE,
)
_CONSTANTS = {"TRUE": True, "T": True, "True": True, "FALSE": False, "F": False, "False": False}
_CONSTANTS_BY_NAME: dict[str, Any] = _CONSTANTS | {"NULL": None, "Inf": np.inf}
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
# Precedence as in R: a larger number binds more tightly.
_INFIX = {"~": 1, "|": 2, "&": 3, "+": 6, "-": 6, "*": 7, "/": 7, "%%": 8, "%in%": 8, ":": 9, "^": 11}
_INFIX |= dict.fromkeys(COMPARISONS, 5)
_PREFIX = {"~": 1, "!": 4, "-": 10}


class Node(NamedTuple):
    """A node of a syntax tree. Parentheses are the operator "(", and a sum is one "+" with all operands."""

    type: Literal["constant", "name", "call", "operator"]
    text: str  # the literal as R prints it, the name, or the operator
    operands: tuple[Node, ...] = ()
    keywords: tuple[str, ...] = ()  # of a call: the name of each argument, or ""
    value: Any = None  # of a constant
    depth: int = 0

    def is_operator(self, *symbols: str) -> bool:
        """Return whether this node applies one of `symbols`."""
        return self.type == "operator" and self.text in symbols


def parse_expression(text: str) -> Node:
    """Parse `text`, or raise an `InputError` that gives the position of the syntax error."""
    limits.FORMULA_LENGTH.check(len(text))
    parser = _Parser(text)
    tree = parser.parse_expression()
    if parser.peek_token():
        raise parser.make_syntax_error("'+' between terms")
    return tree


def format_expression(node: Node) -> str:
    """Return the text of a tree as R prints it, without spaces between tokens."""
    operands = list(map(format_expression, node.operands))
    if node.type == "call":
        arguments = (f"{k}={text}" if k else text for k, text in zip(node.keywords, operands, strict=True))
        return f"{node.text}({','.join(arguments)})"
    if node.is_operator("("):
        return f"({operands[0]})"
    return node.text.join(operands) if len(operands) > 1 else node.text + "".join(operands)


def format_r_number(value: float) -> str:
    """Format a number as R does: to 15 digits, and in scientific notation only if that is shorter.

    >>> [format_r_number(value) for value in (0.001, 0.0001, 120000.0, 100000.0)]
    ['0.001', '1e-04', '120000', '1e+05']
    """
    rounded = float(f"{value:.15g}") + 0.0
    fixed = np.format_float_positional(rounded, trim="-")
    return min(fixed, np.format_float_scientific(rounded, trim="-", exp_digits=2), key=len)


class _Parser:
    """A precedence-climbing parser."""

    def __init__(self, text: str) -> None:
        self.text, self.tokens = text, list(_TOKEN.finditer(text))
        self.index = self.nesting = 0

    def parse_expression(self, min_precedence: int = 0) -> Node:
        self.nesting += 1
        self.check_depth(self.nesting)
        left = self.parse_operand()
        while (precedence := _INFIX.get(symbol := self.peek_token(), 0)) > min_precedence:
            self.index += 1
            right = self.parse_expression(precedence - (symbol == "^"))  # only ^ associates to the right
            operands = left.operands if symbol == "+" and left.is_operator("+") else (left,)
            left = self.make_branch("operator", symbol, (*operands, right))
        self.nesting -= 1
        return left

    def parse_operand(self) -> Node:
        token = self.peek_token()
        if self.accept_token(*_PREFIX):
            return self.make_branch("operator", token, (self.parse_expression(_PREFIX[token]),))
        if self.accept_token("("):
            inner = self.parse_expression()
            self.expect_token(")", "')'")
            return self.make_branch("operator", "(", (inner,))
        if not token or (match := self.tokens[self.index]).lastgroup == "symbol":
            raise self.make_syntax_error("a term or a value")
        self.index += 1
        if match.lastgroup == "string":
            text = token if '"' in token[1:-1] else f'"{token[1:-1]}"'
            return Node("constant", text, value=token[1:-1])
        if match.lastgroup == "number":
            number = float(match["number"])
            text = format_r_number(number) if token[-1] != "L" and np.isfinite(number) else token
            return Node("constant", text, value=number)
        if self.accept_token("("):
            return self.parse_call(token)
        if token in _CONSTANTS_BY_NAME:
            return Node("constant", token, value=_CONSTANTS_BY_NAME[token])
        return Node("name", token)

    def parse_call(self, name: str) -> Node:
        arguments: list[Node] = []
        keywords: list[str] = []
        while not self.accept_token(")"):
            if arguments:
                self.expect_token(",", "',' or ')'")
            keyword = self.peek_token() if self.peek_token(1) == "=" else ""
            if keyword:
                if self.tokens[self.index].lastgroup != "name":
                    raise self.make_syntax_error("the name of an argument")
                if keyword in keywords:
                    raise InputError(f"{name} is given {keyword} twice in {self.text!r}. Keep one.")
                self.index += 2
            keywords.append(keyword)
            arguments.append(self.parse_expression())
        return self.make_branch("call", name, tuple(arguments))._replace(keywords=tuple(keywords))

    def make_branch(self, node_type: Any, text: str, operands: tuple[Node, ...]) -> Node:
        depth = 1 + max((operand.depth for operand in operands), default=0)
        self.check_depth(depth)
        return Node(node_type, text, operands, depth=depth)

    def check_depth(self, depth: int) -> None:
        if depth > MAX_TREE_DEPTH:
            raise InputError(f"The formula nests more than {MAX_TREE_DEPTH} operations. Simplify it.")

    def peek_token(self, ahead: int = 0) -> str:
        return self.tokens[self.index + ahead][0] if self.index + ahead < len(self.tokens) else ""

    def accept_token(self, *tokens: str) -> bool:
        is_match = self.peek_token() in tokens
        self.index += is_match
        return is_match

    def expect_token(self, token: str, expected: str) -> None:
        if not self.accept_token(token):
            raise self.make_syntax_error(expected)

    def make_syntax_error(self, expected: str) -> InputError:
        token = self.peek_token()
        actual = f"{token!r} at character {self.tokens[self.index].start() + 1}" if token else "its end"
        return InputError(f"Cannot read the formula {self.text!r}: expected {expected}, but found {actual}.")
