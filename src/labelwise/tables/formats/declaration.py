"""What a file format declares about itself."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from labelwise.tables.formats.chunks import Chunks
from labelwise.tables.formats.source import Source


@dataclass(frozen=True, kw_only=True)
class Format:
    """A reader, and the signs by which its files are known.

    The signs are listed from the strongest to the weakest, and the format with the strongest sign reads the file.
    A format needs none of them: it is then read only when `--format` names it.
    """

    title: str
    """What messages call a file of this format."""
    read: Callable[[Source], Chunks]
    """The reader. It may use `grid.read_grid` for rows of cells, or `chunks.chunks` for rows of any other shape."""

    first_bytes: tuple[bytes, ...] = ()
    """A binary format's files start with one of these."""
    is_certain: Callable[[Source], bool] | None = None
    """Whether the start of the text, `source.head`, shows this format so plainly that the file's name is overruled."""
    suffixes: tuple[str, ...] = ()
    """In lower case, with the dot."""
    is_likely: Callable[[Source], bool] | None = None
    """Whether the start of the text suggests this format, for a file whose name says nothing."""

    aliases: tuple[str, ...] = ()
    """Further names that `--format` takes for it."""
    exclusive_options: tuple[str, ...] = ()
    """Fields of `ReadOptions` that mean nothing to formats which do not list them. Giving one there is warned of."""
    companion: Callable[[Path], Path | None] | None = None
    """For a file's path, the other file that the reader would open, if it exists. No output may overwrite it."""
