"""What a user may say about a file, where the reader would otherwise guess."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None
    chunk_rows: int | None = None
