"""Models with the user's own estimators in them."""

import io
import json
import sys
import zipfile
from collections import defaultdict
from functools import partial

import numpy as np
import pytest
import sklearn
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

import labelwise as lw
from labelwise.errors import InputError, MissingExtraError, ModelFileError
from labelwise.store import foreign
from labelwise.store.archive import checksum

skops = pytest.importorskip("skops")


def halve(X):
    return X / 2


def local_function():
    def triple(X):
        return 3 * X

    return triple


def namesake():
    def halve(X):
        return -X

    return halve


def local_step():
    class Inner(Holder):
        pass

    return Inner()


class Holder(TransformerMixin, BaseEstimator):
    def __init__(self, held=None):
        self.held = held

    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return X


class Picky:
    def __new__(cls, size):
        return super().__new__(cls)

    def __getnewargs__(self):
        return (1,)


class Watched(LogisticRegression):
    n_built = 0

    def __setstate__(self, state):
        Watched.n_built += 1
        super().__setstate__(state)


class MyTree(DecisionTreeClassifier):
    pass


def keep(X, **_):
    return X


def piped(step):
    return make_pipeline(step, LogisticRegression())


def untrusted(path):
    with zipfile.ZipFile(path) as archive:
        return foreign.untrusted_types([archive.read(name) for name in archive.namelist() if name.endswith(".skops")])


@pytest.fixture(scope="module")
def rows(logistic_rows):
    return logistic_rows(n=60, k=2)[:2]


@pytest.mark.parametrize(
    "wrap",
    [
        lw.PerLabel,
        lambda learner: lw.MajorityVote(lw.PerLabel(learner)),
        lambda learner: lw.MultilabelClassifier(effort="fast", estimators=[learner]),
    ],
    ids=["per label", "vote", "estimators"],
)
def test_a_lambda_is_refused_and_the_earlier_file_is_kept(rows, write, wrap):
    path = write("model.lw", "old")
    model = wrap(piped(FunctionTransformer(lambda X: X))).fit(*rows)
    with pytest.raises(InputError, match=r"<lambda> \(in FunctionTransformer\.func\).*top level of a module"):
        lw.save(model, path)
    assert (path.read_text(), list(path.parent.iterdir())) == ("old", [path])


@pytest.mark.parametrize(
    ("step", "named"),
    [
        (FunctionTransformer(local_function()), "triple"),
        (FunctionTransformer(partial(local_function())), "triple"),
        (FunctionTransformer(namesake()), "halve"),
        (local_step(), "Inner"),
        (Holder({"deep": [(lambda: 0,)]}), r"<lambda> \(in Holder\.held\)"),
        (Holder(Picky(1)), "Picky"),
        (FunctionTransformer(keep, kw_args={"counts": defaultdict(int, {1: 2})}), "Pipeline"),
    ],
)
def test_whatever_skops_could_not_read_back_is_refused(rows, tmp_path, step, named):
    model = lw.PerLabel(piped(step)).fit(*rows)
    with pytest.raises(InputError, match=f"could not be loaded again.*{named}"):
        lw.save(model, tmp_path / "model.lw")


@pytest.mark.parametrize("function", [halve, np.tanh, partial(np.clip, a_min=0, a_max=1), Holder().transform])
def test_a_function_with_a_name_is_saved(rows, tmp_path, function):
    path = tmp_path / "model.lw"
    model = lw.PerLabel(piped(FunctionTransformer(function))).fit(*rows)
    lw.save(model, path)
    loaded = lw.load(path, trusted=untrusted(path))
    np.testing.assert_array_equal(loaded.predict_proba(rows[0]), model.predict_proba(rows[0]))


def test_saving_builds_none_of_the_users_classes(rows, tmp_path):
    model = lw.PerLabel(Watched()).fit(*rows)
    before = Watched.n_built
    lw.save(model, tmp_path / "model.lw")
    assert Watched.n_built == before
    lw.load(tmp_path / "model.lw", trusted=[Watched])
    assert Watched.n_built > before


def test_saving_tries_one_estimator_for_all_the_labels(logistic_rows, tmp_path, monkeypatch):
    built = []
    monkeypatch.setattr(foreign, "loaded", lambda member, _: built.append(member))
    lw.save(lw.PerLabel(LogisticRegression()).fit(*logistic_rows(k=8)[:2]), tmp_path / "model.lw")
    assert len(built) == 2  # The template, and one that is fitted.


def edit_estimators(path, replacements, **manifest_changes):
    """Change the text of the estimators' schemas, as another installation would have written them."""

    def edited(member):
        copy = io.BytesIO()
        with zipfile.ZipFile(io.BytesIO(member)) as source, zipfile.ZipFile(copy, "w") as target:
            for name in source.namelist():
                content = source.read(name)
                for old, new in replacements.items() if name == "schema.json" else ():
                    content = content.replace(old.encode(), new.encode())
                target.writestr(name, content)
        return copy.getvalue()

    with zipfile.ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    files |= {name: edited(content) for name, content in files.items() if name.endswith(".skops")}
    arrays = [np.load(io.BytesIO(content)) for name, content in files.items() if name.endswith(".npy")]
    members = [content for name, content in files.items() if name.endswith(".skops")]
    manifest = json.loads(files["manifest.json"]) | manifest_changes
    manifest["checksum"] = checksum(manifest["model"], arrays, members)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (files | {"manifest.json": json.dumps(manifest)}).items():
            archive.writestr(name, content)


def refusal(path):
    with pytest.raises(ModelFileError) as caught:
        lw.load(path, trusted=untrusted(path))
    assert "is damaged" not in str(caught.value)
    return str(caught.value)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize(
    ("learner", "change", "recorded"),
    [
        (DecisionTreeClassifier(), {"sklearn.tree._classes": "sklearn.tree.tree"}, None),
        (DecisionTreeClassifier(), {'"nodes"': '"node_array"'}, None),
        (DecisionTreeClassifier(), {"sklearn.tree._classes": "_loss.absent"}, None),
        (MyTree(), {'"nodes"': '"node_array"'}, "1.2.3"),
    ],
    ids=["moved", "another layout", "compiled loss", "subclass"],
)
def test_an_estimator_of_another_scikit_learn_names_both_versions(rows, tmp_path, learner, change, recorded):
    path = tmp_path / "model.lw"
    lw.save(lw.PerLabel(learner).fit(*rows), path)
    with zipfile.ZipFile(path) as archive:
        assert json.loads(archive.read("manifest.json"))["sklearn_version"] == sklearn.__version__
    edit_estimators(path, {sklearn.__version__: "1.2.3", **change}, sklearn_version=recorded)
    message = refusal(path)
    assert f"scikit-learn 1.2.3 and does not work with the installed {sklearn.__version__}" in message
    assert "Install scikit-learn==1.2.3" in message


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_an_estimator_that_builds_but_cannot_predict_names_both_versions(tmp_path):
    path = tmp_path / "model.lw"
    X = np.random.default_rng(0).normal(size=(200, 2))
    Y = (np.abs(X) > 0.7).astype(int)  # No linear scorer learns this, so the tree is chosen.
    lw.save(lw.MultilabelClassifier(effort="fast", estimators=[DecisionTreeClassifier()]).fit(X, Y), path)
    assert lw.load(path, trusted=untrusted(path)).score(X, Y) > -0.1
    edit_estimators(path, {sklearn.__version__: "1.2.3", '"n_outputs_"': '"n_targets_"'})
    assert "scikit-learn 1.2.3" in refusal(path)


def test_a_missing_package_is_named(rows, tmp_path):
    path = tmp_path / "model.lw"
    lw.save(lw.PerLabel(MyTree()).fit(*rows), path)
    edit_estimators(path, {f'"{__name__}"': '"absent_forests.trees"'})
    assert "needs the module absent_forests" in refusal(path)


def test_a_class_that_is_gone_is_named(rows, tmp_path, monkeypatch):
    path = tmp_path / "model.lw"
    lw.save(lw.PerLabel(MyTree()).fit(*rows), path)
    monkeypatch.delattr(sys.modules[__name__], "MyTree")
    assert "MyTree" in refusal(path)


def test_an_old_skops_is_refused_by_name(rows, tmp_path, monkeypatch):
    model = lw.PerLabel(LogisticRegression()).fit(*rows)
    lw.save(model, tmp_path / "model.lw")
    monkeypatch.setattr(skops, "__version__", "0.9.0")
    for use in (partial(lw.save, model), lw.load):
        with pytest.raises(MissingExtraError, match=r"skops 0\.15 or later, but 0\.9\.0"):
            use(tmp_path / "model.lw")


@pytest.mark.parametrize(
    "model",
    [lw.MajorityVote(lw.PerLabel(LogisticRegression())), lw.PerLabel([lw.MultilabelLogistic(), LogisticRegression()])],
    ids=["nested", "mixed"],
)
def test_another_librarys_learner_loads_at_any_depth(rows, tmp_path, model):
    lw.save(model.fit(*rows), tmp_path / "model.lw")
    np.testing.assert_array_equal(lw.load(tmp_path / "model.lw").predict(rows[0]), model.predict(rows[0]))


def test_a_type_is_trusted_by_the_name_that_it_had_in_an_earlier_release(logistic_rows, tmp_path):
    X, Y, _ = logistic_rows()
    vote = lw.MajorityVote(make_pipeline(lw.MultilabelLogistic()), max_voters=3).fit(X, Y)
    path = tmp_path / "model.lw"
    lw.save(vote, path)
    others = [name for name in untrusted(path) if not name.endswith(".MultilabelLogistic")]
    with pytest.raises(ModelFileError, match="not trusted"):
        lw.load(path, trusted=others)
    loaded = lw.load(path, trusted=[*others, "labelwise.scorers.logistic.MultilabelLogistic"])
    assert np.array_equal(loaded.predict(X), vote.predict(X))
