"""What to do next, derived from the figures. A command that a step gives runs as it is printed."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from labelwise.assess.bands import Bands
from labelwise.assess.findings import LEARNED, NO_SIGNAL, TOO_FEW, Diagnosis, Record
from labelwise.assess.guarantees.model import without_guarantees
from labelwise.errors import confidence, counted, percent, quoted
from labelwise.models.certificate import Certificate
from labelwise.models.contract import Model
from labelwise.models.search.estimator import SearchingEstimator
from labelwise.models.voting.majority import MajorityVote
from labelwise.report.levels import Levels, Price
from labelwise.runtime.command_line import CommandLine
from labelwise.runtime.figures import figure
from labelwise.scorers.training import FEW_ROWS

ONLY_LINEAR = "--effort fast tried only linear models, which may hold this one back."
_SHOWN_STEPS = 3
_NAMED_LABELS = 3
_LEAST_CONFUSED_ROWS = 3
_CLEARLY_LOWER = 0.85
_WORTH_ADDING = 0.02
"""The share of the true labels from which those that the model lacks get a step."""


class Step(NamedTuple):
    weight: float
    """About the share of the loss that it concerns. This is a heuristic, and only orders the steps."""
    text: str
    commands: tuple[str, ...] = ()
    """To be run in this order."""


@dataclass(frozen=True, kw_only=True)
class NextCommands:
    """The commands that a step may complete and give. Each is None if it could not be run."""

    save: CommandLine | None = None
    """What saves the model, if it was not saved. `guarantee` needs that."""
    guarantee: CommandLine | None = None
    """On the report's rows, with no demand."""
    plan: CommandLine | None = None
    audit: CommandLine | None = None
    refit: CommandLine | None = None
    """The same fit with no demand, to new files."""


class Search(NamedTuple):
    """How hard a model's search tried."""

    effort: str | None = None
    """None if it had no search, or too few rows for more effort to try anything."""
    is_only_linear: bool = False
    could_embed: bool = False
    """Whether it has texts, and no sentence model for them."""


def search_of(model: Model) -> Search:
    inner = without_guarantees(model)
    if isinstance(inner, MajorityVote):
        inner = inner.estimators_[0]
    if not isinstance(inner, SearchingEstimator) or inner.seen_.counts.sum() < FEW_ROWS:
        return Search()
    has_texts = any(column.kind == "text" for column in inner.schema_.columns)
    return Search(inner.effort, inner.effort == "fast" and not inner.estimators, has_texts and inner.embed is None)


def next_steps(
    diagnosis: Diagnosis,
    certificate: Certificate,
    *,
    loss: float,
    constant: float,
    search: Search,
    price: Price | None,
    levels: Levels | None,
    commands: NextCommands,
) -> list[Step]:
    """The few most promising steps.

    `loss` and `constant` are the plain losses of the model and of the best constant answer. `price` is that of its
    guarantee. `levels` are those that the rows support, unless the model already marks rows for review.
    """
    steps = list(_on_the_settings(search, price, commands))
    if not steps:  # More rows or features are dear, and a setting may be all that is wrong.
        steps += _on_verdicts(diagnosis, commands.plan)
        steps += _on_more_effort(search, commands.refit)
        if loss >= 0.98 * constant > 0:
            text = f"The model is no better than a constant answer ({figure(constant)}). Look for other features first."
            steps.append(Step(2, text))
    steps += _on_the_data(diagnosis, commands.audit)
    steps += _on_lacking_labels(diagnosis.by_support)
    steps += _on_the_bound(certificate)
    if levels is not None:
        steps += _on_review(levels, certificate, commands)
    return sorted(steps, key=lambda step: -step.weight)[:_SHOWN_STEPS]


def _on_the_settings(search: Search, price: Price | None, commands: NextCommands) -> Iterator[Step]:
    """The steps for a model that its guarantee holds back, or that too short a search may."""
    if price is not None and price.holds_back:
        yield Step(4, f"{price.sentence()} If that is too dear, demand less.")
    if search.is_only_linear:
        unguaranteed = "" if price is None else ", at first with no guarantee"
        text = f"{ONLY_LINEAR} Before you change the data, see what --effort balanced gives{unguaranteed}."
        yield Step(3, text, _given(commands.refit, effort="balanced"))


def _on_more_effort(search: Search, refit: CommandLine | None) -> Iterator[Step]:
    if search.effort not in (None, "best"):
        yield Step(0.02, "Try --effort best, which gives the search more work.", _given(refit, effort="best"))
    if search.could_embed:
        yield Step(0.019, "Try a sentence model for the texts (--embed), which helps most when rows are few.")


def _given(command: CommandLine | None, **options: object) -> tuple[str, ...]:
    """The command with these options, as a step gives it; nothing if there is no command."""
    return () if command is None else (str(command.changed(**options)),)


def _on_verdicts(diagnosis: Diagnosis, plan: CommandLine | None) -> Iterator[Step]:
    """A step for each kind of output: those with too few examples, those with no signal, and those learned."""
    noun = "target" if diagnosis.curves is None else "label"
    records = diagnosis.worst_first()
    if diagnosis.has_many_labels:  # Most of them may be in none of these rows.
        records = [record for record in records if record.loss_share > 0]
    too_few = [record for record in records if record.verdict == TOO_FEW]
    if too_few:
        text = f"Gather more rows for {_named(too_few, diagnosis)}: these rows have too few examples to judge by."
        yield Step(_share(too_few), text)
    no_signal = [record for record in records if record.verdict == NO_SIGNAL]
    if no_signal:
        finding = f"No signal was found for {_named(no_signal, diagnosis)}."
        text = f"{finding} Add a feature that bears on each such {noun}, or drop it."
        yield Step(1.5 * _share(no_signal), text)
    learned = [record for record in records if record.verdict == LEARNED][:_NAMED_LABELS]
    if learned:
        finding = f"Of the learned {noun}s, most is lost on {_named(learned, diagnosis)}."
        text = f"{finding} A learning curve on the training file shows whether more rows would help."
        yield Step(_share(learned) / 3, text, _given(plan, show=[record.label for record in learned]))


def _share(records: Sequence[Record]) -> float:
    return sum(record.loss_share for record in records)


def _named(records: Sequence[Record], diagnosis: Diagnosis) -> str:
    names = ", ".join(map(_name, records[:_NAMED_LABELS]))
    others = f" and {len(records) - _NAMED_LABELS:,} more" if len(records) > _NAMED_LABELS else ""
    return f"{names}{others} ({percent(_share(records))} of the {diagnosis.shared_loss})"


def _name(record: Record) -> str:
    label = quoted(record.label, 40)
    return label if record.description is None else f"{label} ({quoted(record.description, 40)[1:-1]})"


def _record(diagnosis: Diagnosis, label: str) -> Record:
    return next(record for record in diagnosis if record.label == label)


def _on_lacking_labels(bands: Bands | None) -> Iterator[Step]:
    if bands is not None and bands.lacking_share >= _WORTH_ADDING:
        finding = f"The model lacks {counted(bands.n_lacking, 'label')} that these rows have"
        text = f"{finding} ({percent(bands.lacking_share)} of their true labels). Add training rows for such labels."
        yield Step(bands.lacking_share, text)


def _on_the_data(diagnosis: Diagnosis, audit: CommandLine | None) -> Iterator[Step]:
    """The steps on the commonest confusion, and on the most suspect row."""
    if diagnosis.confusions and diagnosis.confusions[0].rows >= _LEAST_CONFUSED_ROWS:
        confusion = diagnosis.confusions[0]
        missed = _record(diagnosis, confusion.missed)
        pair = f"{_name(missed)} is missed and {_name(_record(diagnosis, confusion.predicted))} predicted"
        text = f"In {counted(confusion.rows, 'row')}, {pair}. Check that the two are told apart when rows are labelled."
        yield Step(missed.loss_share * confusion.rows / missed.support, text)
    if diagnosis.suspects:
        worst = diagnosis.suspects[0]
        is_firm = diagnosis.curves is None or abs(worst.given - worst.predicted) > 0.95
        text = f"Check the worst rows for mistakes in the data, starting with {_name(_record(diagnosis, worst.label))}."
        if audit is not None:
            text += " An audit ranks the likely ones in the whole training file."
        yield Step(0.06 if is_firm else 0.01, text, _given(audit))


def _on_the_bound(certificate: Certificate) -> Iterator[Step]:
    """The step that would give a bound, or a tighter one."""
    if certificate.remedy is not None:
        yield Step(0.5, certificate.remedy)
    if certificate.upper is not None:
        margin = certificate.upper - certificate.risk
        rows = math.ceil(float(f"{4 * certificate.n:.2g}"))
        text = f"The bound is {figure(margin)} above the loss seen. Certifying on about {rows:,} rows would halve that."
        yield Step(margin / max(certificate.upper, 1e-9), text)


def _on_review(levels: Levels, certificate: Certificate, commands: NextCommands) -> Iterator[Step]:
    """The step to answer only the surest rows, if their loss is clearly lower than that of all rows."""
    if certificate.upper is None or certificate.loss != levels.loss:
        return
    weights = {
        offer: offer.answered * (1 - offer.loss / certificate.risk)
        for offer in levels.offers
        if offer.reviews and offer.loss < _CLEARLY_LOWER * certificate.risk and offer.level < certificate.upper
    }
    if not weights:
        return
    offer = max(weights, key=weights.__getitem__)
    text = f"Automate the surest rows, about {percent(offer.answered)}, and send the rest to review."
    claim = f"With {confidence(levels.delta)}, the {levels.loss} loss on the surest is at most {offer.level}"
    given = () if offer.command is None else (*_given(commands.save), offer.command)
    yield Step(weights[offer], f"{text} {', '.join([claim, *levels.scope])}.", given)
