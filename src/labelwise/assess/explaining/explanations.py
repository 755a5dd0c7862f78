"""`labelwise.explain`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from labelwise.assess.explaining.leaving_out import Asked, Effects, left_out_effects
from labelwise.assess.explaining.linear import exact_effects
from labelwise.assess.explaining.parts import Part, RowReader
from labelwise.errors import InputError, quoted, warned
from labelwise.features.schema import Schema
from labelwise.models.contract import Model
from labelwise.models.trained import TableModel
from labelwise.runtime.arrays import Array, dense, row_chunks
from labelwise.runtime.checks import check_count
from labelwise.runtime.figures import figure
from labelwise.tables.inputs import as_table
from labelwise.tables.table import Table

_CELLS_PER_ROW = 4000
_NEGLIGIBLE = 1e-9
"""An effect under this share of the score is rounding."""


@dataclass(frozen=True, kw_only=True)
class Reason:
    """Something in a row that pushed an answer."""

    column: str
    term: str | None
    """A word, a category or a name in a list, as the row spells it. None for a column of numbers or dates."""
    effect: float
    """How far it pushed. The explanation's `method` says in what sense."""
    value: float | None = None
    """The number, if it is one."""
    spans: tuple[tuple[int, int], ...] = ()
    """For a word, the characters at which it starts and stops in the text, each time that it occurs."""

    def __str__(self) -> str:
        if self.term is not None:
            return f"{self.column}: {quoted(self.term)}"
        return self.column if self.value is None else f"{self.column} = {self.value:.7g}"


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """Why a row got one label, or one target's value. Print it to read it."""

    label: str
    """The name of the label or of the target."""
    probability: float | None
    """None for a target."""
    value: float | None
    """The prediction of a target; None for a label."""
    reasons: tuple[Reason, ...]
    """The strongest first. For a label, only those that pushed toward it."""
    exact: bool
    """Whether the effects are terms of the model's own sum, and were not measured by leaving something out."""
    method: str
    """A sentence that says what an effect is."""

    def __str__(self) -> str:
        size = figure(self.value) if self.value is not None else f"probability {self.probability:.2f}"
        reasons = ", ".join(f"{reason} {reason.effect:+.3g}" for reason in self.reasons)
        return f"{self.label} ({size}): {reasons or 'nothing in the row pushed it'}"


def explain(model: Model, X: Any, *, top: int = 5) -> list[list[Explanation]]:
    """Find, for each answer to each row, the words, names and columns that pushed it, and how far.

    It explains the very model that answers, with its blend and its calibration. Where that is a sum of its features the
    effects are exact. Otherwise each is measured, by scoring the row again without that one thing. An effect says what
    the model does, and not what causes what in the world.

    Parameters
    ----------
    model : fitted labelwise model
    X : array, sparse matrix, data frame, list of texts or list of dictionaries
        One row per example, with the columns of training.
    top : int, default 5
        The most reasons that an answer gets.

    Returns
    -------
    list of lists of Explanation
        For each row, one for each label that it gets, the likeliest first; or one for each target. Each has its
        `label`, its `probability` or `value`, and `reasons` with a `column`, a `term` and an `effect`. `exact` and
        `method` say how the effects were found.

    Examples
    --------
    >>> import labelwise as lw
    >>> texts = ["refund my card", "card was declined", "cannot log in", "log in, then refund"]
    >>> tags = [{"billing", "refund"}, {"billing"}, {"login"}, {"login", "refund"}]
    >>> model = lw.MultilabelClassifier().fit(texts, tags)
    >>> [[why]] = lw.explain(model, ["Card declined"], top=1)
    >>> why.label, why.reasons[0].term
    ('billing', 'Card')
    """
    check_count("top", top)
    if not isinstance(model, Model):
        raise InputError(
            f"model is a {type(model).__name__}. Give a fitted labelwise model that predicts, such as fit returns."
        )
    return list(explanations(model, X, top))


def explanations(model: Model, X: Any, top: int) -> Iterator[list[Explanation]]:
    """Those of one row after another."""
    table = model._readable(X) if isinstance(model, TableModel) else as_table(X)
    reader = _reader(model, model.schema_ or Schema.fit(table))
    cells_per_row = max(_CELLS_PER_ROW, table.frame_bytes_per_row)
    for rows in row_chunks(len(table), cells_per_row):
        yield from _of_chunk(model, reader, table.rows(rows), top)


def _reader(model: Model, schema: Schema) -> RowReader:
    encoder = model.encoder_ if isinstance(model, TableModel) else None
    if not model._takes_gaps:
        return RowReader(schema, gap=0, absent_if_zero=np.arange(schema.n_numbers))
    block = None if encoder is None else encoder.sparse_block
    return RowReader(schema, gap=np.nan, absent_if_zero=np.empty(0, int) if block is None else block.positions)


def _of_chunk(model: Model, reader: RowReader, table: Table, top: int) -> Iterator[list[Explanation]]:
    answers = list(_answers(model, table))
    rows = [Asked(row, *answer) for row, answer in zip(warned(reader.rows, table).result, answers, strict=True)]
    form = model._scoring_model._linear_form
    are_exact = [form is not None and form.gives(asked.scores) for asked in rows]
    measured = left_out_effects(
        model, reader, [asked for asked, exact in zip(rows, are_exact, strict=True) if not exact]
    )
    features = None if form is None else warned(form.features, table).result
    for at, asked in enumerate(rows):
        if form is not None and features is not None and are_exact[at]:
            effects = exact_effects(form, features[at : at + 1], asked)
            method = f"Each effect is exact: it is that part's term in the model's sum, {form.units}."
        else:
            effects = next(measured)
            method = _left_out_method(model, is_complete=len(effects.parts) == len(asked.row.parts))
        yield [
            Explanation(
                label=model.label_names_[output],
                probability=None if model._gives_values else score,
                value=score if model._gives_values else None,
                reasons=_reasons(effects, column, score, top, either_way=model._gives_values),
                exact=are_exact[at],
                method=method,
            )
            for column, (output, score) in enumerate(zip(asked.outputs.tolist(), asked.scores.tolist(), strict=True))
        ]


def _answers(model: Model, table: Table) -> Iterator[tuple[Array, Array]]:
    """For each row, the positions of its labels, the likeliest first, or of all targets; and their scores."""
    for prediction in model._predictions(table):
        for at in range(prediction.scores.shape[0]):
            scores = dense(prediction.scores[at : at + 1])[0]
            if model._gives_values:
                outputs = np.arange(len(scores))
            else:
                chosen = prediction.decision[at : at + 1].nonzero()[1]
                outputs = chosen[np.argsort(-scores[chosen], kind="stable")]
            yield outputs, scores[outputs]


def _left_out_method(model: Model, *, is_complete: bool) -> str:
    score = "prediction" if model._gives_values else "probability"
    numbers = "" if model._takes_gaps else " A number is left out by making it 0."
    searched = "" if is_complete else " The row is long, so its parts were searched by groups, which can miss one."
    return (
        f"Each effect is measured by leaving that one part out: it is the {score} with it, less that without it. "
        f"Effects need not add up.{numbers}{searched}"
    )


def _reasons(effects: Effects, column: int, score: float, top: int, *, either_way: bool) -> tuple[Reason, ...]:
    sizes = effects.sizes[:, column]
    strengths = np.abs(sizes) if either_way else sizes
    strongest = np.argsort(-strengths, kind="stable")[:top]
    return tuple(_reason(effects.parts[at], sizes[at]) for at in strongest if strengths[at] > _NEGLIGIBLE * abs(score))


def _reason(part: Part, effect: float) -> Reason:
    spans = tuple(place for place in part.places if isinstance(place, tuple))
    return Reason(column=part.column, term=part.term, effect=float(effect), value=part.value, spans=spans)
