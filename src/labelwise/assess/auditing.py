"""`labelwise.audit`: the labels most likely wrong, over all of the rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from labelwise.assess.label_cues import Evidence
from labelwise.assess.ranking import Copies, Ranking
from labelwise.assess.suspects import Audit, SuspectLabel
from labelwise.assess.suspicion import label_blocks
from labelwise.errors import InputError, counted
from labelwise.features.encoder import Encoder
from labelwise.features.groups import group_codes
from labelwise.features.row_hashes import near_hashes
from labelwise.features.schema import Schema
from labelwise.models.search.options import Effort, SearchOptions
from labelwise.models.search.out_of_fold import out_of_fold_probabilities
from labelwise.outputs.labels import MANY_LABELS, Labels, as_labels
from labelwise.runtime import progress
from labelwise.runtime.checks import check_count
from labelwise.runtime.parts import Whole
from labelwise.runtime.seeds import as_seed
from labelwise.scorers.training import FEW_ROWS
from labelwise.tables.inputs import as_table, check_lengths, warn_of_other_index

_LEAST_LISTED = 1000
_MOST_CELLS = 1_000_000_000
_MOST_CELLS_OF_MANY_LABELS = 100_000_000
"""Most of so many labels are too rare to judge, yet each costs as much as a common one."""


def audit(
    X: Any,
    Y: Any,
    *,
    top: int | None = None,
    effort: str = "balanced",
    groups: Any = None,
    embed: str | None = None,
    n_jobs: int | None = None,
    random_state: int | None = 0,
) -> Audit:
    """Rank the labels that are most likely missing or wrong, by models that were trained without each row.

    The ranking is a heuristic. Rows chosen by it are no random sample, so they are unfit to certify on.

    Parameters
    ----------
    X, Y
        The rows and their labels, in the forms that `MultilabelClassifier.fit` takes.
    top : int, optional
        How many suspects to give. By default as many as there are rows, and at least 1,000; and after those, one for
        each label on which near copies of a row disagree.
    effort, embed, n_jobs, random_state
        As for `MultilabelClassifier`.
    groups : array-like, optional
        Rows with the same value are held out together. By default, near copies are.

    Returns
    -------
    Audit
        A sequence of records, the most suspect first. Each has the `row`, the `label`, its `given` value, the
        `probability` that it belongs there, the `suspicion` that `given` is wrong, and the `copies` of the row that
        disagree. Its `disagreeing_copies` lists the sets of near copies whose labels differ.

    Examples
    --------
    >>> import numpy as np
    >>> import labelwise as lw
    >>> X = np.random.default_rng(0).normal(size=(300, 2))
    >>> Y = [{"high"} if value > 0 else set() for value in X[:, 0]]
    >>> highest = int(X[:, 0].argmax())
    >>> Y[highest] = set()
    >>> first = lw.audit(X, Y, effort="fast")[0]
    >>> first.row == highest, first.label, first.given
    (True, 'high', 0)
    """
    options = SearchOptions(effort=Effort.named(effort), seed=as_seed(random_state), n_jobs=n_jobs)
    if top is not None:
        check_count("top", top)
    labels = as_labels(Y)
    table = as_table(X)
    warn_of_other_index(X, Y)
    check_lengths(len(table), len(labels))
    _check_size(labels, table.source)

    progress.step("Encoding the columns")
    schema = Schema.fit(table)
    features = Encoder.fit(Whole(table), schema, embed).transform(table)
    copies = Copies.of(near_hashes(table, schema))
    held_out_together = copies.fold_groups if groups is None else group_codes(groups, len(table))
    n_listed = max(len(table), _LEAST_LISTED) if top is None else top

    found: list[SuspectLabel] = []
    disputed: list[SuspectLabel] = []
    for columns in label_blocks(labels.support, len(labels)):
        block = replace(labels.columns(columns), classes=None)
        probabilities = out_of_fold_probabilities(features, block, options, held_out_together)
        progress.step("Ranking the labels")
        evidence = Evidence(block.values(), probabilities, np.diff(labels.positive.indptr))
        ranking = Ranking(block.names, evidence, copies, options.seed)
        found = _in_order([*found, *ranking.most_suspect(n_listed)])[:n_listed]
        disputed += ranking.disputed_by_copies()
    sets = sorted({tuple(copies.rows_like(each.row).tolist()) for each in disputed})
    return Audit(tuple(found if top else _in_order([*found, *disputed])), tuple(sets))


def _check_size(labels: Labels, source: str) -> None:
    if len(labels) < FEW_ROWS or not labels.positive.nnz:
        raise InputError(f"{source} has too few labelled rows to judge any by the others. Give {FEW_ROWS} or more.")
    most_cells = _MOST_CELLS if labels.n_labels <= MANY_LABELS else _MOST_CELLS_OF_MANY_LABELS
    if len(labels) * labels.n_labels > most_cells:
        raise InputError(
            f"{source} has {len(labels):,} rows and {labels.n_labels:,} labels. An audit judges each pair of them, and "
            f"takes {most_cells:,} pairs at most. {_how_to_audit_fewer(labels)}"
        )


def _how_to_audit_fewer(labels: Labels) -> str:
    n_affordable = min(MANY_LABELS, _MOST_CELLS_OF_MANY_LABELS // len(labels))
    least = int(np.sort(labels.support)[::-1][n_affordable]) + 1
    n_kept = int((labels.support >= least).sum())
    if n_kept == 0 or labels.classes is not None:
        return "Audit a part of the rows at a time."
    return (
        f"Audit the {counted(n_kept, 'label')} that {least:,} rows or more have: add --min-support {least}, or in "
        "Python leave the others out of Y. Or audit a part of the rows at a time."
    )


def _in_order(suspects: list[SuspectLabel]) -> list[SuspectLabel]:
    return sorted(set(suspects), key=lambda each: (-each.suspicion, each.row, each.label))
