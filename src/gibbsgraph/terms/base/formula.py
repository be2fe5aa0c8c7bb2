"""Formulas in ergm's syntax, and the terms that they denote. Nothing in them runs as code."""

import re
from collections.abc import Collection
from typing import NamedTuple

from gibbsgraph.errors import InputError, validate_choice
from gibbsgraph.terms.base.ergm_names import ERGM_TERM_NAMES
from gibbsgraph.terms.base.expressions import convert_argument
from gibbsgraph.terms.base.profiles import CurvedTermError
from gibbsgraph.terms.base.quantity import QUANTITY_REGISTRY
from gibbsgraph.terms.base.syntax import COMPARISONS, Node, format_expression, parse_expression
from gibbsgraph.terms.base.term import Term
from gibbsgraph.terms.interactions import interaction
from gibbsgraph.terms.subgraphs import filtered

# The built-in terms of the first release. A term added later must not displace a user's term of its name.
_RESERVED_NAMES_TEXT = """
absdiff assortativity bridges clustering_by_degree component_size_sum components concurrent cycles degree
degree_products degree_three_halves dimers dsp edgecov edges esp four_lines graphlets gwdegree gwdsp gwesp
gwnsp isolatededges isolates kstars linear_degree local_clustering mean_clustering node_degrees
node_triangles nodecov nodefactor nodematch nodemix nsp open_two_paths target targeted_clustering
three_trails transitivity triangles
"""
_RESERVED_CLASS_NAMES = frozenset(_RESERVED_NAMES_TEXT.split())
_TYPED_TERMS = "esp", "dsp", "nsp", "gwesp", "gwdsp", "gwnsp"  # with `type`, they are the directed terms


class FormulaTerm(NamedTuple):
    """A term of a formula, and how a fit treats it."""

    term: Term
    is_offset: bool = False  # it is inside offset(), so its coefficients are given
    is_curved: bool = False  # its `decay` is the initial value of a parameter to estimate


def get_term_classes() -> dict[str, type[Term]]:
    """Return the term classes by formula name. A user's class replaces any but the reserved built-in ones."""
    classes = [cls for cls in QUANTITY_REGISTRY.values() if issubclass(cls, Term)]
    classes = [cls for cls in classes if not cls.get_declared_name().startswith("_")]  # private terms
    classes.sort(key=lambda cls: 1 if cls.is_user_defined else 2 * (cls.__name__ in _RESERVED_CLASS_NAMES))
    return {name: cls for cls in classes for name in (cls.__name__, cls.ergm_name) if name}


def parse_formula(formula: str, other_names: Collection[str] = ()) -> list[Term]:
    """Return the terms of a formula, in order. `other_names` are also suggested for an unknown name.

    >>> parse_formula("~ edges + kstar(2:3)")
    [edges(), kstars([2, 3])]
    """
    return _TermBuilder(formula, other_names).build_terms(_parse_right_side(formula))


def parse_fit_formula(formula: str) -> list[FormulaTerm]:
    """Return the terms of a formula that may also have offsets and curved terms.

    >>> [entry[1:] for entry in parse_fit_formula("offset(edges) + gwesp(0.25)")]
    [(True, False), (False, True)]
    """
    builder, entries = _TermBuilder(formula), []
    for node in _list_summands(_parse_right_side(formula)):
        if node.type == "call" and node.text == "offset" and node.keywords == ("",):
            entries += [FormulaTerm(term, is_offset=True) for term in builder.build_terms(node.operands[0])]
            continue
        try:
            entries += map(FormulaTerm, builder.build_terms(node))
        except CurvedTermError as error:
            if node.type == "operator" or node.text == "F":
                raise
            entries.append(FormulaTerm(error.term, is_curved=True))
    return entries


def _parse_right_side(formula: str) -> Node:
    """Parse a formula, and drop the name of the network that R users write before the tilde."""
    if not isinstance(formula, str):
        raise InputError(f"A formula is text such as 'edges + triangle', not {formula!r}.")
    tree = parse_expression(formula)
    if tree.is_operator("~") and (len(tree.operands) == 1 or tree.operands[0].type == "name"):
        return tree.operands[-1]
    return tree


def _list_summands(node: Node) -> list[Node]:
    if node.is_operator("+", "("):
        return [summand for operand in node.operands for summand in _list_summands(operand)]
    return [node]


class _TermBuilder:
    def __init__(self, formula: str, other_names: Collection[str] = ()) -> None:
        self.formula, self.other_names, self.classes = formula, other_names, get_term_classes()

    def build_terms(self, tree: Node) -> list[Term]:
        return [term for node in _list_summands(tree) for term in self.build_summand(node)]

    def build_summand(self, node: Node) -> list[Term]:
        if node.is_operator(":", "*"):
            first, second = map(self.build_terms, node.operands)
            return [*(first + second if node.text == "*" else []), interaction(first, second)]
        if node.type in ("operator", "constant"):
            raise self.make_error(f"expected a term, but found {format_expression(node)}")
        if node.text in self.classes:
            return self.build_call(node)
        if node.text == "F":
            return self.build_filtered_terms(node)
        if node.text == "offset":
            raise self.make_error("offset() applies only in a fit, to one whole term. Write the bare term")
        if node.text in ERGM_TERM_NAMES:
            raise InputError(
                f"ergm's term {node.text!r} is not implemented. You can write it as a subclass of "
                "gibbsgraph.Term."
            )
        validate_choice("term", node.text, {*self.classes, *self.other_names} - {node.text})
        raise AssertionError("validate_choice accepted a name that is not among its choices.")

    def build_call(self, node: Node) -> list[Term]:
        values = list(zip(node.keywords, map(convert_argument, node.operands), strict=True))
        arguments, keywords = [v for k, v in values if not k], {k: v for k, v in values if k}
        try:
            name = f"d{node.text}" if "type" in keywords and node.text in _TYPED_TERMS else node.text
            terms = self.classes[name].from_formula(*arguments, **keywords)
        except TypeError as error:
            cause = re.sub(r"^[\w.]+\(\) ", "", str(error))
            raise InputError(
                f"The arguments of {node.text} in {self.formula!r} do not fit: {cause}."
            ) from None
        return terms if isinstance(terms, list) else [terms]

    def build_filtered_terms(self, node: Node) -> list[Term]:
        arguments = {k: operand for k, operand in zip(node.keywords, node.operands, strict=True) if k}
        positional = [operand for k, operand in zip(node.keywords, node.operands, strict=True) if not k]
        arguments |= zip([k for k in ("formula", "filter") if k not in arguments], positional, strict=False)
        is_valid = len(node.operands) == 2 and arguments.keys() == {"formula", "filter"}
        if not (is_valid and all(a.is_operator("~") and len(a.operands) == 1 for a in arguments.values())):
            raise self.make_error("F takes two one-sided formulas, as in F(~triangle, ~nodematch('kind'))")
        condition = arguments["filter"].operands[0]
        label = re.sub(r"\s", "", format_expression(condition))
        comparison, threshold = "!=", 0.0
        if condition.is_operator("!"):
            condition, comparison = condition.operands[0], "=="
        elif condition.is_operator(*COMPARISONS):
            comparison, threshold = condition.text, convert_argument(condition.operands[1])
            condition = condition.operands[0]
        if len(filters := self.build_terms(condition)) != 1:
            raise self.make_error(f"the filter of F must be one term, not {label}")
        terms = self.build_terms(arguments["formula"].operands[0])
        return [filtered(term, filters[0], comparison, threshold, label=label) for term in terms]

    def make_error(self, cause: str) -> InputError:
        return InputError(f"Cannot read the formula {self.formula!r}: {cause}.")
