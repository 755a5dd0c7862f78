"""Every dimension of a class of hypotheses in a file, and what follows from them for learning it.

A dimension is a number that says how hard a class is to learn. In the sentences, ERM is empirical risk minimisation:
picking the hypothesis with the least loss on the training rows.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

from labelwise import theory
from labelwise.errors import counted
from labelwise.runtime import progress
from labelwise.runtime.files import PathLike
from labelwise.tables.formats.options import ReadOptions
from labelwise.theory import FiniteClass, sample_sizes
from labelwise.theory.dimensions.results import Dimension
from labelwise.workflow.class_tables import ClassTable, read_class

Dimensions: TypeAlias = dict[str, Dimension | None]
"""By name, such as "vc" or "littlestone". The VC dimension is None unless the class is binary."""

TITLES = {
    "vc": "VC dimension",
    "natarajan": "Natarajan dimension",
    "graph": "Graph dimension",
    "ds": "DS dimension",
    "littlestone": "Littlestone dimension",
    "dual_helly": "Dual Helly number",
    "fat_shattering": "Fat-shattering dimension",
}
_EPSILON = 0.1
"""The sentence on sample size is for coming this near to the best hypothesis's mean loss."""
_DELTA = 0.05
"""The chance that the same sentence allows of ending further from it."""


@dataclass(frozen=True)
class ClassDimensions:
    """All that was found out about the class in a file."""

    table: ClassTable
    """The class as it was read."""
    whole: Dimensions
    """The dimensions of the class, with each label vector taken as one label."""
    per_label: list[Dimensions]
    """For a class of label vectors, those of each coordinate alone."""
    consequences: list[str]
    """Sentences on how hard the class is to learn."""


def class_dimensions(path: PathLike, options: ReadOptions, *, gamma: float | None, budget: float) -> ClassDimensions:
    """Read a class, and find its dimensions, each within `budget` steps of search.

    With `gamma`, they include the fat-shattering dimension, which is for real values, at that margin.
    """
    table = read_class(path, options)
    hypotheses = table.hypotheses
    whole = _all_dimensions(hypotheses, gamma, budget)
    n_labels = hypotheses.table.shape[2] if hypotheses.table.ndim == 3 else 0
    # Unlike FiniteClass.restrict, this keeps rows that repeat, so that a witness's rows are those of the file.
    label_classes = [FiniteClass(hypotheses.table[:, :, label]) for label in range(n_labels)]
    per_label = [_all_dimensions(of_label, gamma, budget) for of_label in label_classes]
    consequences = [*_consequences_for_the_whole(whole), *_consequences_of_binary_labels(per_label)]
    return ClassDimensions(table, whole, per_label, consequences)


def _all_dimensions(hypotheses: FiniteClass, gamma: float | None, budget: float) -> Dimensions:
    """Each dimension of one class. The fat-shattering one needs `gamma`, and labels that are no vectors."""
    searches: dict[str, Callable[..., Dimension] | None] = {
        "vc": theory.vc_dimension if len(hypotheses.labels) <= 2 else None,
        "natarajan": theory.natarajan_dimension,
        "graph": theory.graph_dimension,
        "ds": theory.ds_dimension,
        "littlestone": theory.littlestone_dimension,
        "dual_helly": theory.dual_helly_number,
    }
    if gamma is not None and hypotheses.table.ndim == 2:
        searches["fat_shattering"] = partial(theory.fat_shattering_dimension, gamma=gamma)
    found: Dimensions = {}
    for name, search in searches.items():
        progress.step(f"{TITLES[name]}: searching")
        found[name] = None if search is None else search(hypotheses, budget=budget)
    return found


def _consequences_for_the_whole(dimensions: Dimensions) -> list[str]:
    """Sentences on what the class's dimensions say about learning it from data with no noise."""
    found = {name: dimension for name, dimension in dimensions.items() if dimension is not None}
    most_mistakes = found["littlestone"].upper
    sentences = [
        f"With no noise, a majority vote of ERMs errs at the rate O(({found['graph'].upper} + ln(1/delta)) / n).",
        f"Online, with no noise, the Standard Optimal Algorithm makes no more mistakes than {most_mistakes}.",
    ]
    if (most_rows := found["dual_helly"].upper) > 0:
        part = counted(int(most_rows), "row")
        sentences.append(f"A sample that no hypothesis fits has a part of at most {part} that none fits.")
    if found["ds"].upper < found["graph"].lower:
        sentences.append(
            "The DS dimension is below the graph dimension, so a learner that is no vote of ERMs may do better."
        )
    return sentences


def _consequences_of_binary_labels(per_label: list[Dimensions]) -> list[str]:
    """Sentences on what the labels' VC dimensions say about learning the class, if every label is binary."""
    vc_dimensions = [dimensions["vc"] for dimensions in per_label]
    upper_bounds = [int(vc.upper) for vc in vc_dimensions if vc is not None]
    n_labels = len(per_label)
    if n_labels == 0 or len(upper_bounds) < n_labels:
        return []
    hardest = upper_bounds.index(max(upper_bounds))
    summed_excess = _EPSILON * n_labels  # The theorem sums the loss over the labels.
    rows = sample_sizes.per_label(sample_sizes.vc_class(upper_bounds[hardest]), summed_excess, _DELTA, n_labels)
    return [
        "Each label has a finite dimension, so the class is learnable under any loss that is zero just on equal "
        "label vectors: in batch, online, and with bandit feedback.",
        f"Label {hardest} is the hardest. With ERM per label, {rows:,} rows are enough to come within {_EPSILON} of "
        f"the best mean Hamming loss, with probability {1 - _DELTA}, whatever the noise.",
    ]
