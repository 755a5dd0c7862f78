"""A labelwise command as a value, so that advice can be the user's own command with a few changes."""

import os
import shlex
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

from labelwise.errors import visible


@dataclass(frozen=True)
class CommandLine:
    """`str` gives it as it is typed in a POSIX shell."""

    name: str
    files: tuple[str, ...]
    """Its arguments."""
    options: Mapping[str, Any]
    """By the name of the parameter, such as max_loss. A list stands for an option that is repeated."""

    @property
    def can_be_repeated(self) -> bool:
        """Whether its inputs can be read again, as standard input and a pipe cannot."""
        inputs = filter(None, [*self.files, self.options.get("test")])
        return all(path != "-" and os.path.isfile(path) for path in inputs)

    def changed(self, **options: Any) -> "CommandLine":
        """The command with these options too. None takes one away."""
        merged = {**self.options, **options}
        return replace(self, options={name: value for name, value in merged.items() if value is not None})

    def as_another(self, name: str, *files: str, keeping: Collection[str]) -> "CommandLine":
        """Another command, with those of this one's options that are in `keeping`."""
        return CommandLine(name, files, {option: value for option, value in self.options.items() if option in keeping})

    def __str__(self) -> str:
        words = ["labelwise", self.name, *(f"./{path}" if path.startswith("-") else path for path in self.files)]
        for name, value in self.options.items():
            words += _option_words(name.replace("_", "-"), value)
        return " ".join(map(shell_word, words))


def _option_words(name: str, value: Any) -> list[str]:
    if isinstance(value, bool):
        return [f"--{name}" if value else f"--no-{name}"]
    values = value if isinstance(value, list | tuple) else [value]
    return [word for each in values for word in (f"--{name}", str(each))]


def shell_word(word: str) -> str:
    """The word, quoted if a shell needs that. A control character is written as its escape, which a shell undoes."""
    if visible(word) == word:
        return shlex.quote(word)
    escaped = word.replace("\\", "\\\\").replace("'", "\\'")
    return f"$'{visible(escaped)}'"


def unused_name(beside: str, tag: str, suffix: str) -> str:
    """A path like `beside`, with `tag` in its name, at which there is no file yet. Advice must overwrite nothing."""
    path = Path(beside)
    names = (f"{path.stem}-{tag}{'' if number == 1 else f'-{number}'}{suffix}" for number in count(1))
    return next(str(path.with_name(name)) for name in names if not path.with_name(name).exists())


_TYPED: ContextVar[CommandLine | None] = ContextVar("typed_command", default=None)


@contextmanager
def typed_as(command: CommandLine) -> Iterator[None]:
    """Say which command the work within was asked for by."""
    token = _TYPED.set(command)
    try:
        yield
    finally:
        _TYPED.reset(token)


def typed_command() -> CommandLine | None:
    """The command that is running; None in a call from Python, or if it cannot be run again."""
    command = _TYPED.get()
    return command if command is not None and command.can_be_repeated else None
