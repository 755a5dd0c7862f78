"""Results go to standard output; progress, warnings and errors to standard error. Users' text stays text."""

import errno
import io
import json
import os
import sys
import time
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import typer
from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from labelwise.errors import LabelwiseError, visible
from labelwise.runtime import progress

_QUIET_SECONDS = 3


def say(text: str = "", style: str = "") -> None:
    console = _console()
    console.print(Text(visible(text), style), soft_wrap=not console.is_terminal)


def heading(text: str) -> None:
    say()
    say(text, "bold")


def show_table(columns: Sequence[str], rows: Iterable[Sequence[object]], numeric: Sequence[int] = ()) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, show_header=any(columns))
    for at, name in enumerate(columns):
        table.add_column(Text(visible(name)), justify="right" if at in numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(visible(cell)) for cell in row))
    _console().print(Padding.indent(table, 2))


def show_csv(text: str) -> None:
    """As UTF-8 whatever the locale, unless a person is watching."""
    progress.step("")
    if sys.stdout.isatty():
        sys.stdout.write("\n".join(map(visible, text.split("\n"))))
    else:
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode())
    sys.stdout.flush()


def show_json(value: dict[str, Any]) -> None:
    print(json.dumps(value, allow_nan=False))


@contextmanager
def running() -> Iterator[None]:
    """Around every command: show progress and warnings, and turn our errors into a message and exit code 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # A locale that lacks a character must not lose the result.
        sys.stdout.reconfigure(errors="backslashreplace")
    reporter = _Reporter()
    try:
        with warnings.catch_warnings(), progress.listening(reporter):
            warnings.showwarning = lambda message, *_, **__: reporter.notice(f"Warning: {message}")
            try:
                yield
            finally:
                reporter.stop()
            sys.stdout.flush()
    except LabelwiseError as error:
        reporter.noticed.clear()
        reporter.notice(f"Error: {error}")
        raise typer.Exit(2) from None
    except MemoryError:
        reporter.notice("Error: the memory ran out. Use fewer rows or labels (--min-support), or --effort fast.")
        raise typer.Exit(2) from None
    except KeyboardInterrupt:
        raise typer.Exit(130) from None
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or Python complains as it exits.
        raise typer.Exit(141) from None
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EFBIG, errno.EDQUOT):
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        reporter.notice(f"Error: the output cannot be written: {error.strerror}. Make room, and run this again.")
        raise typer.Exit(2) from None


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    from labelwise.runtime.cluster import connected

    with connected(address):
        yield


def _console() -> Console:
    progress.step("")
    return Console(highlight=False, width=None if sys.stdout.isatty() else 120)


class _Reporter:
    """A spinner on a terminal; in a log, a line every few seconds."""

    def __init__(self) -> None:
        self.console = Console(stderr=True, highlight=False)
        self.status = self.console.status("")
        self.noticed: set[str] = set()
        self.last_line = time.monotonic()

    def step(self, text: str) -> None:
        if not text:
            self.stop()
        elif self.console.is_terminal:
            self.status.update(Text(visible(text)))
            self.status.start()
            self.console.show_cursor(True)  # Ctrl-C would leave it hidden.
        elif time.monotonic() - self.last_line > _QUIET_SECONDS:
            self.last_line = time.monotonic()
            self.console.print(Text(visible(text) + " ..."), soft_wrap=True)

    def notice(self, text: str) -> None:
        if text not in self.noticed and len(self.noticed) < 1000:
            self.noticed.add(text)
            self.console.print(Text(visible(text)), soft_wrap=True)

    def stop(self) -> None:
        self.status.stop()
