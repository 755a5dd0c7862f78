"""`lw.fit`, and the frames and open files that it shares with `read`, `save` and `load`."""

import gzip
import inspect
import io

import numpy as np
import pandas as pd
import polars as pl
import pytest

import labelwise as lw
from labelwise.cli.app import app
from labelwise.errors import InputError, LabelwiseWarning


@pytest.fixture(scope="module")
def path(tickets, tmp_path_factory):
    path = tmp_path_factory.mktemp("rows") / "tickets.csv"
    path.write_text("".join(tickets.read_text().splitlines(keepends=True)[:301]))
    return path


@pytest.mark.parametrize(
    "options",
    [
        {"labels": "tags", "loss": "hamming", "seed": 3, "holdout": 0.3, "delta": 0.1},
        {"labels": "tags", "guarantee": "recall>=0.5", "max_loss": 0.9, "min_support": 2},
        {"targets": "amount", "ignore": "tags", "group": "products"},
        {"classes": "plan", "ignore": "tags", "vote": "three", "refit": False},
    ],
    ids=["labels", "guaranteed", "targets", "vote"],
)
def test_the_call_writes_the_file_that_the_command_writes(options, path, cli, tmp_path):
    flags = [word for name, value in options.items() if value for word in (f"--{name.replace('_', '-')}", value)]
    printed = cli.json("fit", path, *flags, "--effort", "fast", "--out", tmp_path / "command.lw")
    model = lw.fit(path, **options, effort="fast", out=tmp_path / "call.lw")
    assert (tmp_path / "call.lw").read_bytes() == (tmp_path / "command.lw").read_bytes()
    assert model.certificate_.upper == printed["certificate"]["upper"]


def test_the_call_has_every_option_of_the_command():
    (command,) = (each.callback for each in app.registered_commands if (each.name or each.callback.__name__) == "fit")
    offered = {*inspect.signature(lw.fit).parameters, *inspect.signature(lw.read).parameters}
    assert set(inspect.signature(command).parameters) - offered == {"data", "json", "kind", "limit"}


FORMS = {
    "text file": lambda path: io.StringIO(path.read_text()),
    "binary file": lambda path: io.BytesIO(path.read_text().encode("utf-16")),
    "packed file": lambda path: io.BytesIO(gzip.compress(path.read_bytes())),
    "polars": pl.read_csv,
    "pandas": pd.read_csv,
}


@pytest.mark.parametrize("form", FORMS)
def test_an_open_file_or_a_frame_is_read_as_its_path_is(form, path):
    expected, found = lw.read(path, labels="tags"), lw.read(FORMS[form](path), labels="tags")
    assert (found.X.rows(), found.label_names) == (expected.X.rows(), expected.label_names)
    np.testing.assert_array_equal(found.Y, expected.Y)


def test_a_gap_among_a_frames_lists_is_not_known():
    with pytest.warns(LabelwiseWarning, match="no label is known"):
        found = lw.read(pl.DataFrame({"x": [1.5, 2, 3], "tags": [["a"], [], None]}), labels="tags")
    np.testing.assert_array_equal(found.Y, [[1], [0], [np.nan]])


def test_a_model_from_a_frame_is_certified_on_a_frame_and_reads_a_file(path, cli, tmp_path):
    rows = pd.read_csv(path)
    model = lw.fit(rows[:200], labels="tags", test=rows[200:], effort="fast", out=tmp_path / "m.lw")
    assert model.certificate_.n == 100
    assert cli.json("predict", tmp_path / "m.lw", path)["predictions"] == model.predict_labels(rows)


def test_an_option_for_files_is_refused_for_a_frame_unless_a_file_needs_it(path):
    with pytest.raises(InputError, match="separator says how to read a file"):
        lw.read(pl.read_csv(path), labels="tags", separator=";")
    assert lw.fit(path, labels="tags", separator=",", test=pl.read_csv(path)[:9], effort="fast").certificate_.n == 9


def test_the_report_shows_the_warnings_of_the_call(path, tmp_path):
    with pytest.warns(LabelwiseWarning, match="set aside"):
        lw.fit(path, labels="tags", effort="fast", min_support=45, report=tmp_path / "page.html")
    assert "training rows are set aside" in (tmp_path / "page.html").read_text()


def test_an_open_input_is_not_overwritten(path):
    with open(path) as file, pytest.raises(InputError, match="also an input"):
        lw.fit(file, labels="tags", out=path)


def test_a_model_goes_through_an_open_file_that_stays_open(logistic_rows, tmp_path):
    class Slow(io.BytesIO):
        def write(self, data):
            return super().write(data[:100])

    X, Y, _ = logistic_rows()
    model, file = lw.MultilabelLogistic().fit(X, Y), Slow()
    lw.save(model, file)
    lw.save(model, tmp_path / "m.lw")
    assert file.getvalue() == (tmp_path / "m.lw").read_bytes()
    file.seek(0)
    np.testing.assert_array_equal(lw.load(file).predict_proba(X), model.predict_proba(X))
    with pytest.raises(InputError, match="'wb'"):
        lw.save(model, io.StringIO())
    with open(tmp_path / "m.lw") as text, pytest.raises(InputError, match="'rb'"):
        lw.load(text)


def test_a_misspelt_option_gets_a_suggestion(path):
    with pytest.raises(InputError, match=r'no option "lables".*"labels"'):
        lw.fit(path, lables="tags")


@pytest.mark.filterwarnings("ignore::labelwise.errors.LabelwiseWarning")
@pytest.mark.parametrize("name", ["fit", "read", "save", "load", "certify", "diagnose", "guarantee"])
def test_an_argument_of_the_wrong_type_never_gives_a_raw_error(name, path, logistic_rows, tmp_path):
    X, Y, _ = logistic_rows()
    model = lw.MultilabelLogistic().fit(X[:200], Y[:200])
    lw.save(model, tmp_path / "m.lw")
    rows = {"model": model, "X": X[200:], "Y": Y[200:]}
    sound = {
        "fit": {"path": path, "labels": "tags", "features": "amount", "effort": "fast"},
        "read": {"path": path, "labels": "tags"},
        "save": {"model": model, "path": tmp_path / "other.lw"},
        "load": {"path": tmp_path / "m.lw"},
        "guarantee": rows | {"demand": "recall>=0.3"},
    }.get(name, rows)
    function, refused = getattr(lw, name), set()
    for argument in {*inspect.signature(function).parameters, *sound} - {"reading"}:
        for wrong in (object(), [1.5], {"a": 1}):
            try:
                function(**sound | {argument: wrong})
            except InputError:
                refused.add(argument)
    assert refused >= set(sound)
