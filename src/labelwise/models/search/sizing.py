"""Keep a model's file within `max_size`, and say what that cost."""

from collections.abc import Sequence

from labelwise.errors import InputError, warn
from labelwise.losses.traits import Reads
from labelwise.models.search.choosing import AnyAttempt, Judge, with_best_rule
from labelwise.runtime.checks import check_positive
from labelwise.runtime.figures import figure
from labelwise.runtime.packing import stored_bytes
from labelwise.scorers.base import Trial

KEPT_FREE = 20_000
"""Bytes for what is added after training: how the file was read, and the certificate."""
MEGABYTE = 1_000_000
_DEAR_SHARE = 0.25
"""Pruning gets a warning if it takes a loss this share of the way to 1, or raises one with no limit by this share."""


def checked_bytes(max_size: float | None, *, has_estimators: bool) -> float | None:
    if max_size is None:
        return None
    check_positive("max_size", max_size, hint="It is in MB.")
    if has_estimators:
        raise InputError("max_size cannot measure or prune your own estimators. Leave one of the two out.")
    return float(max_size) * MEGABYTE


def best_within(judge: Judge[AnyAttempt], trials: Sequence[Trial], n_bytes: float) -> AnyAttempt | None:
    """The best of these trials once their scorers are cut to so many bytes; None if none can be."""
    cut = (trial if stored_bytes(trial.finish()) <= n_bytes else trial.pruned(n_bytes) for trial in trials)
    attempts = [with_best_rule(judge, trial) for trial in cut if trial is not None]
    return min(attempts, key=lambda attempt: attempt.risk(judge.loss), default=None)


def too_small(max_bytes: float, other_bytes: float) -> InputError:
    return InputError(
        f"{_limit(max_bytes)} is too small: it leaves no room for a scorer, beside about "
        f"{_megabytes(other_bytes - KEPT_FREE)} that cannot be pruned and {_megabytes(KEPT_FREE)} that is kept free "
        "for the certificate. Raise it (--max-size), or leave it out."
    )


def note_of_cost(
    judge: Judge[AnyAttempt], whole: AnyAttempt, pruned: AnyAttempt, *, whole_bytes: float, max_bytes: float
) -> str:
    """What the pruning cost. It is given as a warning too, if that is much."""
    before = whole.risk(judge.loss)
    after = pruned.risk(judge.loss)
    training = judge.training
    n_rows = len(set(training.judged[: training.n_compared].tolist()))
    loss = "loss" if training.weights is None else "weighted loss"
    note = (
        f"To meet {_limit(max_bytes)}, the model was pruned from about {_megabytes(whole_bytes - KEPT_FREE)}. On "
        f"{n_rows:,} training rows that were held out, its {loss} went from {figure(before)} to {figure(after)}."
    )
    scale = before if judge.loss.traits.reads is Reads.VALUES else 1 - before
    if after - before > _DEAR_SHARE * scale:
        warn(f"{note} A larger size would do much better.")
    return note


def _limit(max_bytes: float) -> str:
    return f"max_size={max_bytes / MEGABYTE:g}"


def _megabytes(n_bytes: float) -> str:
    return f"{n_bytes / MEGABYTE:.{1 if n_bytes > MEGABYTE else 2}f} MB"
