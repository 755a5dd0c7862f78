"""A miss costs five and a false alarm one, so every learner should say yes from a chance of 1/6 on."""

import numpy as np
import pytest

import labelwise as lw
from labelwise.decisions.recipes import recipes
from labelwise.losses import Costs
from labelwise.losses.names import as_loss


def test_the_name_gives_the_price_of_a_miss_first():
    assert as_loss("costs:5,1")([[1], [0]], [[0], [1]]).tolist() == [1, 0.2]


def test_the_first_rule_has_each_labels_break_even_chance():
    rule = recipes(Costs(miss=[5, 1], false_alarm=[1, 3]), 2, None)[0].make(None)
    np.testing.assert_allclose(rule.levels, [1 / 6, 3 / 4])


@pytest.mark.parametrize(
    ("learner", "n_rows"),
    [(lambda loss: lw.MultilabelClassifier(loss, effort="fast"), 15), (lw.online.OnlineClassifier, 600)],
    ids=["too few rows to tune", "stream"],
)
@pytest.mark.parametrize(("loss", "answer"), [("costs:5,1", 1), ("costs:1,5", 0)])
def test_a_coin_is_answered_on_the_cheaper_side(learner, n_rows, loss, answer):
    X, Y = np.ones((n_rows, 1)), np.column_stack([np.arange(n_rows) % 2, np.arange(n_rows) // 2 % 2])
    assert learner(loss).fit(X, Y).predict(X[:1]).tolist() == [[answer, answer]]
