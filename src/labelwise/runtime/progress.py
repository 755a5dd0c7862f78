"""Tell whoever listens what the library is doing. Nobody listens by default, so the library is silent."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol


class Listener(Protocol):
    def step(self, text: str) -> None:
        """The work has moved on; this text replaces the last."""

    def notice(self, text: str) -> None:
        """Something that should stay on the screen."""


# Not a context variable: worker threads report too, and they do not inherit one.
_listeners: list[Listener] = []


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


def step(text: str) -> None:
    for listener in _listeners:
        listener.step(text)


def notice(text: str) -> None:
    for listener in _listeners:
        listener.notice(text)
