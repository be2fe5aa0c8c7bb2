"""Homogeneous Markov statistics, which are sums over the degrees plus a multiple of the triangle count.

Frank and Strauss (JASA 81, 1986) showed that a statistic has this form if it treats all nodes alike and its
change depends only on the edges at the two endpoints.
"""

from gibbsgraph.terms.base.properties import get_bound_properties
from gibbsgraph.terms.base.term import Derived, Term


def is_markov_term(bound: Term) -> bool:
    """Return whether the declarations of a bound term imply that it is a homogeneous Markov statistic.

    A user's term never is, as nothing tests its locality unless the user asks.
    """
    if bound.is_user_defined or isinstance(bound, Derived):
        return False
    properties, locality = get_bound_properties(bound), bound.locality()
    is_homogeneous = properties.node_data is not None and not properties.node_data and not bound.dimension
    return is_homogeneous and properties.component_additive and locality is not None and locality.reach == 0
