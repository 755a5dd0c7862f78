"""Tell whoever listens what the library is doing. Nobody listens by default, so the library is silent."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Protocol

_SECONDS_TO_JUDGE = 2
_SHARE_TO_JUDGE = 0.02
"""Work must have run this long and this far before its pace says how much is left."""


class Listener(Protocol):
    def step(self, text: str) -> None:
        """The work has moved on; this text replaces the last."""

    def notice(self, text: str) -> None:
        """Something that should stay on the screen."""


_LISTENER: ContextVar[Listener | None] = ContextVar("listener", default=None)
"""It belongs to a call, so calls on other threads are not heard. `parallel.run_tasks` hands it on to its own."""


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Inside this, `step` and `notice` go to `listener`; with None, to nobody."""
    token = _LISTENER.set(listener)
    try:
        yield
    finally:
        _LISTENER.reset(token)


def current_listener() -> Listener | None:
    return _LISTENER.get()


def step(text: str) -> None:
    """Report what is being done now. It replaces the last such text."""
    listener = current_listener()
    if listener is not None:
        listener.step(text)


def notice(text: str) -> None:
    """Report something that should stay on the screen."""
    listener = current_listener()
    if listener is not None:
        listener.notice(text)


@dataclass
class Meter:
    """Reports the share of a long piece of work that is done, and the time left. Threads may share one."""

    text: str
    total: float
    """The work in all, in any unit."""
    done: float = 0.0
    first_report: tuple[float, float] | None = None
    """Its time and its share. The pace counts from there, as what came before may have included compiling."""

    def advance(self, amount: float) -> None:
        self.done += amount
        share = min(self.done / max(self.total, 1e-300), 1)
        now = time.monotonic()
        self.first_report = self.first_report or (now, share)
        then, share_then = self.first_report
        text = f"{self.text}: {share:.0%}"
        if now - then > _SECONDS_TO_JUDGE and share - share_then > _SHARE_TO_JUDGE:
            text += f", about {_duration((1 - share) * (now - then) / (share - share_then))} left"
        step(text)


def _duration(seconds: float) -> str:
    return f"{math.ceil(seconds)} s" if seconds < 90 else f"{round(seconds / 60)} min"
