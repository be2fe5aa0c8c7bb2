"""What can be measured on a graph. Most observables are asked for by name."""

from gibbsgraph.observables import closure as closure
from gibbsgraph.observables.aggregation import aggregate_fraction as aggregate_fraction
from gibbsgraph.observables.clustering import degree_distance as degree_distance
from gibbsgraph.observables.components import component_size_distribution as component_size_distribution
from gibbsgraph.observables.degrees import degree_distribution as degree_distribution
from gibbsgraph.observables.directed import in_degree_distribution as in_degree_distribution
from gibbsgraph.observables.directed import out_degree_distribution as out_degree_distribution
from gibbsgraph.observables.fibrils import fibril_fraction as fibril_fraction
from gibbsgraph.observables.fibrils import template_fraction as template_fraction
from gibbsgraph.observables.groups import modularity as modularity
from gibbsgraph.observables.groups import rich_club as rich_club
from gibbsgraph.observables.structure import core_distribution as core_distribution
from gibbsgraph.observables.structure import distance_distribution as distance_distribution
from gibbsgraph.observables.structure import shared_partner_distribution as shared_partner_distribution
