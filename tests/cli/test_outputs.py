"""Outputs follow their names, and - is standard output."""

import csv
import gzip
import io
import json
import os
import pty
import resource
import subprocess
import sys

import polars as pl
import pytest

import labelwise as lw
from labelwise.workflow import streaming

COMMAND = [sys.executable, "-m", "labelwise"]


@pytest.fixture(autouse=True)
def no_file_is_called_dash(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    assert not [name for name in os.listdir() if name == "-" or name.startswith(".-")]


@pytest.fixture(scope="module")
def model(cli, tickets, tmp_path_factory):
    path = tmp_path_factory.mktemp("outputs") / "m.lw"
    cli("fit", tickets, "--labels", "tags", "--effort", "fast", "--max-loss", 0.19, "--out", path)
    return path


@pytest.mark.parametrize(
    ("name", "read"), [("p.parquet", pl.read_parquet), ("p.JSONL", pl.read_ndjson), ("p.json", pl.read_json)]
)
def test_typed_predictions_are_those_of_the_json_printed_beside_them(name, read, cli, model, tickets):
    printed = cli.json("predict", model, tickets, "--scores", "--out", name)
    table = read(name)
    assert table["id"].to_list() == printed["ids"]["id"]
    assert table["labels"].to_list() == printed["predictions"]
    assert (table["review"].dtype, table["review"].to_list()) == (pl.Boolean, printed["review"])
    assert table["candidates"].to_list() == printed["candidates"]
    assert table["p(bug)"].to_list() == pytest.approx([row[1] for row in printed["scores"]], rel=1e-6)


def test_targets_and_row_numbers_are_numbers(cli, write):
    data = write("rows.csv", "x,y\n" + "".join(f"{at % 9},{at % 9 / 2}\n" for at in range(60)))
    cli("fit", data, "--targets", "y", "--effort", "fast", "--out", "m.lw")
    printed = cli.json("predict", "m.lw", data, "--out", "p.parquet")
    assert pl.read_parquet("p.parquet").rows() == [(at + 1, *row) for at, row in enumerate(printed["predictions"])]


def test_compressed_csv_and_standard_output_hold_the_same(cli, model, tickets, tmp_path):
    cli("predict", model, tickets, "--out", "p.csv.gz")
    printed = cli("predict", model, tickets, "--out", "-").stdout_bytes
    assert gzip.decompress((tmp_path / "p.csv.gz").read_bytes()) == printed
    assert printed == cli("predict", model, tickets).stdout_bytes
    assert printed.startswith(b"id,labels,review,candidates,confidence\n")


@pytest.mark.parametrize("command", [("predict", "missing.lw", "missing.csv"), ("stream", "missing.csv")])
def test_a_format_that_is_not_written_is_refused_before_anything_is_read(command, cli):
    assert "--out is p.xlsx" in cli.error(*command, "--out", "p.xlsx")
    assert os.listdir() == []


def test_a_full_disk_leaves_an_earlier_parquet_file_whole(model, tickets, write):
    old = write("old.parquet", "as it was")
    done = subprocess.run(
        [*COMMAND, "predict", model, tickets, "--scores", "--out", old],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
    )
    assert (done.returncode, old.read_text(), os.listdir()) == (2, "as it was", ["old.parquet"])
    assert "make room" in done.stderr


@pytest.mark.parametrize(("name", "read"), [("s.parquet", pl.read_parquet), ("s.json", pl.read_json)])
def test_a_stream_writes_a_file_that_cannot_grow_only_without_a_checkpoint(name, read, cli, tickets):
    command = "stream", tickets, "--labels", "tags", "--out"
    _, *rows = csv.reader(io.StringIO(cli(*command, "-").stdout))
    assert "leave out --checkpoint" in cli.error(*command, name, "--checkpoint", "state.lw")
    cli(*command, name)
    assert [[key, ",".join(labels)] for key, labels in read(name).rows()] == rows


def test_a_compressed_stream_resumes_to_the_unbroken_result(cli, tickets, tmp_path, monkeypatch):
    command = "stream", tickets, "--labels", "tags", "--every", 400, "--out"
    resuming = "--checkpoint", "state.lw", "--resume"
    cli(*command, "whole.jsonl")

    def dying(learner, path):
        if os.path.exists(path):
            raise SystemError
        lw.save(learner, path)

    with monkeypatch.context() as patch:
        patch.setattr(streaming, "save", dying)
        with pytest.raises(SystemError):
            cli(*command, "s.jsonl.gz", *resuming)
    cli(*command, "s.jsonl.gz", *resuming)
    lines = gzip.decompress((tmp_path / "s.jsonl.gz").read_bytes()).splitlines()
    assert lines == (tmp_path / "whole.jsonl").read_bytes().splitlines()
    assert [list(json.loads(line)) for line in lines] == [["id", "labels"]] * 1500


@pytest.mark.parametrize("name", ["s.jsonl", "s.tsv", "s.csv.gz"])
def test_a_resumed_stream_does_not_add_one_format_to_another(name, cli, tickets):
    command = "stream", tickets, "--labels", "tags", "--checkpoint", "state.lw", "--resume", "--out"
    cli(*command, "s.csv")
    os.rename("s.csv", name)
    assert "not in the format that its name says" in cli.error(*command, name)


def test_a_report_has_standard_output_to_itself(cli, model, tickets, write):
    chatty = write("mine.py", "print('loaded')\ndef wrong(t, p):\n    return (t != p).mean(1)\n")
    result = cli("evaluate", model, tickets, "--report", "-", "--loss", f"{chatty}:wrong")
    assert result.stdout.lower().startswith("<!doctype html>")
    assert result.stdout.rstrip().endswith("</html>")
    assert "loaded" in result.stderr
    assert "Loss on 1,500 rows" in result.stderr


def test_fit_sends_its_model_or_its_report_to_standard_output(cli, tickets):
    command = "fit", tickets, "--labels", "tags", "--effort", "fast"
    result = cli(*command, "--out", "-")
    assert result.stdout_bytes.startswith(b"PK")
    assert lw.load(io.BytesIO(result.stdout_bytes)).certificate_.sentence() in result.stderr
    assert "Saved the model to standard output" in result.stderr
    assert cli(*command, "--report", "-").stdout.rstrip().endswith("</html>")
    code, shown, error = on_a_terminal(*command, "--out", "-")
    assert (code, shown, "binary file" in error) == (2, b"", True)


@pytest.mark.parametrize(
    "command",
    ["stream ROWS --labels tags --curve -", "plan ROWS --labels tags --out -", "reproduce cantor --runs 2 --out -"],
)
def test_a_picture_on_standard_output_is_a_png_and_nothing_else(command, cli, tickets):
    picture = cli(*(tickets if word == "ROWS" else word for word in command.split())).stdout_bytes
    assert (picture[:4], picture[-8:-4]) == (b"\x89PNG", b"IEND")


def test_a_checkpoint_on_standard_output_is_the_last_state_alone(cli, tickets):
    command = "stream", tickets, "--labels", "tags", "--every", 400, "--checkpoint", "-"
    result = cli(*command)
    assert lw.load(io.BytesIO(result.stdout_bytes)).history_.rows == 1500
    assert result.stdout_bytes.count(b"manifest.json") == 2  # Once in the zip, and once in its index.
    assert "1,500 rows" in result.stderr
    assert "--resume cannot read" in cli.error(*command, "--resume")


@pytest.mark.parametrize(
    "command",
    [
        "predict m.lw rows.csv --out - --json",
        "evaluate m.lw rows.csv --report - --json",
        "stream rows.csv --out - --json",
        "stream rows.csv --out - --curve -",
        "stream rows.csv --curve - --checkpoint -",
        "reproduce cantor --out - --json",
        "fit rows.csv --out - --report -",
        "fit rows.csv --out - --json",
        "plan rows.csv --out - --json",
    ],
)
def test_two_outputs_cannot_share_standard_output(command, cli):
    assert "would both write to standard output" in cli.error(*command.split())


def on_a_terminal(*arguments):
    """The exit code, what the terminal was sent, and standard error."""
    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0) as shown, open(terminal, "wb", buffering=0) as out:
        done = subprocess.run([*COMMAND, *arguments], stdout=out, stderr=subprocess.PIPE, text=True)
        out.write(b"end")
        content = b""
        while not content.endswith(b"end"):
            content += shown.read(4096)
    return done.returncode, content.removesuffix(b"end"), done.stderr


def test_a_terminal_is_sent_no_binary_file_and_no_control_code(model, write):
    code, shown, error = on_a_terminal("stream", "missing.csv", "--checkpoint", "-")
    assert (code, shown) == (2, b"")
    assert "--checkpoint - would write a binary file to the terminal" in error
    rows = write("rows.csv", "id,message,plan,products,amount\n\x1b[2J,my card,team,web,20\n")
    code, shown, _ = on_a_terminal("predict", model, rows, "--out", "-")
    assert (code, b"\x1b" in shown, rb"\x1b[2J" in shown) == (0, False, True)


def test_in_python_a_dash_is_a_file_and_so_is_a_path_to_it_in_a_command(cli, model, tickets, tmp_path):
    cli("predict", model, tickets, "--out", "-")
    lw.save(lw.load(model), "-")
    assert lw.load("-").promises_
    assert cli("predict", model, tickets, "--out", "./-").stdout == ""
    assert (tmp_path / "-").read_text().startswith("id,labels")
    os.remove("-")
