"""What a loss declares of itself. Other modules act on these declarations, and never ask which loss it is."""

from dataclasses import dataclass
from enum import Enum, auto


class Reads(Enum):
    """What a loss compares."""

    LABELS = auto()
    VALUES = auto()
    """Real values. Their loss has no upper limit, and a model counts their errors in units of its own."""
    EITHER = auto()
    """Labels, or real values in the user's units. The loss is between 0 and 1, as one of labels is."""


class Pooling(Enum):
    """How the risk on many rows comes about. It decides which bound is valid."""

    MEAN_OVER_ROWS = auto()
    RATIO_OF_MEANS = auto()
    MEAN_OVER_LABELS = auto()
    """Each label's figure is taken over all the rows. No bound is known."""


class RuleKind(Enum):
    """A way from probabilities to an answer. `decisions.recipes` builds each."""

    PRICED_THRESHOLD = auto()
    """The thresholds of `Loss.thresholds`."""
    LEAST_EXPECTED_INDEPENDENT = auto()
    """The set of least expected loss, if labels were independent."""
    LEAST_EXPECTED_JOINT = auto()
    """The same, if the truth is one of the sets seen in training."""
    LEAST_EXPECTED_MIXED = auto()
    """The same, for an even mixture of those two."""
    POOLED_F1_THRESHOLD = auto()
    LABEL_F1_THRESHOLDS = auto()
    TUNED_LABEL_F1_THRESHOLDS = auto()
    TUNED_THRESHOLD = auto()
    TUNED_THRESHOLD_OR_LIKELIEST = auto()
    TUNED_LABEL_THRESHOLDS = auto()
    TUNED_TOP_K = auto()
    RANKS_READ = auto()
    """As many of the likeliest labels as a loss of rankings reads."""

    LIKELIEST_CLASS = auto()
    PRICED_CLASS = auto()
    """The cheapest class under `Loss.prices`."""
    CHEAPEST_CLASS = auto()
    """The cheapest class, found by calling the loss on every pair of classes."""
    LABEL_F1_CLASS = auto()


TUNED_THRESHOLDS = (RuleKind.TUNED_THRESHOLD, RuleKind.TUNED_THRESHOLD_OR_LIKELIEST, RuleKind.TUNED_LABEL_THRESHOLDS)
RULES_FOR_ANY_ROW_LOSS = (
    RuleKind.LEAST_EXPECTED_MIXED,
    RuleKind.LEAST_EXPECTED_JOINT,
    RuleKind.LEAST_EXPECTED_INDEPENDENT,
    *TUNED_THRESHOLDS,
    RuleKind.TUNED_TOP_K,
)


@dataclass(frozen=True)
class Overlap:
    """The weights in `errors / (hit * hits + errors)`, where `errors = false alarms + miss * misses`."""

    miss: float
    hit: float


@dataclass(frozen=True, kw_only=True)
class Traits:
    """The defaults claim nothing, so they are safe for any loss of labels that has a value from 0 to 1 for each row."""

    reads: Reads = Reads.LABELS
    ranks: int = 0
    """For a loss of rankings, how many of the likeliest labels it reads. It is given scores in place of a choice."""
    pooling: Pooling = Pooling.MEAN_OVER_ROWS
    rules: tuple[RuleKind, ...] = RULES_FOR_ANY_ROW_LOSS
    """Those worth trying on label sets. The first is what theory advises for calibrated probabilities."""
    class_rules: tuple[RuleKind, ...] = (RuleKind.CHEAPEST_CLASS, RuleKind.LIKELIEST_CLASS)
    """The same where each row has one class."""

    zero_one: bool = False
    """Whether a row's loss is 0 or 1 by definition, whatever the rows. That allows the exact binomial bound."""
    all_or_nothing: bool = False
    """Whether a row's loss is 1 unless every label is right."""
    additive: bool = False
    """Whether it is a sum of one term per output. For labels those terms are `Loss.prices`."""
    symmetric: bool = False
    """Whether all outputs count alike, and it is the same with the truth and the answer swapped."""
    overlap: Overlap | None = None
    """Its weights, if it has the form of an F-score."""
    monotone: bool = False
    """Whether it never falls when a label goes from right to wrong."""
    ignores_absent_labels: bool = False
    """Whether a label that is neither true nor chosen changes nothing. Any other loss needs a fixed list of labels."""
    counts_ancestors: bool = False
    """Whether it takes each label with its ancestors, and so needs a hierarchy."""
    error_rate_on_classes: bool = False
    """Whether it equals the error rate where each row has one class."""
    opaque: bool = False
    """Whether its shape is unknown and calling it may be slow, as with a user's own function."""
    power: float = 1.0
    """For real values: the power of an error's size. It is infinite where only a row's largest error counts."""
    level: float | None = None
    """For real values: the quantile that it asks for, if it prices an error above and one below differently."""
    in_users_units: bool = False
    """For real values: whether it counts errors in the user's units, whatever units the model has."""
    root: int = 1
    """For real values: the risk is this root of the mean of the rows' values."""

    @property
    def standardised(self) -> bool:
        """Whether it counts errors in a model's own units, which by default are the targets' standard deviations."""
        return self.reads is Reads.VALUES and not self.in_users_units

    @property
    def by_row(self) -> bool:
        """Whether each row has a loss of its own. Such a loss is a `RowLoss`."""
        return self.pooling is Pooling.MEAN_OVER_ROWS
