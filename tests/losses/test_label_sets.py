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


@pytest.mark.parametrize("name", ["subset", "f1", "f2", "jaccard", "micro_f1"])
def test_a_label_with_no_column_counts_as_one_that_is_never_chosen(name):
    unseen = np.random.default_rng(1).random((200, 2)) < 0.2
    widened = np.hstack([TRUTH, unseen]), np.hstack([CHOSEN, np.zeros_like(unseen)])
    assert as_loss(name).risk(TRUTH, CHOSEN, unseen.sum(1)) == pytest.approx(as_loss(name).risk(*widened))


def test_a_label_with_no_column_costs_the_dearest_miss_or_the_worst_that_a_function_can_give():
    nothing, outside = np.zeros((3, 2), bool), np.array([0, 1, 9])
    assert Costs([2, 1], 5).with_outside(nothing, nothing, outside) == pytest.approx([0, 0.2, 1])
    assert as_loss(lambda a, b: np.zeros(len(a))).with_outside(nothing, nothing, outside).tolist() == [0, 1, 1]


@pytest.mark.parametrize("name", ["hamming", "f1", "micro_f1", "macro_f1", "costs:5,1"])
def test_a_weight_counts_as_so_many_copies(name):
    loss, weights = as_loss(name), np.arange(200) % 4
    copies = TRUTH.repeat(weights, 0), CHOSEN.repeat(weights, 0)
    assert loss.weighted_risk(TRUTH, CHOSEN, np.zeros(200, int), weights) == pytest.approx(loss.risk(*copies))
    assert loss.name == name


def test_counts_do_not_overflow_past_127_labels():
    ones = np.ones((1, 300), np.int8)
    assert FBeta(1)(ones, ones * (np.arange(300) < 200)) == pytest.approx([0.2])


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: as_loss("haming"), 'Did you mean "hamming"'),
        (lambda: as_loss(3), "loss is 3"),
        (lambda: FBeta(1)(TRUTH, CHOSEN[:, :1]), "Give two n x K arrays"),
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


def test_a_label_is_worth_choosing_where_a_miss_would_cost_more_than_a_false_alarm():
    thresholds = Costs([3, 1, 0, 0], [1, 4, 2, 0]).thresholds(4)
    assert thresholds == pytest.approx([1 / 4, 4 / 5, 1, 1])
    assert as_loss("hamming").prices(1) == ([1], [1])


def test_one_row_has_its_own_loss_as_its_risk():
    assert as_loss("hamming").risk(np.array([[True, False]]), np.array([[True, True]])) == 0.5


def test_unseen_labels_cannot_take_hamming_loss_past_one():
    wrong = np.array([[True]]), np.array([[False]])
    assert as_loss("hamming").risk(*wrong, outside=np.array([3])) == 1


def test_a_function_may_reach_one_within_rounding_but_no_more():
    rows = np.array([[1]]), np.array([[0]])
    assert as_loss(lambda truth, chosen: np.array([1 + 1e-12]))(*rows).tolist() == [1]
    with pytest.raises(InputError, match="outside"):
        as_loss(lambda truth, chosen: np.array([1.01]))(*rows)


def test_labels_and_prices_of_another_form_are_refused():
    with pytest.raises(InputError, match="other values"):
        as_loss("hamming")([[2]], [[1]])
    assert as_loss("hamming")([[-1, 1]], [[1, 1]]).tolist() == [0.5]
    with pytest.raises(InputError, match="miss"):
        Costs([[1, 2]], 1)


def test_one_kind_of_mistake_may_be_free():
    assert Costs(1, 0)([[1, 0], [0, 0]], [[0, 0], [1, 1]]).tolist() == [0.5, 0]
