"""What the user chose for a server. It travels to the workers as JSON."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

TOKEN_VARIABLE = "LABELWISE_TOKEN"
MOST_TOP = 1000
MOST_QUANTILES = 99
_MOST_EXPLAINED_ROWS = 100
_MOST_EXPLAINED_BYTES = 200_000


class RequestLimits(NamedTuple):
    rows: int
    bytes: int


@dataclass(frozen=True, kw_only=True)
class Settings:
    model_path: str
    trusted: Sequence[str] = ()
    embed: str | None = None
    loss: str | None = None
    """As FILE.py:FUNCTION."""
    max_rows: int = 1000
    max_bytes: int = 4_000_000
    delta: float = 0.05
    """The chance of ever raising a false alarm of drift, over all the workers together."""
    workers: int = 1
    last_good_path: str | None = None
    """Where workers keep a copy of the model that they serve, for one that starts while the file is damaged."""

    @property
    def predict_limits(self) -> RequestLimits:
        return RequestLimits(self.max_rows, self.max_bytes)

    @property
    def explain_limits(self) -> RequestLimits:
        """These are lower, as a row is scored again for each of its words."""
        return RequestLimits(min(self.max_rows, _MOST_EXPLAINED_ROWS), min(self.max_bytes, _MOST_EXPLAINED_BYTES))
