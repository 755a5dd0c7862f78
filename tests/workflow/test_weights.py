"""A column of weights, in the commands."""

import numpy as np
import polars as pl
import pytest

import labelwise as lw
from labelwise.errors import InputError
from labelwise.tables.formats.detect import read_table
from labelwise.tables.formats.options import ReadOptions
from labelwise.tables.layout import Roles, find_layout
from labelwise.workflow.weights import row_weights


def rows(n_rows, seed):
    """The heavy rows are noise."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n_rows)
    is_heavy = rng.random(n_rows) < 0.2
    a = np.where(is_heavy, rng.random(n_rows) < 0.5, x > 0)
    return pl.DataFrame({"x": x, "w": np.where(is_heavy, 8, 1), "a": a * 1, "b": (x > 1) * 1})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weights")
    model = lw.fit(rows(150, seed=0), labels="a,b", weight="w", loss="hamming", effort="fast", jobs=1)
    lw.save(model, folder / "model.lw")
    later = rows(150, seed=1)
    later.write_csv(folder / "later.csv")
    later.rename({"w": "value"}).write_csv(folder / "renamed.csv")
    later[np.arange(150).repeat(later["w"])].drop("w").write_csv(folder / "copies.csv")
    return folder


def weights_of(path):
    table = read_table(path, ReadOptions())
    return row_weights(table, find_layout(table, Roles(labels="a", weight="w")))


@pytest.mark.parametrize(
    ("cell", "complaint"),
    [
        ("-2", "cannot be negative"),
        ("", "has no weight"),
        ("NaN", "has no weight"),
        ("heavy", "no finite number"),
        ("inf", "no finite number"),
        ("1e300", "at most 1e"),
    ],
)
def test_a_bad_weight_is_refused_with_its_line(write, cell, complaint):
    with pytest.raises(InputError, match=f'rows.csv, line 3: column "w" .*{complaint}'):
        weights_of(write("rows.csv", f"x,w,a\n1,1,0\n2,{cell},1\n3,1,0\n"))


def test_weights_are_read_as_other_numbers_are(write):
    assert weights_of(write("rows.csv", "x;w;a\n1;1,5;0\n2;0;1\n3;1.200,5;0\n")).tolist() == [1.5, 0, 1200.5]


def test_some_row_must_count(write):
    with pytest.raises(InputError, match="none of them counts"):
        weights_of(write("rows.csv", "x,w,a\n1,0,0\n2,0,1\n"))


def test_fit_certifies_the_weighted_loss_up_to_the_largest_training_weight(folder):
    certificate = lw.load(folder / "model.lw").certificate_
    assert certificate.risk < certificate.upper
    assert certificate.scope == ('with the weights in "w" counted up to 8',)


def test_a_bad_weight_in_the_test_rows_is_found_before_training(cli, folder, write, monkeypatch):
    monkeypatch.delattr(lw.MultilabelClassifier, "fit")
    test = write("test.csv", "x,w,a,b\n1,1,0,0\n2,-1,1,1\n")
    assert "test.csv, line 3" in cli.error(
        "fit", folder / "later.csv", "--labels", "a,b", "--weight", "w", "--test", test
    )


def test_evaluate_weighs_rows_as_training_did_in_every_figure(cli, folder):
    weighted = cli.json("evaluate", folder / "model.lw", folder / "later.csv")
    copied = cli.json("evaluate", folder / "model.lw", folder / "copies.csv")
    for table in ("losses", "constant_losses"):
        assert weighted[table] == pytest.approx(copied[table])
    assert weighted["recall"]["mean"] == pytest.approx(copied["recall"]["mean"])
    assert weighted["certificate"]["risk"] == pytest.approx(copied["losses"]["hamming"])
    assert weighted["certificate"]["scope"] == ['with the weights in "w" counted up to 8']
    assert "single labels leave the weights out" in weighted["loss_notes"][0]


@pytest.mark.parametrize(("file", "options", "n_warnings"), [("renamed", [], 1), ("later", ["--weight", "none"], 0)])
def test_with_no_weights_the_sentence_says_that_rows_count_alike(cli, folder, file, options, n_warnings):
    found = cli.json("evaluate", folder / "model.lw", folder / f"{file}.csv", *options)
    assert (found["certificate"]["scope"], found["certificate"]["weighted"]) == (["without the rows' weights"], False)
    assert len(found["warnings"]) == n_warnings


def test_another_column_needs_a_cap_of_its_own(cli, folder):
    command = "evaluate", folder / "model.lw", folder / "renamed.csv", "--weight", "value"
    assert "--max-weight" in cli.json(*command)["certificate"]["remedy"]
    assert cli.json(*command, "--max-weight", 4)["certificate"]["scope"] == [
        'with the weights in "value" counted up to 4'
    ]
    assert 'no column "worth" for --weight' in cli.error(*command[:-1], "worth")


def test_compare_weighs_rows_as_evaluate_does(cli, folder):
    model, later = folder / "model.lw", folder / "later.csv"
    found = cli.json("compare", model, model, later)
    assert found["a"]["loss"] == pytest.approx(cli.json("evaluate", model, later)["losses"]["hamming"])
    assert found["scope"] == ['with the weights in "w" counted up to 8']
    assert found["label_measure"] == "1 - F1, without the rows' weights"


def test_the_column_is_listed_with_its_role(cli, folder):
    assert cli.json("inspect", folder / "model.lw")["columns"]["w"] == "weight"


def test_a_learning_curve_is_of_the_weighted_loss(cli, tmp_path):
    x = np.random.default_rng(0).normal(size=130)
    is_stray = np.arange(130) % 3 == 0
    frame = pl.DataFrame({"x": x, "y": x + 100 * is_stray, "w": np.where(is_stray, 1e-9, 1)})
    frame.write_csv(tmp_path / "rows.csv")
    options = "--targets", "y", "--loss", "rmse", "--weight", "w", "--out", tmp_path / "curve.svg"
    found = cli.json("plan", tmp_path / "rows.csv", *options)
    assert found["curve"][-1]["loss"] < 40
    assert 'with the weights in "w"' in found["loss_notes"][-1]
