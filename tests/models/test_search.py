"""Nothing is judged on the rows that made it. On pure noise, that shows as a score no better than chance."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy import sparse, special
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils import get_tags

import labelwise as lw
from labelwise.decisions.recipes import Recipe
from labelwise.decisions.rules import Threshold
from labelwise.errors import LabelwiseWarning, WrongTypeError
from labelwise.features.encoder import Features
from labelwise.losses.label_sets import Hamming
from labelwise.models.search import roster
from labelwise.models.search.choosing import choose
from labelwise.models.search.folds import in_folds
from labelwise.models.search.labels import LabelJudge
from labelwise.models.search.options import Effort, SearchOptions
from labelwise.models.search.roster import try_scorers
from labelwise.outputs.labels import as_labels
from labelwise.outputs.scores import Scores
from labelwise.outputs.targets import as_targets
from labelwise.scorers.base import Cost, Trial
from labelwise.scorers.held_out import RefittedMethod, held_out_scores
from labelwise.scorers.linear import Logistic

N_ROWS = 300
HALF = Recipe.fixed(Threshold(np.array([0.5])))


def training_on(features, outputs, work=1, judged_rows=N_ROWS):
    return in_folds(features, outputs, Hamming(), SearchOptions(effort=Effort(judged_rows=judged_rows, work=work)))


def noise(rng):
    return rng.random((N_ROWS, 3)) < 0.5


def trial_of(name, values, runner_up=False):
    return Trial(name=name, scores=Scores(values.astype(np.float32)), finish=None, runner_up=runner_up)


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
    judge = LabelJudge(training, Hamming(), [HALF, Recipe(Memory, tuned=True)])
    _, candidates = choose(judge, [trial_of("coins", rng.random((N_ROWS, 3)))])
    (memory,) = (candidate for candidate in candidates if candidate.rule == "memory")
    assert memory.loss == pytest.approx(training.truth.mean())


def test_the_clearly_better_scorer_and_rule_win_and_their_loss_is_the_one_reported():
    rng = np.random.default_rng(0)
    training = training_on(Features(np.zeros((N_ROWS, 0)), 0), as_labels(noise(rng)))
    telling = 0.3 * training.truth + 0.7 * rng.random((N_ROWS, 3))
    trials = [trial_of("weak", (telling + rng.random((N_ROWS, 3))) / 2), trial_of("strong", telling, runner_up=True)]
    judge = LabelJudge(training, Hamming(), [Recipe.fixed(Threshold(np.array([0.999]))), HALF])
    winner, candidates = choose(judge, trials)
    (listed,) = (candidate for candidate in candidates if candidate.chosen)
    assert (winner.trial.name, listed.scorer, listed.rule) == ("strong", "strong", "probability over 0.5")
    kept = winner.out_of_fold
    assert listed.loss == pytest.approx(np.mean((kept.probabilities > 0.5) != training.truth))
    assert np.abs(kept.probabilities - winner.calibration(telling)).mean() < 0.02


@pytest.mark.parametrize("runner_up", [False, True])
def test_what_a_trial_declares_and_not_its_name_decides_whether_it_is_blended(runner_up):
    rng = np.random.default_rng(0)
    training = training_on(Features(np.zeros((N_ROWS, 0)), 0), as_labels(noise(rng)))
    second = trial_of("other" if runner_up else "same", rng.random((N_ROWS, 3)), runner_up)
    _, candidates = choose(LabelJudge(training, Hamming(), [HALF]), [trial_of("same", rng.random((N_ROWS, 3))), second])
    assert candidates[0].scorer.startswith("blend") != runner_up


class RowNumbers:
    """A scorer that answers with each row's one feature, its number, plus an offset. It refuses its training rows."""

    def __init__(self, trained_on, offset=0):
        self.trained_on = trained_on
        self.offset = offset

    def scores(self, features):
        assert not np.isin(features.matrix, self.trained_on).any()
        return Scores(features.matrix + self.offset)


def numbered_rows(n_labels=1, **options):
    features = Features(np.arange(N_ROWS, dtype=np.float32)[:, None], 1)
    return training_on(features, as_labels(noise(np.random.default_rng(0))[:, :n_labels]), **options)


@pytest.mark.parametrize("folds_at_once", [1, 2, 5])
@pytest.mark.parametrize(("judged_rows", "n_folds"), [(N_ROWS, 5), (50, 1)], ids=["folds", "one held-out part"])
def test_the_fold_loop_puts_each_setting_row_and_block_in_its_place(judged_rows, n_folds, folds_at_once):
    def job(fold, block):
        assert fold.trains.sum() == 0.8 * N_ROWS
        return [RowNumbers(np.flatnonzero(fold.trains), offset=1000 * block + setting / 4) for setting in range(3)]

    training = numbered_rows(n_labels=2, judged_rows=judged_rows)
    found = held_out_scores(
        training,
        lambda fold: [partial(job, fold, block) for block in range(2)],
        n_settings=3,
        folds_at_once=folds_at_once,
        keep_scorers=True,
    )
    expected = np.arange(3)[:, None, None] / 4 + training.judged[:, None] + [0, 1000]
    np.testing.assert_array_equal(found.scores, expected)
    assert [len(scorers) for scorers in found.scorers.values()] == [6] * n_folds


class Declared(RefittedMethod):
    name = "declared scorer"

    def __init__(self, applies=True, **cost):
        self._applies = applies
        self._cost = Cost(**cost)

    def applies(self, training):
        return self._applies

    def cost(self, training):
        return self._cost

    def fit(self, rows):
        return RowNumbers(rows.features.matrix)


@pytest.mark.parametrize(
    ("method", "work", "tried", "note"),
    [
        (Declared(work=1), 1, True, None),
        (Declared(applies=False), 1, False, None),
        (Declared(), 0, False, None),
        (Declared(work=2, why_costly="it is slow"), 1, False, "The declared scorer was left out: it is slow."),
        (Declared(work=2), 6, True, None),
        (Declared(n_bytes=2**60), 6, False, "The declared scorer was left out: it needs about"),
    ],
    ids=["affordable", "does not apply", "fast", "too much work", "more effort", "too much memory"],
)
def test_the_search_acts_on_what_a_method_declares(method, work, tried, note, monkeypatch):
    monkeypatch.setattr(roster, "_METHODS", [Logistic(), method])
    trials, notes = try_scorers(numbered_rows(work=work), [])
    assert (trials[-1].name == method.name) == tried
    assert [each[: len(note or "")] for each in notes] == ([note] if note else [])
    if tried:
        assert len(trials[-1].finish().trained_on) == N_ROWS


class NotFinite(Declared):
    def trials(self, training):
        spoilt = training.truth.copy()
        spoilt[7] = np.nan
        return [trial_of("sound", training.truth), trial_of("spoilt", spoilt)]


def test_a_method_with_any_score_that_is_not_finite_is_dropped_with_a_warning(monkeypatch):
    monkeypatch.setattr(roster, "_METHODS", [Logistic(), NotFinite()])
    with pytest.warns(LabelwiseWarning, match="declared scorer failed.*not all finite"):
        trials, _ = try_scorers(numbered_rows(), [])
    assert [trial.name for trial in trials] == ["logistic"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("n_rows", "n_groups", "tried"), [(20, None, True), (19, None, False), (40, 5, True), (40, 4, False)]
)
def test_scorers_are_compared_only_on_enough_rows_and_groups(n_rows, n_groups, tried, monkeypatch):
    monkeypatch.setattr(roster, "_METHODS", [Logistic(), Declared()])
    numbers = np.arange(n_rows)
    features = Features(numbers[:, None].astype(np.float32), 1)
    groups = None if n_groups is None else numbers % n_groups
    options = SearchOptions(effort=Effort.named("balanced"))
    training = in_folds(features, as_labels(numbers[:, None] % 2), Hamming(), options, groups=groups)
    trials, notes = try_scorers(training, [])
    assert (len(trials), len(notes)) == ((2, 0) if tried else (1, 1))


@pytest.mark.parametrize(("share_of_memory", "tried"), [(0.49, True), (0.51, False)])
def test_a_method_may_take_half_the_memory(share_of_memory, tried, monkeypatch):
    monkeypatch.setattr(roster, "memory_limit", lambda: 100 * 2**30)
    monkeypatch.setattr(roster, "_METHODS", [Declared(n_bytes=share_of_memory * 100 * 2**30)])
    _, notes = try_scorers(numbered_rows(), [])
    note = "The declared scorer was left out: it needs about 51.0 GB, over half of this machine's 100.0 GB."
    assert notes == ([] if tried else [note])


def test_the_baselines_runners_up_compete_only_if_no_other_method_does(monkeypatch):
    monkeypatch.setattr(roster, "_METHODS", [Logistic(), Declared()])
    alone, _ = try_scorers(numbered_rows(work=0), [])
    in_company, _ = try_scorers(numbered_rows(work=1), [])
    assert [trial.runner_up for trial in alone[:2]] == [False, True]
    assert [trial.title for trial in in_company] == [alone[0].title, Declared.name]


def test_a_rule_is_tuned_and_judged_only_on_known_labels():
    rng = np.random.default_rng(0)
    Y = np.where(rng.random((N_ROWS, 3)) < 0.3, np.nan, noise(rng))
    training = training_on(Features(np.zeros((N_ROWS, 0)), 0), as_labels(Y))
    everything = Recipe.fixed(Threshold(np.array([0.0])))
    winner, (listed,) = choose(LabelJudge(training, Hamming(), [everything]), [trial_of("coins", rng.random(Y.shape))])
    assert listed.loss == pytest.approx(np.mean(Y == 0))
    np.testing.assert_array_equal(winner.out_of_fold.unknown, np.isnan(training.truth))
    np.testing.assert_array_equal(winner.out_of_fold.truth, training.truth == 1)
    assert len(winner.out_of_fold.probabilities) == N_ROWS


def test_on_few_rows_only_theorys_rule_is_tried_on_the_scores_as_they_are():
    Y = np.array([[1, 0]] * 14 + [[0, np.nan]] * 5)
    training = training_on(Features(np.zeros((19, 0)), 0), as_labels(Y))
    judge = LabelJudge(training, Hamming(), [HALF, Recipe(Memory, tuned=True)])
    winner, candidates = choose(judge, [trial_of("flat", np.full(Y.shape, 0.3))])
    assert len(candidates) == 1
    np.testing.assert_allclose(winner.out_of_fold.probabilities, 0.3, atol=1e-3)
    np.testing.assert_allclose(special.expit(winner.calibration.base_logits), [14.5 / 20, 0.5 / 15], rtol=1e-5)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda X, Y: lw.MultitargetRegressor(standardize="no").fit(X, Y), "standardize is of the type str"),
        (lambda X, Y: lw.MultilabelLogistic().path(X, Y, 3.0), "Cs is of the type float"),
        (lambda X, Y: lw.MultilabelLogistic().fit(X, Y, sample_weight="even"), "sample_weight is of the type str"),
    ],
    ids=["standardize", "Cs", "sample_weight"],
)
def test_an_argument_of_the_wrong_type_is_named(call, words):
    with pytest.raises(WrongTypeError, match=words):
        call(np.eye(3), np.eye(3))


def test_scores_from_partitions_are_judged_by_the_truth_that_came_with_them():
    training = numbered_rows()
    reordered = training.truth[::-1]
    trial = replace(trial_of("perfect", reordered), labels=as_labels(reordered))
    _, (listed,) = choose(LabelJudge(training, Hamming(), [HALF]), [trial])
    assert listed.loss == 0


@pytest.mark.parametrize(("n_labels", "n_kept"), [(3, 600), (600, 500)])
def test_the_sample_that_a_model_keeps_shrinks_as_labels_grow(n_labels, n_kept):
    Y = np.random.default_rng(0).random((600, n_labels)) < 0.1
    training = training_on(Features(np.zeros((600, 0)), 0), as_labels(Y), judged_rows=600)
    winner, _ = choose(LabelJudge(training, Hamming(), [HALF]), [trial_of("perfect", training.truth)])
    assert winner.out_of_fold.chosen.shape == (n_kept, n_labels)


@pytest.mark.parametrize("client", [None, "a client"])
def test_only_on_a_cluster_does_a_single_task_go_to_a_worker_and_it_runs_once(client, monkeypatch):
    def run_tasks(function, tasks, n_jobs):
        return [function(*task)._replace(note=f"{task[0].name} ran on a worker") for task in tasks]

    single = Declared()
    single.single_task = True
    single.name = "single"
    monkeypatch.setattr(roster, "_METHODS", [Declared(), single])
    monkeypatch.setattr(roster, "cluster_client", lambda: client)
    monkeypatch.setattr(roster, "run_tasks", run_tasks)
    trials, notes = try_scorers(numbered_rows(), [])
    assert [trial.name for trial in trials] == [Declared.name, "single"]
    assert notes == (["single ran on a worker"] if client else [])


@pytest.mark.parametrize("estimator", [lw.MultilabelClassifier(), lw.MultitargetRegressor()])
def test_scikit_learn_is_told_that_gaps_are_taken(estimator):
    assert get_tags(estimator).input_tags.allow_nan
