"""Learning theory that can be run: classes of hypotheses, how hard each is to learn, and exact learners for them.

A hypothesis is a function from points to labels, and a class is the set of them that a learner may choose from. A
dimension of a class is a number that says how hard it is to learn. Each dimension comes with a witness: the points and
hypotheses that show it to be so large.
"""

from labelwise.theory import sample_sizes
from labelwise.theory.classes.base import HypothesisClass
from labelwise.theory.classes.boxes import Intervals, Rectangles, Stumps, Thresholds
from labelwise.theory.classes.combined import Constants, Product
from labelwise.theory.classes.constructions import CantorClass, HardClass
from labelwise.theory.classes.finite import FiniteClass
from labelwise.theory.classes.halfspaces import Halfspaces
from labelwise.theory.dimensions.dual_helly import dual_helly_number
from labelwise.theory.dimensions.littlestone import littlestone_dimension
from labelwise.theory.dimensions.properness import learner_properness_number, properness_number
from labelwise.theory.dimensions.pseudo_cubes import ds_dimension
from labelwise.theory.dimensions.shattering import (
    fat_shattering_dimension,
    graph_dimension,
    natarajan_dimension,
    vc_dimension,
)
from labelwise.theory.dimensions.verification import verify
from labelwise.theory.distributions import Distribution
from labelwise.theory.learners import ERM, ImproperRule
from labelwise.theory.loss_constants import loss_constants
from labelwise.theory.one_inclusion import OneInclusion

__all__ = [
    "ERM",
    "CantorClass",
    "Constants",
    "Distribution",
    "FiniteClass",
    "Halfspaces",
    "HardClass",
    "HypothesisClass",
    "ImproperRule",
    "Intervals",
    "OneInclusion",
    "Product",
    "Rectangles",
    "Stumps",
    "Thresholds",
    "ds_dimension",
    "dual_helly_number",
    "fat_shattering_dimension",
    "graph_dimension",
    "learner_properness_number",
    "littlestone_dimension",
    "loss_constants",
    "natarajan_dimension",
    "properness_number",
    "sample_sizes",
    "vc_dimension",
    "verify",
]
