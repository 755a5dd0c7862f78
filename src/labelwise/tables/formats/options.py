"""What a user may say about a file, where the reader would otherwise guess or refuse."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from numbers import Real
from typing import Any

from labelwise.errors import InputError, check_choice, check_type, wrong_type

FOR_FILES_ONLY = ("format", "encoding", "separator", "header", "skip_rows", "sheet", "index_base")


@dataclass(frozen=True)
class Limits:
    """Sizes past which a file is refused, before it takes the memory."""

    line: int = 16_000_000
    """Characters in a line or a cell."""
    depth: int = 32
    """Levels of JSON."""
    features: int = 20_000_000
    """Columns of a sparse file, declared or implied by an index."""
    labels: int = 50_000
    unpacking: int = 250
    """How many times its packed size a file may unpack to, once that is over 64 MB."""

    @classmethod
    def of(cls, given: Mapping[str, float] | None) -> "Limits":
        check_type("limits", given, Mapping | None, 'a dictionary, such as {"line": 1e9}')
        for name, value in (given or {}).items():
            check_choice("The limit's name", name, [each.name for each in fields(cls)])
            if not isinstance(value, Real) or not 1 <= value < 2**62:
                raise InputError(f"The limit {name} is {value!r}. Give a number, 1 or more.")
        return cls(**{name: int(value) for name, value in (given or {}).items()})

    def passed(self, name: str, finding: str) -> InputError:
        return InputError(
            f"{finding}, over the limit of {getattr(self, name):,}. If that is right, raise it with --limit {name}=N."
        )

    def check_labels(self, place: str, names: Iterable[str], known: Collection[str] = ()) -> None:
        """The `known` labels count too, unless they are past the limit: a higher one must have admitted them."""
        earlier = set(known)
        count = len(set(names) - earlier)
        if len(earlier) <= self.labels:
            count += len(earlier)
        if count > self.labels:
            raise self.passed("labels", f"{place} makes {count:,} distinct labels")

    def check_unpacking(self, source: str, packed: int, unpacked: int) -> None:
        if unpacked > max(64 << 20, self.unpacking * packed):
            raise self.passed("unpacking", f"{source} unpacks to {unpacked // max(packed, 1):,} times its size or more")


@dataclass(frozen=True)
class ReadOptions:
    format: str | None = None
    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    """Lines above the header."""
    sheet: str | None = None
    decimal: str | None = None
    dates: str | None = None
    index_base: int | None = None
    kinds: Mapping[str, str] = field(default_factory=dict)
    limits: Limits = field(default_factory=Limits)
    names: tuple[str, ...] = ()
    """Columns that the file should have. A row that names them all is the header."""
    usual_format: str | None = None
    """The training file's, for a file whose content does not show its own."""
    chunk_rows: int | None = None
    """The most rows in a chunk. If this is set, a chunk also ends at about 8 MB of text."""
    live: bool = False
    """Whether rows are wanted as they arrive, and a malformed one is to be reported in its place."""
    keep_gap_rows: bool = False
    """Whether a row whose cells are all empty is a row, as it must be where answers line up with the file."""

    def __post_init__(self) -> None:
        for argument in ("encoding", "separator"):
            check_type(argument, getattr(self, argument), str | None, "a string")
        if self.header not in (None, True, False):
            raise wrong_type("header", self.header, "True or False")
        check_type("skip_rows", self.skip_rows, Real | None, "a number of lines")
        check_type("kinds", self.kinds, Mapping, 'a dictionary, such as {"zip": "category"}')
        for option, value, choices in (
            ("--decimal", self.decimal, ("point", "comma", ".", ",")),
            ("--dates", self.dates, ("dmy", "mdy")),
        ):
            check_choice(option, value or choices[0], choices)
        if self.index_base not in (None, 0, 1) or (self.skip_rows or 0) < 0:
            raise InputError("--index-base takes 0 or 1, and --skip-rows a number of lines, 0 or more.")

    def for_a_frame(self) -> "ReadOptions":
        unset: dict[str, Any] = dict.fromkeys(FOR_FILES_ONLY)
        return replace(self, **unset)

    def looking_for(self, outputs: Any) -> "ReadOptions":
        """The outputs' column, if it is given by its plain name, helps to find the header."""
        outputs = outputs[0] if isinstance(outputs, list | tuple) and len(outputs) == 1 else outputs
        plain = isinstance(outputs, str) and not set(outputs) & set(",:*?[")
        return replace(self, names=(outputs,)) if plain else self
