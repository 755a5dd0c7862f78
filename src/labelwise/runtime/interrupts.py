"""Ctrl-C. Python hears it only between calls, and one call to LAPACK can take many seconds.

So the command line lets the signal end the process outright, except where there is something to tidy up.
"""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any


def stop_at_once() -> None:
    """From now on, let Ctrl-C end the process, unless someone has installed a handler for it."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


def reclaim_from_polars() -> None:
    """After `stop_at_once`, import Polars and then let Ctrl-C end the process again.

    Polars installs a handler when it is imported, which swallows the signal if Python has none of its own.
    """
    if signal.getsignal(signal.SIGINT) is signal.SIG_DFL:
        import_module("polars")
        signal.signal(signal.SIGINT, signal.SIG_DFL)


@contextmanager
def tidily() -> Iterator[None]:
    """Inside this, Ctrl-C raises KeyboardInterrupt even after `stop_at_once`, so that `finally` blocks run."""
    with _swapped(signal.SIG_DFL, signal.default_int_handler):
        yield


@contextmanager
def uninterrupted() -> Iterator[None]:
    """A KeyboardInterrupt waits until this ends."""
    heard = []
    with _swapped(signal.default_int_handler, lambda *_: heard.append(True)):
        yield
    if heard:
        raise KeyboardInterrupt


@contextmanager
def _swapped(expected: Any, handler: Any) -> Iterator[None]:
    """Inside this, Ctrl-C goes to `handler`, if it went to `expected` before and this is the main thread."""
    swap = threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGINT) is expected
    if swap:
        signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        if swap:
            signal.signal(signal.SIGINT, expected)
