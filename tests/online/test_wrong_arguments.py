"""An argument of the wrong type gets our error, and never one from NumPy or Python."""

from dataclasses import replace

import numpy as np
import pytest

import labelwise as lw
from labelwise.errors import InputError
from labelwise.online import BanditClassifier, Decision, Exp4IX, ExponentialWeights, OnlineClassifier, progressive

X = np.eye(3)
Y = np.eye(3, dtype=int)


def fitted():
    return OnlineClassifier().fit(X, Y)


def observe(loss_value=0, **altered):
    bandit = BanditClassifier(3)
    bandit.observe(replace(bandit.choose("a"), **altered), loss_value)


CALLS = {
    "loss": lambda wrong: OnlineClassifier(wrong).fit(X, Y),
    "max_features": lambda wrong: OnlineClassifier(max_features=wrong).fit(X, Y),
    "start": lambda wrong: OnlineClassifier(start=wrong).predict(X),
    "predict_one": lambda wrong: fitted().predict_one(wrong),
    "learn_one's x": lambda wrong: fitted().learn_one(wrong, Y[0]),
    "learn_one's y": lambda wrong: fitted().learn_one(X[0], wrong),
    "fit's X": lambda wrong: OnlineClassifier().fit(wrong, Y),
    "progressive's model": lambda wrong: progressive(wrong, X, Y),
    "progressive's X": lambda wrong: progressive(fitted(), wrong, 5 * [{"a": 1}]),
    "n_labels": lambda wrong: BanditClassifier(wrong).choose("a"),
    "random_state": lambda wrong: BanditClassifier(3, random_state=wrong).choose("a"),
    "choose": lambda wrong: BanditClassifier(3).choose(wrong),
    "decision": lambda wrong: BanditClassifier(3).observe(wrong, 0),
    "loss_value": observe,
    "a decision's features": lambda wrong: observe(features=wrong),
    "a decision's labels": lambda wrong: observe(labels=wrong),
    "a decision's credit": lambda wrong: observe(credit=wrong),
    "from_json": Decision.from_json,
    "n_experts": lambda wrong: ExponentialWeights(wrong, 5),
    "losses": lambda wrong: ExponentialWeights(2, 5).update(wrong),
    "delta": lambda wrong: ExponentialWeights(2, 5).regret_bound(wrong),
    "advice": lambda wrong: Exp4IX(2, 2, 5).choose(wrong),
    "action": lambda wrong: Exp4IX(2, 2, 5).update([0, 1], wrong, 0),
    "an action's loss": lambda wrong: Exp4IX(2, 2, 5).update([0, 1], 0, wrong),
}


@pytest.mark.parametrize("argument", CALLS)
def test_a_wrong_type_gets_our_error(argument):
    for wrong in (object(), [[1], [1, 2]], {"a": object()}):
        with pytest.raises(InputError):
            CALLS[argument](wrong)


@pytest.mark.parametrize("x", [[10**400, 0, 0], {"size": 10**400}, {"size": 10**400, "text": "a"}])
def test_a_whole_number_too_large_for_a_float_is_refused(x):
    with pytest.raises(InputError, match="enormous"):
        fitted().predict_one(x)


def test_a_starting_model_must_be_fitted():
    with pytest.raises(InputError, match="Call its fit"):
        OnlineClassifier(start=lw.MultilabelLogistic()).learn_one(X[0], Y[0])
