import pickle

import numpy as np
import pytest

from labelwise.errors import InputError, LabelwiseWarning
from labelwise.online import OnlineClassifier

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 3))
Y = (X[:, :2] > 0).astype(int)
COPIES = RNG.integers(4, size=60)


def wrong_anywhere(truth, chosen):
    return (truth != chosen).any(1).astype(float)


def state(model):
    return pickle.dumps((model.label_names_, model.linear_.arrays, model.mixture_.arrays))


@pytest.mark.parametrize("loss", ["f1", "subset", wrong_anywhere])
def test_a_whole_weight_is_exactly_so_many_copies(loss):
    repeated = np.repeat(np.arange(60), COPIES)
    weights = COPIES.astype(float)
    one_by_one = OnlineClassifier(loss)
    for x, y, weight in zip(X, Y, COPIES, strict=True):
        one_by_one.learn_one(x, y, weight)
    copied = state(OnlineClassifier(loss).fit(X[repeated], Y[repeated]))
    assert state(OnlineClassifier(loss).fit(X, Y, weights)) == state(one_by_one) == copied
    np.testing.assert_array_equal(weights, COPIES)


@pytest.mark.parametrize("tags", [[{"junk"}, {"billing"}], [{"junk": 1}, {"billing": 1}]])
def test_a_row_of_weight_zero_brings_no_word_and_no_label(tags):
    model = OnlineClassifier().partial_fit(["spam"], tags[:1], sample_weight=[0])
    model.partial_fit(["spam", "my card"], tags, sample_weight=[0, 1])
    assert state(model) == state(OnlineClassifier().fit(["my card"], tags[1:]))


def test_weights_below_one_give_the_weighted_rate():
    on = np.random.default_rng(1).random(3000) < 0.5
    model = OnlineClassifier().fit(np.ones((3000, 1)), on[:, None].astype(int), np.where(on, 0.8, 0.2))
    assert model.predict_proba([[1]]).item() == pytest.approx(0.8, abs=0.06)


@pytest.mark.parametrize("weight", [-1, np.nan, 5000, "heavy"])
def test_a_refused_weight_teaches_nothing(weight):
    model = OnlineClassifier().fit(X, Y)
    before = state(model)
    with pytest.raises(InputError, match="sample_weight is"):
        model.learn_one(X[0], Y[0], weight)
    with pytest.raises(InputError, match="sample_weight, row 1"):
        model.partial_fit(X[:2], Y[:2], sample_weight=[1, weight])
    assert state(model) == before


@pytest.mark.parametrize("weight", [1 / 60, 10])
def test_weights_far_from_one_get_a_warning(weight):
    with pytest.warns(LabelwiseWarning, match="mean is about 1"):
        OnlineClassifier().fit(X, Y, np.full(60, weight))


def test_a_fit_needs_some_weight():
    with pytest.raises(InputError, match="zero in every row"):
        OnlineClassifier().fit(X, Y, np.zeros(60))
