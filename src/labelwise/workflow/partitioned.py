"""The main job on many files, each read by a worker."""

from collections import Counter
from functools import partial

import numpy as np

from labelwise.errors import InputError
from labelwise.runtime.parts import Parts
from labelwise.runtime.seeds import coins
from labelwise.tables.layout import Layout, no_labels_error
from labelwise.tables.table import Table
from labelwise.workflow.evaluating import evaluate
from labelwise.workflow.fitting import Estimator, FitOptions, Outcome
from labelwise.workflow.later_files import features
from labelwise.workflow.splitting import check_share


def fit_parts(
    estimator: Estimator, tables: Parts[Table], test: Parts[Table] | None, layout: Layout, settings: FitOptions
) -> Outcome:
    """Train on partitioned rows, and certify on `test` if there is one, or else on a random share of each part."""
    if (
        layout.group
        or layout.time
        or layout.weight
        or layout.form == "targets"
        or settings.refit
        or settings.min_support
        or settings.request.stages
    ):
        raise InputError(
            "Partitioned data takes none of --targets, --group, --time, --weight, --refit, --min-support, --guarantee "
            "and --max-loss. Leave them out, or give one file. To keep groups apart, put some in other files as --test."
        )
    if not layout.outputs:
        raise tables.first(no_labels_error)
    check_share(settings.holdout)
    training = tables
    held_out = test
    if test is None and settings.holdout:
        training = tables.numbered(partial(_drawn, settings.holdout, settings.seed, False))
        held_out = tables.numbered(partial(_drawn, settings.holdout, settings.seed, True))
    counts, sizes = zip(*training.each(partial(_label_counts, layout)), strict=True)
    # Parts may spell one label in different cases. All take its commonest spelling.
    spellings = [name for name, _ in sum(counts, Counter[str]()).most_common()]
    X = training.map(lambda table: features(table, layout))
    model = settings.vocabulary.unfitted(estimator, spellings, layout)
    model.fit(X, training.map(lambda table: layout.labels(table, spellings)))
    model._remember_layout(layout)
    if held_out is None:
        return Outcome(model, sum(sizes), None)
    evaluation = evaluate(model, held_out, layout, model.loss_, settings.delta, drawn_at_random=test is None)
    model._remember_certificate(evaluation.certificate)
    return Outcome(model, sum(sizes), evaluation)


def _drawn(share: float, seed: int, held_out: bool, table: Table, number: int) -> Table:
    """The held-out rows of part `number`, or its others. Each row has its own coin, so no order matters."""
    drawn = coins(seed, "held out", number).random(len(table)) < share
    return table.rows(np.flatnonzero(drawn == held_out))


def _label_counts(layout: Layout, table: Table) -> tuple[Counter[str], int]:
    """One more than each label's rows, as a sum of counters drops zeros; and the number of rows."""
    labels = layout.labels(table)
    return Counter(dict(zip(labels.names, (labels.support + 1).tolist(), strict=True))), len(table)
