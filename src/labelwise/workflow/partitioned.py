"""The main job on many files, each read by a worker."""

import glob
import os
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from labelwise.errors import InputError
from labelwise.runtime.files import PathLike, is_path
from labelwise.runtime.parts import Parts, Pieces, Whole, later
from labelwise.runtime.seeds import coins
from labelwise.tables.formats.detect import companion_files, is_frame
from labelwise.tables.layout import Layout, no_labels_error
from labelwise.tables.table import Table
from labelwise.workflow.evaluating import evaluate, features
from labelwise.workflow.fitting import Estimator, FitOptions, Outcome
from labelwise.workflow.splitting import check_share

_SAMPLE_ROWS = 5000


def is_pattern(path: str) -> bool:
    return not os.path.isfile(path) and glob.has_magic(path)


def paths_of(pattern: str) -> list[str]:
    """The files that a glob or a path names. The workers must see the files at these same paths."""
    paths = sorted(map(os.path.abspath, glob.glob(pattern, recursive=True) if is_pattern(pattern) else [pattern]))
    if not paths:
        raise InputError(f"No file matches {pattern}. Check the path.")
    return paths


def files_behind(*given: object) -> list[PathLike]:
    """All the files that are read through these paths, globs and open files, so that no output overwrites one."""
    names = [each if is_path(each) else getattr(each, "name", None) for each in given if not is_frame(each)]
    paths = [os.fspath(name) for name in names if is_path(name)]
    files = [file for path in paths for file in (glob.glob(path, recursive=True) if is_pattern(path) else [path])]
    return [*files, *(companion for file in files for companion in companion_files(file))]


def read_parts(pattern: str, read: Callable[[str], Any]) -> Parts[Any]:
    """A part for each file, which a worker reads when it is needed."""
    return Parts[str]([later(str, path) for path in paths_of(pattern)]).map(read)


def open_tables(data: str, read: Callable[[str], Table], on_cluster: bool) -> tuple[Pieces[Table], Table]:
    """The rows, and a table to find the columns' roles in: the one file, or the start of the first of many."""
    if on_cluster and is_pattern(data):
        tables = read_parts(data, read)
        return tables, tables.first(lambda table: replace(table.rows(slice(_SAMPLE_ROWS)), source=data))
    if is_pattern(data) and glob.glob(data):
        raise InputError(f"{data} names several files, and those are read on a cluster. Add --scheduler, or join them.")
    table = read(data)
    return Whole(table), table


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
