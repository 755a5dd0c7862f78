"""From answers to the numbers that a bound needs. Parts of the rows can be measured apart and then joined."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from labelwise.assess.answers import Answers, LabelAnswers, TargetAnswers
from labelwise.assess.caps import Cap, UnseenCap, cap_for
from labelwise.assess.clipping import clip_level
from labelwise.assess.weighting import Weighting
from labelwise.assess.worst_case import worst_losses
from labelwise.bounds.terms import Terms
from labelwise.errors import InputError
from labelwise.losses.base import Loss, RatioLoss, RowLoss, tally_of
from labelwise.losses.names import as_label_loss, as_target_loss, row_loss
from labelwise.losses.traits import Pooling
from labelwise.runtime.arrays import Array

IN_DEVIATIONS = "with errors in standard deviations of the training rows' targets"
WITH_ANCESTORS = "with each label's ancestors added to the truth"


@dataclass(frozen=True, kw_only=True)
class Measured:
    """One loss on some rows."""

    loss: Loss
    values: Array
    """Per row: its loss; for a ratio, its part of the numerator; for a loss that has no value per row, 0."""
    tally: Array
    """Of the plain figure, with no clip, no cap on the weights and no groups."""
    n_outputs: int
    denominators: Array | None = None
    """For a ratio, each row's part of the denominator."""
    lacks_a_target: Array | None = None
    """Per row, for real targets; None for labels."""
    in_deviations: bool = False
    clip: float | None = None
    n_unknown: int = 0
    """The number of labels whose truth is not known."""
    n_outside: int = 0
    """The number of rows with a true label that the model has no column for."""
    outside_names: tuple[str, ...] = ()
    cap: Cap = field(default_factory=UnseenCap)
    """For a ratio, the limit on one row's part in it."""
    names_from_rows: bool = False
    with_ancestors: bool = False
    """Whether the truth was given its labels' ancestors, which this loss would not have done by itself."""
    weighting: Weighting | None = None

    @classmethod
    def joined(cls, parts: Sequence["Measured"]) -> "Measured":
        return replace(
            parts[0],
            values=np.concatenate([part.values for part in parts]),
            tally=np.sum([part.tally for part in parts], axis=0),
            denominators=joined_arrays(part.denominators for part in parts),
            lacks_a_target=joined_arrays(part.lacks_a_target for part in parts),
            n_unknown=sum(part.n_unknown for part in parts),
            n_outside=sum(part.n_outside for part in parts),
            outside_names=tuple(sorted({name for part in parts for name in part.outside_names})),
            cap=max((part.cap for part in parts), key=lambda cap: cap.most),
            weighting=Weighting.joined([part.weighting for part in parts]),
        )

    @property
    def by_row(self) -> bool:
        """Whether the loss is made of the rows' values, as a mean or a ratio of means."""
        return self.loss.traits.pooling is not Pooling.MEAN_OVER_LABELS

    @property
    def weights(self) -> Array | None:
        """Per row, its weight as it was given, if rows have weights."""
        return None if self.weighting is None else self.weighting.weights

    @property
    def shares(self) -> Array | None:
        """Per row, its weight as a share of the cap, if rows have weights."""
        return None if self.weighting is None else self.weighting.shares

    def has_weight(self, which: Array) -> bool:
        """Whether any of the rows that `which` marks counts."""
        return bool((which if self.weights is None else self.weights[which]).any())

    def terms(self) -> Terms:
        """What a bound on a loss of labels is computed from."""
        if self.denominators is not None:
            return self.cap.terms(self.values, self.denominators, self.n_outputs).weighted(self.shares)
        return Terms.of_mean(self.values, zero_one=self.loss.traits.zero_one).weighted(self.shares)

    def clipped(self, clip: float) -> Array:
        """For real targets, each row's value as a share of the value at `clip`, and at most 1."""
        root = self.loss.traits.root
        return np.asarray((np.minimum(self.values ** (1 / root), clip) / clip) ** root)

    def rows(self, which: Array) -> "Measured":
        """The values of some rows. The tally and the counts remain those of all."""
        return replace(
            self,
            values=self.values[which],
            denominators=None if self.denominators is None else self.denominators[which],
            lacks_a_target=None if self.lacks_a_target is None else self.lacks_a_target[which],
            weighting=None if self.weighting is None else self.weighting.rows(which),
        )


def measure(answers: Answers, loss: Loss, clip: float | None = None, weighting: Weighting | None = None) -> Measured:
    """The loss of these answers. An unknown label takes its worst value."""
    weights = None if weighting is None else weighting.weights
    if isinstance(answers, TargetAnswers):
        return replace(_of_targets(answers, as_target_loss(loss), clip, weights), weighting=weighting)
    if clip is not None:
        raise InputError("clip is for regression losses. A loss on labels is within [0, 1] already; leave clip out.")
    return replace(_of_labels(answers, as_label_loss(loss), weights), weighting=weighting)


def joined_arrays(pieces: Iterable[Array | None]) -> Array | None:
    """The pieces end to end; None if all are None."""
    given = [piece for piece in pieces if piece is not None]
    return np.concatenate(given) if given else None


def _of_targets(answers: TargetAnswers, loss: RowLoss, clip: float | None, weights: Array | None) -> Measured:
    values = answers.losses(loss)
    return Measured(
        loss=loss,
        values=values,
        tally=tally_of(values, weights),
        n_outputs=len(answers.names),
        lacks_a_target=np.isnan(answers.truth).sum(1) > 0,
        in_deviations=answers.in_deviations(loss),
        clip=clip_level(answers, loss, clip),
    )


def _of_labels(answers: LabelAnswers, loss: Loss, weights: Array | None) -> Measured:
    denominators = None
    if loss.traits.by_row:
        values = worst_losses(row_loss(loss), answers)
        tally = tally_of(values, weights)
    else:
        truth = answers.worst_truth()
        values = np.zeros(len(answers))
        if weights is None:
            tally = loss.tally(truth, answers.chosen, answers.outside)
        else:
            tally = loss.weighted_tally(truth, answers.chosen, answers.outside, weights)
        if isinstance(loss, RatioLoss):
            values, denominators = loss.terms(truth, answers.chosen, answers.outside)
    return Measured(
        loss=loss,
        values=values,
        tally=tally,
        n_outputs=len(answers.names),
        denominators=denominators,
        n_unknown=int(answers.unknown.sum()),
        n_outside=int(np.count_nonzero(answers.outside)),
        outside_names=answers.outside_names,
        cap=UnseenCap() if denominators is None else cap_for(answers),
        names_from_rows=answers.names_from_rows,
        with_ancestors=answers.with_ancestors and not loss.traits.counts_ancestors,
    )
