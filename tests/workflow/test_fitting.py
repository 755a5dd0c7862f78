"""The rules that keep a certificate true, through the command that applies them."""

import numpy as np
import pytest

import labelwise as lw
from labelwise.models.search.folds import held_out_units

FAST = ("--labels", "tags", "--effort", "fast")
HELD = held_out_units(200, 0.2, seed=0)


@pytest.fixture
def table(write):
    def rows(name="data.csv", seed=0, change=lambda row, cells: cells):
        x = np.random.default_rng(seed).normal(size=200)
        cells = [
            [f"{x[i]:.5f}", f"g{i % 25}", f"2024-01-{i // 10 + 1:02}", "up" if x[i] > 0 else "down"] for i in range(200)
        ]
        lines = (",".join(change(row, own)) for row, own in enumerate(cells))
        return write(name, "x,customer,day,tags\n" + "\n".join(lines))

    return rows


def test_the_held_out_rows_have_no_effect_on_the_model(cli, table, tmp_path):
    other = table("other.csv", change=lambda row, cells: ["1e6", "new", "1999-01-01", "unseen"] if HELD[row] else cells)
    first = cli.json("fit", table(), *FAST, "--out", tmp_path / "a.lw")
    second = cli.json("fit", other, *FAST, "--out", tmp_path / "b.lw")
    X = lw.read(table("new.csv", seed=1), labels="tags").X
    np.testing.assert_array_equal(*(lw.load(tmp_path / name).predict_proba(X) for name in ("a.lw", "b.lw")))
    assert (first["rows"], first["certificate"]["n"], second["labels"]) == (200, 40, ["down", "up"])
    assert first["certificate"]["risk"] < 0.2
    assert second["certificate"]["risk"] == 1


def test_the_certified_model_is_the_one_saved(cli, table, tmp_path):
    test, model = table("test.csv", seed=1), tmp_path / "m.lw"
    certificate = cli.json("fit", table(), *FAST, "--test", test, "--out", model)["certificate"]
    data = lw.read(test, labels="tags")
    assert certificate == cli.json("evaluate", model, test)["certificate"]
    assert (certificate["n"], certificate["upper"]) == (200, lw.certify(lw.load(model), data.X, data.Y).upper)
    assert lw.load(model).certificate_.upper == certificate["upper"]


def test_testing_on_the_training_file_gives_no_bound(cli, table):
    assert cli.json("fit", table(), *FAST, "--test", table())["certificate"]["upper"] is None


def test_no_holdout_gives_no_certificate_and_says_so(cli, table):
    assert cli.json("fit", table(), *FAST, "--holdout", 0)["certificate"] is None
    assert "No certificate" in cli("fit", table(), *FAST, "--holdout", 0).stdout


def test_groups_are_held_out_whole_and_counted(cli, table, tmp_path):
    result = cli.json("fit", table(), *FAST, "--group", "customer", "--out", tmp_path / "m.lw")
    assert (result["certificate"]["n"], result["training_rows"], result["columns"]["customer"]) == (5, 160, "group")
    again = cli.json("evaluate", tmp_path / "m.lw", table("new.csv", seed=1))["certificate"]
    assert (again["upper"], again["reason"]) == (None, "20 of these groups also trained the model")


def test_time_tests_on_the_latest_rows_and_gives_no_bound(cli, table):
    late = table(change=lambda row, cells: [*cells[:3], "late"] if row >= 160 else cells)
    certificate = cli.json("fit", late, *FAST, "--time", "day")["certificate"]
    assert (certificate["n"], certificate["risk"], certificate["upper"]) == (40, 1, None)


@pytest.mark.parametrize("with_test", [False, True])
def test_a_refitted_model_is_saved_as_uncertified(cli, table, tmp_path, with_test):
    test = ["--test", table("test.csv", seed=1)] * with_test
    result = cli.json("fit", table(), *FAST, *test, "--refit", "--out", tmp_path / "m.lw")
    assert (result["training_rows"], result["certificate"]["upper"]) == (400 if with_test else 200, None)
    assert lw.load(tmp_path / "m.lw").certificate_ is None


def test_rare_labels_are_set_aside_with_a_word(cli, table):
    rare = table(change=lambda row, cells: [*cells[:3], f"{cells[3]};rare"] if row < 6 else cells)
    result = cli.json("fit", rare, *FAST, "--min-support", 10)
    assert result["labels"] == ["down", "up"]
    assert "leaves out 1 rare label" in result["certificate"]["notes"][0]


def test_films_beat_a_tuned_pipeline(cli, real_data):
    films = real_data / "films" / "IMDB-Movie-Data.csv.gz"
    runs = [cli.json("fit", films, "--labels", "Genre", "--effort", "fast", "--seed", seed) for seed in range(5)]
    assert 1 - np.mean([run["certificate"]["risk"] for run in runs]) >= 0.54
