"""Faults that need a process of their own."""

import os
import resource
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

COMMAND = [sys.executable, "-m", "labelwise"]


@pytest.fixture(autouse=True)
def interruptible():
    """A background job ignores Ctrl-C, and so would the commands that it starts."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture(scope="module")
def model(cli, tickets, tmp_path_factory):
    path = tmp_path_factory.mktemp("faults") / "m.lw"
    cli("fit", tickets, "--labels", "tags", "--effort", "fast", "--out", path)
    cli("predict", path, tickets)
    return path


def test_a_full_disk_leaves_the_old_file_whole(model, tickets, write, tmp_path):
    old = write("old.csv", "as it was")
    done = subprocess.run(
        [*COMMAND, "predict", model, tickets, "--out", old],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
    )
    assert (done.returncode, old.read_text(), os.listdir(tmp_path)) == (2, "as it was", ["old.csv"])
    assert "make room" in done.stderr


@pytest.mark.parametrize("sign", [signal.SIGKILL, signal.SIGINT])
def test_a_signal_during_a_write_leaves_the_old_file_whole(sign, model, write, tmp_path):
    old, command = write("old.csv", "as it was"), [*COMMAND, "predict", model, "-", "--out", tmp_path / "old.csv"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        while run.poll() is None and not any(name.endswith(".part") for name in os.listdir(tmp_path)):
            time.sleep(0.05)
        run.send_signal(sign)
        assert "Traceback" not in run.stderr.read()
    assert (run.returncode in (-sign, 130), old.read_text()) == (True, "as it was")


def test_ctrl_c_stops_a_fit_inside_compiled_code_with_no_traceback(tmp_path):
    rows = np.random.default_rng(0).integers(2, size=(6000, 20))
    np.savetxt(tmp_path / "big.csv", rows, "%d", ",", header=",".join(f"c{at}" for at in range(20)), comments="")
    with subprocess.Popen(
        [*COMMAND, "fit", tmp_path / "big.csv", "--labels", "c0:c5"], stderr=subprocess.PIPE, text=True
    ) as run:
        run.stderr.readline()
        run.send_signal(signal.SIGINT)
        assert "Traceback" not in run.stderr.read()
    assert run.returncode == -signal.SIGINT  # By the signal itself, so nothing that was running could hold it up.


def test_a_closed_pipe_is_quiet(model, tickets):
    with subprocess.Popen(
        [*COMMAND, "predict", model, tickets], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        run.stdout.close()
        assert not [line for line in run.stderr if not line.endswith("...\n")]
    assert run.returncode == 141


def test_kernels_compile_where_no_cache_can_be_written(tmp_path):
    """Numba finds no cache folder for a function with no file, just as in a read-only install with no home."""
    source = "from labelwise.runtime.compiling import kernel\ndef twice(x):\n    return 2 * x\nprint(kernel(twice)(4))"
    assert subprocess.check_output([sys.executable], input=source, text=True, cwd=tmp_path) == "8\n"


@pytest.mark.parametrize("option", ["--out", "--report"])
def test_a_bad_output_path_is_refused_before_the_file_is_even_read(option, cli, write, tmp_path):
    data = write("empty.csv", "")
    assert "does not exist" in cli.error("fit", data, option, tmp_path / "missing" / "m")
    assert "also an input" in cli.error("fit", data, option, data)


@pytest.mark.parametrize("options", [[], ["--json"], ["--help"]])
def test_a_full_disk_is_an_error_when_standard_output_is_unbuffered(options, model, tickets, tmp_path):
    with open(tmp_path / "out", "w") as out:
        done = subprocess.run(
            [*COMMAND, "predict", model, tickets, *options],
            stdout=out,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | {"PYTHONUNBUFFERED": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
        )
    assert (done.returncode, "Make room" in done.stderr, "Traceback" in done.stderr) == (2, True, False)


def test_no_output_overwrites_a_file_that_the_command_reads(cli, model, tickets, write, tmp_path):
    code, xml = write("mine.py", "def wrong(t, p):\n    return (t != p).mean(1)\n"), write("set.xml", "<labels/>")
    arff, loss = write("set-train.arff", "@relation r\n"), ("--loss", f"{code}:wrong")
    for command in [
        ("fit", tickets, *loss, "--out", code),
        ("evaluate", model, tickets, *loss, "--report", code),
        ("predict", model, tickets, *loss, "--out", code),
        ("stream", tickets, *loss, "--out", code),
        ("fit", arff, "--out", xml),
        ("fit", tickets, "--test", arff, "--report", xml),
        ("predict", model, tmp_path / "*.arff", "--out", arff),
        ("fit", tickets, "--embed", tmp_path, "--out", xml),
    ]:
        assert "also an input" in cli.error(*command)


def test_no_output_overwrites_standard_input(write):
    rows = write("rows.csv", "x,tags\n1,a\n2,b\n")
    with open(rows) as file:
        done = subprocess.run([*COMMAND, "stream", "-", "--labels", "tags", "--out", rows], stdin=file)
    assert (done.returncode, rows.read_text()) == (2, "x,tags\n1,a\n2,b\n")


def test_odd_arguments_get_a_message(cli, model, tickets, write, tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    fit, faulty = ("fit", tickets, "--labels", "tags"), write("mine.py", "def wrong(t, p):\n    return 1 / 0\n")
    for command, words in [
        (("predict", model, tickets, "--out", tmp_path / "loop"), "symbolic links"),
        (("predict", model, tickets, "--out", tmp_path / ("x" * 300)), "too long"),
        (("predict", os.devnull, tickets), "a pipe or a device"),
        (("stream", tickets, "--delta", "1e-320"), "delta is 1e-320"),
        (("plan", "--margin", "1e-300"), "wider"),
        (("plan", "--dimension", 10**20), "at most"),
        (("plan", "--dimension", 3, "--epsilon", "1e-320"), "--epsilon"),
        ((*fit, "--loss", "f1" + "0" * 200), "beta"),
        ((*fit, "--loss", f"{faulty}:wrong"), "mine.py, line 2: ZeroDivisionError"),
    ]:
        assert words in cli.error(*command)


@pytest.mark.parametrize("command", [[], ["fit"], ["evaluate"], ["stream"]])
def test_a_flag_shows_no_type_in_the_help(cli, command):
    printed = cli(*command, "--help").stdout
    assert ("--help" in printed, "<bool" in printed) == (True, False)
