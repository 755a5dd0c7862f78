import numpy as np
import pytest
from sklearn import metrics

from labelwise.errors import InputError
from labelwise.losses import Costs, FBeta
from labelwise.losses.names import as_loss

TRUTH, CHOSEN = np.random.default_rng(0).random((2, 200, 5)) < [0.3, 0.2, 0.2, 0.1, 0]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("hamming", metrics.hamming_loss(TRUTH, CHOSEN)),
        ("subset", 1 - metrics.accuracy_score(TRUTH, CHOSEN)),
        ("f1", 1 - metrics.f1_score(TRUTH, CHOSEN, average="samples", zero_division=1)),
        ("f0.5", 1 - metrics.fbeta_score(TRUTH, CHOSEN, beta=0.5, average="samples", zero_division=1)),
        ("jaccard", 1 - metrics.jaccard_score(TRUTH, CHOSEN, average="samples", zero_division=1)),
        ("micro_f1", 1 - metrics.f1_score(TRUTH, CHOSEN, average="micro")),
        ("macro_f1", 1 - metrics.f1_score(TRUTH, CHOSEN, average="macro", zero_division=0)),
    ],
)
def test_loss_agrees_with_scikit_learn_also_when_tallied_in_parts(name, expected):
    loss = as_loss(name)
    assert loss.risk(TRUTH, CHOSEN) == pytest.approx(expected)
    assert loss.risk_of(loss.tally(TRUTH[:70], CHOSEN[:70]) + loss.tally(TRUTH[70:], CHOSEN[70:])) == pytest.approx(
        expected
    )


def test_costs_are_divided_by_the_dearest_row():
    loss = Costs(miss=[5, 1], false_alarm=2)
    assert loss([[1, 0], [0, 1], [1, 1]], [[0, 1], [1, 0], [1, 1]]) == pytest.approx([1, 3 / 7, 0])


def test_counts_do_not_overflow_past_127_labels():
    ones = np.ones((1, 300), np.int8)
    assert FBeta(1)(ones, ones * (np.arange(300) < 200)) == pytest.approx([0.2])


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: as_loss("haming"), 'Did you mean "hamming"'),
        (lambda: as_loss(3), "loss is 3"),
        (lambda: FBeta(0), "beta is 0"),
        (lambda: Costs(-1, 1), "miss is -1"),
        (lambda: Costs([1, 2], 1)(TRUTH, CHOSEN), "2 costs, but there are 5 labels"),
        (lambda: as_loss(lambda a, b: (a != b).sum(1))(TRUTH, CHOSEN), r"outside \[0, 1\]"),
        (lambda: as_loss(lambda a, b: np.full(len(a), np.nan))(TRUTH, CHOSEN), "returned nan"),
        (lambda: as_loss(lambda a, b: (a != b).mean())(TRUTH, CHOSEN), "one value per row"),
    ],
)
def test_bad_losses_are_refused(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()
