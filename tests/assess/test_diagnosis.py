from itertools import combinations

import numpy as np
import pytest
from scipy import stats

import labelwise as lw
from labelwise.assess import label_diagnosis
from labelwise.assess.planning import PowerLaw, certifying_rows
from labelwise.assess.rank_test import signal_p_values
from labelwise.bounds.terms import Terms


def planted(n, seed):
    """A learnable label, a learnable but very rare one, and eight of pure noise."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 4))
    return X, np.column_stack(
        [X[:, 0] + rng.normal(size=n) > 0.5, X[:, 1] > 2.6, rng.random((n, 8)) < np.linspace(0.03, 0.5, 8)]
    ) * 1


def test_noise_is_called_learned_no_more_often_than_delta_and_signal_is_found(monkeypatch):
    # Ranking the suspect labels takes nearly all of a diagnosis's time, and has no part in its verdicts.
    monkeypatch.setattr(label_diagnosis, "_suspicion", lambda answers, P: np.zeros(P.shape))
    model = lw.MultilabelLogistic().fit(*planted(2000, 0))
    verdicts = np.array(
        [[each.verdict for each in lw.diagnose(model, *planted(400, seed), delta=0.1)] for seed in range(1, 101)]
    )
    assert (verdicts[:, 2:] == "learned").any(1).sum() <= 10
    assert set(verdicts[:, 0]) == {"learned"}
    assert set(verdicts[:, 1]) == {"too few examples"}


def test_the_p_value_is_never_below_the_exact_one():
    scores = np.array([0, 0, 0, 0, 0, 1, 1, 2, 3, 3, 4, 5])
    sums = np.array([stats.rankdata(scores)[list(rows)].sum() for rows in combinations(range(12), 3)])
    truth = np.column_stack([np.isin(range(12), rows) for rows in combinations(range(12), 3)])
    p_values = signal_p_values(truth, np.tile(scores[:, None], len(sums)), np.zeros_like(truth))
    assert (p_values >= (sums >= sums[:, None]).mean(1)).all()
    assert p_values.min() < 0.05


def test_a_diagnosis_finds_the_feature_the_swapped_row_and_the_confusion():
    X = np.random.default_rng(0).normal(size=(600, 3))
    Y = np.column_stack([X[:, 2] > 0, X[:, 2] <= 0]) * 1
    model, row = lw.MultilabelLogistic().fit(X[:300], Y[:300]), int(X[300:, 2].argmax())
    Y[300 + row] = [0, 1]
    found = lw.diagnose(model, X[300:], Y[300:])
    assert (found[0].features[0], found[1].features[0], found.suspects[0].row) == ("x2", "x2 (low)", row)
    assert sum(each.loss_share for each in found) == pytest.approx(1)
    assert (
        found[1].recall_interval[0]
        < found[1].recall
        == pytest.approx(model.predict(X[300:])[Y[300:, 1] == 1, 1].mean())
    )
    assert ("1", "0") in [(each.missed, each.predicted) for each in found.confusions]
    assert "<td>learned</td>" in found._repr_html_()


def test_targets_get_verdicts_too():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 2))
    Y = np.column_stack([X[:, 0], np.zeros(400)]) + rng.normal(scale=0.3, size=(400, 2))
    found = lw.diagnose(lw.MultitargetRegressor(effort="fast").fit(X[:200], Y[:200]), X[200:], Y[200:])
    assert [each.verdict for each in found] == ["learned", "no signal found"]
    assert found[0].gain > 0.8 > 0.2 > found[0].loss_share


@pytest.mark.parametrize("risk", [0, 0.1, 0.5])
def test_the_planned_rows_give_the_margin(risk):
    n, rng = certifying_rows(0.03, risk, 0.05, zero_one=False), np.random.default_rng(0)
    margins = [Terms.of_mean(values).upper_bound(0.05) - values.mean() for values in (rng.random((40, n)) < risk) * 1.0]
    assert 0.02 < np.mean(margins) <= 0.033


def test_a_power_law_is_recovered():
    sizes = np.geomspace(50, 800, 6)
    assert PowerLaw.through(sizes, 0.1 + 2 / sizes**0.5).rows_for(0.12, 800) == pytest.approx(10_000)


def test_plan_answers_each_of_its_questions(cli, tickets, tmp_path):
    assert cli.json("plan", "--risk", 0.01)["rows"] == 299
    assert (
        cli.json("plan", "--margin", 0.02, "--loss", "subset")["rows"]
        < cli.json("plan", "--margin", 0.02)["rows"]
        <= 3745
    )
    assert cli.json("plan", "--dimension", 3, "--n-labels", 5)["rows"] == lw.theory.sample_sizes.vc_class(3)(0.05, 0.01)
    curve = cli.json("plan", tickets, "--labels", "tags", "--target", 0.17, "--out", tmp_path / "curve.svg")
    assert curve["curve"][0]["loss"] > curve["curve"][-1]["loss"]
    assert curve["range"][0] <= curve["rows"] < 5000
    assert "extrapolation" in (tmp_path / "curve.svg").read_text()
