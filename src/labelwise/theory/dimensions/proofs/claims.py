"""The forms in which a proof states its result."""

from typing import NamedTuple

from labelwise.theory.dimensions.results import Excerpt, Unrealisable


class Claim(NamedTuple):
    """That a dimension lies from `lower` to `upper`."""

    lower: float
    upper: float
    proof: str
    """Why it is no more than `upper`."""
    excerpt: Excerpt
    """A part of the class whose dimension is `shown_size(lower)`."""


class HellyClaim(NamedTuple):
    """That no unrealisable sample whose proper parts are all realisable is larger than this one."""

    sample: Unrealisable
    proof: str
