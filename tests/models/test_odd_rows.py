"""Stray values, large offsets and later dates neither ruin a column nor pass unremarked."""

import warnings

import numpy as np
import pandas as pd
import pytest

import labelwise as lw
from labelwise.errors import LabelwiseWarning
from labelwise.features.measurements import Measurements
from labelwise.online import OnlineClassifier
from labelwise.runtime.parts import Pieces, Whole

LEARNERS = [lambda: lw.MultilabelClassifier("hamming", effort="fast"), lambda: OnlineClassifier("hamming")]


def rows(n, seed):
    X = np.random.default_rng(seed).normal(size=(n, 2))
    return X, (X > 0).astype(int)


@pytest.mark.parametrize("learner", LEARNERS, ids=["batch", "stream"])
@pytest.mark.parametrize("sentinel", [999_999_999, -9999, 1e30])
@pytest.mark.parametrize("where", [[0], [5], [400], slice(3, None, 20), slice(200)], ids=str)
def test_a_sentinel_does_not_erase_a_column(learner, sentinel, where):
    (X, Y), (X_new, Y_new) = rows(800, 0), rows(500, 1)
    X[where, 0] = sentinel
    assert (learner().fit(X, Y).predict(X_new) != Y_new)[:, 0].mean() < 0.1


def test_a_stream_follows_a_jump_to_a_new_level():
    X, Y = rows(3000, 0)
    X[500:] += 1e6
    assert (lw.online.progressive(OnlineClassifier("hamming"), X, Y) != Y)[-1000:].mean() < 0.1


@pytest.mark.parametrize("learner", LEARNERS, ids=["batch", "stream"])
@pytest.mark.parametrize("offset", [1.7e12, 1e14])
def test_a_large_offset_does_not_erase_a_column(learner, offset):
    (X, Y), (X_new, Y_new) = rows(800, 0), rows(500, 1)
    assert (learner().fit(X + offset, Y).predict(X_new + offset) != Y_new).mean() < 0.06


def test_true_large_values_still_count_as_they_are():
    x = np.random.default_rng(0).normal(size=(400, 1))
    x[::20] *= 1e4
    model = lw.MultitargetRegressor(effort="fast").fit(x, x)
    assert model.predict([[5000.0]]).item() == pytest.approx(5000, rel=0.05)


def test_a_trend_in_a_target_is_continued_but_not_to_a_sentinel():
    x = np.linspace(0, 1, 100)[:, None]
    model = lw.MultitargetRegressor(effort="fast").fit(x, 10 * x)
    assert model.predict([[3.0]]).item() == pytest.approx(30, abs=0.1)
    with pytest.warns(
        LabelwiseWarning, match='row 1 is the first with a value far outside the training range, in "x0"'
    ):
        assert model.predict([[0.5], [999_999_999]]).ravel() == pytest.approx([5, 5], abs=0.1)


def test_a_much_later_date_is_warned_of_and_leaves_the_answers_to_the_other_columns():
    X, Y = rows(300, 0)
    frame = pd.DataFrame(X).assign(day=pd.date_range("2020-01-01", periods=300))
    model = lw.MultilabelClassifier("hamming").fit(frame, Y)
    with warnings.catch_warnings(action="error"):
        model.predict(frame.assign(day=pd.Timestamp("2020-12-01")))
    with pytest.warns(LabelwiseWarning, match='far outside the training range, in "day"'):
        assert (model.predict(frame.assign(day=pd.Timestamp("2026-12-25"))) != Y).mean() < 0.02


def test_a_sentinel_among_the_targets_is_warned_of():
    X, _ = rows(100, 0)
    y = np.where(np.arange(100) == 7, 999_999_999, np.sin(3 * X[:, 0]))
    with pytest.warns(LabelwiseWarning, match="holds 999999999"):
        lw.MultitargetRegressor(effort="fast").fit(X, y)


def test_an_empty_row_is_warned_of():
    model = lw.MultilabelClassifier(effort="fast").fit(["log in", "my card"] * 3, [{"a"}, {"b"}] * 3)
    with pytest.warns(LabelwiseWarning, match="row 1: there is nothing in the row, nor in 1 later row"):
        model.predict(["card", " ", None])


class Several(Pieces):
    def __init__(self, pieces):
        self.pieces = pieces

    def each(self, summarise):
        return list(map(summarise, self.pieces))

    def map(self, change):
        return Several(self.each(change))


def test_scales_are_numpys_whether_the_rows_come_whole_or_in_pieces():
    X = np.random.default_rng(0).normal(size=(300, 2)) + np.linspace(0, 9, 300)[:, None]
    X[:120, 1], X[250, 0] = np.nan, 1e9
    for pieces in (Whole(X), Several(np.split(X, 3))):
        found = Measurements.fit(pieces, np.arange(2))
        np.testing.assert_allclose([found.means, found.scales], [np.nanmean(X, 0), np.nanstd(X, 0)])
        assert (found.cores.positions.tolist(), found.cores.ranges.highs[0]) == ([0], np.sort(X[:, 0])[-2])


def test_a_stream_learner_reads_a_row_alone_in_its_frame_and_as_a_dictionary_alike():
    X = pd.DataFrame({"plan": ["1", "2", "pro", "a,b"] * 100, 0: np.arange(400.0) % 7})
    model = OnlineClassifier().partial_fit(X, np.c_[X.plan == "2", X[0] > 3].astype(int))
    for row, together in enumerate(model.predict_proba(X[:4])):
        np.testing.assert_allclose(model.predict_proba(X[row : row + 1])[0], together, atol=1e-6)
        np.testing.assert_allclose(model.predict_proba_one(X.iloc[row]), together, atol=1e-6)


def test_a_checkpoint_reads_a_dictionary_as_it_read_its_file(cli, tickets, tmp_path):
    cli("stream", tickets, "--labels", "tags", "--checkpoint", tmp_path / "s.lw")
    frame = pd.read_csv(tickets, dtype=str, nrows=5).drop(columns=["id", "tags"])
    scores = cli.json("predict", tmp_path / "s.lw", tickets, "--scores")["scores"][:5]
    model = lw.load(tmp_path / "s.lw")
    np.testing.assert_allclose(model.predict_proba(frame), scores, atol=1e-6)
    np.testing.assert_allclose([model.predict_proba_one(row) for row in frame.to_dict("records")], scores, atol=1e-6)


def test_a_stream_learner_made_in_python_reads_a_file_as_it_read_its_frame(cli, tmp_path):
    X = pd.DataFrame({"plan": ["1", "2", "pro"] * 100, "size": np.arange(300.0) % 7 + 1})
    lw.save(model := OnlineClassifier().fit(X, np.c_[X.plan == "2", X["size"] > 3].astype(int)), tmp_path / "m.lw")
    X[:2].to_csv(tmp_path / "two.csv", index=False)
    scores = cli.json("predict", tmp_path / "m.lw", tmp_path / "two.csv", "--scores")["scores"]
    np.testing.assert_allclose(scores, model.predict_proba(X[:2]), atol=1e-6)


def test_numbers_held_as_strings_are_warned_of_in_a_stream():
    X, Y = rows(50, 0)
    with pytest.warns(LabelwiseWarning, match="read as words"):
        OnlineClassifier().fit(pd.DataFrame(X).astype(str), Y)


@pytest.mark.parametrize("learner", LEARNERS, ids=["batch", "stream"])
@pytest.mark.parametrize(
    ("row", "told"), [([0.5, 1e9], "far outside the training range"), ([np.nan] * 2, "row 1: there is nothing")]
)
def test_an_odd_row_gets_a_warning_and_a_usual_one_none(learner, row, told, recwarn):
    X, Y = rows(300, 0)
    model = learner().fit(X, Y)
    recwarn.clear()
    model.predict(rows(300, 1)[0])
    assert not recwarn.list
    with pytest.warns(lw.errors.LabelwiseWarning, match=told):
        model.predict(np.array([[0.1, 0.2], row]))


@pytest.mark.parametrize("feedback", ["full", "bandit"])
def test_a_stream_names_the_column_of_a_far_value(feedback, cli, write, tmp_path):
    lines = [f"{999999999 if at == 150 else at % 7},{'ab'[at % 2]}\n" for at in range(200)]
    path, state = write("a.csv", "size,tags\n" + "".join(lines)), tmp_path / "state.lw"
    streamed = cli.json("stream", path, "--labels", "tags", "--feedback", feedback, "--checkpoint", state)
    for found in (streamed, cli.json("evaluate", state, path)):
        assert sum('"size" is far outside' in warning for warning in found["warnings"]) == 1


@pytest.mark.parametrize(
    "spoil", [lambda x: x + 2000, lambda x: np.where(x > 1.5, 999999999, x)], ids=["offset", "sentinel"]
)
def test_the_bare_solver_warns_of_a_column_that_needs_scaling(spoil, recwarn):
    X, Y = rows(300, 0)
    lw.MultilabelLogistic().fit(X * 100 + 50, Y)
    assert not recwarn.list
    X[:, 1] = spoil(X[:, 1])
    with pytest.warns(lw.errors.LabelwiseWarning, match='varies in "x1"\\.'):
        lw.MultilabelLogistic().fit(X, Y)
