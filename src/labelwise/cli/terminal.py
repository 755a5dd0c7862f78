"""Results go to standard output; progress, warnings and errors to standard error. Users' text stays text.

If an output is called "-", it has standard output to itself, and the results go to standard error too.
"""

import errno
import io
import os
import sys
import time
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from typing import Any, BinaryIO, NoReturn, TextIO, TypeAlias, cast

import typer
from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from labelwise.errors import InputError, LabelwiseError, LabelwiseWarning, visible
from labelwise.runtime import progress
from labelwise.runtime.figures import as_json
from labelwise.runtime.files import dash_writing_to

Outputs: TypeAlias = Mapping[str, str | None]
"""By the option's name, such as --out, the path that the user gave it."""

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


def show_json(value: dict[str, Any], warned: Sequence[str]) -> None:
    print(as_json(value | {"warnings": list(warned)}))


@contextmanager
def running(*, text: Outputs | None = None, binary: Outputs | None = None, json: bool = False) -> Iterator[list[str]]:
    """Around every command: show progress and warnings, and turn our errors into a message and exit code 2.

    It gives the list of the warnings so far. A command that writes files names its `text` and `binary` outputs, and
    says whether it prints `json`. One of those outputs may then be "-", wherever `runtime.files` takes a path.
    """
    reporter = _Reporter()
    sharing = _sharing_standard_output(text or {}, binary or {}, json=json)
    try:
        with writing(), sharing, warnings.catch_warnings(), progress.listening(reporter):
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
def _sharing_standard_output(text: Outputs, binary: Outputs, *, json: bool) -> Iterator[None]:
    """Give standard output to the one output called "-", if there is one, and send all that is printed elsewhere."""
    options = [option for option, path in {**text, **binary}.items() if path == "-"]
    if not options:
        yield
        return
    option, *others = options
    if others:
        raise InputError(f"{option} - and {others[0]} - would both write to standard output. Give one of them a file.")
    if json:
        raise InputError(
            f"{option} - and --json would both write to standard output. Give {option} a file, or leave out --json."
        )
    if option in binary and sys.stdout.isatty():
        raise InputError(
            f"{option} - would write a binary file to the terminal. Give {option} a file, or redirect standard output."
        )
    with dash_writing_to(cast(BinaryIO, _StandardOutput(sys.stdout))), redirect_stdout(sys.stderr):
        yield


class _StandardOutput(io.RawIOBase):
    """Passes bytes on at once, whatever the locale. A terminal is sent only text, and is shown its control codes."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream

    def writable(self) -> bool:
        return True

    def write(self, content: Any) -> int:
        progress.step("")
        if self.stream.isatty():
            self.stream.write("\n".join(map(visible, bytes(content).decode().split("\n"))))
        else:
            self.stream.buffer.write(content)
        self.stream.flush()
        return len(content)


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
