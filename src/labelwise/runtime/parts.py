"""Data in pieces. Code that needs only a summary of each piece then runs alike on one machine and on many."""

import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from labelwise.runtime.extras import import_extra

Piece = TypeVar("Piece")
Result = TypeVar("Result")
_FAN_IN = 8


class Pieces(ABC, Generic[Piece]):
    @abstractmethod
    def each(self, summarise: Callable[[Piece], Result]) -> list[Result]: ...

    @abstractmethod
    def map(self, change: Callable[[Piece], Result]) -> "Pieces[Result]": ...


@dataclass(frozen=True)
class Whole(Pieces[Piece]):
    """One piece, in memory."""

    piece: Piece

    def each(self, summarise: Callable[[Piece], Result]) -> list[Result]:
        return [summarise(self.piece)]

    def map(self, change: Callable[[Piece], Result]) -> "Whole[Result]":
        return Whole(change(self.piece))


class Parts(Pieces[Piece]):
    """Pieces that Dask makes on its workers, and can make again if one dies."""

    def __init__(self, pieces: Sequence[Any]) -> None:
        self.pieces = list(pieces)

    def __len__(self) -> int:
        return len(self.pieces)

    def map(self, change: Callable[[Piece], Result]) -> "Parts[Result]":
        shared = _node(change)
        return Parts([later(_call, shared, piece) for piece in self.pieces])

    def numbered(self, change: Callable[[Piece, int], Result]) -> "Parts[Result]":
        shared = _node(change)
        return Parts([later(_call, shared, piece, number) for number, piece in enumerate(self.pieces)])

    def each(self, summarise: Callable[[Piece], Result]) -> list[Result]:
        return _computed(self.map(summarise).pieces)

    def first(self, summarise: Callable[[Piece], Result]) -> Result:
        return Parts[Piece](self.pieces[:1]).each(summarise)[0]

    def one_by_one(self, summarise: Callable[[Piece], Result]) -> Iterator[Result]:
        """For results that are too large to hold together."""
        for start in range(0, len(self), 2 * _FAN_IN):
            yield from Parts[Piece](self.pieces[start : start + 2 * _FAN_IN]).each(summarise)

    def total(self, summarise: Callable[[Piece], tuple[Any, ...]]) -> tuple[Any, ...]:
        """The summaries added up term by term, on the workers and in a fixed order."""
        terms = self.map(summarise).pieces
        while len(terms) > 1:
            terms = [later(_added, *terms[start : start + _FAN_IN]) for start in range(0, len(terms), _FAN_IN)]
        return tuple(_computed(terms)[0])

    def kept(self) -> "Parts[Piece]":
        """The same pieces, held by the workers, who spill what does not fit. With no cluster nothing is held."""
        try:
            import_extra("distributed", "dask", "Partitioned data").default_client()
        except ValueError:
            return self
        with _quietly():
            return Parts(_dask().persist(*self.pieces))


def later(function: Callable[..., Any], *arguments: Any) -> Any:
    return _dask().delayed(function)(*arguments)


@dataclass(frozen=True)
class _Boxed:
    function: Callable[..., Any]


def _node(function: Callable[..., Any]) -> Any:
    """One node of the graph for all pieces, so that what the function holds is sent once."""
    return _dask().delayed(_Boxed(function), name=f"function-{uuid.uuid4().hex}", traverse=False)


def _call(boxed: _Boxed, *arguments: Any) -> Any:
    return boxed.function(*arguments)


def _added(*summaries: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(sum(terms) for terms in zip(*summaries, strict=True))


def _computed(pieces: list[Any]) -> list[Any]:
    with _quietly():
        return list(_dask().compute(*pieces))


def _quietly() -> Any:
    """The weights go in the graph on purpose: Dask can then send them again after a failure."""
    return _dask().config.set({"distributed.admin.large-graph-warning-threshold": "100 GB"})


def _dask() -> Any:
    return import_extra("dask", "dask", "Partitioned data")
