"""What users stored with a release opens, whole, and answers as it did."""

import gzip
import json
import pickle
import pkgutil
from pathlib import Path

import polars as pl
import pytest

import labelwise as lw
from labelwise.errors import ModelFileError
from labelwise.store.kinds import FORMAT_VERSION, all_kinds
from tests.released import samples
from tests.released.behaviour import behaviour_of, differences, fields_of, kinds_in, stored_tree

pytestmark = pytest.mark.filterwarnings("ignore::labelwise.errors.LabelwiseWarning")

FOLDERS = [Path(__file__).parent / f"format-{version}" for version in range(1, FORMAT_VERSION + 1)]
RECORDED = {
    folder / name: behaviour
    for folder in FOLDERS
    for name, behaviour in json.loads((folder / "behaviour.json").read_text()).items()
}
PICKLES = [path for path in RECORDED if path.suffix == ".gz"]
NEWEST_FILES = sorted(FOLDERS[-1].glob("*.lw"))
each_release = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


def opened(path):
    return samples.load(path) if path.suffix == ".lw" else pickle.loads(gzip.decompress(path.read_bytes()))


def name_of(path):
    return path.name.partition(".")[0]


def short(path):
    return f"{path.parent.name}/{path.name}"


def skip_without_embeddings(model):
    try:
        model.predict(samples.NEW_TEXTS)
    except ModelFileError as error:
        pytest.skip(f"the embedding model cannot be fetched: {error}")


@pytest.mark.parametrize("path", RECORDED, ids=short)
def test_a_stored_model_answers_and_promises_as_it_did_also_once_saved_again(path, tmp_path):
    model, rows = opened(path), samples.rows_for(name_of(path))
    if name_of(path) == "embedding":
        skip_without_embeddings(opened(path.with_name("embedding.lw")))
    if path.suffix == ".lw":
        lw.save(model, tmp_path / "again.lw")
        assert list(differences(RECORDED[path], behaviour_of(opened(tmp_path / "again.lw"), rows))) == []
    assert list(differences(RECORDED[path], behaviour_of(model, rows))) == []


@pytest.mark.parametrize("path", [path for path in PICKLES if name_of(path) not in samples.PICKLED_ONLY], ids=short)
def test_an_unpickled_model_can_be_saved(path, tmp_path):
    lw.save(opened(path), tmp_path / "saved.lw")
    assert kinds_in(tmp_path / "saved.lw") >= kinds_in(path.with_name(f"{name_of(path)}.lw"))


@each_release
def test_pickled_results_open_whole(folder):
    for result, fields in opened(folder / "results.gz").values():
        assert list(differences(fields, fields_of(result))) == []


def test_every_kind_of_part_has_a_sample():
    files = [path for folder in FOLDERS for path in folder.glob("*.lw")]
    assert set().union(*map(kinds_in, files)) == set(all_kinds())


def test_every_public_learner_has_a_pickle():
    exported = [getattr(module, name) for module in (lw, lw.online, lw.theory) for name in module.__all__]
    learners = {cls for cls in exported if isinstance(cls, type) and (hasattr(cls, "fit") or hasattr(cls, "learn_one"))}
    assert learners <= {type(opened(path)) for path in FOLDERS[-1].glob("*.pickle.gz")}


@each_release
def test_every_stored_class_is_where_a_pickle_looks_for_it(folder):
    places = json.loads((folder / "modules.json").read_text())
    assert {kind: pkgutil.resolve_name(place) for kind, place in places.items()} == {
        kind: all_kinds()[kind] for kind in places
    }


@pytest.mark.parametrize("path", NEWEST_FILES, ids=short)
def test_no_field_is_added_or_renamed_without_a_new_format_version(path, tmp_path):
    lw.save(opened(path), tmp_path / "again.lw")
    assert stored_tree(tmp_path / "again.lw") == stored_tree(path)


@each_release
def test_a_file_still_knows_its_rows_and_its_promise(folder, cli, write):
    found = cli.json("evaluate", folder / "guaranteed.lw", write("first.csv", samples.FIRST_TICKETS))
    assert "among the training rows" in found["certificate"]["reason"]
    assert [(each["demand"], each["retest"]["met"]) for each in found["guarantees"]] == [("recall>=0.5", True)]


@each_release
def test_a_file_still_knows_its_groups_and_its_rare_labels(folder, cli, tmp_path):
    pl.read_csv(samples.ROWS / "tickets.csv")[60:].write_csv(tmp_path / "later.csv")
    certificate = cli.json("evaluate", folder / "grouped.lw", tmp_path / "later.csv")["certificate"]
    assert "groups also trained the model" in certificate["reason"]
    assert any("labels" in clause for clause in certificate["scope"])


@each_release
@pytest.mark.parametrize("name", ["stream", "bandit"])
def test_a_checkpoint_resumes(folder, name, cli, write):
    state = write("state.lw", (folder / f"{name}.lw").read_bytes())
    command, *options = samples.COMMANDS[name].split()
    stream = command, samples.ROWS / "tickets.csv", *options
    resumed, unbroken = cli.json(*stream, "--checkpoint", state, "--resume"), cli.json(*stream)
    assert (resumed["rows"], resumed["loss"]) == (300, pytest.approx(unbroken["loss"], abs=0.05))
