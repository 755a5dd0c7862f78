"""`labelwise compare`, on models that were trained on files that differ."""

from collections import Counter

import numpy as np
import polars as pl
import pytest


def rows(seed):
    x, y = np.random.default_rng(seed).normal(size=(2, 200))
    tags = [",".join(["a"] * int(first > 0) + ["b"] * int(second > 0)) for first, second in zip(x, y, strict=True)]
    columns = {"x": x, "y": y, "tags": tags, "a": x > 0, "b": y > 0, "c": x > y}
    return pl.DataFrame(columns | {"shop": np.arange(200) // 4, "day": np.arange(200) // 4 + 100 * seed})


@pytest.fixture
def fit(cli, tmp_path):
    def fitted(name, *options, frame=None):
        (rows(0) if frame is None else frame).write_csv(tmp_path / "train.csv")
        fixed = "--features", "x,y", "--effort", "fast", "--holdout", 0, "--out", tmp_path / name
        cli("fit", tmp_path / "train.csv", *options, *fixed)
        return tmp_path / name

    return fitted


@pytest.fixture
def new_rows(tmp_path):
    rows(1).write_csv(tmp_path / "test.csv")
    return tmp_path / "test.csv"


def test_a_label_that_is_only_spelt_otherwise_is_the_same_label(cli, fit, new_rows):
    lower = fit("lower.lw", "--labels", "tags")
    upper = fit("upper.lw", "--labels", "tags", frame=rows(0).with_columns(pl.col("tags").str.to_uppercase()))
    assert cli.json("compare", lower, upper, new_rows)["difference"] == 0


def test_either_model_may_have_more_columns_of_labels(cli, fit, new_rows):
    few = fit("few.lw", "--labels", "a,b")
    more = fit("more.lw", "--labels", "a,b,c")
    lower = cli.json("compare", few, more, new_rows)["lower"]
    assert 0 < lower == pytest.approx(-cli.json("compare", more, few, new_rows)["upper"])
    assert "one kind" in cli.error("compare", few, fit("real.lw", "--targets", "day"), new_rows)


def test_the_groups_of_either_model_count(cli, fit, new_rows):
    plain = fit("plain.lw", "--labels", "tags")
    by_day = fit("day.lw", "--labels", "tags", "--group", "day")
    by_shop = fit("shop.lw", "--labels", "tags", "--group", "shop")
    assert cli.json("compare", plain, by_day, new_rows)["n"] == 50
    for models in ((plain, by_shop), (by_day, by_shop), (by_shop, by_day)):
        assert cli.json("compare", *models, new_rows)["upper"] is None


def test_compare_reads_each_models_own_columns_and_names_the_better(cli, tickets, tmp_path):
    lines = tickets.read_text().splitlines(keepends=True)
    (tmp_path / "train.csv").write_text("".join(lines[:1001]))
    (tmp_path / "test.csv").write_text("".join(lines[:1] + lines[1001:]))
    fit = "fit", tmp_path / "train.csv", "--labels", "tags", "--effort", "fast", "--holdout", 0
    commonest = cli.json(*fit, "--out", tmp_path / "all.lw")["commonest_labels"]
    assert commonest == dict(Counter(cli.json("inspect", *fit[1:4])["labels"]).most_common(6))
    cli(*fit, "--features", "plan", "--loss", "hamming", "--out", tmp_path / "plan.lw")
    models = tmp_path / "all.lw", tmp_path / "plan.lw"
    found = cli.json("compare", *models, tmp_path / "test.csv")
    alone = [cli.json("evaluate", model, tmp_path / "test.csv")["losses"]["f1"] for model in models]
    assert found["difference"] == pytest.approx(alone[0] - alone[1])
    assert found["lower"] < found["difference"] < found["upper"] < 0
    printed = cli("compare", *models, tmp_path / "test.csv").stdout
    assert f"The better model is {models[0]}" in printed
    assert "trained for hamming" in printed
    assert cli.json("compare", *models, tmp_path / "train.csv")["upper"] is None
