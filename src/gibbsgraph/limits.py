"""The maximum sizes of jobs."""

from typing import NamedTuple

from gibbsgraph.errors import LimitError


class Limit(NamedTuple):
    maximum: int
    unit: str
    advice: str = ""

    def check(self, size: float) -> None:
        """Raise a LimitError if `size` exceeds `maximum`."""
        if size > self.maximum:
            reason = f"This needs {int(size):,} {self.unit}, and the limit is {self.maximum:,}."
            error = LimitError(reason, self.advice)
            error.size, error.maximum = int(size), self.maximum
            raise error


NODES = Limit(20_000_000, "nodes")
EDGES = Limit(50_000_000, "edges", "In a model, lower the edge coefficient or set max_degree.")
TOGGLED_NODES = Limit(10_000, "nodes whose pairs are all toggled", "Test a smaller piece of the structure.")
CONE_ROWS = Limit(5_000, "inequalities", "Use contains(), which works with any number.")
CONE_DIMENSIONS = Limit(12, "dimensions for the rays of a cone", "Use faces or contains().")
QUENCHES = Limit(100_000, "replicas of a quench")
CHAINS = Limit(1_000, "chains")
SWEEP_POINTS = Limit(1_000_000, "points in a sweep")
SWEEP_VALUES = Limit(250_000_000, "values of a sweep in memory", "Pass store=, which keeps them on disk.")
DRAWN_NODES = Limit(50_000, "nodes in a drawing")
ENUMERATED_NODES = Limit(7, "nodes to enumerate", "Use sample() for larger graphs.")
CLUSTER_SPECIES = Limit(6, "species for cluster weights", "Use Markov chains.")
CLUSTER_COMPOSITIONS = Limit(2_500, "compositions of clusters", "Lower max_size.")
CLUSTER_BINS = Limit(30_000, "bins of cluster weights", "Lower max_size, or set max_degree.")
CLUSTER_RECURSION_TERMS = Limit(3_000_000_000, "terms in a recursion over node counts", "Use fewer nodes.")
ENUMERATED_PAIRS = Limit(21, "free pairs to enumerate", "Use sample() for larger sample spaces.")
DENSE_VALUES = Limit(100_000_000, "values in one table", "Ask for fewer draws, nodes or observables.")
MODEL_FILE_BYTES = Limit(50_000_000, "bytes in a model file")
NULL_EDGES = Limit(500_000_000, "edges in a null ensemble", "Ask for fewer draws at a time.")
FORMULA_LENGTH = Limit(10_000, "characters in a formula")
TERM_VALUES = Limit(10_000, "values in a range of a formula")
FREE_COEFFICIENTS = Limit(500, "coefficients to fit or to search", "Use fewer terms or levels.")
PREDICTED_PAIRS = Limit(50_000_000, "pairs to predict", "Choose some with pairs=.")
PSEUDOLIKELIHOOD_PAIRS = Limit(20_000_000_000, "pairs in a pseudolikelihood", "Use method='mle'.")
MIXED_SPECIES = Limit(1_000, "species in nodemix", "Choose some with levels, or use nodematch.")
FILE_BYTES = Limit(500_000_000, "bytes in an unpacked graph file", "Pass the edges to Graph as an array.")
ATTRIBUTE_TEXT = Limit(500_000_000, "characters in a node attribute, each padded to the longest")
ATOM_PAIRS = Limit(200_000_000, "pairs of atoms in one frame", "Lower the cutoff, or select fewer atoms.")
CONTACT_EDGES = Limit(500_000_000, "edges in contact graphs", "Read fewer frames, or use larger groups.")
LABELLED_NODES = Limit(2_000, "labels in a drawing", "Draw a part of the graph, or leave out the labels.")
TEMPLATE_NODES = Limit(1_000, "nodes in a template", "A short ring represents a periodic structure.")
DRAWINGS = Limit(500, "snapshots or frames")
REPLICAS = Limit(1_000_000, "replicas")
LISTED_PAIRS = Limit(
    50_000_000, "listed rates", "Set max_degree, use fewer nodes, or give every term a locality."
)
SCHEDULE_STEPS = Limit(10_000, "steps in a schedule", "Use longer steps.")
KINETIC_SWEEP_POINTS = Limit(2_000, "points in a kinetic sweep")
KEPT_EVENTS = Limit(200_000_000, "events in the histories", "Pass history=False, or stop sooner.")
WEIGHED_PAIRS = Limit(5_000_000_000, "pairs whose rates are computed", "Use fewer nodes.")
