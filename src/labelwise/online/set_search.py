"""A bandit's search for label sets that are ever exactly right, under a loss that tells it nothing else.

A ring is all the sets that differ from one set, its centre, in just so many labels, its radius. The centres are the
empty set and the sets found so far. Each ring has an estimate of how often a try there finds a new set, which starts
higher for a small ring near a common set. The search draws from the best ring.
"""

from dataclasses import dataclass
from math import comb

import numpy as np
from scipy import special

from labelwise.errors import require
from labelwise.online.policies import N_FOUND_SETS, Shortlist
from labelwise.runtime.arrays import Array
from labelwise.runtime.stored import stored

_MOST_LABELS_IN_A_SET = 12
_MOST_CHANGES_TO_A_FOUND_SET = 2
_FALL_PER_LABEL = 0.7
"""At first, a ring is thought to hold this times as many of the true sets as the ring inside it."""
_SHARE_BESIDE_THE_COMMONEST = 0.5
"""And this share of the rows is thought to be one label away from the commonest set found."""
_PRIOR_FINDS = 3
"""That first guess counts for as much as the tries that would find so many sets."""
_TRIES_PER_SET = 15
"""A set that has been tried this often in vain is worth half as much to find, as it is then likely to be rare."""
_SHARE_UNTIL_A_FIND = 0.9
_MOST_SHARE = 0.8
_ROUNDS_PER_PAIR_OF_LABELS = 10
_MOST_SEARCHING_ROUNDS = 2000


@dataclass(frozen=True)
class Ring:
    """One of the sets that differ from `centre` in just `radius` labels is drawn, each as likely as the next."""

    centre: Array
    radius: int

    def draw(self, rng: np.random.Generator) -> Array:
        labels = self.centre.copy()
        labels[rng.choice(len(labels), self.radius, replace=False)] ^= True
        return labels

    def probability(self, labels: Array) -> float:
        is_in_ring = np.sum(labels != self.centre) == self.radius
        return 1 / comb(len(labels), self.radius) if is_in_ring else 0.0


@stored("online.set_search")
@dataclass
class SetSearch:
    """Each array is centres x radii. The first centre is the empty set, and the others are the shortlist's places."""

    tries: Array
    finds: Array

    def __post_init__(self) -> None:
        require(self.tries.ndim == 2 and self.finds.shape == self.tries.shape, "tries and finds for each ring")

    @classmethod
    def new(cls, n_labels: int) -> "SetSearch":
        return cls(np.zeros(cls.shape(n_labels)), np.zeros(cls.shape(n_labels)))

    @staticmethod
    def shape(n_labels: int) -> tuple[int, int]:
        return 1 + N_FOUND_SETS, 1 + min(n_labels, _MOST_LABELS_IN_A_SET)

    @staticmethod
    def share(shortlist: Shortlist, n_rounds: int) -> float:
        """The chance with which a round goes to the search. It stays high for longer if there are many labels."""
        n_found, n_labels = shortlist.sets.shape
        if n_found == 0:
            return _SHARE_UNTIL_A_FIND
        searching_rounds = min(_ROUNDS_PER_PAIR_OF_LABELS * n_labels**2, _MOST_SEARCHING_ROUNDS)
        return float(min((searching_rounds / (n_rounds + 1)) ** 2, _MOST_SHARE))

    def best_ring(self, shortlist: Shortlist) -> Ring:
        """The ring in which a try is likeliest to find a new set, weighed by how common that set could still be."""
        centres = _centres(shortlist)
        tries = self.tries[: len(centres)]
        n_sets = special.binom(centres.shape[1], np.arange(tries.shape[1]))
        prior_rates = _prior_shares(shortlist.worth, n_radii=tries.shape[1]) / n_sets
        rates = prior_rates * (_PRIOR_FINDS + self.finds[: len(centres)]) / (_PRIOR_FINDS + prior_rates * tries)
        values = rates / (_TRIES_PER_SET + tries / n_sets)
        centre, radius = np.unravel_index(values.argmax(), values.shape)
        return Ring(centres[centre], int(radius))

    def record(self, shortlist: Shortlist, played: Array, *, was_right: bool, searched: float) -> None:
        """Count an answer in every ring that holds it. `searched` is the chance that the search was behind it."""
        radii = np.sum(_centres(shortlist) != played, axis=1)
        is_listed = (radii[1:] == 0).any()
        centres = np.flatnonzero(radii < self.tries.shape[1])
        # Answering with a known set says nothing of its rings, unless the search wasted a try on it.
        self.tries[centres, radii[centres]] += searched if is_listed else 1
        self.finds[centres, radii[centres]] += was_right and not is_listed

    def forget(self, place: int) -> None:
        """Start afresh around a set that has just taken this place on the shortlist."""
        self.tries[1 + place] = 0
        self.finds[1 + place] = 0


def _centres(shortlist: Shortlist) -> Array:
    return np.vstack([np.zeros(shortlist.sets.shape[1], bool), shortlist.sets])


def _prior_shares(worth: Array, n_radii: int) -> Array:
    """Centres x radii: a first guess at the share of the rows whose true set is in the ring."""
    radii = np.arange(n_radii)
    falling = _FALL_PER_LABEL ** np.abs(radii - 1)
    is_near = (radii >= 1) & (radii <= _MOST_CHANGES_TO_A_FOUND_SET)
    relative_worth = worth / worth.max(initial=1e-9)
    around_found = _SHARE_BESIDE_THE_COMMONEST * np.outer(relative_worth, falling * is_near)
    return np.vstack([(1 - _FALL_PER_LABEL) * falling, around_found])
