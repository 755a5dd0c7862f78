"""Which rule the search picks for real targets, given out-of-fold means whose faults are known."""

import numpy as np
import pytest
from scipy import sparse

from labelwise.features.encoder import Features
from labelwise.losses.names import as_target_loss
from labelwise.models.search.choosing import choose
from labelwise.models.search.folds import in_folds
from labelwise.models.search.options import Effort, SearchOptions
from labelwise.models.search.targets import TargetJudge
from labelwise.outputs.scores import Scores
from labelwise.outputs.targets import as_targets
from labelwise.scorers.base import Trial

RNG = np.random.default_rng(0)
SIGNAL = RNG.normal(size=(400, 1))
NOISE = RNG.exponential(size=(400, 1)) - 1


def judge_of(loss, Y, in_loss_units=lambda values: values, **given):
    loss = as_target_loss(loss)
    options = SearchOptions(effort=Effort.named("balanced"))
    training = in_folds(Features(np.zeros((len(Y), 0)), 0), as_targets(Y), loss, options, **given)
    return TargetJudge(training, loss, in_loss_units)


def trial_of(judge, means, weights=None, name="means", runner_up=False):
    judged = judge.training.judged
    scores = Scores(means[judged], None if weights is None else sparse.csr_array(weights[judged]))
    return Trial(name=name, scores=scores, finish=None, runner_up=runner_up)


def under_four_times_as_costly(truth, predicted):
    return np.nan_to_num(np.maximum(4 * (truth - predicted), predicted - truth)).mean(1) / 1000


@pytest.mark.parametrize(("loss", "n_rows"), [("l2", 400), ("l1", 19)], ids=["squared error", "few rows"])
def test_the_means_stay_as_they_are(loss, n_rows):
    judge = judge_of(loss, (SIGNAL + NOISE)[:n_rows])
    _, candidates = choose(judge, [trial_of(judge, SIGNAL + 3)])
    assert [candidate.rule for candidate in candidates] == ["mean"]
    assert candidates[0].loss == pytest.approx(np.mean(np.abs(3 - NOISE[:n_rows]) ** judge.loss.traits.power))


def test_the_absolute_error_shifts_the_means_by_the_median_error_and_is_reported_in_its_units():
    judge = judge_of("l1", SIGNAL + NOISE, in_loss_units=lambda values: 10 * values)
    winner, (_, shifted, _) = choose(judge, [trial_of(judge, SIGNAL)])
    assert winner.rule.shift == pytest.approx([np.median(NOISE)], abs=0.01)
    assert shifted.loss == pytest.approx(10 * np.abs(NOISE - np.median(NOISE)).mean())
    np.testing.assert_allclose(winner.errors, winner.rule.shift - NOISE[judge.training.judged], atol=1e-6)


def test_a_rival_is_shifted_by_its_own_errors():
    judge = judge_of("l1", SIGNAL + NOISE)
    trials = [trial_of(judge, 0 * SIGNAL), trial_of(judge, SIGNAL + 5, name="offset", runner_up=True)]
    winner, _ = choose(judge, trials)
    assert winner.trial.name == "offset"
    assert winner.rule.shift == pytest.approx([np.median(NOISE) - 5], abs=0.01)


def test_under_a_users_function_a_rival_takes_the_leaders_shift():
    judge = judge_of(under_four_times_as_costly, SIGNAL + NOISE)
    _, leader = judge.try_every_rule(trial_of(judge, SIGNAL))
    assert judge.try_as_rival(trial_of(judge, SIGNAL + 5), leader).rule is leader.rule


@pytest.mark.parametrize(("loss", "starts_shifted"), [("l1", False), (under_four_times_as_costly, True)])
def test_the_answer_goes_to_the_centre_of_similar_rows_where_they_know_best(loss, starts_shifted):
    kinds = np.arange(400)[:, None] % 4
    similar = (kinds == kinds.T) & ~np.eye(400, dtype=bool)
    judge = judge_of(loss, 10.0 * kinds + NOISE / 10)
    winner, _ = choose(judge, [trial_of(judge, SIGNAL, weights=similar / 99)])
    assert winner.rule.share == 1
    assert winner.rule.shift.any() == starts_shifted
    assert np.abs(winner.errors).mean() < 0.2


def test_a_users_function_gets_the_quantile_that_it_asks_for_among_the_known_targets():
    Y = SIGNAL + NOISE
    Y[::4] = np.nan
    judge = judge_of(under_four_times_as_costly, Y)
    winner, _ = choose(judge, [trial_of(judge, SIGNAL)])
    assert winner.rule.shift == pytest.approx([np.nanquantile(Y - SIGNAL, 0.8)], abs=0.05)
    assert winner.rule.levels == pytest.approx([0.8], abs=0.01)
    assert winner.rule.stretch is None


def test_a_users_function_stretches_means_that_are_too_timid():
    judge = judge_of(under_four_times_as_costly, SIGNAL + NOISE / 100)
    winner, _ = choose(judge, [trial_of(judge, SIGNAL / 2)])
    assert winner.rule.stretch == pytest.approx([1], abs=0.3)
    assert np.abs(winner.errors).mean() < 0.15


@pytest.mark.parametrize(("loss", "favoured"), [("l2", "always a little off"), ("l1", "now and then far off")])
def test_the_blend_suits_the_loss(loss, favoured):
    judge = judge_of(loss, SIGNAL)
    rare_errors = np.where(np.arange(400)[:, None] % 50 == 0, 10, 0)
    trials = [
        trial_of(judge, SIGNAL + np.sign(NOISE), name="always a little off"),
        trial_of(judge, SIGNAL + rare_errors, name="now and then far off"),
    ]
    _, candidates = choose(judge, trials)
    assert candidates[0].scorer.split(", ")[0].endswith(favoured)


@pytest.mark.parametrize("n_rows", [19, 400])
def test_a_quantile_loss_shifts_the_means_by_that_quantile_of_the_errors_even_on_few_rows(n_rows):
    judge = judge_of("quantile:0.8", (SIGNAL + NOISE)[:n_rows])
    shifted = judge.try_every_rule(trial_of(judge, SIGNAL))[1].rule
    assert shifted.shift == pytest.approx([np.quantile(NOISE[:n_rows], 0.8, method="inverted_cdf")], abs=0.02)
    assert shifted.describe() == "mean + 0.8 quantile of the errors"


def test_uneven_noise_makes_the_rows_own_quantile_win_and_its_errors_are_kept():
    judge = judge_of("quantile:0.9", SIGNAL + NOISE * np.exp(SIGNAL))
    winner, candidates = choose(judge, [trial_of(judge, SIGNAL)])
    assert winner.rule.describe() == "0.9 quantile of the row's spread"
    assert judge.loss.risk(0 * winner.errors, winner.errors) == pytest.approx(candidates[-1].loss)
    assert judge.spread_of(winner) is winner.spread


def test_a_quantile_loss_goes_to_that_quantile_of_similar_rows():
    kinds = np.arange(400)[:, None] % 4
    similar = (kinds == kinds.T) & ~np.eye(400, dtype=bool)
    judge = judge_of("quantile:0.9", 10.0 * kinds + NOISE)
    winner, _ = choose(judge, [trial_of(judge, SIGNAL, weights=similar / 99)])
    assert winner.rule.share == 1
    assert (winner.errors > 0).mean() == pytest.approx(0.9, abs=0.02)


def test_the_predictions_are_judged_as_they_are_floored():
    Y = np.maximum(SIGNAL, 0)
    judge = judge_of("l2", Y, floors=np.zeros(1))
    winner, (candidate,) = choose(judge, [trial_of(judge, SIGNAL)])
    assert candidate.loss == 0
    assert not winner.errors.any()
