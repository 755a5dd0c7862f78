import pickle

import dask.array
import numpy as np
import pytest
from sklearn.base import clone

import labelwise as lw
from labelwise.errors import InputError, LabelwiseWarning
from labelwise.models.search import shortlists
from labelwise.online import OnlineClassifier
from labelwise.scorers.tree import method

PARENTS = {f"leaf{k}": f"twig{k // 3}" for k in range(18)} | {f"twig{k}": f"root{k // 3}" for k in range(6)}
PAIRS = [(parent, child) for child, parent in PARENTS.items()]


def closure(names):
    return set(names) | (closure({PARENTS[name] for name in names if name in PARENTS}) if names else set())


def rows(n, seed, n_leaves=17):
    """Noisy signs of each row's leaves. The last leaf is kept out of training."""
    rng = np.random.default_rng(seed)
    leaves = rng.integers(n_leaves, size=(n, 2))
    X = np.eye(18)[leaves].sum(1) + rng.normal(scale=0.5, size=(n, 18))
    return X, [{f"leaf{k}" for k in row} for row in leaves]


X, Y = rows(150, seed=0)
X_TEST, Y_TEST = rows(100, seed=1, n_leaves=18)


def fitted(loss="f1", Y=Y, **options):
    return lw.MultilabelClassifier(loss, effort="fast", **{"hierarchy": PAIRS, **options}).fit(X, Y)


def mean_loss(truths, answers):
    return np.mean([len(a ^ b) / max(len(a) + len(b), 1) for a, b in zip(truths, answers, strict=True)])


def assert_in_order(P, names):
    for parent, child in PAIRS:
        if child in names:
            assert (P[:, names.index(parent)] >= P[:, names.index(child)]).all()


@pytest.fixture(scope="module")
def of_leaves():
    return fitted()


@pytest.fixture(scope="module", params=["every label", "shortlist"])
def closing(request):
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "shortlist":
            patch.setattr(shortlists, "_MOST_BYTES_FOR_EVERY_LABEL", 0)
            patch.setattr(method, "MANY_LABELS", 0)
            patch.setattr(shortlists, "_LEAST_PLACES", 8)
            patch.setattr(shortlists, "_PLACES_PER_TRUE_LABEL", 1)
        model = fitted("hierarchical_f1")
    assert model.shortlist_ == (8 if request.param == "shortlist" else None)
    return model


def test_a_hierarchy_alone_changes_nothing_for_rows_of_leaves(of_leaves):
    plain = fitted(hierarchy=None)
    assert of_leaves.label_names_ == plain.label_names_
    np.testing.assert_array_equal(of_leaves.predict_proba(X_TEST), plain.predict_proba(X_TEST))
    assert lw.certify(of_leaves, X_TEST, Y_TEST) == lw.certify(plain, X_TEST, Y_TEST)


def test_a_described_inner_node_does_not_become_a_label():
    model = fitted(descriptions={name: name for name in closure(PARENTS)})
    assert set(model.label_names_) == {f"leaf{k}" for k in range(18)}


def test_no_probability_and_no_answer_breaks_the_hierarchy(closing):
    assert_in_order(closing.predict_proba(X_TEST), closing.label_names_)
    assert_in_order(closing.out_of_fold_.probabilities @ np.eye(len(closing.label_names_)), closing.label_names_)
    for answer in (*closing.predict_labels(X_TEST), *closing.predict_top(X_TEST, 4).labels.tolist()):
        assert set(answer) == closure(answer)


def test_thresholds_for_each_label_still_give_closed_answers():
    model = fitted("macro_f1", with_ancestors=True)
    assert all(set(answer) == closure(answer) for answer in model.predict_labels(X_TEST))


def test_rows_that_have_their_ancestors_get_ordered_probabilities_unasked():
    model = fitted(Y=list(map(closure, Y)))
    assert_in_order(model.predict_proba(X_TEST), model.label_names_)


def test_a_row_that_lacks_an_ancestor_among_the_labels_is_warned_of():
    with pytest.warns(LabelwiseWarning, match='"twig0", is off.*with_ancestors'):
        fitted(Y=[{"twig0", "leaf9"}, *Y[1:]])


def test_hierarchical_f1_is_certified_exactly_though_a_label_was_never_seen(closing, of_leaves):
    for model in (closing, of_leaves):
        expected = mean_loss(map(closure, Y_TEST), map(closure, model.predict_labels(X_TEST)))
        certificate = lw.certify(model, X_TEST, Y_TEST, loss="hierarchical_f1")
        assert certificate.risk == pytest.approx(expected)
        assert expected < certificate.upper < 1
    assert -closing.score(X_TEST, Y_TEST) == pytest.approx(lw.certify(closing, X_TEST, Y_TEST).risk)


def test_a_model_that_adds_ancestors_is_judged_with_them_and_says_so(closing):
    certificate = lw.certify(closing, X_TEST, Y_TEST, loss="f1")
    assert certificate.risk == pytest.approx(lw.certify(closing, X_TEST, Y_TEST).risk)
    assert "ancestors added to the truth" in str(certificate)


def test_labels_by_position_take_a_hierarchy_of_integers():
    on = (X[:, :2] > 0.5).astype(int)
    model = fitted(Y=on, hierarchy=[("both", 0), ("both", 1)], with_ancestors=True)
    assert model.label_names_ == ["0", "1", "both"]
    closed = np.column_stack([on, on.any(1)])
    assert model.score(X, on) == model.score(X, closed) > -0.2


def test_one_class_a_row_is_trained_for_hierarchical_f1():
    model = fitted("hierarchical_f1", Y=[min(row) for row in Y])
    truth = [min(row) for row in Y_TEST]
    expected = mean_loss([closure([name]) for name in truth], [closure([name]) for name in model.predict(X_TEST)])
    assert lw.certify(model, X_TEST, truth).risk == pytest.approx(expected)


def test_a_guarantee_keeps_the_hierarchy(closing):
    careful = lw.guarantee(closing, *rows(150, seed=2), "hierarchical_f1>=0.3")
    assert all(set(answer) == closure(answer) for answer in careful.predict_labels(X_TEST))
    expected = mean_loss(map(closure, Y_TEST), map(set, careful.predict_labels(X_TEST)))
    assert lw.certify(careful, X_TEST, Y_TEST, loss="f1").risk == pytest.approx(expected)
    with pytest.raises(InputError, match="without its ancestors"):
        lw.guarantee(closing, X_TEST, Y_TEST, "recall[leaf0]>=0.5")


def test_models_are_compared_only_by_one_truth(closing, of_leaves):
    risks = [lw.certify(model, X_TEST, Y_TEST, loss="hierarchical_f1").risk for model in (closing, of_leaves)]
    assert lw.compare(closing, of_leaves, X_TEST, Y_TEST).difference == pytest.approx(risks[0] - risks[1])
    with pytest.raises(InputError, match="different truths"):
        lw.compare(closing, of_leaves, X_TEST, Y_TEST, loss="f1")


def test_a_model_is_stored_with_its_hierarchy(closing, tmp_path):
    lw.save(closing, tmp_path / "model.lw")
    for copy in (lw.load(tmp_path / "model.lw"), pickle.loads(pickle.dumps(closing))):
        np.testing.assert_array_equal(copy.predict(X_TEST), closing.predict(X_TEST))
        assert lw.certify(copy, X_TEST, Y_TEST) == lw.certify(closing, X_TEST, Y_TEST)
        assert clone(copy).hierarchy == PAIRS


@pytest.mark.parametrize(
    "call",
    [
        lambda: fitted("hierarchical_f1", hierarchy=None),
        lambda: fitted(hierarchy=None, with_ancestors=True),
        lambda: lw.certify(fitted(hierarchy=None), X_TEST, Y_TEST, loss="hierarchical_f1"),
        lambda: OnlineClassifier("hierarchical_f1").partial_fit(X, Y),
    ],
)
def test_what_needs_a_hierarchy_says_so(call):
    with pytest.raises(InputError, match="needs a hierarchy"):
        call()


def test_a_vote_takes_no_hierarchy():
    with pytest.raises(InputError, match="do not follow a hierarchy"):
        lw.MajorityVote(lw.MultilabelClassifier(hierarchy=PAIRS), "three").fit(X, Y)


def test_partitions_learn_the_ancestors_that_rows_in_memory_do():
    on = (X[:, :2] > 0.5).astype(int)
    model = lw.MultilabelClassifier("hierarchical_f1", effort="fast", hierarchy=[("both", 0), ("both", 1)])
    with dask.config.set(scheduler="synchronous"):
        model.fit(dask.array.from_array(X[:, :2], (75, 2)), dask.array.from_array(on, (75, 2)))
    assert model.label_names_ == ["0", "1", "both"]
    assert (model.predict(X[:, :2])[:, 2] == on.any(1)).mean() > 0.8
