"""The experts of RST's Algorithm 6, listed one by one or merged by state.

An expert runs a copy of the learner, overrides its answer in a few rounds, and trains it on its own output. It never
sees a true label, so experts whose copies are in one state, with as many overrides spent, have the same futures.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations, product
from math import comb, inf, log
from typing import Any

import numpy as np

from labelwise.runtime.arrays import Array
from labelwise.runtime.compiling import kernel

_REMEMBERED_STEPS = 256


@lru_cache(maxsize=1024)
def n_scripts(rounds: int, overrides: int, n_labels: int) -> int:
    """The ways to override at most this many of the rounds."""
    return sum(comb(rounds, count) * n_labels**count for count in range(min(overrides, rounds) + 1))


@dataclass(frozen=True)
class Step:
    """One round. Each entry is a group of experts that moves from one state to the next while saying one label."""

    sources: Array
    targets: Array
    """-1 where the group is dropped."""
    labels: Array
    spent: Array
    states: Any


class Experts:
    """`code` gives a label's position in `labels`."""

    states: Any

    def __init__(
        self, labels: Sequence[Any], code: Callable[[Any], int], horizon: int, overrides: int, drop: bool
    ) -> None:
        self.labels, self.code, self.horizon, self.overrides, self.drop = labels, code, horizon, overrides, drop

    def step(self, x: Any, t: int) -> Step:
        raise NotImplementedError

    def log_futures(self, step: Step, t: int) -> Array | float:
        """How many experts each entry stands for, per unit of weight."""
        return 0.0


class LiteralExperts(Experts):
    def start(self, copy_for: Callable[[int], Any], n_batches: int) -> None:
        self.states = [(script, copy_for(batch)) for batch in range(n_batches) for script in self._scripts()]

    def step(self, x: Any, t: int) -> Step:
        """It trains the copies in place, so it is called once a round."""
        said, kept = [], []
        for script, learner in self.states:
            own = learner.predict_one(x)
            said.append(script[t] if t in script else self.code(own))
            learner.learn_one(x, self.labels[said[-1]])
            kept.append(not self.drop or learner.realizable)
        states = [state for state, keep in zip(self.states, kept, strict=True) if keep]
        return Step(np.arange(len(said)), np.where(kept, np.cumsum(kept) - 1, -1), np.array(said), np.zeros(0), states)

    def _scripts(self) -> Iterator[dict[int, int]]:
        for count in range(self.overrides + 1):
            for rounds in combinations(range(self.horizon), count):
                for labels in product(range(len(self.labels)), repeat=count):
                    yield dict(zip(rounds, labels, strict=True))


@dataclass(frozen=True, eq=False)
class _States:
    """Keyed by batch, the learner's state and the overrides spent."""

    learners: dict[tuple[int, Hashable, int], Any]

    def __len__(self) -> int:
        return len(self.learners)


class MergedExperts(Experts):
    def start(self, copy_for: Callable[[int], Any], n_batches: int) -> None:
        learners = {(batch, (own := copy_for(batch)).state, 0): own for batch in range(n_batches)}
        self.states = _States(learners)
        # The states soon settle, and then a point that comes back needs no new work.
        self._known: dict[frozenset[Any], _States] = {}
        self._steps: dict[tuple[_States, Any], Step] = {}

    def step(self, x: Any, t: int) -> Step:
        key = self.states, x if isinstance(x, int) else object()
        if key not in self._steps:
            if len(self._steps) >= _REMEMBERED_STEPS:
                self._steps, self._known = {}, {}
            self._steps[key] = self._new_step(x)
        return self._steps[key]

    def log_futures(self, step: Step, t: int) -> Array:
        counts = (
            n_scripts(self.horizon - t - 1, self.overrides - j, len(self.labels)) for j in range(self.overrides + 1)
        )
        return np.array([log(count) if count else -inf for count in counts])[step.spent]

    def _new_step(self, x: Any) -> Step:
        moves, learners = [], {}
        for source, ((batch, _, spent), before) in enumerate(self.states.learners.items()):
            learner = deepcopy(before)
            overrides = [(label, spent + 1) for label in range(len(self.labels)) if spent < self.overrides]
            for label, now in ((self.code(learner.predict_one(x)), spent), *overrides):
                after = deepcopy(learner)
                after.learn_one(x, self.labels[label])
                moves.append((source, key := (batch, after.state, now), label, now))
                if not self.drop or after.realizable:
                    learners[key] = after
        states = self._known.setdefault(frozenset(learners), _States(learners))
        states.learners.update(learners)
        position = {key: at for at, key in enumerate(states.learners)}
        rows = np.array([(source, position.get(key, -1), label, now) for source, key, label, now in moves])
        return Step(*np.ascontiguousarray(rows.T), states)  # type: ignore[call-arg]


@kernel
def gathered(log_weights: Array, targets: Array, n_states: int) -> Array:
    """The log of the summed weight that arrives in each state."""
    tops, sums = np.full(n_states, -np.inf), np.zeros(n_states)
    for at in range(len(targets)):
        if targets[at] >= 0:
            tops[targets[at]] = max(tops[targets[at]], log_weights[at])
    for at in range(len(targets)):
        if targets[at] >= 0:
            sums[targets[at]] += np.exp(log_weights[at] - tops[targets[at]])
    return np.asarray(tops + np.log(sums))
