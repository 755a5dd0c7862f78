"""The experts that `AgnosticOnline` weighs, listed one by one or merged by state.

An expert runs a copy of an online learner, overrides its answer in a few rounds, and trains it on its own output. Its
script says which rounds, and with which labels. It never sees a true label, so experts whose copies are in one state,
with as many overrides spent, have the same futures. Merging keeps one weight for all of those.

A batch has one expert for every script. A deterministic learner needs one batch, and a randomised one several. Labels
go by their code, which is their position in the list of labels.

This is Algorithm 6 of Raman, Subedi and Tewari, A Characterization of Multilabel Learnability.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations, compress, product
from math import comb, log
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from labelwise.runtime.arrays import Array
from labelwise.runtime.compiling import kernel

DROPPED = -1
"""In place of a state: the experts are given up, as no hypothesis fits what they have said."""
_REMEMBERED_STEPS = 256
"""The rounds' moves that merged experts keep for reuse, before they forget them all."""

Script: TypeAlias = dict[int, int]
"""The code of the label to say, for each round that is overridden."""
StateKey: TypeAlias = tuple[int, Hashable, int]
"""What merged experts share: their batch, their learner's state, and the number of overrides spent."""


@lru_cache(maxsize=1024)
def n_scripts(rounds: int, overrides: int, n_labels: int) -> int:
    """The number of ways to pick at most `overrides` of the rounds, and one of `n_labels` labels for each."""
    return sum(comb(rounds, count) * n_labels**count for count in range(min(overrides, rounds) + 1))


@dataclass(frozen=True)
class Step:
    """One round, as a list of moves. In a move, some experts say one label and go from one state to another."""

    sources: Array
    """Each move's position among the states before the round."""
    targets: Array
    """Each move's position among `states`, or `DROPPED`."""
    labels: Array
    """The code of the label that each move says."""
    spent: Array
    """For merged experts, the overrides spent once each move is made."""
    states: Any
    """The states after the round."""


class Experts(ABC):
    """All the experts over `horizon` rounds that override at most `overrides` of them.

    `code` gives a label's position in `labels`. With `drop`, an expert is dropped once its copy of the learner is not
    `realizable`, which means that no hypothesis fits all that it was trained on.
    """

    states: Any
    """What carries a weight: each expert, or each state that merged experts are in."""

    def __init__(
        self, labels: Sequence[Any], code: Callable[[Any], int], *, horizon: int, overrides: int, drop: bool
    ) -> None:
        self.labels = labels
        self.code = code
        self.horizon = horizon
        self.overrides = overrides
        self.drop = drop

    @abstractmethod
    def start(self, new_learner: Callable[[int], Any], n_batches: int) -> None:
        """Set the states before the first round. `new_learner(batch)` gives a fresh copy of the learner."""

    @abstractmethod
    def step(self, x: Any, round_number: int) -> Step:
        """The moves on the point `x` in this round. Call it once a round, as it may train the copies in place."""

    @abstractmethod
    def log_futures(self, step: Step, round_number: int) -> Array | float:
        """For each move of this round, the log of the number of ways in which its scripts can go on.

        A merged weight counts scripts only up to this round, so it must be multiplied by that number. A listed expert
        has one way.
        """


class LiteralExperts(Experts):
    """Experts listed one by one. Each state is a pair of a script and its own copy of the learner."""

    def start(self, new_learner: Callable[[int], Any], n_batches: int) -> None:
        """Give every script of every batch a fresh copy of the learner."""
        self.states = [(script, new_learner(batch)) for batch in range(n_batches) for script in self._scripts()]

    def step(self, x: Any, round_number: int) -> Step:
        """One move for each expert: it says its script's label or else its copy's, and trains its copy on that."""
        said = []
        is_kept = []
        for script, learner in self.states:
            prediction = learner.predict_one(x)
            code = script[round_number] if round_number in script else self.code(prediction)
            learner.learn_one(x, self.labels[code])
            said.append(code)
            is_kept.append(not self.drop or learner.realizable)
        return Step(
            sources=np.arange(len(said)),
            targets=np.where(is_kept, np.cumsum(is_kept) - 1, DROPPED),
            labels=np.array(said),
            spent=np.zeros(0),
            states=list(compress(self.states, is_kept)),
        )

    def log_futures(self, step: Step, round_number: int) -> float:
        """Log 1, as a listed expert's script is whole, and can go on in just one way."""
        return 0.0

    def _scripts(self) -> Iterator[Script]:
        """Every script, those with the fewest overrides first."""
        for count in range(self.overrides + 1):
            for rounds in combinations(range(self.horizon), count):
                for codes in product(range(len(self.labels)), repeat=count):
                    yield dict(zip(rounds, codes, strict=True))


@dataclass(frozen=True, eq=False)
class _States:
    """The states of merged experts, with a learner for each. It hashes by identity, which makes it a quick key."""

    learners: dict[StateKey, Any]

    def __len__(self) -> int:
        return len(self.learners)


class _Move(NamedTuple):
    """One thing that the experts in a state can do in a round."""

    code: int
    """The label that they say."""
    spent: int
    """The overrides that they have then spent."""
    trained: Any
    """A copy of their learner, trained on that label."""


class MergedExperts(Experts):
    """Experts that share a weight while they are in one state.

    A state's weight is the sum over all scripts for the rounds *so far* that lead to it. The ways in which those
    scripts can go on are counted, and never listed.
    """

    def start(self, new_learner: Callable[[int], Any], n_batches: int) -> None:
        """Begin with one state for each batch: a fresh learner, with no override spent."""
        learners = [new_learner(batch) for batch in range(n_batches)]
        self.states = _States({(batch, learner.state, 0): learner for batch, learner in enumerate(learners)})
        # The states soon settle, and then a point that comes back needs no new work.
        self._known: dict[frozenset[StateKey], _States] = {}
        self._steps: dict[tuple[_States, Any], Step] = {}

    def step(self, x: Any, round_number: int) -> Step:
        """The moves from the present states on the point `x`. They are reused if both were met together before."""
        point = x if isinstance(x, int) else object()  # Any other kind of point is taken to be new.
        key = self.states, point
        if key not in self._steps:
            if len(self._steps) >= _REMEMBERED_STEPS:
                self._steps = {}
                self._known = {}
            self._steps[key] = self._new_step(x)
        return self._steps[key]

    def log_futures(self, step: Step, round_number: int) -> Array:
        """For each move, the log of the number of ways to spend its remaining overrides in the remaining rounds."""
        rounds_left = self.horizon - round_number - 1
        by_overrides_spent = [
            log(n_scripts(rounds_left, self.overrides - spent, len(self.labels))) for spent in range(self.overrides + 1)
        ]
        return np.array(by_overrides_spent)[step.spent]

    def _new_step(self, x: Any) -> Step:
        """Work out every move from the present states on the point `x`, and the states that they lead to."""
        moves = []
        reached: dict[StateKey, Any] = {}
        for source, ((batch, _, spent_before), learner) in enumerate(self.states.learners.items()):
            for code, spent, trained in self._moves_from(learner, spent_before, x):
                key = batch, trained.state, spent
                moves.append((source, key, code, spent))
                if not self.drop or trained.realizable:
                    reached[key] = trained
        # Reuse the object for a set of states that was met before, so that the steps from it are found again.
        states = self._known.setdefault(frozenset(reached), _States(reached))
        states.learners.update(reached)
        position = {key: at for at, key in enumerate(states.learners)}
        sources, keys, codes, spent_after = zip(*moves, strict=True)
        return Step(
            sources=np.array(sources),
            targets=np.array([position.get(key, DROPPED) for key in keys]),
            labels=np.array(codes),
            spent=np.array(spent_after),
            states=states,
        )

    def _moves_from(self, learner: Any, spent: int, x: Any) -> Iterator[_Move]:
        """The moves from one state: to say the learner's answer, or any label if an override is left to spend."""
        asked = deepcopy(learner)  # Even predicting may change a learner.
        choices = [(self.code(asked.predict_one(x)), spent)]
        if spent < self.overrides:  # An override counts even if it agrees with the learner.
            choices += [(code, spent + 1) for code in range(len(self.labels))]
        for code, spent_after in choices:
            trained = deepcopy(asked)
            trained.learn_one(x, self.labels[code])
            yield _Move(code, spent_after, trained)


@kernel
def log_weights_by_state(log_weights: Array, targets: Array, n_states: int) -> Array:
    """For each state, the log of the summed weights of the moves into it. `targets` has each move's new state."""
    largest = np.full(n_states, -np.inf)  # It is taken out of each sum, so that nothing underflows.
    for move, target in enumerate(targets):
        if target != DROPPED:
            largest[target] = max(largest[target], log_weights[move])
    sums = np.zeros(n_states)
    for move, target in enumerate(targets):
        if target != DROPPED:
            sums[target] += np.exp(log_weights[move] - largest[target])
    return np.asarray(largest + np.log(sums))
