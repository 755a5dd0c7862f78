"""Tell whoever listens what the library is doing. Nobody listens by default, so the library is silent."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol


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
