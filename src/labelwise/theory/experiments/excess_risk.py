"""RST's six batch algorithms on small noisy problems whose best risk is known, each beside a tempting wrong learner."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from labelwise.models.per_label import PerLabel
from labelwise.runtime import progress
from labelwise.runtime.arrays import Array
from labelwise.theory import ERM, Distribution, FiniteClass, sample_sizes
from labelwise.theory.classes.finite import Row
from labelwise.theory.experiments.result import Result
from labelwise.theory.reductions.cover import CoverAndSelect
from labelwise.theory.reductions.restriction import RegressionRestriction, Restriction
from labelwise.theory.sample_sizes import finite_class

DELTA = 0.1
_X = np.arange(4)
_STUMPS = FiniteClass([side ^ (level <= _X) for level in range(4) for side in (0, 1)])
_STEP = (_X >= 2) * 1
_SHARES = (1 / 256, 1 / 64, 1 / 16, 1 / 4, 1)
Predictor = Callable[[Array], Array]


@dataclass(frozen=True)
class Setting:
    name: str
    distribution: Distribution
    H: FiniteClass
    """The class whose best risk is the yardstick."""
    loss: str
    epsilon: float
    rows: int
    """What the theorem asks for."""
    right: Callable[[Array, Array], Predictor]
    wrong_name: str
    wrong: Callable[[Array, Array], Predictor]
    n_summed: int = 1
    """The paper sums the loss over this many outputs, where we take their mean."""

    def excess(self, learn: Callable[[Array, Array], Predictor], n: int, seeds: range) -> Array:
        best = min(self.distribution.risk(Row(at, row), self.loss) for at, row in enumerate(self.H.table))
        risks = [self.distribution.risk(learn(*self.distribution.sample(n, seed)), self.loss) for seed in seeds]
        return np.array([self.n_summed * (risk - best) for risk in risks])


def _noisy(outcomes: list[tuple[float, Array]]) -> Distribution:
    """Uniform points; each outcome is a chance, and the labels that the four points then get."""
    chances = np.repeat([chance for chance, _ in outcomes], 4) / 4
    return Distribution(np.tile(_X, len(outcomes)), np.concatenate([labels for _, labels in outcomes]), chances)


def _padded_with_zeros(learner: ERM) -> Callable[[Array, Array], Predictor]:
    def learn(X: Array, y: Array) -> Predictor:
        learner.fit(X, np.column_stack([y, np.zeros((len(y), 2), y.dtype)]))
        return lambda points: learner.predict(points)[:, 0]

    return learn


def _fitting(estimator: Any) -> Callable[[Array, Array], Predictor]:
    return lambda X, y: estimator.fit(X, y).predict


def _covering(make: Callable[[int], Any], sizes: sample_sizes.CoverSizes) -> Callable[[Array, Array], Predictor]:
    """With fewer rows than the theorem asks for, both parts shrink alike."""
    return lambda X, y: make(max(1, len(y) * sizes.n_cover // (sizes.n_cover + sizes.n_select))).fit(X, y).predict


def _label_settings() -> list[Setting]:
    pairs, triples = _STUMPS.product(_STUMPS), FiniteClass(np.repeat(_STUMPS.table[..., None], 3, axis=2))
    truth = np.column_stack([_STEP, 1 - _STEP])
    # The first label is flipped more often than not, yet the likeliest pair has no flip: Hamming and subset disagree.
    joint = _noisy([(0.45, truth), (0.28, truth ^ [1, 0]), (0.27, 1 - truth)])
    cover = sample_sizes.cover(finite_class(64, realizable=True), lambda _: 64, 0.15, DELTA)
    per_label = _fitting(PerLabel(ERM(_STUMPS)))
    return [
        Setting(
            "Algorithm 1", joint, pairs, "hamming", 0.2, sample_sizes.per_label(finite_class(8), 0.2, DELTA, 2),
            per_label, "ignoring x", _fitting(PerLabel(ERM(FiniteClass([[0] * 4, [1] * 4])))), n_summed=2,
        ),
        Setting(
            "Algorithm 2", _noisy([(0.8, _STEP), (0.2, 1 - _STEP)]), _STUMPS, "hamming", 0.2,
            finite_class(8)(0.2 / 3, DELTA), _fitting(Restriction(ERM(triples), n_labels=3, random_state=None)),
            "padding with zeros", _padded_with_zeros(ERM(triples)),
        ),
        Setting(
            "Algorithm 3", joint, pairs, "subset", 0.15, cover.n_cover + cover.n_select,
            _covering(lambda m: CoverAndSelect(ERM(pairs), pairs, loss="subset", n_cover=m), cover),
            "training for Hamming loss", per_label,
        ),
    ]  # fmt: skip


def _real_settings() -> list[Setting]:
    levels = FiniteClass([low + (high - low) * _STEP for low, high in product((0, 0.25, 0.75, 1), repeat=2)])
    triples = FiniteClass(np.repeat(levels.table[[0, 3, 12, 15], :, None], 3, axis=2))
    both = np.column_stack([_STEP, 1 - _STEP]) * 1.0
    one = sample_sizes.regression_restriction(lambda e, d: finite_class(4)(e / 3, d), lambda _: 4, 0.25, DELTA, 3)
    corners = FiniteClass([[(0, 0.75)] * 4, [(0.5, 0.5)] * 4, [(0, 0.75)] * 2 + [(0.5, 0.5)] * 2])
    linf = sample_sizes.linf_cover(finite_class(3), lambda _: 3, 0.2, DELTA, 2)
    whole = ERM(triples, loss="l1")
    per_target = PerLabel([ERM(corners.restrict(k), loss="l1") for k in (0, 1)])

    def selecting(loss: str) -> Callable[[Array, Array], Predictor]:
        return _covering(lambda m: CoverAndSelect(per_target, corners, loss=loss, alpha=linf.alpha, n_cover=m), linf)

    return [
        Setting(
            "Algorithm 7", _noisy([(0.75, both), (0.25, 1 - both)]), levels.product(levels), "l1", 0.2,
            sample_sizes.per_label(finite_class(16), 0.2, DELTA, 2), _fitting(PerLabel(ERM(levels, loss="l1"))),
            "training for l2", _fitting(PerLabel(ERM(levels, loss="l2"))), n_summed=2,
        ),
        Setting(
            "Algorithm 8", _noisy([(0.8, both[:, 0]), (0.2, both[:, 1])]), triples.restrict(0), "l1", 0.25,
            one.n_cover + one.n_select,
            _covering(lambda m: RegressionRestriction(whole, triples, alpha=one.alpha or 0, n_cover=m), one),
            "padding with zeros", _padded_with_zeros(whole),
        ),
        Setting(
            "Algorithm 9", _noisy([(0.92, np.zeros((4, 2))), (0.08, np.ones((4, 2)))]), corners, "linf", 0.2,
            linf.n_cover + linf.n_select, selecting("linf"), "selecting by l1", selecting("l1"),
        ),
    ]  # fmt: skip


def settings() -> list[Setting]:
    return [*_label_settings(), *_real_settings()]


def run(runs: int | None, seed: int) -> Result:
    seeds, rows, curves = range(seed, seed + (runs or 30)), list[list[Any]](), []
    for each in settings():
        progress.step(f"Simulating {each.name}")
        sizes = [4, *(n for share in _SHARES if (n := round(each.rows * share)) > 4)]
        right, wrong = ([each.excess(learn, n, seeds) for n in sizes] for learn in (each.right, each.wrong))
        curves.append((each, sizes, np.mean(right, axis=1), np.mean(wrong, axis=1)))
        within = [float(np.mean(own[-1] <= each.epsilon)) for own in (right, wrong)]
        rows.append([each.name, each.loss, each.epsilon, each.rows, within[0], 1 - DELTA, each.wrong_name, within[1]])

    def draw(figure: Any) -> None:
        figure.set_size_inches(11, 6.5)
        for axis, (each, sizes, right, wrong) in zip(figure.subplots(2, 3).flat, curves, strict=True):
            axis.semilogx(sizes, right, "o-", label=each.name)
            axis.semilogx(sizes, wrong, "s--", label=each.wrong_name)
            axis.axhline(each.epsilon, color="grey", linewidth=1, label="epsilon")
            axis.set(xlabel="rows, up to the theorem's number", ylabel=f"mean excess {each.loss} risk")
            axis.legend()

    columns = ["algorithm", "loss", "epsilon", "rows", "within epsilon", "promised", "wrong learner", "its share"]
    agrees = all(row[4] >= 1 - DELTA > row[7] for row in rows)
    remark = f"Shares of {len(seeds)} runs. The theorems' sizes are sufficient, and far from tight."
    return Result("Excess risk at the theorems' sample sizes", columns, rows, agrees, remark, draw)
