"""What a user says of the search: how hard it tries, and with what."""

from dataclasses import dataclass, field
from typing import Any

from labelwise.errors import check_choice


@dataclass(frozen=True, kw_only=True)
class Effort:
    judged_rows: int
    """About how many rows get out-of-fold scores, if there are that many."""
    work: float
    """How much each scorer may spend; 0 for linear scorers only."""

    @classmethod
    def named(cls, name: str) -> "Effort":
        check_choice("effort", name, list(_EFFORTS))
        return _EFFORTS[name]


_EFFORTS = {
    "fast": Effort(judged_rows=2500, work=0),
    "balanced": Effort(judged_rows=20_000, work=1),
    "best": Effort(judged_rows=100_000, work=6),
}


@dataclass(frozen=True, kw_only=True)
class SearchOptions:
    """An estimator's arguments, once they are checked."""

    effort: Effort
    estimators: list[Any] = field(default_factory=list)
    descriptions: dict[str, str] = field(default_factory=dict)
    """A text for some of the labels, by name."""
    max_bytes: float | None = None
    """The most that the model's file may take."""
    seed: int = 0
    n_jobs: int | None = None
