"""Whether an event is as common in one sample as in another: Fisher's exact test."""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from labelwise.runtime.arrays import Array


class Tally(NamedTuple):
    rows: int
    counts: Array
    """For each event, the rows in which it happened."""

    @property
    def shares(self) -> Array:
        return np.asarray(self.counts / max(self.rows, 1))


def changed_events(before: Tally, after: Tally, may_fall: Array, topics: Array, delta: float) -> list[int]:
    """For each topic, its event whose share differs most surely, if chance cannot explain that.

    Only a rise counts unless an event `may_fall`. If all rows are independent draws from one source, it names any with
    probability at most `delta`. Each direction of each event has an equal part of that. Testing only the likeliest
    culprits can but lower the chance.
    """
    totals = before.counts + after.counts
    can_count = (after.shares > before.shares) | may_fall
    log_chances = np.where(can_count, _log_chances(after.counts, totals, before.rows, after.rows), 0)
    level = delta / (len(may_fall) + may_fall.sum())
    culprits = (int(np.where(topics == topic, log_chances, np.inf).argmin()) for topic in np.unique(topics))
    return [event for event in culprits if log_chances[event] < np.log(level) and _tail(before, after, event) <= level]


def _tail(before: Tally, after: Tally, event: int) -> float:
    """The chance of a difference so large, in this direction."""
    count = after.counts[event]
    total = before.counts[event] + count
    if after.shares[event] > before.shares[event]:
        as_extreme = np.arange(count, min(total, after.rows) + 1)
    else:
        as_extreme = np.arange(max(total - before.rows, 0), count + 1)
    return float(np.exp(_log_chances(as_extreme, total, before.rows, after.rows)).sum())


def _log_chances(counts: Array, totals: Array, n_before: int, n_after: int) -> Array:
    """That `counts` of an event's `totals` fall in the later sample, if they fall anywhere alike."""
    ways = _log_choose(n_after, counts) + _log_choose(n_before, totals - counts)
    return np.asarray(ways - _log_choose(n_before + n_after, totals))


def _log_choose(n: int, k: Array) -> Array:
    return np.asarray(gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1))
