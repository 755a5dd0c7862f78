"""Files of every released format version still open, and answer as they did.

To add a version, run this file once: it writes the samples of the current one, and never touches older ones.
"""

import gzip
import json
import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import labelwise as lw
from labelwise.cli.app import app
from labelwise.store.kinds import FORMAT_VERSION

FOLDER = Path(__file__).parent / "released"
EXAMPLES = Path(__file__).parents[2] / "examples"
SAMPLE = "".join((EXAMPLES / "tickets.csv").read_text().splitlines(keepends=True)[:61])
COMMANDS = {
    "classifier": "fit --labels tags",
    "dense": "fit --labels tags --features amount,plan --loss costs:2,1",
    "regressor": "fit --targets amount --ignore message,tags --loss l1",
    "vote": "fit --classes plan --ignore tags --effort fast --vote three",
    "guaranteed": "fit --labels tags --effort fast --guarantee recall>=0.5 --loss micro_f1",
    "stream": "stream --labels tags",
    "bandit": "stream --labels tags --feedback bandit --label-names billing,login,refund",
}


def answers(path):
    model, rows = lw.load(path), pl.read_csv(EXAMPLES / "new_tickets.csv").drop("id")
    if hasattr(model, "choose"):
        return [model.choose(row).probability for row in rows.to_dicts()]
    scores = [model.predict_proba(rows)] if hasattr(model, "predict_proba") else []
    decided = model.predict(rows)
    return np.hstack([*scores, *([decided] if decided.ndim == 2 else [])]).tolist()


@pytest.mark.parametrize("name", COMMANDS)
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_released_file_answers_as_it_did(version, name):
    expected = json.loads((FOLDER / f"{version}-answers.json").read_text())[name]
    np.testing.assert_allclose(answers(FOLDER / f"{version}-{name}.lw"), expected, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_released_file_still_knows_its_rows_and_its_promise(version, cli, write):
    found = cli.json("evaluate", FOLDER / f"{version}-guaranteed.lw", write("sample.csv", SAMPLE))
    assert "among the training rows" in found["certificate"]["reason"]
    assert [(each["demand"], each["retest"]["met"]) for each in found["guarantees"]] == [("recall>=0.5", True)]


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_released_checkpoint_resumes(version, cli, write):
    state = write("state.lw", (FOLDER / f"{version}-stream.lw").read_bytes())
    resumed = cli.json("stream", EXAMPLES / "tickets.csv", "--checkpoint", state, "--resume")
    unbroken = cli.json("stream", EXAMPLES / "tickets.csv", "--labels", "tags")
    assert (resumed["rows"], resumed["loss"]) == (1500, pytest.approx(unbroken["loss"], abs=0.01))


def test_a_vote_of_format_1_names_the_rows_that_it_did():
    order = np.random.default_rng([0, 2]).permutation(48)
    np.testing.assert_array_equal(lw.load(FOLDER / "1-vote.lw").subsets_, order.reshape(3, 16))


@pytest.mark.filterwarnings("ignore::labelwise.errors.LabelwiseWarning")
def test_estimators_pickled_in_format_1_answer_as_they_did_and_can_be_saved(tmp_path):
    rows, pairs = pickle.loads(gzip.decompress((FOLDER / "1-estimators.pickle.gz").read_bytes()))
    assert len(pairs) == 5
    for model, expected in pairs:
        lw.save(model, tmp_path / "model.lw")
        for opened in (model, lw.load(tmp_path / "model.lw")):
            np.testing.assert_allclose(opened.predict(rows), expected, rtol=1e-4)


if __name__ == "__main__":
    for name, command in COMMANDS.items():
        if not (path := FOLDER / f"{FORMAT_VERSION}-{name}.lw").exists():
            option = "--out" if command.startswith("fit") else "--checkpoint"
            print(CliRunner().invoke(app, [*command.split(), "-", option, str(path)], input=SAMPLE).stderr)
    for lock in FOLDER.glob(".*.lock"):
        lock.unlink()
    found = {name: answers(FOLDER / f"{FORMAT_VERSION}-{name}.lw") for name in COMMANDS}
    with open(FOLDER / f"{FORMAT_VERSION}-answers.json", "x") as file:
        json.dump(found, file)
