"""Try the scorers with the decision rules on out-of-fold scores, and keep the best pair."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from labelwise.decisions.rules import Rule
from labelwise.losses.base import Loss
from labelwise.models.search.pick import CAUTION, Candidate, pick
from labelwise.runtime.arrays import Array
from labelwise.scorers.base import Trial
from labelwise.scorers.blend import blended
from labelwise.scorers.training import Training


@dataclass(frozen=True, kw_only=True)
class Attempt:
    """One scorer with one decision rule, and how they did on the compared rows."""

    trial: Trial
    rule: Rule
    tallies: Array
    """The loss's tally on each of a few parts of those rows."""

    def risk(self, loss: Loss) -> float:
        return loss.risk_of(self.tallies.sum(0))

    def as_candidate(self, loss: Loss, *, chosen: bool) -> Candidate:
        return Candidate(scorer=self.trial.title, rule=self.rule.describe(), loss=self.risk(loss), chosen=chosen)


AnyAttempt = TypeVar("AnyAttempt", bound=Attempt)


class Judge(ABC, Generic[AnyAttempt]):
    """The part of the search that differs between labels and targets: which rules there are, and how they are tried."""

    training: Training
    loss: Loss
    rule_caution: float
    """The standard errors by which a later rule must beat the first."""

    @property
    def blends_robustly(self) -> bool:
        """Whether a blend should have the least absolute error, and not the least squared error."""
        return False

    @abstractmethod
    def try_every_rule(self, trial: Trial) -> list[AnyAttempt]:
        """The trial with each rule that suits the loss."""

    @abstractmethod
    def try_as_rival(self, trial: Trial, leader: AnyAttempt) -> AnyAttempt:
        """The trial with the one rule by which it challenges the leader."""


def choose(judge: Judge[AnyAttempt], trials: Sequence[Trial]) -> tuple[AnyAttempt, list[Candidate]]:
    """The winning pair of a scorer and a rule, and the list of all pairs that were tried.

    The favourite is the blend of the trials or, with nothing to blend, the first trial. It gets every rule. Each other
    trial then gets one rule, and wins only if it clearly beats the favourite's best.
    """
    blendable = [trial for trial in trials if not trial.runner_up]
    if len(blendable) > 1:
        trials = [blended(judge.training, blendable, robust=judge.blends_robustly), *trials]
    favourite, *others = trials
    attempts = judge.try_every_rule(favourite)
    leader = _best(judge.loss, attempts, judge.rule_caution)
    rivals = [judge.try_as_rival(trial, leader) for trial in others]
    winner = _best(judge.loss, [leader, *rivals], CAUTION)
    candidates = [attempt.as_candidate(judge.loss, chosen=attempt is winner) for attempt in (*attempts, *rivals)]
    return winner, candidates


def with_best_rule(judge: Judge[AnyAttempt], trial: Trial) -> AnyAttempt:
    return _best(judge.loss, judge.try_every_rule(trial), judge.rule_caution)


def _best(loss: Loss, attempts: Sequence[AnyAttempt], caution: float) -> AnyAttempt:
    return attempts[pick(loss, [attempt.tallies for attempt in attempts], caution)]
