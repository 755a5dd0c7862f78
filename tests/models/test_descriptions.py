import warnings

import numpy as np
import polars as pl
import pytest

import labelwise as lw
from labelwise.errors import LabelwiseWarning
from labelwise.models.search import estimator
from labelwise.outputs.labels import names_per_row
from labelwise.scorers.training import NO_FOLD
from labelwise.tables.inputs import as_table

TEXTS = [f"{text} {number}" for number in range(20) for text in ("refund my card", "cannot log in", "late parcel")]
TAGS = [{"billing"}, {"login"}, {"delivery"}] * 19 + [{"login"}, {"delivery"}, {"billing"}]
DESCRIPTIONS = {"billing": "invoice payment", "privacy": "erase personal data"}


def fitted(X=TEXTS, descriptions=DESCRIPTIONS, effort="fast", loss="f1", **arguments):
    return lw.MultilabelClassifier(loss, effort=effort, descriptions=descriptions).fit(X, TAGS, **arguments)


def test_words_that_only_a_description_has_lead_to_its_label_with_no_warning():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model = fitted(pl.DataFrame({"body": TEXTS, "size": np.arange(60) % 7}))
    new = pl.DataFrame({"body": ["invoice payment", "erase personal data", "other words"], "size": [3, 3, 3]})
    invoice, erase, other = np.asarray(model.predict_proba(new))
    billing = model.label_names_.index("billing")
    privacy = model.label_names_.index("privacy")
    assert invoice[billing] > 1.5 * other[billing]
    assert erase[privacy] > 1.5 * other[privacy]


def test_a_description_is_encoded_as_a_row_that_has_it_in_every_text_column():
    kinds = ["a", "b"] * 30
    encoder = fitted(pl.DataFrame({"subject": TEXTS, "kind": kinds, "body": TEXTS[::-1]})).encoder_
    text = "late invoice for my card"
    row = encoder.transform(as_table(pl.DataFrame({"subject": [text], "kind": ["c"], "body": [text]})))
    expected = row.matrix.toarray() / np.linalg.norm(row.matrix.data)
    np.testing.assert_allclose(encoder.transform_texts(pl.Series([text])).matrix.toarray(), expected, rtol=1e-5)
    assert row.texts.to_list() == [f"{text} {text}"]


def test_descriptions_are_trained_on_but_never_judged_or_counted(monkeypatch):
    trainings = []
    try_scorers = estimator.try_scorers
    monkeypatch.setattr(estimator, "try_scorers", lambda *given: trainings.append(given[0]) or try_scorers(*given))
    model = fitted()
    (training,) = trainings
    assert training.folds[60:].tolist() == [NO_FOLD, NO_FOLD]
    assert names_per_row(training.labels.positive[60:], model.label_names_) == [["billing"], ["privacy"]]
    assert training.judged.max() < 60
    assert len(model.out_of_fold_.truth) == 60
    np.testing.assert_allclose(1 / (1 + np.exp(-model.calibration_.base_logits)), [20.5 / 61] * 3 + [0.5 / 61], 1e-5)


def test_every_scorer_takes_descriptions_beside_groups_and_label_sets():
    model = fitted(effort="balanced", loss="subset", groups=np.arange(60) // 6)
    assert model.notes_ == []
    assert model.predict_labels(["late parcel again"]) == [["delivery"]]


def test_with_no_text_column_descriptions_are_only_shown():
    with pytest.warns(LabelwiseWarning, match="only shown.*--kind"):
        model = fitted(np.random.default_rng(0).normal(size=(60, 3)))
    assert "only shown" in model.notes_[0]


def test_descriptions_for_none_of_the_rows_labels_get_a_warning():
    with pytest.warns(LabelwiseWarning, match='descriptions is for "Billing".*as the rows give them: "billing"'):
        fitted(descriptions={"Billing": "invoice"})
