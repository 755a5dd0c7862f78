import re
from pathlib import Path

import pytest

from labelwise.online import AgnosticOnline
from labelwise.theory.experiments import hard_class, regret
from labelwise.workflow.reproducing import EXPERIMENTS


@pytest.mark.parametrize(
    ("name", "runs"),
    [
        *[("cover", 1), ("excess-risk", 1), ("cantor", 100), ("hard-class", 100), ("confidence", 500), ("regret", 2)],
        *[("aggregation", 100), ("properness", 1), ("dual-helly", 400), ("multilabel", 20), ("infinite-labels", 200)],
    ],
)
def test_the_measured_figures_agree_with_the_predicted_and_are_drawn(name, runs, cli, tmp_path):
    assert cli.json("reproduce", name, "--runs", runs, "--out", tmp_path / "plot.png")["agrees"]
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_the_manual_has_each_experiments_picture_and_command():
    pages = "".join(page.read_text() for page in (Path(__file__).parents[2] / "docs" / "papers").glob("*.md"))
    shown = re.findall(r"\(figures/([\w-]+)\.png\)\n\n```sh\nlabelwise reproduce \1\n", pages)
    assert sorted(shown) == sorted(EXPERIMENTS)


def test_an_unknown_name_gets_the_near_one(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert 'Did you mean "cover"' in cli.error("reproduce", "cuver")


@pytest.mark.parametrize("broken", ["full", "bandit"])
def test_a_regret_above_its_bound_does_not_agree(broken, monkeypatch):
    class Overpromising(AgnosticOnline):
        def __init__(self, learner, horizon, feedback="full", **options):
            super().__init__(learner, horizon, feedback=feedback, **options)
            self.feedback = feedback

        def regret_bound(self):
            return 1.0 if self.feedback == broken else super().regret_bound()

    monkeypatch.setattr(regret, "_REFERENCES", {100: regret._REFERENCES[100]})  # The longer streams are slow.
    assert regret.run(runs=2, seed=0).agrees
    monkeypatch.setattr(regret, "AgnosticOnline", Overpromising)
    assert not regret.run(runs=2, seed=0).agrees


@pytest.mark.parametrize(
    ("error", "tolerance", "agrees"),
    [(0.0, 0.025, True), (0.2, 0.025, False), (0.2, 0.5, True), (0.3, 0.5, False)],
    ids=["as predicted", "far from the predicted", "within both", "over the bound"],
)
def test_one_inclusion_must_match_its_printed_prediction_and_keep_its_bound(error, tolerance, agrees):
    line = hard_class.Line(set_size=4, n_rows=3, learner="one-inclusion", measured=error, predicted=0.0)
    assert hard_class._agrees(line, tolerance) == agrees
