"""A new loss takes one new file and one line. This adds `cosine_loss.py` to a copy of the package."""

import json
from pathlib import Path

import numpy as np
import pytest

import labelwise as lw

LAST_LINE = '    "real:Linf",\n'
NEW_LINE = '    "cosine_loss:Cosine",\n'


def cosine_distance(truth, chosen):
    return 1 - len(truth & chosen) / np.sqrt(len(truth) * len(chosen)) if truth and chosen else float(truth != chosen)


def test_a_loss_in_one_file_and_one_line_is_trained_for_bounded_saved_and_streamed(package_copy, tickets):
    package_copy.add(Path(__file__).with_name("cosine_loss.py"), "losses")
    package_copy.insert("losses/names.py", NEW_LINE, after=LAST_LINE)

    def command(*arguments):
        return json.loads(package_copy.python("-m", "labelwise", *arguments, "--json"))

    job = tickets, "--labels", "tags", "--loss", "cosine"
    certificate = command("fit", *job, "--effort", "fast", "--out", "model.lw")["certificate"]
    assert certificate["loss"] == "cosine"
    assert certificate["risk"] < certificate["upper"] < 0.3

    data = lw.read(tickets, "tags")
    truths = [set(np.array(data.label_names)[row == 1]) for row in np.asarray(data.Y)]
    answers = map(set, command("predict", "model.lw", tickets)["predictions"])
    expected = np.mean(list(map(cosine_distance, truths, answers)))
    assert command("evaluate", "model.lw", tickets)["certificate"]["risk"] == pytest.approx(expected)
    assert command("stream", *job)["loss"] < 0.4
