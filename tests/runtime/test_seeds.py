import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

import labelwise as lw
from labelwise.runtime.seeds import coins


def test_a_purpose_has_a_stream_that_no_plain_seed_gives():
    ours = [coins(0, "folds"), coins(0, "folds", 0), coins(0, "folds", 1), coins(0, "bag"), coins(1, "folds")]
    plain = [np.random.default_rng(seed) for seed in (0, 1, [0, 1], [0, 2], [0, 1, 1])]
    firsts = [rng.random() for rng in (*ours, *plain, *np.random.default_rng(0).spawn(3))]
    assert len(set(firsts)) == len(firsts)
    assert coins(0, "folds").random() == firsts[0]


@pytest.mark.parametrize("flipped", [False, True])
def test_the_regret_bound_holds_on_data_drawn_with_the_learners_seed(flipped):
    labels = (np.random.default_rng(0).random(4000) < 0.5) != flipped
    learner, lost = lw.online.ExponentialWeights(2, 4000, random_state=0), 0
    for label in labels.tolist():
        lost += learner.choose() != label
        learner.update([label != 0, label != 1])
    assert lost - min(labels.sum(), (~labels).sum()) <= learner.regret_bound(0.05)


def test_a_wrapped_learner_is_not_handed_the_users_seed():
    model = lw.PerLabel(DecisionTreeClassifier(), random_state=0).fit([[0], [1]], [[0, 1], [1, 0]])
    assert model.estimators_[0].random_state not in (0, None)
