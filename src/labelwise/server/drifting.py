"""Watch the rows that a server answers for drift, off the path of its requests."""

import threading
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from labelwise.assess.drift.monitor import BLOCK_ROWS, Monitor
from labelwise.assess.drift.watching import NO_REFERENCE, Watch
from labelwise.errors import InputError
from labelwise.server.rows import RowForm
from labelwise.tables.formats.json_cells import Row

_MOST_WAITING_BLOCKS = 10
_LONGEST_CELL = 100_000


class DriftWatcher:
    """Gathers rows in blocks for a monitor. While too many blocks wait, it passes over rows, whatever they hold."""

    def __init__(self, form: RowForm, delta: float) -> None:
        watch = Watch.of(form.model)
        self.form = form
        self.monitor = None if watch is None else Monitor(watch, delta)
        self._block: list[Row] = []
        self._waiting: deque[list[Row]] = deque()
        self._gathering = threading.Lock()
        self._looking = threading.Lock()

    def offer(self, rows: Sequence[Row]) -> None:
        if self.monitor is None:
            return
        with self._gathering:
            for row in rows:
                if len(self._waiting) == _MOST_WAITING_BLOCKS:
                    return
                self._block.append({name: _shortened(row[name]) for name in self.form.names})
                if len(self._block) == BLOCK_ROWS:
                    self._waiting.append(self._block)
                    self._block = []

    def catch_up(self) -> None:
        """Look at each block that is waiting now."""
        with self._looking:
            for _ in range(len(self._waiting)):
                assert self.monitor is not None
                with suppress(InputError):  # Rows of several requests may spell a column in ways that clash.
                    self.monitor.add(self.form.table(self._waiting.popleft()))

    def as_fields(self) -> dict[str, Any]:
        """For JSON."""
        monitor = self.monitor
        if monitor is None:
            return {"has_reference": False, "sentence": NO_REFERENCE}
        fields = {"has_reference": True, "looks": monitor.looks, "alarms": monitor.alarms, **monitor.latest.as_fields()}
        if monitor.looks == 0:
            fields["sentence"] = f"Drift is first tested after {BLOCK_ROWS} rows."
        return fields


def _shortened(cell: str | None) -> str | None:
    return cell and cell[:_LONGEST_CELL]
