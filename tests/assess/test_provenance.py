"""No wrapper, and no change of type, hides the rows and groups that made a model."""

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, GroupKFold, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import labelwise as lw
from labelwise.errors import InputError
from labelwise.features.groups import count_shared, group_codes, group_hashes
from labelwise.features.row_hashes import text_hashes

pytestmark = pytest.mark.filterwarnings("ignore::labelwise.errors.LabelwiseWarning")
GROUPS = np.arange(200) // 4


def rows(seed):
    X = np.random.default_rng(seed).normal(size=(200, 2))
    return X, (X[:, 0] + X[:, 1] ** 3 > 0).astype(int)


def grouped(groups=GROUPS):
    return lw.MajorityVote(DummyClassifier(), "three").fit(*rows(0), groups=groups)


AROUND_FITTED = {
    "frozen": FrozenEstimator,
    "frozen pipeline": lambda model: FrozenEstimator(make_pipeline(FrozenEstimator(model))),
    "fixed threshold": lambda model: FixedThresholdClassifier(FrozenEstimator(model), threshold=0.3).fit(*rows(1)),
    "tuned threshold": lambda model: TunedThresholdClassifierCV(model, cv="prefit", refit=False).fit(*rows(1)),
    "calibrated": lambda model: CalibratedClassifierCV(FrozenEstimator(model)).fit(*rows(1)),
    "vote": lambda model: VotingClassifier([("a", FrozenEstimator(model))], voting="soft").fit(*rows(1)),
}


@pytest.mark.parametrize("wrap", AROUND_FITTED.values(), ids=AROUND_FITTED)
def test_a_wrapper_hides_neither_the_training_rows_nor_the_groups(wrap):
    model = wrap(lw.MultilabelClassifier(effort="fast").fit(*rows(0), groups=GROUPS))
    assert "among the training rows" in lw.certify(model, *rows(0), groups=GROUPS + 50).reason
    assert "came in groups" in lw.certify(model, *rows(2)).reason
    assert "50 of these groups" in lw.certify(model, *rows(2), groups=GROUPS).reason
    assert lw.certify(model, *rows(2), groups=GROUPS + 50).upper is not None
    with pytest.raises(InputError, match="has not seen"):
        lw.guarantee(model, *rows(0), max_loss=0.4, groups=GROUPS + 50)


@pytest.mark.parametrize(
    ("model", "seen_through"),
    [
        (GridSearchCV(make_pipeline(StandardScaler(), lw.MultilabelLogistic()), {}, cv=2), True),
        (CalibratedClassifierCV(make_pipeline(StandardScaler(), lw.MultilabelLogistic())), False),
        (TunedThresholdClassifierCV(lw.MultilabelLogistic()), False),
    ],
)
def test_a_wrapper_that_trains_its_copies_does_not_hide_their_rows(model, seen_through):
    model.fit(*rows(0))
    assert lw.certify(model, *rows(0)).upper is None
    fresh = lw.certify(model, *rows(1))
    assert (fresh.upper is not None, "not checked" not in str(fresh)) == (True, seen_through)


def test_a_model_that_cannot_be_seen_into_is_said_to_be_unchecked():
    assert "not checked" in str(lw.certify(LogisticRegression().fit(*rows(0)), *rows(0)))


def test_a_search_over_groups_asks_for_groups():
    search = GridSearchCV(lw.MultilabelLogistic(), {}, cv=GroupKFold(2)).fit(*rows(0), groups=GROUPS)
    assert lw.certify(search, *rows(1)).upper is None
    assert "not checked" in str(lw.certify(search, *rows(1), groups=GROUPS))


def test_a_stream_learner_does_not_hide_the_rows_of_its_start():
    X, y = rows(0)
    model = lw.online.OnlineClassifier(start=lw.MultilabelLogistic().fit(X, y[:, None]))
    assert lw.certify(model.partial_fit(rows(1)[0], y[:, None]), X, y[:, None]).upper is None


DAYS = pd.Timestamp("2024-01-01") + pd.to_timedelta(GROUPS, "D")
NUMBERS = [GROUPS, GROUPS * 1.0, GROUPS.astype(str), GROUPS.astype(bytes), [f"{group:03}.0" for group in GROUPS]]
DATES = [DAYS, DAYS.to_numpy("datetime64[ns]"), DAYS.to_numpy("datetime64[D]"), DAYS.date, DAYS.strftime("%Y-%m-%d")]


@pytest.mark.parametrize("spellings", [NUMBERS, DATES], ids=["numbers", "dates"])
def test_groups_match_whatever_their_type(spellings):
    for model in map(grouped, spellings):
        for groups in spellings:
            assert lw.certify(model, *rows(1), groups=groups).reason == "50 of these groups also trained the model"


def test_one_group_in_several_types_is_one_draw():
    assert group_codes(np.array([7, 7.0, "7", " 07", "7.5", "x"], object), 6).tolist() == [0, 0, 0, 0, 1, 2]
    with pytest.raises(InputError, match="gap in row 1"):
        group_codes(pd.array(["a", None], "string"), 2)


def test_groups_that_format_1_hashed_as_printed_are_still_known():
    assert count_shared([1, 2, 3, 4], text_hashes(["1.0", "2"])) == 2
    assert count_shared(["007", "8"], text_hashes(["007"])) == 1


def test_the_bound_on_new_groups_holds_for_a_model_trained_on_groups():
    rng, model = np.random.default_rng(0), lw.MajorityVote(DummyClassifier(), "three")
    model.fit(rng.normal(size=(200, 1)), np.zeros((200, 1)), groups=GROUPS)
    fails = 0
    for _ in range(300):
        groups = np.arange(15).repeat(rng.integers(1, 30, 15))
        X, Y = rng.normal(size=(len(groups), 1)), (rng.random((15, 1)) < 0.3)[groups]
        fails += lw.certify(model, X, Y, groups=groups + 100, delta=0.1).upper < 0.3
    assert fails <= 45


def test_a_model_trained_on_groups_in_python_gets_a_plain_score_from_the_command(cli, tmp_path):
    X, y = rows(0)
    frame = pd.DataFrame(X, columns=["p", "q"])
    lw.save(lw.MultilabelClassifier(effort="fast").fit(frame, y, groups=GROUPS * 1.0), tmp_path / "m.lw")
    (frame + 0.5).assign(y=y, who=GROUPS).to_csv(tmp_path / "new.csv", index=False)
    command = "evaluate", tmp_path / "m.lw", tmp_path / "new.csv", "--classes", "y"
    assert "came in groups" in cli.json(*command)["certificate"]["reason"]
    assert "50 of these groups" in cli.json(*command, "--group", "who")["certificate"]["reason"]


def test_one_moment_in_two_time_zones_is_one_group():
    moments = pd.date_range("2024-01-01", periods=5, tz="UTC")
    assert count_shared(moments.tz_convert("Asia/Tokyo")[2:], group_hashes(moments)) == 3
    assert count_shared(["2024-01-01T00:00:00Z", "2024-01-02T00:00:00+09:00"], group_hashes(moments)) == 1
