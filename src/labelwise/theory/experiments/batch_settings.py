"""A small noisy problem for each of six algorithms, on which it succeeds and a plausible shortcut fails.

The algorithms are those for a batch of rows in Raman, Subedi and Tewari, A Characterization of Multilabel Learnability,
and are numbered as there. They are built from ERM (empirical risk minimisation), which picks the hypothesis with the
least loss on the training rows.

A predictor's risk is its expected loss. Its excess risk is how far that lies above the least risk in a class of
hypotheses. Every problem has just the points 0 to 3, so both are computed exactly.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from labelwise.models.per_label import PerLabel
from labelwise.runtime.arrays import Array
from labelwise.theory import ERM, Distribution, FiniteClass, sample_sizes
from labelwise.theory.classes.finite import Row
from labelwise.theory.reductions.cover import CoverAndSelect
from labelwise.theory.reductions.restriction import RegressionRestriction, Restriction
from labelwise.theory.sample_sizes import CoverSizes, finite_class

Predict: TypeAlias = Callable[[Array], Array]
"""From points to their predicted labels."""
Learn: TypeAlias = Callable[[Array, Array], Predict]
"""From training points and their labels to a predictor."""

DELTA = 0.1
"""The chance allowed that an algorithm misses what its theorem promises."""
_POINTS = np.arange(4)
_STEP = np.array([0, 0, 1, 1])
"""A label for each of the points. Every problem but the last is a noisy form of it."""
_STEP_AND_OPPOSITE = np.column_stack([_STEP, 1 - _STEP])
"""Points x 2: a pair of labels for each."""
_STUMPS = FiniteClass([flip ^ (level <= _POINTS) for level in range(4) for flip in (0, 1)])
"""The eight binary hypotheses that are 1 on one side of a threshold."""


@dataclass(frozen=True, kw_only=True)
class Setting:
    """One problem, with the paper's algorithm for it and the shortcut to compare it with."""

    name: str
    distribution: Distribution
    """Where the training rows are drawn from."""
    hypotheses: FiniteClass
    """The class whose least risk the learners are measured against."""
    loss: str
    epsilon: float
    """The excess risk that the theorem promises, with probability 1 - `DELTA`."""
    n_rows: int
    """The rows that the theorem asks for."""
    algorithm: Learn
    """The paper's algorithm."""
    shortcut: Learn
    """A learner that looks as good, but lacks something that the theorem needs."""
    shortcut_name: str
    """What the shortcut does differently, in a few words."""
    n_summed: int = 1
    """The paper sums the loss over this many outputs, where we take their mean."""

    def excess_risks(self, learn: Learn, n_rows: int, seeds: range) -> Array:
        """For each seed, the excess risk of what `learn` makes of a sample of `n_rows` rows."""
        members = [Row(index, labels) for index, labels in enumerate(self.hypotheses.table)]
        best = min(self.distribution.risk(member, self.loss) for member in members)
        risks = []
        for seed in seeds:
            X, y = self.distribution.sample(n_rows, seed)
            risks.append(self.distribution.risk(learn(X, y), self.loss))
        return np.array([self.n_summed * (risk - best) for risk in risks])


def settings() -> list[Setting]:
    """The six problems, in the order of the paper's algorithms."""
    return [_per_label(), _restriction(), _cover(), _per_target(), _regression_restriction(), _linf_cover()]


def _per_label() -> Setting:
    """Learn two labels under Hamming loss, with an ERM for each. The shortcut can only predict constants."""
    epsilon = 0.2
    constants = FiniteClass([[0, 0, 0, 0], [1, 1, 1, 1]])
    return Setting(
        name="Algorithm 1",
        distribution=_where_hamming_and_subset_disagree(),
        hypotheses=_STUMPS.product(_STUMPS),
        loss="hamming",
        epsilon=epsilon,
        n_rows=sample_sizes.per_label(finite_class(len(_STUMPS)), epsilon, DELTA, n_labels=2),
        algorithm=_fitting(PerLabel(ERM(_STUMPS))),
        shortcut=_fitting(PerLabel(ERM(constants))),
        shortcut_name="ignoring x",
        n_summed=2,
    )


def _restriction() -> Setting:
    """Learn one label with a learner of three, by filling the other two with coins. The shortcut fills in zeros."""
    epsilon = 0.2
    triples = _tripled(_STUMPS.table)
    return Setting(
        name="Algorithm 2",
        distribution=_noisy(_Outcome(0.8, _STEP), _Outcome(0.2, 1 - _STEP)),
        hypotheses=_STUMPS,
        loss="hamming",
        epsilon=epsilon,
        n_rows=finite_class(len(triples))(epsilon / 3, DELTA),  # ERM's loss is a mean over the three labels.
        algorithm=_fitting(Restriction(ERM(triples), n_labels=3, random_state=None)),
        shortcut=_padding_with_zeros(ERM(triples)),
        shortcut_name="padding with zeros",
    )


def _cover() -> Setting:
    """Learn two labels under subset loss, by selecting among candidate fits. The shortcut learns each one alone."""
    epsilon = 0.15
    pairs = _STUMPS.product(_STUMPS)
    sizes = sample_sizes.cover(finite_class(len(pairs), realizable=True), lambda _: len(pairs), epsilon, DELTA)
    return Setting(
        name="Algorithm 3",
        distribution=_where_hamming_and_subset_disagree(),
        hypotheses=pairs,
        loss="subset",
        epsilon=epsilon,
        n_rows=sizes.n_cover + sizes.n_select,
        algorithm=_covering(CoverAndSelect(ERM(pairs), pairs, loss="subset"), sizes),
        shortcut=_fitting(PerLabel(ERM(_STUMPS))),
        shortcut_name="training for Hamming loss",
    )


def _per_target() -> Setting:
    """Learn two real targets under absolute loss, with an ERM for each. The shortcut trains for squared loss."""
    epsilon = 0.2
    steps = _steps_between(0, 0.25, 0.75, 1)
    truth = _STEP_AND_OPPOSITE.astype(float)
    return Setting(
        name="Algorithm 7",
        distribution=_noisy(_Outcome(0.75, truth), _Outcome(0.25, 1 - truth)),
        hypotheses=steps.product(steps),
        loss="l1",
        epsilon=epsilon,
        n_rows=sample_sizes.per_label(finite_class(len(steps)), epsilon, DELTA, n_labels=2),
        algorithm=_fitting(PerLabel(ERM(steps, loss="l1"))),
        shortcut=_fitting(PerLabel(ERM(steps, loss="l2"))),
        shortcut_name="training for l2",
        n_summed=2,
    )


def _regression_restriction() -> Setting:
    """Learn one real target with a learner of three, by trying all values of the rest. The shortcut tries zeros."""
    epsilon = 0.25
    triples = _tripled(_steps_between(0.0, 1.0).table)
    learner = ERM(triples, loss="l1")
    truth = _STEP.astype(float)

    def learner_rows(summed_excess: float, delta: float) -> int:
        """The rows that the learner needs for this excess risk in the sum of its three targets' losses."""
        return finite_class(len(triples))(summed_excess / 3, delta)

    sizes = sample_sizes.regression_restriction(learner_rows, lambda _: len(triples), epsilon, DELTA, n_labels=3)
    assert sizes.alpha is not None
    return Setting(
        name="Algorithm 8",
        distribution=_noisy(_Outcome(0.8, truth), _Outcome(0.2, 1 - truth)),
        hypotheses=triples.restrict(0),
        loss="l1",
        epsilon=epsilon,
        n_rows=sizes.n_cover + sizes.n_select,
        algorithm=_covering(RegressionRestriction(learner, triples, alpha=sizes.alpha), sizes),
        shortcut=_padding_with_zeros(learner),
        shortcut_name="padding with zeros",
    )


def _linf_cover() -> Setting:
    """Learn two real targets under linf loss, the larger of their errors. The shortcut selects by their mean."""
    epsilon = 0.2
    # Seen from the truth (0, 0), the first is nearer under l1 and the second under linf.
    lopsided = (0, 0.75)
    even = (0.5, 0.5)
    hypotheses = FiniteClass([[lopsided] * 4, [even] * 4, [lopsided, lopsided, even, even]])
    n_hypotheses = len(hypotheses)
    sizes = sample_sizes.linf_cover(finite_class(n_hypotheses), lambda _: n_hypotheses, epsilon, DELTA, n_labels=2)
    per_target = PerLabel([ERM(hypotheses.restrict(target), loss="l1") for target in (0, 1)])
    return Setting(
        name="Algorithm 9",
        distribution=_noisy(_Outcome(0.92, np.zeros((4, 2))), _Outcome(0.08, np.ones((4, 2)))),
        hypotheses=hypotheses,
        loss="linf",
        epsilon=epsilon,
        n_rows=sizes.n_cover + sizes.n_select,
        algorithm=_covering(CoverAndSelect(per_target, hypotheses, loss="linf", alpha=sizes.alpha), sizes),
        shortcut=_covering(CoverAndSelect(per_target, hypotheses, loss="l1", alpha=sizes.alpha), sizes),
        shortcut_name="selecting by l1",
    )


class _Outcome(NamedTuple):
    """One way in which the noise can fall."""

    chance: float
    labels: Array
    """The label, or label vector, that each of the four points then has."""


def _noisy(*outcomes: _Outcome) -> Distribution:
    """The distribution that draws a point uniformly, and labels it by an outcome drawn with its chance."""
    chances, labels = zip(*outcomes, strict=True)
    n_points = len(_POINTS)
    return Distribution(
        np.tile(_POINTS, len(outcomes)), np.concatenate(labels), np.repeat(chances, n_points) / n_points
    )


def _where_hamming_and_subset_disagree() -> Distribution:
    """A distribution of two labels on which the best answer for each label alone is not the best pair.

    The first label is flipped more often than not, so Hamming loss prefers it flipped. Yet the likeliest pair has no
    flip, so subset loss, which asks for both labels to be right, prefers that.
    """
    truth = _STEP_AND_OPPOSITE
    return _noisy(_Outcome(0.45, truth), _Outcome(0.28, truth ^ [1, 0]), _Outcome(0.27, truth ^ [1, 1]))


def _steps_between(*levels: float) -> FiniteClass:
    """The functions with one of the levels on the first two points, and one on the last two."""
    return FiniteClass([[left, left, right, right] for left, right in product(levels, repeat=2)])


def _tripled(table: Array) -> FiniteClass:
    """The class whose label vectors repeat each of the table's labels three times."""
    return FiniteClass(np.repeat(table[..., None], 3, axis=2))


def _fitting(estimator: Any) -> Learn:
    """The learner that fits this scikit-learn estimator, and returns its `predict`."""
    return lambda X, y: estimator.fit(X, y).predict


def _covering(estimator: CoverAndSelect | RegressionRestriction, sizes: CoverSizes) -> Learn:
    """The learner that fits this estimator, with its rows divided in the proportion of `sizes`.

    The estimator builds candidates on its first `n_cover` rows, and selects one with the rest. The theorem's proportion
    of the two is kept however many rows there are.
    """

    def learn(X: Array, y: Array) -> Predict:
        estimator.n_cover = max(1, len(y) * sizes.n_cover // (sizes.n_cover + sizes.n_select))
        return estimator.fit(X, y).predict

    return learn


def _padding_with_zeros(learner: ERM) -> Learn:
    """A learner of one output, made from a learner of three by setting the other two to 0."""

    def learn(X: Array, y: Array) -> Predict:
        learner.fit(X, np.column_stack([y, np.zeros((len(y), 2), y.dtype)]))
        return lambda points: learner.predict(points)[:, 0]

    return learn
