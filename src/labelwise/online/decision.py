"""`Decision`: what a bandit answered, with all that it needs to learn from that answer later."""

import json
import math
from dataclasses import asdict, dataclass

import numpy as np

from labelwise.errors import InputError
from labelwise.runtime.arrays import Array


@dataclass(frozen=True)
class Decision:
    """An answer of `BanditClassifier.choose` that waits for its loss. It can be pickled, or sent as JSON.

    Parameters
    ----------
    id : int
        Its number among the bandit's decisions, from 0.
    labels : array of shape (n_labels,)
        The answer: 1 for each label that was chosen, and 0 for the others.
    probability : float
        The chance with which just these labels were chosen, given everything before. Off-policy evaluation needs it.
    features : tuple of two arrays
        The row's hashed positions, and their values.
    credit : array of shape (3,)
        The chance that each of the bandit's policies was behind the choice.

    Examples
    --------
    >>> from labelwise.online import BanditClassifier, Decision
    >>> bandit = BanditClassifier(n_labels=3)
    >>> text = bandit.choose("card declined").to_json()
    >>> decision = Decision.from_json(text)
    >>> decision.id, decision.labels.shape
    (0, (3,))
    >>> bandit.observe(decision, 0.5)
    """

    id: int
    labels: Array
    probability: float
    features: tuple[Array, Array]
    credit: Array

    def to_json(self) -> str:
        """The decision as a JSON object. A gap in the features is written as null."""
        return json.dumps(asdict(self), default=_as_list)

    @classmethod
    def from_json(cls, text: str) -> "Decision":
        """Read a decision back.

        Parameters
        ----------
        text : str
            What `to_json` returned.
        """
        try:
            fields = json.loads(text)
            buckets, values = fields["features"]
            return cls(
                id=fields["id"],
                labels=np.array(fields["labels"], np.int64),
                probability=fields["probability"],
                features=(np.array(buckets, np.int64), np.array(values, float)),
                credit=np.array(fields["credit"], float),
            )
        except (ValueError, LookupError, TypeError, OverflowError) as error:
            raise InputError(f"This is not a decision ({error!r}). Give the text that to_json returned.") from None


def _as_list(array: Array) -> list[float | None]:
    """The values of a vector, with None for NaN."""
    return [None if math.isnan(value) else value for value in array.tolist()]
