"""Results go to standard output; progress, warnings and errors to standard error. Users' text stays text."""

import errno
import io
import json
import os
import sys
import time
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

import typer
from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from labelwise.errors import LabelwiseError, LabelwiseWarning, visible
from labelwise.runtime import progress

_QUIET_SECONDS = 3
_MOST_WARNINGS = 1000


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


def show_json(value: dict[str, Any], warned: Sequence[str]) -> None:
    """A figure that overflowed is null, as JSON has no infinity."""
    whole = value | {"warnings": list(warned)}
    try:
        text = json.dumps(whole, allow_nan=False)
    except ValueError:
        text = json.dumps(json.loads(json.dumps(whole), parse_constant=lambda _: None))
    print(text)


@contextmanager
def running() -> Iterator[list[str]]:
    """Around every command: show progress and warnings, and turn our errors into a message and exit code 2.

    It gives the list of the warnings so far.
    """
    reporter = _Reporter()
    try:
        with writing(), warnings.catch_warnings(), progress.listening(reporter):
            warnings.simplefilter("always", LabelwiseWarning)
            warnings.showwarning = lambda message, *_, **__: reporter.warning(str(message))
            try:
                yield reporter.warned
            finally:
                reporter.stop()
    except LabelwiseError as error:
        _fail(str(error))
    except MemoryError:
        _fail("the memory ran out. Use fewer rows or labels (--min-support), or --effort fast.")
    except KeyboardInterrupt:
        raise typer.Exit(130) from None


@contextmanager
def writing() -> Iterator[None]:
    """See that all that is printed reaches standard output, or that the command fails."""
    if sys.stdout is None:
        _fail("standard output is closed. Redirect it to a file.")
    if isinstance(sys.stdout, io.TextIOWrapper):
        if isinstance(sys.stdout.buffer, io.RawIOBase):  # Unbuffered, Python drops what a short write leaves over.
            sys.stdout = open(sys.stdout.fileno(), "w", encoding=sys.stdout.encoding, closefd=False)  # noqa: SIM115
        sys.stdout.reconfigure(errors="backslashreplace")  # A locale that lacks a character must not lose the result.
    try:
        try:
            yield
        finally:
            sys.stdout.flush()
    except LabelwiseError:
        raise
    except OSError as error:
        with suppress(io.UnsupportedOperation):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or Python complains as it exits.
        if isinstance(error, BrokenPipeError):
            sys.exit(141)
        if error.errno in (errno.ENOSPC, errno.EFBIG, errno.EDQUOT):
            _fail(f"the output cannot be written: {error.strerror}. Make room, and run this again.")
        _fail(f"the system refused to read or write: {error}. Check the paths, and run this again.")


def _fail(message: str) -> NoReturn:
    Console(stderr=True, highlight=False).print(Text(visible(f"Error: {message}")), soft_wrap=True)
    sys.exit(2)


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
        self.warned: list[str] = []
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

    def warning(self, text: str) -> None:
        if len(self.warned) == _MOST_WARNINGS - 1:
            text = "There are more warnings than are shown."
        if text not in self.warned and len(self.warned) < _MOST_WARNINGS:
            self.warned.append(text)
            self.notice(f"Warning: {text}")

    def notice(self, text: str) -> None:
        if text not in self.noticed:
            self.noticed.add(text)
            self.console.print(Text(visible(text)), soft_wrap=True)

    def stop(self) -> None:
        self.status.stop()
