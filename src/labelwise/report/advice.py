"""What to do next, derived from the figures. Each step is weighed by about the share of the loss that it concerns."""

import math
from collections.abc import Iterator

from labelwise.assess.diagnosis import LEARNED, NO_SIGNAL, TOO_FEW, Diagnosis, Record
from labelwise.errors import counted, listed, percent, quoted
from labelwise.models.certificate import Certificate


def next_steps(
    diagnosis: Diagnosis, certificate: Certificate, loss: float, constant: float, reviewing: bool
) -> list[str]:
    """`loss` and `constant` are the plain losses of the model and of the best constant answer."""
    steps = [*_on_labels(diagnosis), *_on_the_whole(diagnosis, certificate, loss, constant, reviewing)]
    return [text for _, text in sorted(steps, key=lambda step: -step[0])[:3]]


def _on_labels(diagnosis: Diagnosis) -> Iterator[tuple[float, str]]:
    noun = "target" if diagnosis.curves is None else "label"

    def described(records: list[Record]) -> tuple[float, str]:
        share = sum(record.loss_share for record in records)
        return share, f"{listed([record.label for record in records], 3)} ({percent(share)} of the loss)"

    groups = {
        verdict: [each for each in diagnosis.worst_first() if each.verdict == verdict]
        for verdict in (LEARNED, TOO_FEW, NO_SIGNAL)
    }
    if groups[TOO_FEW]:
        share, names = described(groups[TOO_FEW])
        yield share, f"Gather more rows for {names}: these rows have too few examples to judge by."
    if groups[NO_SIGNAL]:
        share, names = described(groups[NO_SIGNAL])
        yield 1.5 * share, f"No signal was found for {names}. Add a feature that bears on each such {noun}, or drop it."
    if groups[LEARNED]:
        share, names = described(groups[LEARNED][:3])
        yield (
            share / 3,
            f"Of the learned {noun}s, most is lost on {names}. See whether more rows would help: labelwise plan.",
        )
    if diagnosis.confusions and (first := diagnosis.confusions[0]).rows >= 3:
        record = next(each for each in diagnosis if each.label == first.missed)
        pair = f"{quoted(first.missed)} is missed and {quoted(first.predicted)} predicted"
        yield (
            record.loss_share * first.rows / record.support,
            f"In {counted(first.rows, 'row')}, {pair}. Check that the two are told apart when rows are labelled.",
        )
    if diagnosis.suspects:
        worst = diagnosis.suspects[0]
        firm = diagnosis.curves is None or abs(worst.given - worst.predicted) > 0.95
        yield (
            0.06 if firm else 0.01,
            f"Check the worst rows for mistakes in the data, starting with {quoted(worst.label)}.",
        )


def _on_the_whole(
    diagnosis: Diagnosis, certificate: Certificate, loss: float, constant: float, reviewing: bool
) -> Iterator[tuple[float, str]]:
    if loss >= 0.98 * constant > 0:
        yield 2, f"The model is no better than a constant answer ({constant:.3f}). Look for other features first."
    if certificate.remedy is not None:
        yield 0.5, certificate.remedy
    if certificate.upper is not None:
        margin = certificate.upper - certificate.risk
        rows = math.ceil(float(f"{4 * certificate.n:.2g}"))
        yield (
            margin / max(certificate.upper, 1e-9),
            f"The bound is {margin:.3f} above the loss seen. Certifying on about {rows:,} rows would halve that.",
        )
    # --max-loss needs rows that can have a bound, and a loss for each row.
    can_review = certificate.upper is not None and not reviewing
    if can_review and diagnosis.curves is not None and diagnosis.curves.coverage_loss == diagnosis.loss:
        shares, losses = diagnosis.curves.coverage.T
        if len(good := shares[(losses <= losses[-1] / 2) & (losses[-1] > 0)]):
            yield (
                good[-1] / 2,
                f"The surest {percent(good[-1])} of rows have at most half the loss. Automate them with --max-loss.",
            )
    yield 0.02, "Try --effort best, and for texts --embed, which helps most when rows are few."
