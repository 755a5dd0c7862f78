"""Data in pieces. Code that needs only a summary of each piece then runs alike on one machine and on many.

A warning given on a worker would be lost, so a task that warns returns a `Warned`: its result with the messages.
"""

import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import getitem
from typing import Any, Generic, TypeVar

from labelwise.errors import LabelwiseWarning, Warned, warn, warned
from labelwise.runtime.extras import import_extra
from labelwise.runtime.parallel import Configured

Piece = TypeVar("Piece")
Result = TypeVar("Result")
Share = TypeVar("Share")
_FAN_IN = 8
"""How many summaries one task adds up."""
_PIECES_AT_A_TIME = 16


class Pieces(ABC, Generic[Piece]):
    """Data in one or more pieces, wherever they are."""

    @abstractmethod
    def each(self, summarise: Callable[[Piece], Result]) -> list[Result]:
        """Each piece's summary, computed now and brought here."""

    @abstractmethod
    def map(self, change: Callable[[Piece], Result]) -> "Pieces[Result]":
        """The changed pieces, which stay where they are."""


@dataclass(frozen=True)
class Whole(Pieces[Piece]):
    """One piece, in memory."""

    piece: Piece

    def each(self, summarise: Callable[[Piece], Result]) -> list[Result]:
        return [summarise(self.piece)]

    def map(self, change: Callable[[Piece], Result]) -> "Whole[Result]":
        return Whole(change(self.piece))


class Parts(Pieces[Piece]):
    """Pieces that Dask makes on its workers, and can make again if one dies.

    Each call that brings results back may compute the pieces anew, and after a shuffle their rows then come in another
    order. So whatever must line up row by row has to come from one call.
    """

    def __init__(self, pieces: Sequence[Any], warnings_given: set[str] | None = None) -> None:
        self.pieces = list(pieces)
        self._warnings_given = set() if warnings_given is None else warnings_given
        """The workers' warnings that the caller has had, as every pass brings them again."""

    def __len__(self) -> int:
        return len(self.pieces)

    def map(self, change: Callable[[Piece], Result]) -> "Parts[Result]":
        shared = _shared_node(change)
        return Parts([later(Configured.run, shared, piece) for piece in self.pieces], self._warnings_given)

    def numbered(self, change: Callable[[Piece, int], Result]) -> "Parts[Result]":
        """As `map`, but `change` also gets each piece's position."""
        shared = _shared_node(change)
        pieces = [later(Configured.run, shared, piece, number) for number, piece in enumerate(self.pieces)]
        return Parts(pieces, self._warnings_given)

    def only(self, numbers: Iterable[int]) -> "Parts[Piece]":
        """The pieces at these positions."""
        return Parts([self.pieces[number] for number in numbers], self._warnings_given)

    def regrouped(
        self, deal: Callable[[Piece, int], Sequence[Share]], n_groups: int, join: Callable[..., Result]
    ) -> "Parts[Result]":
        """A piece for each group. `deal` gives a numbered piece's share for every group; `join` gets one group's."""
        dealt = self.numbered(deal).pieces
        groups = [[later(getitem, shares, group) for shares in dealt] for group in range(n_groups)]
        return Parts([later(join, *shares) for shares in groups], self._warnings_given)

    def each(self, summarise: Callable[[Piece], Result]) -> list[Result]:
        return self._computed(self.map(summarise).pieces)

    def first(self, summarise: Callable[[Piece], Result]) -> Result:
        """The summary of the first piece alone."""
        return self.only([0]).each(summarise)[0]

    def one_by_one(self, summarise: Callable[[Piece], Result]) -> Iterator[Result]:
        """Yield each piece's summary, computing only a few at a time, as they may be too large to hold together."""
        for start in range(0, len(self), _PIECES_AT_A_TIME):
            stop = min(start + _PIECES_AT_A_TIME, len(self))
            yield from self.only(range(start, stop)).each(summarise)

    def total(self, summarise: Callable[[Piece], tuple[Any, ...]]) -> tuple[Any, ...]:
        """The summaries added up term by term, on the workers and in a fixed order."""
        terms = self.map(summarise).pieces
        while len(terms) > 1:
            terms = [later(_added, *terms[start : start + _FAN_IN]) for start in range(0, len(terms), _FAN_IN)]
        (total,) = self._computed(terms)
        return tuple(total)

    def kept(self) -> "Parts[Piece]":
        """The same pieces, held by the workers, who spill what does not fit. With no cluster nothing is held."""
        try:
            _distributed().default_client()
        except ValueError:
            return self
        with _allowing_large_graphs():
            return Parts(_dask().persist(*self.pieces), self._warnings_given)

    def delayed(self) -> list[Any]:
        """The pieces as Dask's delayed objects, for the user to compute. Their warnings then go to Dask's client."""
        return [_dask().delayed(_announced)(piece) for piece in self.pieces]

    def _computed(self, pieces: list[Any]) -> list[Any]:
        """The results of these tasks, computed now. Their warnings are given here, each only once."""
        with _allowing_large_graphs():
            outcomes = _dask().compute(*pieces)
        return [_unwrapped(outcome, self._warn_once) for outcome in outcomes]

    def _warn_once(self, message: str) -> None:
        if message not in self._warnings_given:
            self._warnings_given.add(message)
            warn(message)


def later(function: Callable[..., Any], *arguments: Any) -> Any:
    """A Dask task for `function(*arguments)`. Its result carries its warnings, and those of the tasks it needs."""
    return _dask().delayed(_carrying_warnings)(function, *arguments)


def _carrying_warnings(function: Callable[..., Any], *arguments: Any) -> Any:
    """The function's result; as a `Warned` if it, or a task that made one of its arguments, gave warnings."""

    def run() -> Any:
        return function(*(_unwrapped(argument, warn) for argument in arguments))

    outcome = warned(run)
    return outcome if outcome.messages else outcome.result


def _unwrapped(outcome: Any, tell: Callable[[str], None]) -> Any:
    """A task's result, out of its `Warned` if it came in one. `tell` is called with each of the warnings."""
    if not isinstance(outcome, Warned):
        return outcome
    for message in outcome.messages:
        tell(message)
    return outcome.result


def _announced(outcome: Any) -> Any:
    """A task's result. Any warnings that came with it go to Dask's client."""
    return _unwrapped(outcome, lambda message: _distributed().warn(message, LabelwiseWarning))


def _shared_node(function: Callable[..., Any]) -> Any:
    """One node of the graph for all pieces, so that what the function holds is sent once."""
    return _dask().delayed(Configured(function), name=f"function-{uuid.uuid4().hex}", traverse=False)


def _added(*summaries: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(sum(terms) for terms in zip(*summaries, strict=True))


def _allowing_large_graphs() -> Any:
    """A context in which Dask does not warn of a large graph.

    A model's weights go in the graph on purpose: Dask can then send them again after a failure.
    """
    _distributed()  # If it were first imported inside the setting, the setting's end would delete all its defaults.
    return _dask().config.set({"distributed.admin.large-graph-warning-threshold": "100 GB"})


def _dask() -> Any:
    return import_extra("dask", "dask", "Partitioned data")


def _distributed() -> Any:
    return import_extra("distributed", "dask", "Partitioned data")
