"""Nothing is judged on the rows that made it. On pure noise, that shows as a score no better than chance."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.tree import DecisionTreeRegressor

from labelwise.decisions.recipes import Recipe
from labelwise.decisions.rules import Threshold
from labelwise.features.encoder import Features
from labelwise.losses.label_sets import Hamming
from labelwise.models.search.labels import choose
from labelwise.models.search.roster import Effort, prepare, try_scorers
from labelwise.outputs.labels import as_labels
from labelwise.outputs.scores import Scores
from labelwise.outputs.targets import as_targets
from labelwise.scorers.base import Trial

N_ROWS = 300
HALF = Recipe.fixed(Threshold(np.array([0.5])))


def training_on(features, outputs):
    return prepare(features, outputs, Hamming(), None, None, Effort.named("balanced"), 0, None)


def noise(rng):
    return rng.random((N_ROWS, 3)) < 0.5


def trial_of(name, values):
    return Trial(name, Scores(values.astype(np.float32)), finish=None)


@pytest.mark.parametrize(
    ("terms", "read", "expected"),
    [(True, as_labels, "sparse logistic"), (False, as_labels, "rank kernel"), (False, as_targets, "forest per target")],
    ids=["terms", "numbers", "targets"],
)
def test_no_scorer_sees_the_rows_that_it_scores(terms, read, expected):
    rng = np.random.default_rng(0)
    matrix = (rng.random((N_ROWS, 150)) < 0.1 if terms else rng.normal(size=(N_ROWS, 100))).astype(np.float32)
    features = Features(sparse.csr_array(matrix), 0) if terms else Features(matrix, 100)
    training = training_on(features, read(noise(rng) * 1.0))
    trials, _ = try_scorers(training, [DecisionTreeRegressor()])
    assert any(trial.name.startswith(expected) for trial in trials)
    for trial in trials:
        scores = trial.scores.values - trial.scores.values.mean(0)
        assert np.corrcoef(scores.ravel(), training.truth.ravel())[0, 1] < 0.12, trial.name


class Memory:
    """A rule that knows the truth of the rows that tuned it, and says nothing of any other."""

    def __init__(self, evidence):
        self.truths = {row.tobytes(): truth for row, truth in zip(evidence.scores.values, evidence.truth, strict=True)}

    def decide(self, scores):
        return np.array([self.truths.get(row.tobytes(), [False] * 3) for row in scores.values])

    def describe(self):
        return "memory"


def test_a_tuned_rule_is_judged_on_other_rows_than_tuned_it():
    rng = np.random.default_rng(0)
    training = training_on(Features(np.zeros((N_ROWS, 0)), 0), as_labels(noise(rng)))
    choice = choose(
        training, Hamming(), [trial_of("coins", rng.random((N_ROWS, 3)))], [HALF, Recipe(Memory, tuned=True)]
    )
    (memory,) = (candidate for candidate in choice.candidates if candidate.rule == "memory")
    assert memory.loss == pytest.approx(training.truth.mean())


def test_the_clearly_better_scorer_and_rule_win_and_their_loss_is_the_one_reported():
    rng = np.random.default_rng(0)
    training = training_on(Features(np.zeros((N_ROWS, 0)), 0), as_labels(noise(rng)))
    telling = 0.3 * training.truth + 0.7 * rng.random((N_ROWS, 3))
    trials = [trial_of("linear (weak)", (telling + rng.random((N_ROWS, 3))) / 2), trial_of("linear (strong)", telling)]
    choice = choose(training, Hamming(), trials, [Recipe.fixed(Threshold(np.array([0.999]))), HALF])
    (winner,) = (candidate for candidate in choice.candidates if candidate.chosen)
    assert (choice.trial.name, winner.scorer, winner.rule) == ("linear (strong)",) * 2 + ("probability over 0.5",)
    assert winner.loss == pytest.approx(np.mean((choice.calibration(telling) > 0.5) != training.truth))
