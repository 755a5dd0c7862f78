import subprocess
import sys
import time

import numpy as np
import pytest

import labelwise as lw
from labelwise.workflow import streaming


@pytest.mark.parametrize("feedback", ["full", "bandit"])
@pytest.mark.parametrize("stop", [1, 3])
def test_a_run_that_dies_before_a_checkpoint_resumes_to_the_unbroken_result(
    feedback, stop, cli, tickets, tmp_path, monkeypatch
):
    def command(name):
        return "stream", tickets, "--labels", "tags", "--feedback", feedback, "--out", tmp_path / f"{name}.csv"

    whole, saves, save = cli.json(*command("whole")), [], streaming.save
    broken = *command("broken"), "--checkpoint", tmp_path / "state.lw", "--every", 333, "--resume"

    def dying(*arguments):
        saves.append(1)
        if len(saves) == stop:
            raise SystemError
        save(*arguments)

    monkeypatch.setattr(streaming, "save", dying)
    with pytest.raises(SystemError):
        cli(*broken)
    assert cli.json(*broken) == whole == cli.json(*broken)
    assert (tmp_path / "broken.csv").read_bytes() == (tmp_path / "whole.csv").read_bytes()
    assert whole["lower"] < whole["loss"] < whole["upper"] < (0.3 if feedback == "full" else 0.65)


def test_a_pipe_is_answered_row_by_row_and_a_kill_loses_nothing(cli, write, tmp_path):
    lines = ["size,tags\n", *(f"{at % 7},{'big' if at % 7 > 3 else 'small'}\n" for at in range(40))]
    out, options = (
        tmp_path / "out.csv",
        ["--labels", "tags", "--checkpoint", str(tmp_path / "state.lw"), "--every", "4", "--resume"],
    )
    with subprocess.Popen(
        [sys.executable, "-m", "labelwise", "stream", "-", "--out", out, *options], stdin=subprocess.PIPE
    ) as run:
        try:
            for count, text in ((3, lines[:3]), (4, lines[3:4]), (15, lines[4:15])):
                run.stdin.write("".join(text).encode())
                run.stdin.flush()
                while run.poll() is None and not (out.exists() and out.read_text().count("\n") == count):
                    time.sleep(0.02)
            assert run.poll() is None
        finally:
            run.kill()
    cli("stream", "-", "--out", out, *options, input="".join(lines))
    assert out.read_text() == cli("stream", write("all.csv", "".join(lines)), "--labels", "tags", "--out", "-").stdout


def test_a_malformed_row_stops_with_the_state_saved_or_is_skipped(cli, write, tmp_path):
    rows = [f"{at},{at % 2}\n" for at in range(30)]
    rows[10], rows[20] = "1,0,7\n", "oops,1\n"
    data, state = write("rows.csv", "x,on\n" + "".join(rows)), tmp_path / "state.lw"
    command = "stream", data, "--labels", "on", "--checkpoint", state
    assert "line 12" in cli.error(*command)
    assert lw.load(state).history_.rows == 10
    assert "--resume" in cli.error(*command)
    assert "not these" in cli.error(
        "stream", write("other.csv", "x,on\n" + "".join(rows[1:])), *command[2:], "--resume"
    )
    resumed = cli.json(*command, "--resume", "--skip-bad")
    assert (resumed["rows"], resumed["skipped"]) == (28, 2)
    assert resumed == cli.json(*command[:4], "--skip-bad")


def test_a_stream_starts_from_a_batch_model_and_its_checkpoint_predicts(cli, tickets, tmp_path):
    cli("fit", tickets, "--labels", "tags", "--effort", "fast", "--out", tmp_path / "batch.lw")
    command = "stream", tickets, "--labels", "tags"
    warm = cli.json(
        *command, "--start", tmp_path / "batch.lw", "--checkpoint", tmp_path / "s.lw", "--curve", tmp_path / "c.svg"
    )
    assert warm["curve"][5]["loss"] < cli.json(*command)["curve"][5]["loss"] - 0.1
    assert np.mean([len(row) for row in cli.json("predict", tmp_path / "s.lw", tickets)["predictions"]]) > 1
    assert "running mean" in (tmp_path / "c.svg").read_text()
