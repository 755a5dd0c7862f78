"""Whatever a loss declares of itself is true of it, on every pair of label sets. Bounds and decisions rely on it."""

import numpy as np
import pytest

from labelwise.losses import Costs, FBeta
from labelwise.losses.base import RatioLoss, RowLoss
from labelwise.losses.hierarchical import under_hierarchy
from labelwise.losses.names import _NAMED, as_loss
from labelwise.losses.traits import Pooling, Reads
from labelwise.outputs.ancestry import Ancestry
from labelwise.outputs.hierarchy import Hierarchy, as_links
from labelwise.outputs.spellings import all_vectors

N_LABELS = 4
SETS = all_vectors(N_LABELS) > 0
TRUTH, CHOSEN = SETS.repeat(len(SETS), 0), np.tile(SETS, (len(SETS), 1))
WRONG = TRUTH != CHOSEN
ANCESTRY = Ancestry(Hierarchy.of(as_links([("a", "b"), ("a", "c"), ("e", "d")])), tuple("abcd"))
NAMED = [under_hierarchy(loss, ANCESTRY) for loss in _NAMED.values()]
LOSSES = [*NAMED, FBeta(2), Costs(5, 1), Costs([1, 2, 3, 4], [2, 1, 0, 1])]
ROW_LOSSES = [loss for loss in LOSSES if loss.traits.by_row and loss.traits.reads is Reads.LABELS]


def is_sum_of_prices(loss):
    miss, false_alarm = loss.prices(N_LABELS)
    return np.allclose(loss.per_row(TRUTH, CHOSEN), (TRUTH & ~CHOSEN) @ miss + (CHOSEN & ~TRUTH) @ false_alarm)


def is_monotone(loss):
    """Turn each right label wrong, by changing its truth."""
    values = loss.per_row(TRUTH, CHOSEN)
    worse = [TRUTH ^ (~WRONG & label) for label in np.eye(N_LABELS, dtype=bool)]
    return all((loss.per_row(truth, CHOSEN) >= values - 1e-12).all() for truth in worse)


def ignores_absent_labels(loss):
    widened = [np.pad(sets, ((0, 0), (0, 3))) for sets in (TRUTH, CHOSEN)]
    try:
        return np.allclose(loss.per_row(*widened), loss.per_row(TRUTH, CHOSEN))
    except ValueError:  # It has a price for each label.
        return False


def is_error_rate_on_classes(loss):
    one_each = (TRUTH.sum(1) == 1) & (CHOSEN.sum(1) == 1)
    return np.allclose(loss.per_row(TRUTH, CHOSEN)[one_each], WRONG[one_each].any(1))


def is_symmetric(loss):
    values = loss.per_row(TRUTH, CHOSEN)
    reordered = loss.per_row(np.roll(TRUTH, 1, 1), np.roll(CHOSEN, 1, 1))
    return np.allclose(values, loss.per_row(CHOSEN, TRUTH)) and np.allclose(values, reordered)


CHECKS = {
    "zero_one": lambda loss: np.isin(loss.per_row(TRUTH, CHOSEN), (0, 1)).all(),
    "all_or_nothing": lambda loss: np.array_equal(loss.per_row(TRUTH, CHOSEN), WRONG.any(1)),
    "additive": is_sum_of_prices,
    "symmetric": is_symmetric,
    "monotone": is_monotone,
    "ignores_absent_labels": ignores_absent_labels,
    "error_rate_on_classes": is_error_rate_on_classes,
}


@pytest.mark.parametrize("loss", ROW_LOSSES, ids=lambda loss: loss.name)
def test_a_loss_declares_just_the_traits_that_it_has(loss):
    assert {name: getattr(loss.traits, name) for name in CHECKS} == {
        name: bool(check(loss)) for name, check in CHECKS.items()
    }


@pytest.mark.parametrize("loss", [loss for loss in ROW_LOSSES if loss.traits.overlap], ids=lambda loss: loss.name)
def test_the_weights_of_an_overlap_give_the_loss(loss):
    weights = loss.traits.overlap
    errors = (CHOSEN & ~TRUTH).sum(1) + weights.miss * (TRUTH & ~CHOSEN).sum(1)
    expected = errors / np.maximum(weights.hit * (TRUTH & CHOSEN).sum(1) + errors, 1e-9)
    assert loss.per_row(TRUTH, CHOSEN) == pytest.approx(expected)


@pytest.mark.parametrize("loss", LOSSES, ids=lambda loss: loss.name)
def test_a_loss_has_the_methods_of_its_pooling(loss):
    assert isinstance(loss, RowLoss) == (loss.traits.pooling is Pooling.MEAN_OVER_ROWS)
    assert isinstance(loss, RatioLoss) == (loss.traits.pooling is Pooling.RATIO_OF_MEANS)


def test_a_function_is_assumed_to_have_no_trait():
    traits = as_loss(lambda truth, chosen: (truth != chosen).mean(1)).traits
    assert [name for name in CHECKS if getattr(traits, name)] == []
