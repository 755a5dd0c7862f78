"""What one process does beside answering: it keeps its threads, its model file and its watch for drift."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import TypeVar

from polars.exceptions import PanicException

from labelwise.server.metrics import Metrics
from labelwise.server.reloading import CurrentModel

Result = TypeVar("Result")
_SECONDS_BETWEEN_LOOKS = 0.5
_REST_FOR_EACH_SECOND = 19
"""So testing for drift takes at most a twentieth of the time."""
_LOG = logging.getLogger("labelwise.server")


class Worker:
    """Small requests have threads of their own, so that they never queue behind large ones."""

    def __init__(self, current: CurrentModel) -> None:
        self.current = current
        self.metrics = Metrics()
        self._for_small = ThreadPoolExecutor(4, "small")
        self._for_large = ThreadPoolExecutor(2, "large")
        self._for_drift = ThreadPoolExecutor(1, "drift")
        self._for_loading = ThreadPoolExecutor(1, "loading")

    async def run(self, work: Callable[[], Result], *, is_small: bool) -> Result:
        threads = self._for_small if is_small else self._for_large
        return await asyncio.get_running_loop().run_in_executor(threads, work)

    async def test_for_drift(self) -> None:
        """Test the rows that wait, and show the result in the metrics."""
        watcher = self.current.service.drift
        try:
            await asyncio.get_running_loop().run_in_executor(self._for_drift, watcher.catch_up)
        except (Exception, PanicException) as error:  # Its message may quote a row.
            _LOG.warning("A test for drift failed with %s.", type(error).__name__)
        self.metrics.show_drift(self.current.service.drift.monitor)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        tasks = [asyncio.create_task(self._watch_the_file()), asyncio.create_task(self._watch_the_rows())]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            for threads in (self._for_small, self._for_large, self._for_drift, self._for_loading):
                threads.shutdown(wait=False)
            self.metrics.retire()

    async def _watch_the_file(self) -> None:
        while True:
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
            outcome = await asyncio.get_running_loop().run_in_executor(self._for_loading, self.current.look)
            if outcome is not None:
                self.metrics.model_files.labels(outcome).inc()

    async def _watch_the_rows(self) -> None:
        while True:
            start = time.monotonic()
            await self.test_for_drift()
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS + _REST_FOR_EACH_SECOND * (time.monotonic() - start))
