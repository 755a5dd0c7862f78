import subprocess
import sys
import time

import numpy as np
import pytest

import labelwise as lw
from labelwise.bounds.sequence import RunningLoss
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


def lines_of(labels):
    return ["x,tags\n", *(f"{at * 7 % 11},{label}\n" for at, label in enumerate(labels))]


def test_a_stream_shows_the_loss_of_repeating_and_warns_only_of_runs(cli, write):
    rng = np.random.default_rng(0)
    in_runs = rng.choice(list("abcd"), 60).repeat(40)
    for labels, warned in ((in_runs, True), (rng.permutation(in_runs), False), (["a"] * 500, False)):
        found = cli.json("stream", write("rows.csv", "".join(lines_of(labels))), "--labels", "tags", "--every", 77)
        assert found["repeat_loss"] == pytest.approx(np.mean(np.array(labels) != ["", *labels[:-1]]))
        assert any("come in runs" in text for text in found["warnings"]) == warned


def test_a_row_of_gaps_keeps_its_place_in_a_stream_and_teaches_nothing(cli, write):
    rows = write("rows.csv", "x,tags\n1,a\n2,b\n,\n3,a\n")
    found = cli.json("stream", rows, "--labels", "tags")
    assert (found["rows"], found["scored_rows"], "line 4" in found["warnings"][0]) == (4, 3, True)


def test_a_resume_checks_the_labels_and_the_output(cli, write, tmp_path):
    lines, out = lines_of("ab" * 30), tmp_path / "out.csv"
    options = "--checkpoint", tmp_path / "state.lw", "--out", out, "--resume", "--labels"
    cli("stream", write("head.csv", "".join(lines[:31])), *options, "tags")
    whole, written = write("whole.csv", "".join(lines)), out.read_text()
    assert "other labels" in cli.error("stream", write("other.csv", "".join(lines_of("ba" * 30))), *options, "tags")
    assert 'labels from "tags"' in cli.error("stream", whole, *options, "x")
    for option in (["--empty-unknown"], ["--keep-case"], ["--label-separator", "pipe"], ["--ignore", "x"]):
        assert f"without this {option[0]}" in cli.error("stream", whole, *options, "tags", *option)
    out.write_text(written.replace("a", "b"))
    assert "does not hold the predictions" in cli.error("stream", whole, *options, "tags")
    out.write_text(written)
    assert cli.json("stream", whole, *options, "tags", "--features", "x")["rows"] == 60


def test_a_second_stream_is_refused_until_the_first_is_killed(cli, write, tmp_path):
    lines, out, state = lines_of("ab" * 10), tmp_path / "out.csv", tmp_path / "state.lw"
    second = "stream", write("rows.csv", "".join(lines)), "--labels", "tags"
    command = [
        sys.executable,
        "-m",
        "labelwise",
        "stream",
        "-",
        "--labels",
        "tags",
        "--out",
        out,
        "--checkpoint",
        state,
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as first:
        try:
            first.stdin.write("".join(lines).encode())
            first.stdin.flush()
            while first.poll() is None and not out.exists():
                time.sleep(0.02)
            (tmp_path / "link.csv").symlink_to(out)
            assert "Another stream is writing" in cli.error("fit", *second[1:], "--out", out)
            for option in (("--out", out), ("--out", tmp_path / "link.csv"), ("--checkpoint", state, "--resume")):
                assert "Another stream" in cli.error(*second, *option)
        finally:
            first.kill()
    assert cli.json(*second, "--out", out, "--checkpoint", state, "--resume")["rows"] == 20


def test_evaluate_scores_the_choices_that_a_bandit_would_make_next(cli, write, tmp_path):
    tags = ["a" if at * 7 % 11 > 5 else "b" for at in range(60)]
    rows, state = write("rows.csv", "".join(lines_of(tags))), tmp_path / "state.lw"
    cli("stream", rows, "--labels", "tags", "--feedback", "bandit", "--loss", "hamming", "--checkpoint", state)
    bandit = lw.load(state)
    assert bandit.label_names_ == ["a", "b"]
    chosen = np.array([bandit.choose({"x": at * 7 % 11}).labels for at in range(60)])
    truth = np.array(tags)[:, None] == ["a", "b"]
    assert cli.json("evaluate", state, rows)["certificate"]["risk"] == pytest.approx((chosen != truth).mean())


def test_a_model_of_the_wrong_kind_is_refused_as_a_start_or_a_checkpoint(cli, write, tmp_path):
    command = "stream", write("rows.csv", "".join(lines_of("ab" * 5))), "--labels", "tags"
    lw.save(lw.online.BanditClassifier(2), tmp_path / "bandit.lw")
    assert "--start names a BanditClassifier" in cli.error(*command, "--start", tmp_path / "bandit.lw")
    assert "no stream has made" in cli.error(*command, "--checkpoint", tmp_path / "bandit.lw", "--resume")


def test_no_output_of_a_stream_may_overwrite_what_it_reads(cli, write):
    rows = write("rows.csv", "".join(lines_of("ab" * 5)))
    loss = write("loss.py", "def wrong(truth, chosen):\n    return (truth != chosen).any(1)\n")
    for path in (rows, loss):
        before = path.read_text()
        cli.error("stream", rows, "--labels", "tags", "--loss", f"{loss}:wrong", "--out", path)
        assert path.read_text() == before


def test_the_progress_line_the_picture_and_the_result_all_use_the_asked_delta(cli, write, tmp_path, monkeypatch):
    deltas, interval = set(), RunningLoss.interval

    def noting_delta(running, delta):
        deltas.add(delta)
        return interval(running, delta)

    monkeypatch.setattr(RunningLoss, "interval", noting_delta)
    rows = write("rows.csv", "".join(lines_of("ab" * 20)))
    shown = cli("stream", rows, "--labels", "tags", "--delta", 0.01, "--curve", tmp_path / "curve.svg").stdout
    assert deltas == {0.01}
    assert "With 99% confidence" in shown
