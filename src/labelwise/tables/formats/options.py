"""What a user may say about a file, where the reader would otherwise guess or refuse."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from numbers import Real
from typing import Any

from labelwise.errors import InputError, check_choice, check_type, wrong_type

FOR_FILES_ONLY = ("format", "encoding", "separator", "header", "skip_rows", "sheet", "index_base")
"""The fields of `ReadOptions` that mean nothing for a data frame."""
_DECIMAL_MARKS = {"point": ".", "comma": ",", ".": ".", ",": ","}
_ALWAYS_UNPACKED_BYTES = 64 << 20
"""A file may unpack to this size however small it is."""
_MOST_LABELS = 5_000_000
_MOST_STREAMED_LABELS = 50_000
"""A stream holds every label for each row of a chunk."""
_MOST_UNDOUBTED_LABELS = 50_000
_DISTINCT_SHARE_OF_IDS = 0.8
"""More names than `_MOST_UNDOUBTED_LABELS` are ids or text, if they are over this share of all their occurrences."""


@dataclass(frozen=True)
class Limits:
    """Sizes past which a file is refused, before it takes the memory."""

    line: int = 16_000_000
    """Characters in a line or a cell."""
    depth: int = 32
    """Levels of JSON."""
    features: int = 20_000_000
    """Columns of a sparse file, declared or implied by an index."""
    labels: int = _MOST_LABELS
    """Distinct labels."""
    unpacking: int = 250
    """How many times its packed size a file may unpack to, once that is over 64 MB."""

    @classmethod
    def of(cls, given: Mapping[str, float] | None) -> "Limits":
        """The default limits, but for those that the user has given by name."""
        check_type("limits", given, Mapping | None, 'a dictionary, such as {"line": 1e9}')
        given = given or {}
        for name, value in given.items():
            check_choice("The limit's name", name, [limit.name for limit in fields(cls)])
            if not isinstance(value, Real) or not 1 <= value < 2**62:
                raise InputError(f"The limit {name} is {value!r}. Give a number, 1 or more.")
        return cls(**{name: int(value) for name, value in given.items()})

    @property
    def insists_on_labels(self) -> bool:
        """Whether the user has set the limit on labels, and so vouches for a column that looks like something else."""
        return self.labels not in (_MOST_LABELS, _MOST_STREAMED_LABELS)

    def for_a_stream(self) -> "Limits":
        return self if self.insists_on_labels else replace(self, labels=_MOST_STREAMED_LABELS)

    def passed(self, name: str, finding: str) -> InputError:
        """The error for a file that is over the limit `name`. `finding` says where, and by how much."""
        return InputError(
            f"{finding}, over the limit of {getattr(self, name):,}. If that is right, raise it with --limit {name}=N."
        )

    def check_labels(self, place: str, names: Iterable[str], known: Collection[str] = ()) -> None:
        """Refuse the label `names` found at `place` if, with a model's `known` labels, they are too many.

        A model that is over the limit by itself was trained with a higher one, so then only the new names count.
        """
        earlier = set(known)
        count = len(set(names) - earlier)
        if len(earlier) <= self.labels:
            count += len(earlier)
        if count > self.labels:
            raise self.passed("labels", f"{place} makes {count:,} distinct labels")

    def check_names_recur(self, place: str, n_distinct: int, n_occurrences: int) -> None:
        """Refuse very many names at `place` of which nearly each is new. Nothing could be learnt of such labels."""
        are_nearly_all_new = n_distinct > max(_MOST_UNDOUBTED_LABELS, _DISTINCT_SHARE_OF_IDS * n_occurrences)
        if are_nearly_all_new and not self.insists_on_labels:
            raise InputError(
                f"{place} looks like free text or an id, not labels: {n_distinct:,} of its {n_occurrences:,} names are "
                "distinct. Choose another column, or insist with --limit labels=N."
            )

    def check_unpacking(self, source: str, packed: int, unpacked: int) -> None:
        """Refuse a file that grows too much when it is unpacked. Both sizes are in bytes."""
        if unpacked > max(_ALWAYS_UNPACKED_BYTES, self.unpacking * packed):
            raise self.passed("unpacking", f"{source} unpacks to {unpacked // max(packed, 1):,} times its size or more")


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. The fields down to `limits` are arguments of `labelwise.read`; None leaves a guess."""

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
        check_type("encoding", self.encoding, str | None, "a string")
        check_type("separator", self.separator, str | None, "a string")
        if self.header not in (None, True, False):
            raise wrong_type("header", self.header, "True or False")
        check_type("skip_rows", self.skip_rows, Real | None, "a number of lines")
        check_type("kinds", self.kinds, Mapping, 'a dictionary, such as {"zip": "category"}')
        if self.decimal:
            check_choice("--decimal", self.decimal, list(_DECIMAL_MARKS))
        if self.dates:
            check_choice("--dates", self.dates, ("dmy", "mdy"))
        if self.index_base not in (None, 0, 1) or (self.skip_rows or 0) < 0:
            raise InputError("--index-base takes 0 or 1, and --skip-rows a number of lines, 0 or more.")

    @property
    def decimal_mark(self) -> str | None:
        """The character that `decimal` names, if it is given."""
        return _DECIMAL_MARKS[self.decimal] if self.decimal else None

    def given(self, options: Iterable[str]) -> list[str]:
        """Those of the named fields that the user has set."""
        return [name for name in options if getattr(self, name) is not None]

    def for_a_frame(self) -> "ReadOptions":
        """These options without the ones that only a file can follow."""
        unset: dict[str, Any] = dict.fromkeys(FOR_FILES_ONLY)
        return replace(self, **unset)

    def looking_for(self, outputs: Any) -> "ReadOptions":
        """These options, told to expect the user's column of outputs, which helps to find the header and the sheet.

        That is done only if `outputs` is one plain name, and not a pattern or a list of several.
        """
        if isinstance(outputs, list | tuple) and len(outputs) == 1:
            outputs = outputs[0]
        is_plain_name = isinstance(outputs, str) and set(outputs).isdisjoint(",:*?[")
        return replace(self, names=(outputs,)) if is_plain_name else self
