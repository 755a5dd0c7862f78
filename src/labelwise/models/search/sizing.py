"""Keep a model's file within `max_size`, and say what that cost."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from labelwise.errors import InputError, warn
from labelwise.models.search.labels import LabelAttempt, LabelJudge
from labelwise.runtime import progress
from labelwise.runtime.packing import stored_bytes
from labelwise.scorers.base import Scorer

MEGABYTE = 1_000_000
_KEPT_FREE = 20_000
"""Bytes for what is added after training: how the file was read, and the certificate."""
_SLACK = 1.02
"""A pruned model's other parts are made anew, and may come out a little larger."""
_DEAR_SHARE = 0.25
"""Pruning gets a warning if it takes the loss this share of the way to 1."""


class Sized(NamedTuple):
    attempt: LabelAttempt
    scorer: Scorer
    note: str


def within_size(judge: LabelJudge, winner: LabelAttempt, parts: Mapping[str, Any], max_bytes: float) -> Sized | None:
    """The winner, pruned to fit; None if it fits as it is. `parts` has all that the model stores, by attribute."""
    scorer = parts["scorer_"]
    other_bytes = _KEPT_FREE + stored_bytes({name: part for name, part in parts.items() if part is not scorer})
    whole_bytes = other_bytes + stored_bytes(scorer)
    if whole_bytes <= max_bytes:
        return None
    limit = f"max_size={max_bytes / MEGABYTE:g}"
    if winner.trial.within is None:
        note = (
            f"The model takes about {_megabytes(whole_bytes)}, which is over {limit}: only label trees can be pruned."
        )
        warn(note)
        return Sized(winner, scorer, note)

    progress.step("Pruning the weights")
    kept_bytes = _SLACK * other_bytes
    trial = winner.trial.within(max_bytes - kept_bytes)
    if trial is None or other_bytes + stored_bytes(trial.finish()) > max_bytes:
        raise InputError(
            f"{limit} is too small: it leaves no room for the tree, beside about {_megabytes(kept_bytes)} that cannot "
            "be pruned. Raise it (--max-size), or leave it out."
        )
    attempt = judge.try_as_rival(trial, winner)
    before = winner.risk(judge.loss)
    after = attempt.risk(judge.loss)
    note = (
        f"To meet {limit}, the model was pruned from about {_megabytes(whole_bytes)}. On "
        f"{judge.training.n_compared:,} training rows that were held out, its loss went from {before:.4f} to "
        f"{after:.4f}."
    )
    if after - before > _DEAR_SHARE * (1 - before):
        warn(f"{note} A larger size would do much better.")
    return Sized(attempt, trial.finish(), note)


def _megabytes(n_bytes: float) -> str:
    return f"{n_bytes / MEGABYTE:.{1 if n_bytes > MEGABYTE else 2}f} MB"
