import csv
import io
import subprocess
import sys

import pytest

import labelwise as lw


@pytest.fixture(scope="module")
def model(cli, tickets, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "tickets.lw"
    cli("fit", tickets, "--labels", "tags", "--effort", "fast", "--out", path)
    return path


def parsed(text):
    return list(csv.reader(io.StringIO(text)))


def test_help_imports_nothing_heavy():
    code = "import sys, labelwise.cli.app; print({'numpy', 'sklearn', 'numba', 'polars'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_new_process_predicts_from_standard_input_what_the_library_does(model, tickets):
    new = tickets.with_name("new_tickets.csv")
    command = [sys.executable, "-m", "labelwise", "predict", model, "-"]
    rows = parsed(subprocess.check_output(command, input=new.read_text(), text=True))
    expected = lw.load(model).predict_labels(lw.read(new).X)
    assert rows == [["id", "labels"], *([f"T{1501 + at}", ",".join(names)] for at, names in enumerate(expected))]


def test_scores_and_top_agree(cli, model, tickets, tmp_path):
    result = cli.json("predict", model, tickets, "--scores", "--top", 2, "--out", tmp_path / "out.csv")
    header, *rows = parsed((tmp_path / "out.csv").read_text())
    assert header == ["id", "labels", *(f"p({name})" for name in result["labels"])]
    for row, names, scores in zip(rows, result["predictions"], result["scores"], strict=True):
        assert (
            row[1].split(",") == names == sorted(result["labels"], key=lambda n: -scores[result["labels"].index(n)])[:2]
        )


def test_chunks_give_one_header_and_every_row_in_order(cli, model, tickets, monkeypatch):
    whole = cli("predict", model, tickets).stdout
    monkeypatch.setattr("labelwise.workflow.answering._CHUNK_CELLS", 40_000)
    assert cli("predict", model, tickets).stdout == whole


def test_one_row_with_other_column_order_and_no_id_is_numbered(cli, model, write):
    one = write("one.csv", "AMOUNT,products,extra,plan,message\n,web,x,team,I cannot sign in.\n")
    assert parsed(cli("predict", model, one).stdout) == [["row", "labels"], ["1", "login"]]


def test_a_model_saved_from_python_works_on_files(cli, tickets, tmp_path):
    data = lw.read(tickets, labels="tags")
    lw.save(lw.MultilabelClassifier(effort="fast").fit(data.X, data.Y), tmp_path / "m.lw")
    assert cli.json("predict", tmp_path / "m.lw", tickets)["predictions"] == lw.load(tmp_path / "m.lw").predict_labels(
        data.X
    )
    assert cli.json("evaluate", tmp_path / "m.lw", tickets, "--labels", "tags")["certificate"]["upper"] is None


def test_inspect_tells_kinds_and_counts(cli, write):
    result = cli.json("inspect", write("d.csv", "id,x,tags\n7,1.5,a;b\n8,2,\n9,2,a\n"), "--labels", "tags")
    assert (result["rows"], result["labels"], result["rows_without_labels"]) == (3, {"a": 2, "b": 1}, 1)
    assert result["columns"] == {"id": "id", "x": "number", "tags": "labels"}


def test_users_text_stays_text(cli, write, tmp_path):
    rows = "".join(f"=A{i},{i % 2},{'=1+1' if i % 2 else '[red]x' + chr(27) + '[2J'}\n" for i in range(30))
    data = write("d.csv", "id,x,tags\n" + rows)
    assert r"[red]x\x1b[2J" in cli("inspect", data, "--labels", "tags").stdout
    cli("fit", data, "--labels", "tags", "--out", tmp_path / "m.lw")
    assert parsed(cli("predict", tmp_path / "m.lw", data).stdout)[2] == ["'=A1", "'=1+1"]


def test_a_loss_can_come_from_the_users_file(cli, write, tickets):
    own = write("own.py", "def missed(truth, chosen):\n    return (truth > chosen).mean(1)\n")
    result = cli.json("fit", tickets, "--labels", "tags", "--effort", "fast", "--loss", f"{own}:missed")
    assert result["certificate"]["loss"] == "missed"
    assert result["recall"]["mean"] > 0.97


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        ("x,tags\n1,a\n", ["--labels", "tags"], "only 1 row"),
        ("x,tags\n1,a\n", ["--labels", "tags", "--holdout", "0"], "single row"),
        ("x,tags\n1,a\n2,b\n3,a\n", [], 'Try --labels "tags"'),
        ("x,tags\n1,\n2,\n3,\n", ["--labels", "tags"], "No training row has any label"),
        ("x,tags\n1,a\n2,b\n3,a\n", ["--labels", "tags", "--loss", "f-one"], "no loss named"),
        ("x,tags\n1,a\n2,b\n3,a\n", ["--labels", "tags", "--effort", "fats"], 'Did you mean "fast"'),
        ("x,tags\n1,a\n2,b\n3,a\n", ["--labels", "tags", "--holdout", "20"], "--holdout is 20"),
        ("x,tags\n1,a\n2,b\n3,a\n", ["--labels", "tags", "--ignore", "x"], "no column left"),
    ],
)
def test_bad_input_exits_2_and_leaves_the_output_as_it_was(cli, write, content, arguments, message):
    out = write("out.lw", "old")
    assert message in cli.error("fit", write("d.csv", content), *arguments, "--out", out, "--json")
    assert out.read_text() == "old"


def test_bad_paths_and_columns_are_refused(cli, model, tickets, write, tmp_path):
    out = write("out.csv", "old")
    assert "also an input" in cli.error("fit", out, "--out", out)
    assert "does not exist" in cli.error("fit", tickets, "--labels", "tags", "--out", tmp_path / "no" / "m.lw")
    assert "not a labelwise model" in cli.error("predict", tickets, tickets)
    assert 'no column "plan"' in cli.error("predict", model, write("d.csv", "message\nhello\n"), "--out", out)
    assert out.read_text() == "old"


def test_the_word_after_vote_is_a_split_even_if_a_file_has_its_name(cli, tickets, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "three").mkdir()
    options = "--labels", "tags", "--effort", "fast", "--voters", 3
    assert "by three" in cli("fit", tickets, "--vote", "three", *options).stdout
    assert "by bagging" in cli("fit", "--vote", tickets, *options).stdout
    assert "part*.csv" in cli.error("fit", "--vote", "part*.csv", *options)


def test_plan_says_which_of_two_numbers_of_labels_it_takes(cli):
    plan = cli.json("plan", "--dimension", 3, "--labels", 5, "--n-labels", 2)
    assert plan["warnings"] == ["--labels 5 and --n-labels 2 differ. The plan is for 5 labels."]
    assert plan["rows"] == cli.json("plan", "--dimension", 3, "--n-labels", 5)["rows"]
