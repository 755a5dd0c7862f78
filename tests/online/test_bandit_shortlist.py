"""Where a bandit's label sets come from: its own search, or earlier rows. And what it says when it finds none."""

import json
import warnings
from collections import Counter

import numpy as np
import pytest

import labelwise as lw
from labelwise.errors import InputError, LabelwiseWarning
from labelwise.losses.names import as_loss
from labelwise.online import BanditClassifier
from labelwise.online.rows import Row

quiet = pytest.mark.filterwarnings("ignore:The bandit has had almost nothing")


def replay(bandit, truths):
    """The losses of its answers to rows whose one feature says nothing."""
    cost = as_loss(bandit.loss)
    losses = []
    for truth in truths:
        decision = bandit.choose([1.0])
        losses.append(cost.per_row(truth[None], decision.labels[None] > 0)[0])
        bandit.observe(decision, losses[-1])
    return np.array(losses)


def drawn(sets, chances, n_labels, n_rows):
    vectors = np.array([np.isin(np.arange(n_labels), members) for members in sets])
    return vectors[np.random.default_rng(0).choice(len(sets), n_rows, p=chances)]


def test_it_soon_learns_which_labels_are_common():
    rates = np.tile([0.9, 0.1], 12)
    truths = np.random.default_rng(0).random((400, 24)) < rates
    assert replay(BanditClassifier(24, "hamming"), truths)[200:].mean() < 0.11  # The best is 0.1.


@quiet
def test_under_subset_loss_it_searches_outward_from_the_sets_that_it_has_found():
    truths = drawn([[3], [3, 7], [3, 7, 11], [3, 7, 11, 15]], [0.15, 0.15, 0.15, 0.55], n_labels=16, n_rows=2000)
    bandit = BanditClassifier(16, "subset")
    replay(bandit, truths)
    # A blind draw of four labels would be that set once in 1,820.
    assert [3, 7, 11, 15] in [np.flatnonzero(found).tolist() for found in bandit.shortlist_.sets]


def test_a_decisions_probability_is_its_frequency_during_the_search():
    bandit = BanditClassifier(3, "subset")
    replay(bandit, drawn([[0], [0, 1]], [0.5, 0.5], n_labels=3, n_rows=110))
    decisions = [bandit.choose([1.0]) for _ in range(4000)]
    assert 0.2 < np.mean([1 - decision.credit.sum() for decision in decisions]) < 0.8
    stated = {tuple(decision.labels): decision.probability for decision in decisions}
    assert sum(stated.values()) == pytest.approx(1, abs=0.005)
    for labels, count in Counter(tuple(decision.labels) for decision in decisions).items():
        assert count / len(decisions) == pytest.approx(stated[labels], abs=0.03)


def test_earlier_rows_are_expected_as_often_as_they_were_given():
    sets = [[label, label + 1, 29 - label] for label in range(12)]
    truths = drawn(sets, [0.45] + [0.05] * 11, n_labels=30, n_rows=400)
    bandit = BanditClassifier(30, "subset", candidates=truths[:200])
    first = bandit.choose([1.0])
    _, counts = np.unique(truths[:200], axis=0, return_counts=True)
    chances = bandit._beliefs(Row(*first.features)).set_chances[:-1]
    assert chances == pytest.approx(sorted(counts / 200, reverse=True), abs=0.01)
    assert replay(bandit, truths[200:300]).mean() < 0.7


def test_it_says_when_candidates_are_left_out():
    every_set = (np.arange(1024)[:, None] >> np.arange(10)) & 1
    bandit = BanditClassifier(10, "subset", candidates=np.vstack([every_set, every_set[-5:]]))
    with pytest.warns(LabelwiseWarning, match="only the 1,000 commonest"):
        bandit.choose([1.0])
    assert bandit.shortlist_.sets[:5].sum(axis=1).min() >= 8
    with pytest.warns(LabelwiseWarning, match="leaves out 1 row of candidates"):
        BanditClassifier(2, candidates=[[1, np.nan], [0, 1]]).choose([1.0])


@pytest.mark.parametrize("candidates", [[[1, 0]], [1, 0, 0], [[0.5, 0, 0]], "earlier.csv"])
def test_candidates_of_another_shape_are_refused_by_name(candidates):
    with pytest.raises(InputError, match="candidates must be a list of rows, each with a 0 or 1 for all 3 labels"):
        BanditClassifier(3, candidates=candidates).choose([1.0])


def test_it_warns_while_it_runs_if_nearly_every_loss_is_1(tmp_path):
    truths = np.random.default_rng(0).random((500, 30)) < 0.5
    bandit = BanditClassifier(30, "subset")
    with warnings.catch_warnings(action="error"):
        replay(bandit, truths[:499])
        replay(BanditClassifier(30, "hamming"), truths)
        replay(BanditClassifier(30, "subset", candidates=truths[:2]), np.tile(truths[:2], (250, 1)))
    lw.save(bandit, tmp_path / "bandit.lw")
    with pytest.warns(LabelwiseWarning, match="1 in 500 of the last 500 rounds.*candidates"):
        replay(lw.load(tmp_path / "bandit.lw"), truths[499:])


def test_the_command_takes_earlier_rows_and_names_them_when_it_needs_them(cli, write):
    tags = ["|".join(f"tag{label}" for label in range(start, start + 10)) for start in (0, 10)]
    rows = write("rows.csv", "text,tags\n" + f"card declined,{tags[0]}\npassword lost,{tags[1]}\n" * 300)
    earlier = write("earlier.csv", f"tags\n{tags[0]}\n{tags[1]}\ntag0|another\n")
    stream = "stream", rows, "--labels", "tags", "--loss", "subset"
    blind = cli.json(*stream, "--feedback", "bandit")
    assert blind["loss"] == 1
    assert "--candidates" in blind["warnings"][0]
    informed = cli.json(*stream, "--feedback", "bandit", "--candidates", earlier)
    assert informed["loss"] < 0.2
    assert "another" in informed["labels"]
    assert '"another"' in informed["warnings"][0]
    as_lines = write("earlier.jsonl", "".join(json.dumps({"tags": each.split("|")}) + "\n" for each in tags))
    assert cli.json(*stream, "--feedback", "bandit", "--candidates", as_lines, "--format", "csv")["loss"] < 0.2
    assert "--feedback bandit" in cli.error(*stream, "--candidates", earlier)
    listing = "--label-names", "|".join(tags).replace("|", ",")
    assert '"another"' in cli.error(*stream, "--feedback", "bandit", "--candidates", earlier, *listing)
