"""A test for drift that stays valid however often it looks, for rows that keep coming."""

from collections import deque

from labelwise.assess.drift.testing import Drift
from labelwise.assess.drift.watching import Counted, Watch
from labelwise.errors import warned
from labelwise.tables.table import Table

BLOCK_ROWS = 100
WINDOW_BLOCKS = 5
_PATIENCE = 10
"""The first so many looks share half of delta."""


class Monitor:
    """After each block of rows it tests the latest few blocks. The looks' parts of `delta` add up to it.

    So for independent rows from the reference's source, the chance of ever raising an alarm is at most `delta`.
    """

    def __init__(self, watch: Watch, delta: float) -> None:
        self.watch = watch
        self.delta = delta
        self.looks = 0
        self.alarms = 0
        self._window: deque[list[Counted]] = deque(maxlen=WINDOW_BLOCKS)
        self.latest = self._finding([], rows=0)

    def add(self, block: Table) -> None:
        """Look again. How many rows a block has must not depend on what they hold."""
        watch = self.watch
        self._window.append(warned(watch.count, watch.model._table(block)).result)
        counts = [Counted.joined(parts) for parts in zip(*self._window, strict=True)]
        self.looks += 1
        self.latest = self._finding(counts, rows=counts[0].tally.rows)
        self.alarms += self.latest.changed

    def _finding(self, counts: list[Counted], rows: int) -> Drift:
        watch = self.watch
        return Drift(
            changes=tuple(watch.changes(counts, self.delta * share_of_look(self.looks))) if counts else (),
            rows=rows,
            reference_rows=watch.reference.columns.rows,
            delta=self.delta,
            notes=tuple(watch.notes(knows_groups=False)),
        )


def share_of_look(number: int) -> float:
    """From number 1 on, these add up to 1."""
    return _PATIENCE / ((number + _PATIENCE - 1) * (number + _PATIENCE))
