"""A small noisy problem for each batch algorithm of Raman, Subedi and Tewari, with a tempting wrong learner beside it.

Every problem has the four points 0 to 3, so its best risk is known exactly.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any, TypeAlias

import numpy as np

from labelwise.models.per_label import PerLabel
from labelwise.runtime.arrays import Array
from labelwise.theory import ERM, Distribution, FiniteClass, sample_sizes
from labelwise.theory.classes.finite import Row
from labelwise.theory.reductions.cover import CoverAndSelect
from labelwise.theory.reductions.restriction import RegressionRestriction, Restriction
from labelwise.theory.sample_sizes import CoverSizes, finite_class

Predict: TypeAlias = Callable[[Array], Array]
Learn: TypeAlias = Callable[[Array, Array], Predict]

DELTA = 0.1
_POINTS = np.arange(4)
_STEP = np.array([0, 0, 1, 1])
_STEP_AND_OPPOSITE = np.column_stack([_STEP, 1 - _STEP])
_STUMPS = FiniteClass([side ^ (level <= _POINTS) for level in range(4) for side in (0, 1)])


@dataclass(frozen=True, kw_only=True)
class Setting:
    name: str
    distribution: Distribution
    H: FiniteClass
    """The class whose best risk is the yardstick."""
    loss: str
    epsilon: float
    """The excess risk that the theorem promises, with probability 1 - `DELTA`."""
    rows: int
    """The rows that the theorem asks for."""
    right: Learn
    """The paper's algorithm."""
    wrong: Learn
    wrong_name: str
    n_summed: int = 1
    """The paper sums the loss over this many outputs, where we take their mean."""

    def excess(self, learn: Learn, n: int, seeds: range) -> Array:
        """For each seed, how far above the best risk `learn` ends on a sample of `n` rows."""
        best = min(self.distribution.risk(Row(index, labels), self.loss) for index, labels in enumerate(self.H.table))
        risks = []
        for seed in seeds:
            X, y = self.distribution.sample(n, seed)
            risks.append(self.distribution.risk(learn(X, y), self.loss))
        return np.array([self.n_summed * (risk - best) for risk in risks])


def settings() -> list[Setting]:
    return [_per_label(), _restriction(), _cover(), _per_target(), _regression_restriction(), _linf_cover()]


def _per_label() -> Setting:
    epsilon = 0.2
    constants = FiniteClass([[0, 0, 0, 0], [1, 1, 1, 1]])
    return Setting(
        name="Algorithm 1",
        distribution=_where_hamming_and_subset_disagree(),
        H=_STUMPS.product(_STUMPS),
        loss="hamming",
        epsilon=epsilon,
        rows=sample_sizes.per_label(finite_class(len(_STUMPS)), epsilon, DELTA, n_labels=2),
        right=_fitting(PerLabel(ERM(_STUMPS))),
        wrong=_fitting(PerLabel(ERM(constants))),
        wrong_name="ignoring x",
        n_summed=2,
    )


def _restriction() -> Setting:
    epsilon = 0.2
    triples = _tripled(_STUMPS.table)
    return Setting(
        name="Algorithm 2",
        distribution=_noisy((0.8, _STEP), (0.2, 1 - _STEP)),
        H=_STUMPS,
        loss="hamming",
        epsilon=epsilon,
        rows=finite_class(len(triples))(epsilon / 3, DELTA),  # ERM's loss is a mean over the three labels.
        right=_fitting(Restriction(ERM(triples), n_labels=3, random_state=None)),
        wrong=_padding_with_zeros(ERM(triples)),
        wrong_name="padding with zeros",
    )


def _cover() -> Setting:
    epsilon = 0.15
    pairs = _STUMPS.product(_STUMPS)
    sizes = sample_sizes.cover(finite_class(len(pairs), realizable=True), lambda _: len(pairs), epsilon, DELTA)
    return Setting(
        name="Algorithm 3",
        distribution=_where_hamming_and_subset_disagree(),
        H=pairs,
        loss="subset",
        epsilon=epsilon,
        rows=sizes.n_cover + sizes.n_select,
        right=_covering(CoverAndSelect(ERM(pairs), pairs, loss="subset"), sizes),
        wrong=_fitting(PerLabel(ERM(_STUMPS))),
        wrong_name="training for Hamming loss",
    )


def _per_target() -> Setting:
    epsilon = 0.2
    steps = _steps_between(0, 0.25, 0.75, 1)
    truth = _STEP_AND_OPPOSITE.astype(float)
    return Setting(
        name="Algorithm 7",
        distribution=_noisy((0.75, truth), (0.25, 1 - truth)),
        H=steps.product(steps),
        loss="l1",
        epsilon=epsilon,
        rows=sample_sizes.per_label(finite_class(len(steps)), epsilon, DELTA, n_labels=2),
        right=_fitting(PerLabel(ERM(steps, loss="l1"))),
        wrong=_fitting(PerLabel(ERM(steps, loss="l2"))),
        wrong_name="training for l2",
        n_summed=2,
    )


def _regression_restriction() -> Setting:
    epsilon = 0.25
    triples = _tripled(_steps_between(0.0, 1.0).table)
    learner = ERM(triples, loss="l1")
    truth = _STEP.astype(float)

    def learner_rows(summed_excess: float, delta: float) -> int:
        return finite_class(len(triples))(summed_excess / 3, delta)

    sizes = sample_sizes.regression_restriction(learner_rows, lambda _: len(triples), epsilon, DELTA, n_labels=3)
    assert sizes.alpha is not None
    return Setting(
        name="Algorithm 8",
        distribution=_noisy((0.8, truth), (0.2, 1 - truth)),
        H=triples.restrict(0),
        loss="l1",
        epsilon=epsilon,
        rows=sizes.n_cover + sizes.n_select,
        right=_covering(RegressionRestriction(learner, triples, alpha=sizes.alpha), sizes),
        wrong=_padding_with_zeros(learner),
        wrong_name="padding with zeros",
    )


def _linf_cover() -> Setting:
    epsilon = 0.2
    # Seen from the truth (0, 0), the first is nearer under l1 and the second under linf.
    lopsided = (0, 0.75)
    even = (0.5, 0.5)
    H = FiniteClass([[lopsided] * 4, [even] * 4, [lopsided, lopsided, even, even]])
    sizes = sample_sizes.linf_cover(finite_class(len(H)), lambda _: len(H), epsilon, DELTA, n_labels=2)
    per_target = PerLabel([ERM(H.restrict(k), loss="l1") for k in (0, 1)])
    return Setting(
        name="Algorithm 9",
        distribution=_noisy((0.92, np.zeros((4, 2))), (0.08, np.ones((4, 2)))),
        H=H,
        loss="linf",
        epsilon=epsilon,
        rows=sizes.n_cover + sizes.n_select,
        right=_covering(CoverAndSelect(per_target, H, loss="linf", alpha=sizes.alpha), sizes),
        wrong=_covering(CoverAndSelect(per_target, H, loss="l1", alpha=sizes.alpha), sizes),
        wrong_name="selecting by l1",
    )


def _noisy(*outcomes: tuple[float, Array]) -> Distribution:
    """Uniform points. Each outcome is a chance, and the labels that the four points then get."""
    chances, labels = zip(*outcomes, strict=True)
    n_points = len(_POINTS)
    return Distribution(
        np.tile(_POINTS, len(outcomes)), np.concatenate(labels), np.repeat(chances, n_points) / n_points
    )


def _where_hamming_and_subset_disagree() -> Distribution:
    """The first of two labels is flipped more often than not, yet the likeliest pair has no flip."""
    truth = _STEP_AND_OPPOSITE
    return _noisy((0.45, truth), (0.28, truth ^ [1, 0]), (0.27, truth ^ [1, 1]))


def _steps_between(*levels: float) -> FiniteClass:
    """The functions with one of the levels on the first two points, and one on the last two."""
    return FiniteClass([[left, left, right, right] for left, right in product(levels, repeat=2)])


def _tripled(table: Array) -> FiniteClass:
    """The class whose label vectors repeat each of the table's labels three times."""
    return FiniteClass(np.repeat(table[..., None], 3, axis=2))


def _fitting(estimator: Any) -> Learn:
    return lambda X, y: estimator.fit(X, y).predict


def _covering(estimator: CoverAndSelect | RegressionRestriction, sizes: CoverSizes) -> Learn:
    """Fit with the theorem's share of the rows for the cover, however many rows there are."""

    def learn(X: Array, y: Array) -> Predict:
        estimator.n_cover = max(1, len(y) * sizes.n_cover // (sizes.n_cover + sizes.n_select))
        return estimator.fit(X, y).predict

    return learn


def _padding_with_zeros(learner: ERM) -> Learn:
    """Learn one output with a learner of three, by setting the other two to 0."""

    def learn(X: Array, y: Array) -> Predict:
        learner.fit(X, np.column_stack([y, np.zeros((len(y), 2), y.dtype)]))
        return lambda points: learner.predict(points)[:, 0]

    return learn
