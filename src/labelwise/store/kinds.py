"""Every class that a model file can hold, by the name that stands for it there.

These names, and the classes' field names, are the file format. A release that adds a kind or a field raises
`FORMAT_VERSION`, so that an earlier one asks to be upgraded. A new field's default is what the older files mean; a
rename needs a migration of the older manifests.
"""

from labelwise.assess.certificate import Certificate
from labelwise.assess.guarantees.model import Cut, GuaranteedModel, Promise
from labelwise.auto.classifier import MultilabelClassifier
from labelwise.auto.label_search import OutOfFold
from labelwise.auto.regressor import MultitargetRegressor
from labelwise.bounds.sequence import RunningLoss
from labelwise.decisions.centres import Centre
from labelwise.decisions.classes import CheapestClass, PricedClass
from labelwise.decisions.expected import LeastExpectedLoss
from labelwise.decisions.label_sets import SeenSets
from labelwise.decisions.rules import Threshold, TopK
from labelwise.losses.base import FunctionLoss
from labelwise.losses.label_sets import Costs, ErrorRate, FBeta, Hamming, Jaccard, Subset
from labelwise.losses.pooled import MacroF1, MicroF1
from labelwise.losses.real import Linf, Lp
from labelwise.online.bandit import BanditClassifier
from labelwise.online.classifier import OnlineClassifier
from labelwise.online.fused import Mixture
from labelwise.online.history import History
from labelwise.online.linear import Linear
from labelwise.online.order import Order
from labelwise.online.policies import Shortlist, Standings
from labelwise.reductions.cover import CoverAndSelect
from labelwise.reductions.per_label import PerLabel
from labelwise.reductions.restriction import RegressionRestriction, Restriction
from labelwise.scorers.blend import Blend, OnEmbedding
from labelwise.scorers.calibration import Calibration
from labelwise.scorers.forest import ForestScorer, SideBySide, Trees
from labelwise.scorers.kernel import KernelScorer
from labelwise.scorers.keywords import KeywordScorer
from labelwise.scorers.linear import LogisticScorer
from labelwise.scorers.logistic import MultilabelLogistic
from labelwise.scorers.ridge import RidgeScorer
from labelwise.scorers.warping import Warp, WarpedScorer
from labelwise.scorers.wrapped import Constant, OnKernelColumns, WrappedScorer
from labelwise.selection.pick import Candidate
from labelwise.tables.columns import Column
from labelwise.tables.encoding.embedding import Embedder
from labelwise.tables.encoding.encoder import Encoder
from labelwise.tables.encoding.measurements import Measurements, Ranges
from labelwise.tables.encoding.numbers import SparseBlock
from labelwise.tables.encoding.schema import Schema
from labelwise.tables.encoding.terms import Vocabulary
from labelwise.tables.layout import Layout
from labelwise.tables.sketch import RowSketch
from labelwise.voting.majority import MajorityVote
from labelwise.voting.splits import Split

FORMAT_VERSION = 2

KINDS: dict[str, type] = {
    "model.classifier": MultilabelClassifier,
    "model.logistic": MultilabelLogistic,
    "model.cover_and_select": CoverAndSelect,
    "model.per_label": PerLabel,
    "model.regression_restriction": RegressionRestriction,
    "model.restriction": Restriction,
    "model.regressor": MultitargetRegressor,
    "model.vote": MajorityVote,
    "model.guaranteed": GuaranteedModel,
    "model.online": OnlineClassifier,
    "model.bandit": BanditClassifier,
    "online.history": History,
    "online.linear": Linear,
    "online.mixture": Mixture,
    "online.order": Order,
    "online.running_loss": RunningLoss,
    "online.shortlist": Shortlist,
    "online.standings": Standings,
    "vote.split": Split,
    "loss.costs": Costs,
    "loss.error": ErrorRate,
    "loss.f_beta": FBeta,
    "loss.function": FunctionLoss,
    "loss.hamming": Hamming,
    "loss.jaccard": Jaccard,
    "loss.linf": Linf,
    "loss.lp": Lp,
    "loss.macro_f1": MacroF1,
    "loss.micro_f1": MicroF1,
    "loss.subset": Subset,
    "table.column": Column,
    "table.embedder": Embedder,
    "table.encoder": Encoder,
    "table.layout": Layout,
    "table.measurements": Measurements,
    "table.ranges": Ranges,
    "table.schema": Schema,
    "table.sketch": RowSketch,
    "table.sparse_block": SparseBlock,
    "table.vocabulary": Vocabulary,
    "scorer.calibration": Calibration,
    "scorer.blend": Blend,
    "scorer.constant": Constant,
    "scorer.forest": ForestScorer,
    "scorer.kernel": KernelScorer,
    "scorer.keywords": KeywordScorer,
    "scorer.logistic": LogisticScorer,
    "scorer.on_embedding": OnEmbedding,
    "scorer.on_kernel_columns": OnKernelColumns,
    "scorer.ridge": RidgeScorer,
    "scorer.side_by_side": SideBySide,
    "scorer.trees": Trees,
    "scorer.warp": Warp,
    "scorer.warped": WarpedScorer,
    "scorer.wrapped": WrappedScorer,
    "rule.centre": Centre,
    "rule.cheapest_class": CheapestClass,
    "rule.cut": Cut,
    "rule.least_expected_loss": LeastExpectedLoss,
    "rule.priced_class": PricedClass,
    "rule.seen_sets": SeenSets,
    "rule.threshold": Threshold,
    "rule.top_k": TopK,
    "out_of_fold": OutOfFold,
    "promise": Promise,
    "candidate": Candidate,
    "certificate": Certificate,
}
