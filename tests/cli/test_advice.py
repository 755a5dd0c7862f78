"""Every command that a report, a table of levels or a refusal advises runs and succeeds, just as it is printed."""

import html
import os
import re
import subprocess

import numpy as np
import pytest

import labelwise as lw
from labelwise.runtime.command_line import CommandLine

ODD = "it's <b>$HOME"
DATA = "my rows; 1.txt"
ON_THE_FILE = ("--separator", "\t", "--encoding", "utf-16", "--skip-rows", 1, "--decimal", "comma")
READING = ("--labels", "the tags", "--label-separator", "+", "--ignore", "leak", *ON_THE_FILE)
FIT = ("fit", DATA, *READING, "--effort", "fast")


def rows(n, seed):
    """Labels that are clear far from x = 0 and tossed near it, in a file that needs its options to be read."""
    rng = np.random.default_rng(seed)
    lines = ["a\ttitle\tof\tfive\tcells", "x\ty\tleak\twho\tthe tags"]
    for row, (x, y) in enumerate(rng.normal(size=(n, 2))):
        tags = [ODD if x + rng.normal(scale=0.6) > 0 else "-low", *(["high"] if y + rng.normal(scale=0.3) > 1 else [])]
        cells = f"{x:.5f}", f"{y:.5f}", str(len(tags)), f"u{seed}-{row // 2}", "+".join(tags)
        lines.append("\t".join(cells).replace(".", ","))
    return "\n".join(lines).encode("utf-16")


@pytest.fixture(autouse=True)
def _in_a_folder_with_rows(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(DATA, rows(800, 0))
    write("new rows.txt", rows(500, 1))


@pytest.fixture
def run(cli):
    """Run a printed command, with its words as a shell reads them, and give its JSON."""

    def as_printed(command):
        script = f"labelwise() {{ printf '%s\\0' \"$@\"; }}; {command}"
        words = subprocess.run(["bash", "-c", script], capture_output=True, check=True, text=True).stdout
        return cli.json(*words.split("\0")[:-1])

    return as_printed


def between(path, pattern):
    with open(path, encoding="utf-8") as file:
        return re.search(pattern, file.read(), re.DOTALL)[0]


def commands_in(path, pattern="<body>.*</body>"):
    return [html.unescape(command) for command in re.findall("<code>(.*?)</code>", between(path, pattern))]


def steps_in(path):
    return html.unescape(between(path, "<ol>.*</ol>"))


def advised(refusal):
    _, command = refusal.split("run: ")
    return command.strip()


def test_a_command_line_comes_back_from_a_shell_as_it_was():
    words = ["a b", "it's", "$HOME", "\t'\\", "x>=1", "*", "", "~"]
    script = f"labelwise() {{ printf '%s\\0' \"$@\"; }}; {CommandLine('fit', ('-a',), {'x': words, 'header': False})}"
    found = subprocess.run(["bash", "-c", script], capture_output=True, text=True).stdout.split("\0")[:-1]
    assert found == ["fit", "./-a", *(each for word in words for each in ("--x", word)), "--no-header"]


@pytest.mark.parametrize(
    "options",
    [
        ("--out", "my model.lw", "--seed", 3, "--holdout", 0.3, "--delta", 0.1),
        ("--test", "new rows.txt", "--loss", "hamming", "--min-support", 2),
        ("--out", "m.lw", "--group", "who", "--guarantee", "recall>=0.7"),
    ],
    ids=["held out", "not saved", "guaranteed"],
)
def test_every_command_in_a_report_succeeds_and_overwrites_nothing(options, cli, run):
    cli(*FIT, *options, "--report", "page.html")
    written = {name: os.stat(name).st_mtime_ns for name in os.listdir()}
    commands = commands_in("page.html")
    assert {command.split()[1] for command in commands} - {"audit"} == {"fit", "guarantee"}
    assert sum("--max-loss 0." in command for command in commands) > 1
    some_lines = commands_in("page.html", '<table id="levels">.*')[::4]
    for command in [*commands_in("page.html", '.*<table id="levels">'), *some_lines]:
        found = run(command)
        assert ("guarantees" in found) == command.startswith("labelwise guarantee")
    assert written == {name: os.stat(name).st_mtime_ns for name in written}


def test_the_commands_in_a_report_of_evaluate_succeed_with_a_users_loss(cli, run, write):
    write("my loss.py", "def wrong(Y, answers):\n    return (Y != answers).mean(1)\n")
    loss = "--loss", "my loss.py:wrong"
    cli(*FIT, *loss, "--out", "m.lw")
    cli("evaluate", "m.lw", "new rows.txt", *ON_THE_FILE, *loss, "--report", "page.html")
    commands = commands_in("page.html")
    for command in (commands[0], commands[-1]):
        assert run(command)["guarantees"]
    refusal = cli.error("guarantee", "m.lw", "new rows.txt", *ON_THE_FILE, *loss, "--guarantee", "loss<=0.01")
    assert run(advised(refusal))["guarantees"]


def test_plan_shows_the_labels_that_the_report_names(cli, run, monkeypatch):
    monkeypatch.setattr("labelwise.report.advice._SHOWN_STEPS", 10)
    cli("fit", DATA, *READING, "--time", "y", "--min-support", 2, "--report", "page.html")
    named = re.findall('"(.*?)"', re.search(r"most is lost on (.*?) \(", steps_in("page.html"))[1])
    (command,) = [command for command in commands_in("page.html") if command.startswith("labelwise plan")]
    assert list(run(command)["weakest"]) == named
    assert ODD in named
    assert 'Did you mean "high"' in cli.error("plan", DATA, *READING, "--show", "hihg")


def test_no_command_is_advised_that_could_not_run(cli, write, monkeypatch):
    monkeypatch.setattr("labelwise.report.advice._SHOWN_STEPS", 10)
    cli("fit", "-", *READING, "--effort", "fast", "--report", "piped.html", input=rows(400, 0))
    assert commands_in("piped.html") == []
    cli("fit", write("few.txt", rows(90, 0)), *READING, "--test", "new rows.txt", "--report", "few.html")
    assert "learning curve" in steps_in("few.html")
    assert "labelwise plan" not in steps_in("few.html")


@pytest.mark.parametrize(
    "demands",
    [
        ("--max-loss", 0.001),
        ("--guarantee", "f1<=0.01"),
        ("--guarantee", f"recall[{ODD}]>=0.9999", "--guarantee", "pooled_precision>=0.5"),
        ("--guarantee", "recall>=0.9999", "--max-loss", 0.001),
        ("--guarantee", "recall>=0.8", "--max-loss", 0.001),
    ],
    ids=str,
)
def test_the_command_that_a_refusal_gives_succeeds(demands, cli, run):
    assert len(run(advised(cli.error(*FIT, *demands)))["guarantees"]) == len(demands) / 2
    cli(*FIT, "--out", "m.lw")
    run(advised(cli.error("guarantee", "m.lw", "new rows.txt", *ON_THE_FILE, *demands, "--out", "g.lw")))
    assert len(lw.load("g.lw").promises_) == len(demands) / 2


def test_each_line_of_the_table_gives_the_promise_and_the_price_that_it_shows(cli, run):
    cli(*FIT, "--out", "m.lw")
    command = "guarantee", "m.lw", "new rows.txt", *ON_THE_FILE
    levels, printed = cli.json(*command)["levels"], cli(*command).stdout
    assert {line["demand"][:2] for line in levels} == {"f1", "re", "pr"}
    assert printed.splitlines()[-1].strip() == levels[0]["command"]
    for line in levels:
        assert f"{line['level']}" in printed
        found = run(line["command"])
        (promise,) = found["guarantees"]
        assert (promise["demand"], promise["answered"]) == (line["demand"], line["answered"])
        if line["reviews"]:
            assert promise["observed"] == pytest.approx(line["loss"])
        elif "guarantee_price" in found:
            assert found["guarantee_price"]["guaranteed"] == pytest.approx(line["loss"])
    assert lw.load("m-guaranteed.lw").certificate_ is None


def test_guarantee_refuses_rows_that_made_the_model_and_points_to_those_held_out(cli, run):
    cli(*FIT, "--out", "m.lw")
    command = "guarantee", "m.lw", DATA, *ON_THE_FILE, "--guarantee", "recall>=0.8"
    refusal = cli.error(*command)
    assert "These rows trained the model" in refusal
    assert run(advised(refusal))["rows"] == 160
    for wrong in (("--holdout", 0.2, "--seed", 1), ("--holdout", 0.25)):
        assert "These rows trained the model" in cli.error(*command, *wrong)
    cli(*command, "--holdout", 0.2, "--out", "g.lw")
    again = cli.error("guarantee", "g.lw", DATA, *ON_THE_FILE)
    assert ("chose its rule" in again, "run: " in again) == (True, False)


def test_guarantee_refuses_what_it_cannot_guarantee(cli):
    cli("fit", DATA, *ON_THE_FILE, "--targets", "y", "--features", "x", "--effort", "fast", "--out", "values.lw")
    assert "real values" in cli.error("guarantee", "values.lw", "new rows.txt", *ON_THE_FILE)
    cli(*FIT, "--time", "y", "--out", "m.lw")
    assert "not independent" in cli.error("guarantee", "m.lw", "new rows.txt", *ON_THE_FILE)
    assert "also an input" in cli.error("guarantee", "m.lw", DATA, "--max-loss", 0.2, "--out", "m.lw")
    assert "Give one" in cli.error(*FIT, "--from-table")


def test_a_later_guarantee_does_not_repeat_the_scope_of_an_earlier_one(cli):
    cli(*FIT, "--min-support", 2, "--guarantee", "recall>=0.7", "--out", "m.lw")
    found = cli.json("guarantee", "m.lw", "new rows.txt", *ON_THE_FILE, "--max-loss", 0.3)
    assert [each["sentence"].count("or more training rows") for each in found["guarantees"]] == [1, 1]
    assert found["guarantees"][1]["candidates"]["recall"] >= 0.9


LOOK_ELSEWHERE = re.compile("features|Add a feature|more rows")


def test_a_model_held_back_by_its_guarantee_is_told_so_and_not_sent_for_features_or_rows(cli):
    command = "fit", DATA, *READING, "--loss", "hamming", "--report", "page.html"
    fit = cli.json(*command, "--guarantee", "recall>=0.98")
    price = fit["guarantee_price"]
    assert price["plain"] < fit["constant_losses"]["hamming"] / 2
    assert price["guaranteed"] == pytest.approx(fit["losses"]["hamming"])
    assert steps_in("page.html").startswith("<ol><li>The guarantee holds the model back")
    assert not LOOK_ELSEWHERE.search(steps_in("page.html"))
    assert "holds the model back" in cli(*FIT, "--guarantee", "recall>=0.98").stdout
    assert "holds the model back" not in cli(*FIT, "--guarantee", "recall>=0.5").stdout


def test_a_model_held_back_by_effort_fast_is_told_so_and_the_advice_mends_it(cli, run, write):
    X = np.random.default_rng(0).normal(size=(400, 2))
    write("xor.csv", "x,y,tags\n" + "".join(f"{x},{y},{'ab'[int(x * y > 0)]}\n" for x, y in X))
    command = "fit", "xor.csv", "--labels", "tags", "--effort", "fast"
    assert "--effort fast tried only linear models" in cli(*command, "--report", "page.html").stdout
    assert steps_in("page.html").startswith("<ol><li>--effort fast tried only linear models")
    assert not LOOK_ELSEWHERE.search(steps_in("page.html"))
    assert run(commands_in("page.html")[0])["losses"]["f1"] < cli.json(*command)["losses"]["f1"] / 2
    assert "linear models" not in steps_in("page-next.html")
