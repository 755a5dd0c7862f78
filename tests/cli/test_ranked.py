"""The commands on models with very many labels, and with descriptions."""

import csv
import io
import json
import re

import numpy as np
import polars as pl
import pytest

import labelwise as lw
from labelwise.workflow.prediction_formats import list_column, prediction_writer

DESCRIPTIONS = {"0": "=cmd(), or so", "1": "<script>alert(1)</script>", "2": "red \x1b[31m"}


def parsed(text):
    return list(csv.reader(io.StringIO(text)))


@pytest.fixture(scope="module")
def folder(logistic_rows, tmp_path_factory):
    """A tree of 400 labels, a model of four labels with descriptions, and new rows for each."""
    folder = tmp_path_factory.mktemp("ranked")
    X, _, P = logistic_rows(n=500, k=400)
    frame = pl.DataFrame(X, schema=list("abcdef"))
    models = {"tree": lw.LabelTree(), "named": lw.MultilabelClassifier(effort="fast", descriptions=DESCRIPTIONS)}
    for (name, model), Y in zip(models.items(), (P > 0.95, P[:, :4] > 0.3), strict=True):
        lw.save(model.fit(frame[:400], Y[:400]), folder / f"{name}.lw")
        tags = pl.Series("tags", ["|".join(f"{label}" for label in np.flatnonzero(row)) for row in Y[400:]])
        frame[400:].with_columns(tags).write_csv(folder / f"{name}.csv")
    frame[400:].write_csv(folder / "new.csv")
    return folder


@pytest.mark.parametrize("name", ["tree", "named"])
def test_ranked_gives_what_predict_top_does(cli, folder, name, tmp_path):
    model, data = folder / f"{name}.lw", folder / "new.csv"
    top = lw.load(model).predict_top(pl.read_csv(data), 3)
    result = cli.json("predict", model, data, "--ranked", 3, "--out", tmp_path / "out.parquet")
    assert result["predictions"] == top.labels.tolist() == cli.json("predict", model, data, "--top", 3)["predictions"]
    np.testing.assert_allclose(result["probabilities"], top.probabilities, rtol=1e-5)
    table = pl.read_parquet(tmp_path / "out.parquet")
    assert table.columns == ["row", "rank", "label", *(["description"] if name == "named" else []), "probability"]
    lines = [(row + 1, rank + 1, label) for (row, rank), label in np.ndenumerate(top.labels)]
    assert table.select("row", "rank", "label").rows() == lines
    np.testing.assert_allclose(table["probability"], top.probabilities.ravel(), rtol=1e-5)


def test_a_row_with_a_short_list_gets_fewer_lines_and_a_warning(cli, folder, tmp_path):
    X = pl.read_csv(folder / "new.csv")
    vote = lw.MajorityVote(lw.LabelTree(), max_voters=1).fit(X, np.eye(100, dtype=int))
    lw.save(vote, tmp_path / "vote.lw")
    result = cli.json("predict", tmp_path / "vote.lw", folder / "new.csv", "--ranked", 100)
    lengths = (vote.predict_proba(X) > 0).sum(1).tolist()
    assert list(map(len, result["predictions"])) == list(map(len, result["probabilities"])) == lengths
    assert "--ranked is 100" in result["warnings"][0]


def test_descriptions_stand_beside_their_labels_as_text(cli, folder):
    arguments = "predict", folder / "named.lw", folder / "new.csv"
    header, *rows = parsed(cli(*arguments).stdout)
    result = cli.json(*arguments)
    expected = [[DESCRIPTIONS.get(label, "") for label in row] for row in result["predictions"]]
    assert header == ["row", "labels", "descriptions"]
    assert [json.loads(row[2]) for row in rows] == result["descriptions"] == expected
    suggestions = {tuple(row[2:4]) for row in parsed(cli(*arguments, "--ranked", 4).stdout)[1:]}
    assert suggestions == set((DESCRIPTIONS | {"0": "'=cmd(), or so", "3": ""}).items())
    assert '"red \\x1b[31m"' in cli("inspect", folder / "named.lw").stdout


def test_a_terminal_gets_no_control_character(folder, tmp_path):
    with prediction_writer(lw.load(folder / "named.lw"), tmp_path / "out.csv", for_a_terminal=True) as write:
        write([pl.Series("description", ["\x1b[31m"]), list_column("labels", [["\x07"]])])
    assert parsed((tmp_path / "out.csv").read_text())[1] == ["\\x1b[31m", "\\x07"]


def test_what_needs_every_label_is_refused_with_a_remedy(cli, folder):
    model, data = folder / "tree.lw", folder / "tree.csv"
    assert "Use --ranked K" in cli.error("predict", model, data, "--scores")
    assert "Leave out --top" in cli.error("predict", model, data, "--ranked", 2, "--top", 2)
    assert "--start is a model that scores only" in cli.error("stream", data, "--labels", "tags", "--start", model)


def test_the_audit_that_a_refusal_advises_is_taken(cli, folder, monkeypatch):
    monkeypatch.setattr("labelwise.assess.auditing.MANY_LABELS", 10)
    monkeypatch.setattr("labelwise.assess.auditing._MOST_CELLS_OF_MANY_LABELS", 800)
    arguments = "audit", folder / "tree.csv", "--labels", "tags", "--effort", "fast"
    n_labels, least = re.search(r"Audit the (\d+) label.*--min-support (\d+)", cli.error(*arguments)).groups()
    assert 0 < int(n_labels) <= 8
    assert f"100 rows, {n_labels} label" in cli(*arguments, "--min-support", least).stdout


def test_the_report_has_bands_the_worst_labels_and_their_names(cli, folder, tmp_path, monkeypatch):
    names = {str(label): DESCRIPTIONS["1"] for label in range(400)}
    monkeypatch.setattr(lw.LabelTree, "_descriptions", names)
    cli("evaluate", folder / "tree.lw", folder / "tree.csv", "--labels", "tags", "--report", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    listed = page[page.index('id="labels"') : page.index("</tbody>")]
    assert listed.count("&lt;script&gt;alert(1)") == 300
    assert DESCRIPTIONS["1"] not in page
    assert "The 300 labels that lose most, of 400" in page
    assert "% on the shortlist" in page
