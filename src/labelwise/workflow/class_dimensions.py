"""Every dimension of a hypothesis class in a file, and what follows from them for learning it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

from labelwise import theory
from labelwise.runtime import progress
from labelwise.runtime.files import PathLike
from labelwise.tables.formats.options import ReadOptions
from labelwise.theory import FiniteClass, sample_sizes
from labelwise.theory.dimensions.results import Dimension
from labelwise.workflow.class_tables import ClassTable, read_class

Dimensions: TypeAlias = dict[str, Dimension | None]
"""By name. The VC dimension is None unless the class is binary."""

_EPSILON = 0.1
_DELTA = 0.05


@dataclass(frozen=True)
class ClassDimensions:
    table: ClassTable
    whole: Dimensions
    per_label: list[Dimensions]
    """For a class of label vectors, those of each coordinate alone."""
    consequences: list[str]
    """Sentences on how hard the class is to learn."""


def class_dimensions(path: PathLike, options: ReadOptions, *, gamma: float | None, budget: float) -> ClassDimensions:
    """Read a class and find its dimensions. With `gamma`, those include the fat-shattering dimension at that margin."""
    table = read_class(path, options)
    H = table.H
    whole = _all_dimensions(H, gamma, budget)
    n_labels = H.table.shape[2] if H.table.ndim == 3 else 0
    # Unlike restrict, this keeps rows that repeat, so that a witness's rows are those of the file.
    per_label = [_all_dimensions(FiniteClass(H.table[:, :, k]), gamma, budget) for k in range(n_labels)]
    return ClassDimensions(table, whole, per_label, [*_for_the_whole(whole), *_for_binary_labels(per_label)])


def _all_dimensions(H: FiniteClass, gamma: float | None, budget: float) -> Dimensions:
    searches: dict[str, Callable[..., Dimension] | None] = {
        "vc": theory.vc_dimension if len(H.labels) <= 2 else None,
        "natarajan": theory.natarajan_dimension,
        "graph": theory.graph_dimension,
        "ds": theory.ds_dimension,
        "littlestone": theory.littlestone_dimension,
    }
    if gamma is not None and H.table.ndim == 2:
        searches["fat_shattering"] = partial(theory.fat_shattering_dimension, gamma=gamma)
    found: Dimensions = {}
    for name, search in searches.items():
        progress.step(f"Searching for the {name} dimension")
        found[name] = None if search is None else search(H, budget=budget)
    return found


def _for_the_whole(dimensions: Dimensions) -> list[str]:
    """What the class's dimensions say about learning it from data with no noise."""
    found = {name: dimension for name, dimension in dimensions.items() if dimension is not None}
    most_mistakes = found["littlestone"].upper
    sentences = [
        f"With no noise, a majority vote of ERMs errs at the rate O(({found['graph'].upper} + ln(1/delta)) / n).",
        f"Online, with no noise, the Standard Optimal Algorithm makes no more mistakes than {most_mistakes}.",
    ]
    if found["ds"].upper < found["graph"].lower:
        sentences.append(
            "The DS dimension is below the graph dimension, so a learner that is no vote of ERMs may do better."
        )
    return sentences


def _for_binary_labels(per_label: list[Dimensions]) -> list[str]:
    """What the labels' VC dimensions say about learning the class. Nothing, unless every label has one."""
    vc_dimensions = [dimensions["vc"] for dimensions in per_label]
    uppers = [int(vc.upper) for vc in vc_dimensions if vc is not None]
    n_labels = len(per_label)
    if n_labels == 0 or len(uppers) < n_labels:
        return []
    hardest = uppers.index(max(uppers))
    rows = sample_sizes.per_label(sample_sizes.vc_class(uppers[hardest]), _EPSILON * n_labels, _DELTA, n_labels)
    return [
        "Each label has a finite dimension, so the class is learnable under any loss that is zero just on equal "
        "label vectors: in batch, online, and with bandit feedback.",
        f"Label {hardest} is the hardest. With ERM per label, {rows:,} rows are enough to come within {_EPSILON} of "
        f"the best mean Hamming loss, with probability {1 - _DELTA}, whatever the noise.",
    ]
