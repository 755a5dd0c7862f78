from dataclasses import astuple

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

from labelwise.assess.answers import LabelAnswers, TargetAnswers
from labelwise.workflow.output_figures import label_figures, output_tallies, target_figures


def test_evaluate_gives_each_label_the_figures_of_scikit_learn(cli, tickets, tmp_path):
    model = tmp_path / "m.lw"
    cli("fit", tickets, "--labels", "tags", "--effort", "fast", "--out", model)
    predicted = cli.json("predict", model, tickets)
    tags = pl.read_csv(tickets)["tags"].fill_null("")
    figures = cli.json("evaluate", model, tickets)["per_label"]
    assert [each["name"] for each in figures] == predicted["labels"]
    for each in figures:
        truth = [each["name"] in cell for cell in tags]
        chosen = [each["name"] in names for names in predicted["predictions"]]
        *rates, _ = metrics.precision_recall_fscore_support(truth, chosen, average="binary")
        assert [each["precision"], each["recall"], each["f1"]] == pytest.approx(rates)
        assert (each["rows"], each["positives"], each["predicted"]) == (1500, sum(truth), sum(chosen))


def test_evaluate_gives_each_target_its_error_in_its_own_units(cli, write, tmp_path):
    truth = 1000 * np.random.default_rng(0).random(60)
    data = write("rows.csv", "x,y\n" + "".join(f"{value // 100},{value}\n" for value in truth))
    cli("fit", data, "--targets", "y", "--effort", "fast", "--out", tmp_path / "m.lw")
    predicted = cli.json("predict", tmp_path / "m.lw", data)["predictions"]
    (figures,) = cli.json("evaluate", tmp_path / "m.lw", data)["per_target"]
    assert (figures["name"], figures["mae"]) == ("y", pytest.approx(metrics.mean_absolute_error(truth, predicted)))


def test_unknown_labels_are_left_out_and_a_rate_of_nothing_is_none():
    answers = LabelAnswers(
        truth=np.array([[1, 0], [0, 0], [1, 0], [0, 0]], bool),
        chosen=np.array([[1, 0], [1, 1], [0, 0], [1, 0]], bool),
        unknown=np.array([[0, 0], [1, 1], [0, 0], [0, 0]], bool),
        outside=np.zeros(4, int),
        names=("a", "b"),
        single_class=False,
    )
    pieces = [output_tallies(answers.rows(rows)) for rows in ([0], [1, 2, 3])]
    assert list(map(astuple, label_figures(answers.names, pieces))) == [
        ("a", 3, 2, 2, 1, 1, 1, 0.5, 0.5, 0.5),
        ("b", 3, 0, 0, 0, 0, 0, None, None, None),
    ]


@pytest.mark.parametrize("scale", [1, 1e200])
def test_the_figures_of_targets_are_the_same_from_pieces_and_at_any_scale(scale):
    rng = np.random.default_rng(0)
    truth = np.column_stack([np.sort(rng.normal(size=50)) + 1e6, np.full(50, 0.1), np.full(50, np.nan)])
    chosen = np.nan_to_num(truth) + rng.normal(0.2, 0.5, truth.shape)
    truth[:5, 0] = np.nan
    names = ("varies", "constant", "unknown")
    pieces = [
        output_tallies(TargetAnswers(truth[rows] * scale, chosen[rows] * scale, names, np.ones(3), None))
        for rows in (slice(5), slice(5, 20), slice(20, None))
    ]
    varies, constant, unknown = target_figures(names, pieces)
    known = truth[5:, 0], chosen[5:, 0]
    assert varies.rows == 45
    assert varies.mae / scale == pytest.approx(metrics.mean_absolute_error(*known))
    assert varies.rmse / scale == pytest.approx(metrics.root_mean_squared_error(*known))
    assert varies.bias / scale == pytest.approx(np.mean(known[1] - known[0]))
    assert varies.r2 == pytest.approx(metrics.r2_score(*known))
    assert constant.r2 is None
    assert astuple(unknown) == ("unknown", 0, None, None, None, None)
