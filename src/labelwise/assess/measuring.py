"""From answers to the numbers that a bound needs. Parts of the rows can be measured apart and then joined."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator, is_regressor

from labelwise.assess.answers import LabelAnswers, label_answers
from labelwise.assess.clipping import TargetAnswers, target_answers
from labelwise.assess.worst_case import worst_losses
from labelwise.errors import InputError, counted
from labelwise.losses.base import Loss, RowLoss
from labelwise.losses.label_sets import ErrorRate, Hamming
from labelwise.losses.names import as_label_loss, as_target_loss
from labelwise.losses.pooled import MicroF1
from labelwise.losses.real import Lp, RealLoss
from labelwise.models.estimator import TableEstimator
from labelwise.runtime.arrays import Array

Answers: TypeAlias = LabelAnswers | TargetAnswers


IN_DEVIATIONS = "with errors in standard deviations of the training rows' targets"


@dataclass(frozen=True)
class UnseenCap:
    """A pooled figure has a bound only if no row can have endless labels that the model never saw.

    So it counts as many a row as the rows at hand have at most. As they pick that number, each gets a share of delta.
    """

    most: int = 0
    possible: bool = False
    """Whether the truth came in a form that can name such labels."""

    @classmethod
    def of(cls, answers: LabelAnswers) -> "UnseenCap":
        return cls(int(answers.outside.max(initial=0)), answers.listed)

    @property
    def share_of_delta(self) -> float:
        return 0.9 if self.most == 0 else 0.1 / (self.most * (self.most + 1))

    def scope(self) -> tuple[str, ...]:
        if self.most:
            return (f"counting in each row up to {counted(self.most, 'label')} that the model never saw",)
        return ("over the labels that the model has seen",) if self.possible else ()


@dataclass(frozen=True)
class Measured:
    loss: Loss
    values: Array
    """Per row: its loss; for micro-F1 its errors; for a loss that has no value per row, 0."""
    tally: Array
    """Of the plain figure, with no clip and no groups."""
    n_outputs: int
    wholes: Array | None = None
    """For micro-F1, each row's part of the denominator."""
    real: bool = False
    in_deviations: bool = False
    clip: float | None = None
    partial: Array | None = None
    """For real targets, the rows in which one is not known."""
    n_unknown: int = 0
    n_outside: int = 0
    unseen_cap: UnseenCap = UnseenCap()
    names_from_rows: bool = False

    @classmethod
    def joined(cls, parts: Sequence["Measured"]) -> "Measured":
        def column(name: str) -> Any:
            return None if getattr(parts[0], name) is None else np.concatenate([getattr(part, name) for part in parts])

        sums: dict[str, Any] = {
            name: sum(getattr(part, name) for part in parts) for name in ("tally", "n_unknown", "n_outside")
        }
        cap = max((part.unseen_cap for part in parts), key=lambda cap: cap.most)
        columns = {name: column(name) for name in ("values", "wholes", "partial")}
        return replace(parts[0], unseen_cap=cap, **columns, **sums)

    @property
    def by_row(self) -> bool:
        """Whether the loss is made of the rows' values, as a mean or a ratio of means."""
        return isinstance(self.loss, RowLoss) or self.wholes is not None

    def rows(self, which: Array) -> "Measured":
        """The values of some rows. The tally and the counts remain those of all."""
        wholes = None if self.wholes is None else self.wholes[which]
        partial = None if self.partial is None else self.partial[which]
        return replace(self, values=self.values[which], wholes=wholes, partial=partial)


def answers_of(model: Any, X: Any, Y: Any, loss: Loss | None = None) -> Answers:
    regressor = isinstance(model, BaseEstimator) and is_regressor(model)
    real = regressor or (isinstance(loss, RealLoss) and not isinstance(model, TableEstimator))
    return target_answers(model, X, Y) if real else label_answers(model, X, Y)


def usual_loss(answers: Answers) -> Loss:
    return Lp(2) if isinstance(answers, TargetAnswers) else ErrorRate() if answers.single_class else Hamming()


def measure(answers: Answers, loss: Loss, clip: float | None = None) -> Measured:
    """An unknown label takes its worst value."""
    width = len(answers.names)
    if isinstance(answers, TargetAnswers):
        values, partial = answers.losses(as_target_loss(loss)), np.isnan(answers.truth).sum(1) > 0
        return Measured(
            loss,
            values,
            _sum(values),
            width,
            real=True,
            in_deviations=answers.in_deviations(loss),
            clip=answers.clip_level(loss, clip),
            partial=partial,
        )
    if clip is not None:
        raise InputError("clip is for regression losses. A loss on labels is within [0, 1] already; leave clip out.")
    wholes = None
    if isinstance(as_label_loss(loss), RowLoss):
        assert isinstance(loss, RowLoss)
        tally = _sum(values := worst_losses(loss, answers))
    else:
        rows = answers.worst_truth(), answers.chosen, answers.outside
        values, wholes = loss.terms(*rows) if isinstance(loss, MicroF1) else (np.zeros(len(answers)), None)
        tally = loss.tally(*rows)
    return Measured(
        loss,
        values,
        tally,
        width,
        wholes,
        n_unknown=int(answers.unknown.sum()),
        n_outside=int(np.count_nonzero(answers.outside)),
        unseen_cap=UnseenCap.of(answers),
        names_from_rows=answers.names_from_rows,
    )


def _sum(values: Array) -> Array:
    return np.array([values.sum(dtype=float), len(values)])
