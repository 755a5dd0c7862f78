"""Measure a part's effect on any model: score the row with it and without it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from labelwise.assess.explaining.parts import Part, Row, RowReader
from labelwise.errors import warned
from labelwise.models.contract import Model
from labelwise.runtime.arrays import Array, dense

_MOST_PARTS = 256
"""A row with more is searched by groups of parts, or the work would grow with the square of its length."""
_LEAST_PARTS = 32
_VALUES_AT_ONCE = 4_000_000


class Asked(NamedTuple):
    """A row, with the outputs to explain and their scores."""

    row: Row
    outputs: Array
    scores: Array


class Effects(NamedTuple):
    parts: list[Part]
    sizes: Array
    """Parts x outputs."""


def left_out_effects(model: Model, reader: RowReader, rows: Sequence[Asked]) -> Iterator[Effects]:
    """For each row, how much higher its scores are with each part than without it."""
    waiting: list[tuple[Asked, list[Part]]] = []
    n_values = 0
    for number, asked in enumerate(rows):
        parts = _worth_measuring(model, reader, asked) if len(asked.outputs) else []
        waiting.append((asked, parts))
        n_values += len(parts) * (asked.row.size + (0 if model._shortlists else len(model.label_names_)))
        if n_values > _VALUES_AT_ONCE or number == len(rows) - 1:
            sizes = _measured(model, reader, [(asked, [[part] for part in parts]) for asked, parts in waiting])
            yield from (Effects(parts, of_row) for (_, parts), of_row in zip(waiting, sizes, strict=True))
            waiting = []
            n_values = 0


def _worth_measuring(model: Model, reader: RowReader, asked: Asked) -> list[Part]:
    """All of a row's parts, if they are few. Otherwise the quarter of its groups that matter most, again and again."""
    parts = asked.row.parts
    most = int(np.clip(_VALUES_AT_ONCE // asked.row.size, _LEAST_PARTS, _MOST_PARTS))
    while len(parts) > most:
        groups = [parts[start::most] for start in range(most)]
        (sizes,) = _measured(model, reader, [(asked, groups)])
        strengths = np.abs(sizes) if model._gives_values else sizes
        best_ranks = np.argsort(np.argsort(-strengths, axis=0), axis=0).min(1)
        n_kept = max(most // 4, most // len(groups[0]))
        parts = [part for at in np.argsort(best_ranks, kind="stable")[:n_kept] for part in groups[at]]
    return parts


def _measured(model: Model, reader: RowReader, jobs: Sequence[tuple[Asked, list[list[Part]]]]) -> list[Array]:
    """For each row, groups x outputs: the effect of each group of its parts."""
    variants = [(asked.row, group) for asked, groups in jobs for group in groups]
    if not variants:
        return [np.zeros((0, len(asked.outputs))) for asked, _ in jobs]
    scores = warned(model._scores, reader.without(variants)).result  # A warning would be of rows that no user gave.
    stops = np.cumsum([len(groups) for _, groups in jobs])
    return [
        asked.scores - dense(scores[stop - len(groups) : stop][:, asked.outputs])
        for (asked, groups), stop in zip(jobs, stops, strict=True)
    ]
