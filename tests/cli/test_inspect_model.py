import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

RELEASED = Path(__file__).parents[1] / "released" / "format-2"


def test_a_model_shows_what_fit_said_of_it_whatever_its_name(cli, tickets, tmp_path):
    path = tmp_path / "model.xlsx"
    fitted = cli.json(
        "fit", tickets, "--labels", "tags", "--effort", "fast", "--guarantee", "recall>=0.8", "--out", path
    )
    found = cli.json("inspect", path)
    for key in ("columns", "labels", "certificate"):
        assert found[key] == fitted[key]
    assert found["guarantees"] == [promise | {"retest": None} for promise in fitted["guarantees"]]
    assert (found["loss_name"], found["output"], found["stream"]) == ("f1", "label", None)
    printed = cli("inspect", path).stdout
    for words in ('"message"', "6 labels", '"refund"', "true f1 loss is at most", "recall per row is at least 0.8"):
        assert words in printed
    assert "no promise" not in printed
    assert "do not apply" in cli("inspect", path, "--labels", "tags").stderr


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("stream", "The stream had answered 60 rows"),
        ("bandit", "a stream's checkpoint (BanditClassifier)"),
        ("regressor", "1 target\n"),
        ("vote", "3 classes"),
        ("refitted", "has no certificate"),
        ("grouped", 'Set aside by --min-support: "bug"'),
        ("own_loss", "for the any_missed loss"),
        ("embedding", '"food", "sport"'),
        ("logistic", "3 columns of numbers, by position"),
        ("online", "no list of its columns"),
    ],
)
def test_every_kind_of_model_is_shown_without_its_loss_function_or_sentence_model(name, words, cli):
    assert words in cli("inspect", RELEASED / f"{name}.lw").stdout
    assert cli.json("inspect", RELEASED / f"{name}.lw")["labels"]


def test_untrusted_types_are_built_only_by_the_option_that_the_error_gives(cli):
    types = cli.error("inspect", RELEASED / "cover.lw").rpartition("--trust ")[2].strip().removesuffix(".")
    assert cli.json("inspect", RELEASED / "cover.lw", "--trust", types)["labels"]


def test_a_model_that_is_cut_short_is_called_a_model_and_another_zip_is_not(cli, write, tmp_path):
    cut = write("cut", (RELEASED / "classifier.lw").read_bytes()[:2000])
    assert "labelwise model file" in cli.error("inspect", cut)
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as archive:
        archive.writestr("manifest.json", '{"name": "an extension"}')
        archive.writestr("main.js", "")
    assert "labelwise model file" not in cli.error("inspect", tmp_path / "other.zip")


@pytest.mark.parametrize(("file", "key"), [("classifier.lw", "certificate"), ("../rows/tickets.csv", "rows")])
def test_standard_input_may_hold_a_model_or_rows(file, key, cli):
    command = [sys.executable, "-m", "labelwise", "inspect", "-", "--json"]
    piped = json.loads(subprocess.check_output(command, input=(RELEASED / file).read_bytes()))
    assert piped[key] == cli.json("inspect", RELEASED / file)[key]
