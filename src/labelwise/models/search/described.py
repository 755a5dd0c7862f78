"""Each label's description as one more row to train on."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl
from scipy import sparse

from labelwise.features.encoder import Encoder
from labelwise.outputs.ancestry import Ancestry
from labelwise.outputs.labels import Labels, from_indicators
from labelwise.runtime import progress
from labelwise.runtime.arrays import one_below_another
from labelwise.scorers.training import NO_FOLD, Training


def why_only_shown(training: Training, encoder: Encoder) -> str | None:
    """A note on why nothing can be learned from descriptions here, if that is so."""
    if training.partitions is not None:
        return "On partitioned data descriptions are only shown, and nothing is learned from them."
    if not encoder.text_columns:
        return (
            "No column was read as text, so descriptions are only shown, and nothing is learned from them. "
            "If a column holds text, name it with --kind COLUMN=text."
        )
    return None


def with_description_rows(
    training: Training, encoder: Encoder, descriptions: Mapping[str, str], ancestry: Ancestry | None
) -> Training:
    """The rows, and after them one for each described label, which has that label alone and is in no fold.

    Such a row has the mean weight, which is 1. With an `ancestry`, it has the labels above its label too.
    This is for the scorers. Whatever counts the user's rows or judges on them keeps the `training` that it had.
    """
    progress.step("Encoding the descriptions")
    labels = training.labels
    texts = pl.Series([descriptions.get(name) for name in labels.names], dtype=pl.String)
    described = np.flatnonzero(texts.is_not_null().to_numpy())
    n_added = len(described)
    marks = sparse.eye_array(labels.n_labels, dtype=bool, format="csr")[described]
    if ancestry is not None:
        marks = ancestry.closed(marks)
    groups = training.groups
    if groups is not None:
        # They are dealt among the groups, as new ones would hide that there are too few to compare scorers on.
        groups = np.append(groups, np.arange(n_added) % (groups.max() + 1))
    sets = training.sets
    if sets is not None:
        sets = one_below_another([sets, sparse.csr_array((n_added, sets.shape[1]), dtype=sets.dtype)])
    return replace(
        training,
        features=training.features.above(encoder.transform_texts(texts.gather(described))),
        outputs=Labels.stacked([labels, from_indicators(marks)]),
        groups=groups,
        weights=None if training.weights is None else np.append(training.weights, np.ones(n_added)),
        folds=np.append(training.folds, np.full(n_added, NO_FOLD)),
        sets=sets,
        descriptions=texts,
    )
