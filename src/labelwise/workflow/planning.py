"""How many rows it takes: to certify with a margin, by the theorems, or by a file's learning curve."""

import math
from dataclasses import dataclass
from typing import Any

from labelwise.assess.planning import LearningCurve, certifying_rows
from labelwise.errors import InputError, confidence, warn
from labelwise.losses.names import LossLike, as_loss
from labelwise.losses.traits import Pooling, Reads
from labelwise.models.certificate import check_delta
from labelwise.runtime.figures import setting
from labelwise.runtime.files import drawn_to

_MOST_DIMENSION = 20_000
_MOST_SUMMED_DIMENSIONS = 1_000_000
_LEAST_EPSILON = 1e-12
"""The count of labelings is exact, and past these three limits it would have millions of digits."""


@dataclass(frozen=True)
class Plan:
    figures: dict[str, Any]
    """By their keys in the command's JSON."""
    sentences: list[str]
    """The answer first, and then what qualifies it."""


def plan_bound(margin: float | None, risk: float | None, delta: float, loss: LossLike | None) -> Plan:
    """The held-out rows for a bound `margin` above `risk`; with no margin, for a bound of `risk` after no error."""
    check_delta(delta)
    zero_one = margin is None if loss is None else _is_zero_one(loss)
    if margin is None:
        rows = certifying_rows(risk or 0, 0, delta, zero_one)
        goal = f"a loss of at most {risk:g}, if no row has an error"
    else:
        rows = certifying_rows(margin, risk, delta, zero_one)
        goal = f"a bound about {margin:g} above the loss seen"
    if zero_one:
        basis = "a loss that is 0 or 1"
    else:
        basis = "any loss in [0, 1]; one that varies less, such as Hamming loss, needs fewer"
    return Plan(
        {"rows": rows, "margin": margin, "risk": risk, "delta": delta},
        [f"{rows:,} held-out rows give {goal}, with {confidence(delta)}.", f"That is for {basis}."],
    )


def _is_zero_one(given: LossLike) -> bool:
    """Whether the loss allows the exact binomial bound. One that allows no bound at all is refused."""
    loss = as_loss(given)
    if loss.traits.reads is Reads.VALUES:
        raise InputError(
            f"{loss.name} has no upper limit, so its margin depends on the model's clip. Certify a model on some rows: "
            "four times as many about halve the margin. For training rows, give DATA and --targets."
        )
    if loss.traits.pooling is Pooling.MEAN_OVER_LABELS:
        raise InputError(f"{loss.name} gets no bound from any number of rows, as it is no mean over them. Use f1.")
    if loss.traits.pooling is Pooling.RATIO_OF_MEANS:
        warn(f"{loss.name} is a ratio of two means, and may need several times this many rows.")
    return loss.traits.zero_one


def plan_by_theorems(dimension: int, epsilon: float, delta: float, n_labels: int) -> Plan:
    """The training rows that are enough under every distribution, for labels of this VC dimension."""
    from labelwise.theory import sample_sizes  # No other plan needs the theory.

    check_delta(delta)
    if dimension > _MOST_DIMENSION or max(dimension, 1) * n_labels > _MOST_SUMMED_DIMENSIONS:
        raise InputError(
            f"--dimension may be at most {_MOST_DIMENSION:,}, and times --n-labels {_MOST_SUMMED_DIMENSIONS:,}."
        )
    if not _LEAST_EPSILON <= epsilon < math.inf:
        raise InputError(f"--epsilon is {epsilon:g}. Give the excess loss allowed, {_LEAST_EPSILON:g} or more.")
    noisy_label = sample_sizes.vc_class(dimension)
    clean_label = sample_sizes.vc_class(dimension, realizable=True)
    hamming = sample_sizes.per_label(noisy_label, n_labels * epsilon, delta, n_labels)
    noiseless = sample_sizes.per_label(clean_label, n_labels * epsilon, delta, n_labels)
    cover = sample_sizes.cover(
        lambda accuracy, failure: sample_sizes.per_label(clean_label, accuracy, failure, n_labels),
        lambda n_points: sample_sizes.sauer(n_points, dimension) ** n_labels,
        epsilon,
        delta,
    )
    subset = cover.n_cover + cover.n_select
    return Plan(
        {"rows": hamming, "rows_without_noise": noiseless, "rows_for_subset_loss": subset},
        [
            f"{hamming:,} training rows bring ERM per label within {epsilon:g} of the class's best mean Hamming loss.",
            f"With no noise, {noiseless:,} do. Under subset loss, cover and select needs {subset:,}.",
            f"Each holds with {confidence(delta)} for every distribution, and so is far more than most data need.",
        ],
    )


def plan_by_curve(curve: LearningCurve, target: float | None, plot: str) -> Plan:
    """The training rows at which the curve would reach `target`, by default a tenth under its last loss."""
    goal = float(f"{0.9 * curve.losses[-1]:.3g}") if target is None else target
    rows, fewest, most = curve.rows_for(goal)
    reach = "is not in sight" if rows is None else f"would take about {rows:,} training rows"
    upper_end = "none in sight" if most is None else f"{most:,}"
    span = "no number in sight" if fewest is None else f"{fewest:,} to {upper_end}"
    points = zip(curve.sizes.tolist(), curve.losses.tolist(), strict=True)
    return Plan(
        {
            "rows": rows,
            "range": [fewest, most],
            "extrapolation": True,
            "target": goal,
            "curve": [{"rows": size, "loss": loss} for size, loss in points],
            "weakest": {name: losses.tolist() for name, losses in curve.weakest.items()},
            "loss_notes": curve.notes,
            "plot": plot,
        },
        [
            f"Extrapolation: a {curve.loss} loss of {setting(goal)} {reach} (range: {span}).",
            "That continues a power law beyond the rows tried. It is a guess, and no bound.",
            *curve.notes,
            drawn_to(plot),
        ],
    )
