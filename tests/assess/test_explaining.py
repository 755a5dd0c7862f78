import re

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import labelwise as lw
from labelwise.assess.explaining import leaving_out


@pytest.fixture(scope="module")
def rows(tickets):
    return pl.read_csv(tickets)


@pytest.fixture(scope="module")
def model(rows):
    model = lw.fit(rows[:700], labels="tags", holdout=0)
    assert next(candidate for candidate in model.candidates_ if candidate.chosen).scorer.startswith("blend")
    return model


def without(row, column, term):
    """The row as a user would edit it."""
    if column == "message":
        return row | {column: re.sub(rf"(?i)\b{re.escape(term)}\b", "", row[column])}
    if column == "products":
        return row | {column: ";".join(name for name in row[column].split(";") if name != term)}
    return row | {column: None}


def probability(model, row, label):
    return model.predict_proba([row])[0, model.label_names_.index(label)]


def test_an_effect_is_what_the_answering_model_loses_without_that_part(model, rows):
    new = rows[700:730].to_dicts()
    columns = set()
    for row, labels, answers in zip(new, model.predict_labels(new), lw.explain(model, new, top=50), strict=True):
        assert sorted(answer.label for answer in answers) == labels
        for answer in answers:
            assert (answer.probability, answer.exact) == (probability(model, row, answer.label), False)
            effects = [reason.effect for reason in answer.reasons]
            assert effects == sorted(effects, reverse=True)
            for reason in answer.reasons:
                rest = probability(model, without(row, reason.column, reason.term), answer.label)
                assert 0 < reason.effect == pytest.approx(answer.probability - rest, abs=1e-6)
                columns.add(reason.column)
    assert columns == {"message", "plan", "products", "amount"}


def test_taking_out_the_top_reasons_lowers_the_probability_far_more_than_taking_out_others(model, rows):
    rng = np.random.default_rng(0)
    new = rows[700:900].to_dicts()
    falls = []
    for row, answers in zip(new, lw.explain(model, new, top=2), strict=True):
        for answer in answers:
            top = [(reason.column, reason.term) for reason in answer.reasons]
            words = sorted(set(re.findall(r"\w+", row["message"])) - {term for _, term in top})
            others = [("message", word) for word in rng.choice(words, len(top))]
            edited = [row, row]
            for at, parts in enumerate((top, others)):
                for part in parts:
                    edited[at] = without(edited[at], *part)
            falls.append([answer.probability - probability(model, each, answer.label) for each in edited])
    by_top, by_others = np.mean(falls, axis=0)
    assert by_top > 0.4
    assert by_top > 8 * by_others


def test_terms_are_spelt_as_the_user_spelt_them_and_spans_find_them(model):
    text = "  😀 My card was ＣＨＡＲＧＥＤ twice. My card was Charged TWICE."  # noqa: RUF001
    (answers,) = lw.explain(model, [{"message": text, "plan": None, "products": None, "amount": None}])
    reasons = {reason.term: reason for reason in answers[0].reasons}
    assert [text[start:stop] for start, stop in reasons["twice"].spans] == ["twice", "TWICE"]
    assert len(reasons["ＣＨＡＲＧＥＤ"].spans) == 2  # noqa: RUF001


def test_a_long_text_is_searched_with_little_work(model, monkeypatch):
    filler = [f"filler{number}" for number in range(4000)]
    text = " ".join([*filler[:2500], "My account is locked.", *filler[2500:]])
    n_variants = []
    measured = leaving_out._measured
    monkeypatch.setattr(
        leaving_out, "_measured", lambda *given: n_variants.append(len(given[2][0][1])) or measured(*given)
    )
    ([answer],) = lw.explain(model, [{"message": text, "plan": "free", "products": "web", "amount": 9}], top=2)
    short = {"message": "x My account is locked. y", "plan": "free", "products": "web", "amount": 9}
    ([expected],) = lw.explain(model, [short], top=2)
    assert list(map(str, answer.reasons)) == list(map(str, expected.reasons))
    assert "searched by groups" in answer.method
    assert sum(n_variants) < 500


def test_a_linear_regressors_effects_are_exact_and_add_up(rows):
    X = rows.select("message", "plan", "products", "amount")
    y = (
        X["message"].str.count_matches("refund") * 5
        + (X["plan"] == "team").cast(int) * 2
        + X["amount"].fill_null(0) / 10
        - 50
    )
    model = lw.MultitargetRegressor(effort="fast").fit(X[:700], y[:700])
    new = X[700:760]
    answers = [answer for (answer,) in lw.explain(model, new, top=1000)]
    assert all(answer.exact and answer.probability is None for answer in answers)
    assert [answer.value for answer in answers] == model.predict(new).tolist()
    constants = [answer.value - sum(reason.effect for reason in answer.reasons) for answer in answers]
    assert np.ptp(constants) < 1e-4
    for text, answer in zip(new["message"], answers, strict=True):
        assert all(reason.term in text for reason in answer.reasons if reason.column == "message")


def test_a_prediction_at_its_floor_is_not_called_exact():
    X = np.linspace(0, 1, 100)[:, None]
    model = lw.MultitargetRegressor(effort="fast").fit(X, np.maximum(10 * X[:, 0] - 4, 0))
    assert [(answer.value > 0, answer.exact) for (answer,) in lw.explain(model, [[0.0], [1.0]])] == [
        (False, False),
        (True, True),
    ]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_logistic_regression_has_exact_effects_in_log_odds(logistic_rows, form):
    X, Y, _ = logistic_rows()
    model = lw.MultilabelLogistic().fit(form(X), Y)
    ((answer, *_),) = lw.explain(model, form(np.abs(X[:1]) * np.sign(model.coef_[0])))
    assert answer.reasons
    label = model.label_names_.index(answer.label)
    assert answer.exact
    assert "log odds" in answer.method
    for reason in answer.reasons:
        assert reason.effect == pytest.approx(reason.value * model.coef_[label, int(reason.column[1:])], rel=1e-5)


@pytest.mark.parametrize(
    "unfitted",
    [
        lw.PerLabel(LogisticRegression()),
        lw.MajorityVote(lw.MultilabelClassifier(effort="fast"), "three"),
        lw.LabelTree(),
        lw.online.OnlineClassifier(),
    ],
    ids=lambda model: type(model).__name__,
)
def test_every_kind_of_model_names_the_column_that_decides(unfitted):
    X = np.random.default_rng(0).normal(size=(300, 4))
    model = unfitted.fit(X, X[:, [2, 0]] > 0.3)
    ([answer],) = lw.explain(model, np.array([[-1.0, 0.2, 1.5, 0.1]]))
    assert answer.reasons[0].column == "x2"


def test_the_command_gives_the_same(cli, model, rows, tmp_path):
    lw.save(model, tmp_path / "model.lw")
    rows[700:710].write_csv(tmp_path / "new.csv")
    given = cli.json("explain", tmp_path / "model.lw", tmp_path / "new.csv", "--top", 2)
    assert given["ids"] == {"id": rows["id"][700:710].to_list()}
    expected = lw.explain(model, rows[700:710], top=2)
    assert [
        [[reason["effect"] for reason in answer["reasons"]] for answer in row] for row in given["explanations"]
    ] == [[[reason.effect for reason in answer.reasons] for answer in row] for row in expected]


def test_bad_arguments_are_named(model):
    with pytest.raises(lw.errors.InputError, match="top"):
        lw.explain(model, ["a"], top=0)
    with pytest.raises(lw.errors.InputError, match="LogisticRegression"):
        lw.explain(LogisticRegression(), [[1.0]])


def test_a_word_with_an_apostrophe_stays_whole():
    texts = [f"{start} go number {n}" for n in range(30) for start in ("I don't", "I do", "we")]
    model = lw.MultitargetRegressor(effort="fast").fit(texts, [5.0 * ("don't" in text) - 1 for text in texts])
    ([answer],) = lw.explain(model, ["I Don't go"])
    assert (answer.reasons[0].term, answer.reasons[0].spans) == ("Don't", ((2, 7),))
