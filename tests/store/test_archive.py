import io
import json
import warnings
import zipfile

import numpy as np
import pytest

import labelwise as lw
from labelwise.errors import InputError, LabelwiseWarning, ModelFileError, warn
from labelwise.store.archive import checksum


@pytest.fixture(scope="module")
def saved(tickets, tmp_path_factory):
    data, path = lw.read(tickets, labels="tags"), tmp_path_factory.mktemp("models") / "model.lw"
    model = lw.MultilabelClassifier().fit(data.X[:150], data.Y[:150])
    lw.save(model, path)
    return path, model, data.X[150:250]


def rewritten(source, target, change, *, sign):
    """A copy of a model file after `change(manifest, arrays)`; if `sign`, with a checksum to match."""
    with zipfile.ZipFile(source) as archive:
        manifest = json.loads(archive.read("manifest.json"))
        arrays = [np.load(io.BytesIO(archive.read(f"arrays/{at}.npy"))) for at in range(manifest["arrays"])]
    change(manifest, arrays)
    if sign:
        manifest["checksum"] = checksum(manifest["model"], arrays, [])
    with zipfile.ZipFile(target, "w") as archive:
        archive.writestr("manifest.json", json.dumps(manifest))
        for at, array in enumerate(arrays):
            with archive.open(f"arrays/{at}.npy", "w") as member:
                np.save(member, array)
    return target


def test_a_loaded_model_is_the_saved_one_and_saves_to_the_same_bytes(saved, tmp_path):
    path, model, X = saved
    loaded = lw.load(path)
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert (loaded.predict_labels(X), loaded.candidates_) == (model.predict_labels(X), model.candidates_)
    lw.save(loaded, tmp_path / "again.lw")
    assert (tmp_path / "again.lw").read_bytes() == path.read_bytes()


def test_a_file_cut_short_or_with_a_changed_byte_is_refused_or_unharmed(saved, write):
    path, model, X = saved
    content, rng, refused = path.read_bytes(), np.random.default_rng(0), 0
    for length in (0, 10, len(content) // 2, len(content) - 5):
        with pytest.raises(ModelFileError, match=r"cut\.lw is damaged"):
            lw.load(write("cut.lw", content[:length]))
    for at in rng.integers(len(content), size=30):
        try:
            loaded = lw.load(write("hit.lw", content[:at] + bytes([content[at] ^ 255]) + content[at + 1 :]))
            np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
        except ModelFileError:
            refused += 1
    assert refused > 20


@pytest.mark.parametrize(
    ("change", "sign", "message"),
    [
        (lambda manifest, _: manifest.update(format_version=99), False, "version 99.*Upgrade"),
        (lambda _, arrays: arrays[0].fill(7), False, "checksum"),
        (lambda manifest, _: manifest["model"].update(kind="os.system"), True, "known kind"),
        (lambda manifest, _: manifest["model"]["state"].update(predict=1), True, "fitted attribute"),
        (lambda manifest, _: manifest["model"]["state"].pop("rule_"), True, "damaged"),
        (lambda _, arrays: arrays.insert(0, np.array([print], object)), False, "damaged"),
    ],
)
def test_an_altered_file_is_refused(saved, tmp_path, change, sign, message):
    with pytest.raises(ModelFileError, match=message):
        lw.load(rewritten(saved[0], tmp_path / "altered.lw", change, sign=sign))


def test_no_index_out_of_range_gets_past_the_loader(saved, tmp_path):
    path, _, X = saved
    with zipfile.ZipFile(path) as archive:
        count = len(archive.namelist()) - 1
    refused = 0
    for number in range(count):

        def spoil(_, arrays, number=number):
            if arrays[number].dtype.kind == "i" and arrays[number].size:
                arrays[number].flat[arrays[number].size // 2] = min(10**9, np.iinfo(arrays[number].dtype).max)

        try:
            assert len(lw.load(rewritten(path, tmp_path / "spoilt.lw", spoil, sign=True)).predict(X)) == len(X)
        except ModelFileError:
            refused += 1
    assert refused >= 3


def test_a_users_loss_is_recorded_by_name_and_asked_for_again(logistic_rows, tmp_path):
    def all_or_nothing(truth, chosen):
        return (truth != chosen).any(1)

    X, Y, _ = logistic_rows(n=15)
    model = lw.MultilabelClassifier(all_or_nothing).fit(X, Y)
    lw.save(model, tmp_path / "own.lw")
    with pytest.raises(ModelFileError, match="loss=all_or_nothing"):
        lw.load(tmp_path / "own.lw")
    np.testing.assert_array_equal(lw.load(tmp_path / "own.lw", loss=all_or_nothing).predict(-X), model.predict(-X))


def test_an_unfitted_model_is_not_saved_over_a_file(write):
    path = write("model.lw", "old")
    with pytest.raises(InputError, match="not been fitted"):
        lw.save(lw.MultilabelClassifier(), path)
    assert path.read_text() == "old"


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        (MemoryError(), "memory ran out"),
        (OSError("Too many open files"), "is intact.*Too many open files"),
        (ModuleNotFoundError(name="scipy.special"), r"is intact.*scipy\.special"),
    ],
)
def test_a_fault_of_the_machine_is_not_called_damage(saved, monkeypatch, failure, message):
    def fail(*_):
        raise failure

    monkeypatch.setattr(lw.MultilabelClassifier, "predict", fail)
    with pytest.raises(ModelFileError, match=message) as caught:
        lw.load(saved[0])
    assert "is damaged" not in str(caught.value)


@pytest.mark.parametrize("action", ["always", "error"])
def test_a_warning_about_the_trial_row_does_not_reach_the_user(saved, monkeypatch, action):
    path, _, X = saved
    predict = lw.MultilabelClassifier.predict

    def predict_and_warn(model, rows):
        warn("A row is empty.")
        return predict(model, rows)

    monkeypatch.setattr(lw.MultilabelClassifier, "predict", predict_and_warn)
    with warnings.catch_warnings(record=True, action=action) as heard:
        model = lw.load(path)
    assert heard == []
    with pytest.warns(LabelwiseWarning, match="A row is empty"):
        model.predict(X)
