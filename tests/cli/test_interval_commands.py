import io

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import labelwise as lw
from labelwise.cli.app import app

FAST = ("--targets", "a,b", "--features", "x", "--effort", "fast", "--jobs", 1)
COVERED = (*FAST, "--guarantee", "coverage>=0.9")
ODD = "<b>$x^2$"


def rows(n, seed=0, noise=1.0):
    rng = np.random.default_rng(seed)
    x = rng.random(n)
    a, b = x + noise * rng.normal(size=(2, n))
    days = np.datetime64("2020-01-01") + rng.permutation(n)
    return pl.DataFrame({"day": days, "x": x, "a": a, "b": 1000 * b, "w": 1 + x})


@pytest.fixture
def file(write):
    return lambda frame, name="rows.csv": write(name, frame.write_csv())


@pytest.fixture(scope="module")
def folder(cli, tmp_path_factory):
    """It has rows.csv, and covered.lw from those rows."""
    folder = tmp_path_factory.mktemp("intervals")
    rows(1000).write_csv(folder / "rows.csv")
    cli("fit", folder / "rows.csv", *COVERED, "--out", folder / "covered.lw")
    return folder


def test_fit_promises_and_measures_on_other_rows_and_inspect_repeats_it(cli, folder):
    found = cli.json("fit", folder / "rows.csv", *COVERED, "--weight", "w")
    (promise,) = found["guarantees"]
    measured = found["intervals"]["measured"]
    assert (found["training_rows"], promise["n"], measured["rows"]) == (680, 120, 200)
    assert "without the rows' weights" in promise["sentence"]
    assert promise["retest"]["observed"] == min(target["coverage"] for target in measured["targets"])
    assert [target["width"] for target in measured["targets"]] == pytest.approx([4, 4000], rel=0.25)
    stored = lw.load(folder / "covered.lw").coverage_
    shown = cli("inspect", folder / "covered.lw").stdout
    for text in ("The targets share delta", "By the size of the prediction", f"{stored.targets[1].width:,.0f}"):
        assert text in shown


def test_fit_sets_aside_no_more_rows_than_help_and_no_fewer_than_it_must(cli, file, monkeypatch):
    def calibrating_rows(n, level):
        model = lw.fit(rows(n), targets="a", features="x", effort="fast", guarantee=f"coverage>={level}", holdout=0)
        return model.promises_[0].n

    assert (calibrating_rows(2000, 0.5), calibrating_rows(100, 0.9)) == (120, 29)
    monkeypatch.setattr(lw.MultitargetRegressor, "fit", None)
    refusal = cli.error("fit", file(rows(50)), *COVERED)
    assert "on 20 rows" in refusal
    assert "It would take 36 rows" in refusal


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_predict_writes_each_targets_limits_and_quantiles_beside_it(cli, folder, tmp_path, suffix):
    out = tmp_path / f"out.{suffix}"
    found = cli.json("predict", folder / "covered.lw", folder / "rows.csv", "--quantiles", "0.9,0.1,.5", "--out", out)
    table = {"csv": pl.read_csv, "jsonl": pl.read_ndjson, "parquet": pl.read_parquet}[suffix](out)
    endings = ["", "_lower", "_upper", "_q0.1", "_q0.5", "_q0.9"]
    assert table.columns == ["row", *(name + ending for name in "ab" for ending in endings)]
    model = lw.load(folder / "covered.lw")
    for side, limits in model.predict_interval(rows(1000).select("x"))._asdict().items():
        assert np.allclose(table[f"a_{side}", f"b_{side}"], limits)
        assert np.allclose(found[side], limits)
    assert np.allclose(table["a_q0.1", "b_q0.1"], found["quantiles"]["0.1"])
    assert (np.diff(list(found["quantiles"].values()), axis=0) > 0).all()
    assert found["notes"] == [str(model.promises_[0]), "The quantiles are estimates, with no promise."]


def test_under_time_the_latest_rows_measure_and_nothing_is_promised_anywhere(cli, file, tmp_path):
    calm, wild = rows(600).sort("day"), rows(600, seed=1, noise=5)
    frame = pl.concat([calm[:480], wild[:120].with_columns(calm["day"][480:])]).sample(fraction=1, shuffle=True, seed=0)
    data, model, page = file(frame.rename({"b": ODD})), tmp_path / "m.lw", tmp_path / "page.html"
    command = ("fit", data, *COVERED, "--targets", f"a,{ODD}", "--time", "day")
    found = cli.json(*command, "--out", model, "--report", page)
    assert ("guarantees" in found, found["intervals"]["promised"]) == (False, False)
    assert all(target["coverage"] < 0.5 for target in found["intervals"]["measured"]["targets"])
    assert any("aim at coverage>=0.9, but on these rows" in warning for warning in found["warnings"])
    forecast = cli("predict", model, data)
    for text in (cli(*command).stdout, page.read_text(), cli("inspect", model).stdout, forecast.stderr):
        assert "Nothing is promised: rows ordered by" in text
        assert "% confidence" not in text
    assert lw.load(model).promises_ == ()
    assert pl.read_csv(io.StringIO(forecast.stdout), try_parse_dates=True)["day"].equals(frame["day"])
    assert [page.read_text().count(title) for title in ("Predicted against", "Bias by size", "over time")] == [2] * 3
    assert "<b>" not in page.read_text()

    later = file(rows(200, seed=2, noise=5).rename({"b": ODD}), "later.csv")
    again = cli.json("guarantee", model, later, "--guarantee", "coverage>=0.8")
    assert ("guarantees" in again, again["intervals"]["demands"]) == (False, ["coverage>=0.8"])
    assert "trained the model" in cli.error("guarantee", model, data, "--guarantee", "coverage>=0.8")


def test_guarantee_gives_a_saved_regressor_intervals_and_keeps_its_certificate(cli, folder, tmp_path):
    command = ("guarantee", folder / "covered.lw", folder / "rows.csv", "--guarantee", "joint_coverage>=0.8")
    assert cli.error(*command).strip().endswith("--holdout 0.2")
    assert "every target lies in its interval" in cli(*command, "--holdout", 0.2, "--out", tmp_path / "m.lw").stdout
    model = lw.load(tmp_path / "m.lw")
    assert (model.promises_[0].n, model.coverage_) == (200, None)
    assert model.certificate_ == lw.load(folder / "covered.lw").certificate_


def test_evaluate_tests_the_promise_again_and_fails_if_the_noise_has_grown(cli, folder, file):
    found = cli.json("evaluate", folder / "covered.lw", file(rows(300, seed=1)), "--fail-if-refuted")
    least = min(target["coverage"] for target in found["intervals"]["measured"]["targets"])
    assert found["guarantees"][0]["retest"]["observed"] == pytest.approx(least)
    command = ["evaluate", str(folder / "covered.lw"), str(file(rows(300, seed=1, noise=2))), "--fail-if-refuted"]
    result = CliRunner().invoke(app, command)
    assert result.exit_code == 1
    assert "refute the promise coverage>=0.9" in result.stdout
    assert "Intervals on 300 rows" in result.stdout


def test_requests_that_do_not_fit_the_model_are_refused(cli, folder, tickets, tmp_path):
    data = folder / "rows.csv"
    assert "--refit would void" in cli.error("fit", data, *COVERED, "--refit")
    assert "is for labels" in cli.error("fit", data, *FAST, "--max-loss", 0.1)
    assert "not for labels" in cli.error("fit", tickets, "--labels", "tags", "--guarantee", "coverage>=0.9")
    for levels in ("0.1,1", "", "median", "nan"):
        assert "levels between 0 and 1" in cli.error("predict", folder / "covered.lw", data, "--quantiles", levels)
    X, Y = rows(50).select("x"), rows(50)["a", "b"]
    for model, message in (
        (lw.PerLabel(lw.MultitargetRegressor(effort="fast")).fit(X, Y), "estimates no quantiles"),
        (lw.MultilabelLogistic().fit(X, Y > 0), "predicts labels"),
    ):
        lw.save(model, tmp_path / "m.lw")
        assert message in cli.error("predict", tmp_path / "m.lw", data, "--quantiles", 0.5)
