"""What to do next, derived from the figures."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from labelwise.assess.findings import LEARNED, NO_SIGNAL, TOO_FEW, Diagnosis, Record
from labelwise.errors import counted, listed, percent, quoted
from labelwise.models.certificate import Certificate

_SHOWN_STEPS = 3
_NAMED_LABELS = 3
_LEAST_CONFUSED_ROWS = 3


class _Step(NamedTuple):
    weight: float
    """About the share of the loss that it concerns. This is a heuristic, and only orders the steps."""
    text: str


def next_steps(
    diagnosis: Diagnosis, certificate: Certificate, *, loss: float, constant: float, reviewing: bool
) -> list[str]:
    """The few most promising steps, as sentences.

    `loss` and `constant` are the plain losses of the model and of the best constant answer. `reviewing` says
    that the model already marks rows for review.
    """
    steps = [*_on_verdicts(diagnosis), *_on_the_data(diagnosis)]
    if loss >= 0.98 * constant > 0:
        text = f"The model is no better than a constant answer ({constant:.3f}). Look for other features first."
        steps.append(_Step(2, text))
    steps += _on_the_bound(certificate)
    if certificate.upper is not None and not reviewing:  # --max-loss needs rows that can have a bound.
        steps += _on_review(diagnosis)
    steps.append(_Step(0.02, "Try --effort best, and for texts --embed, which helps most when rows are few."))
    return [step.text for step in sorted(steps, key=lambda step: -step.weight)[:_SHOWN_STEPS]]


def _on_verdicts(diagnosis: Diagnosis) -> Iterator[_Step]:
    """A step for each kind of output: those with too few examples, those with no signal, and those learned."""
    noun = "target" if diagnosis.curves is None else "label"
    records = diagnosis.worst_first()
    too_few = [record for record in records if record.verdict == TOO_FEW]
    if too_few:
        text = f"Gather more rows for {_named(too_few)}: these rows have too few examples to judge by."
        yield _Step(_share(too_few), text)
    no_signal = [record for record in records if record.verdict == NO_SIGNAL]
    if no_signal:
        text = f"No signal was found for {_named(no_signal)}. Add a feature that bears on each such {noun}, or drop it."
        yield _Step(1.5 * _share(no_signal), text)
    learned = [record for record in records if record.verdict == LEARNED][:_NAMED_LABELS]
    if learned:
        finding = f"Of the learned {noun}s, most is lost on {_named(learned)}."
        yield _Step(_share(learned) / 3, f"{finding} See whether more rows would help: labelwise plan.")


def _share(records: Sequence[Record]) -> float:
    return sum(record.loss_share for record in records)


def _named(records: Sequence[Record]) -> str:
    return f"{listed([record.label for record in records], _NAMED_LABELS)} ({percent(_share(records))} of the loss)"


def _on_the_data(diagnosis: Diagnosis) -> Iterator[_Step]:
    """The steps on the commonest confusion, and on the most suspect row."""
    if diagnosis.confusions and diagnosis.confusions[0].rows >= _LEAST_CONFUSED_ROWS:
        confusion = diagnosis.confusions[0]
        missed = next(record for record in diagnosis if record.label == confusion.missed)
        pair = f"{quoted(confusion.missed)} is missed and {quoted(confusion.predicted)} predicted"
        text = f"In {counted(confusion.rows, 'row')}, {pair}. Check that the two are told apart when rows are labelled."
        yield _Step(missed.loss_share * confusion.rows / missed.support, text)
    if diagnosis.suspects:
        worst = diagnosis.suspects[0]
        is_firm = diagnosis.curves is None or abs(worst.given - worst.predicted) > 0.95
        text = f"Check the worst rows for mistakes in the data, starting with {quoted(worst.label)}."
        yield _Step(0.06 if is_firm else 0.01, text)


def _on_the_bound(certificate: Certificate) -> Iterator[_Step]:
    """The step that would give a bound, or a tighter one."""
    if certificate.remedy is not None:
        yield _Step(0.5, certificate.remedy)
    if certificate.upper is not None:
        margin = certificate.upper - certificate.risk
        rows = math.ceil(float(f"{4 * certificate.n:.2g}"))
        text = f"The bound is {margin:.3f} above the loss seen. Certifying on about {rows:,} rows would halve that."
        yield _Step(margin / max(certificate.upper, 1e-9), text)


def _on_review(diagnosis: Diagnosis) -> Iterator[_Step]:
    """The step to answer only the surest rows, if their mean loss is at most half that of all rows."""
    if diagnosis.curves is None or diagnosis.curves.coverage_loss != diagnosis.loss:
        return
    shares, losses = diagnosis.curves.coverage.T
    overall = losses[-1]
    halving = shares[losses <= overall / 2]
    if overall > 0 and len(halving):
        text = f"The surest {percent(halving[-1])} of rows have at most half the loss. Automate them with --max-loss."
        yield _Step(halving[-1] / 2, text)
