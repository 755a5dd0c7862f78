import gzip
import json
import subprocess
import sys
import zipfile

import pytest

import labelwise as lw

UNDER_A_CAP = """
import json, resource, sys
import labelwise as lw
lw.read(sys.argv[1], "tags")
held = int(next(line for line in open("/proc/self/status") if line.startswith("VmData")).split()[1]) * 1024
resource.setrlimit(resource.RLIMIT_DATA, (held + (500 << 20),) * 2)
for path in sys.argv[2:]:
    try:
        print(json.dumps(repr(lw.read(path, None if path.endswith(".svm") else "tags"))))
    except lw.errors.InputError as error:
        print(json.dumps(str(error)))
"""
PROSE = "x,tags\n" + "".join(f"{at % 5},I wrote about order {at} last week\n" for at in range(60))
DEEP = '{"tags": "a", "x": ' + "[" * 40 + "]" * 40 + "}"


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is set from /proc")
def test_what_would_exhaust_memory_is_refused_with_the_limit_to_raise(write, workbook, tmp_path):
    with zipfile.ZipFile(tmp_path / "endless.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * (70 << 20))
    cases = {
        write("long.csv", b"x,tags\n" + b"a" * 20_000_000): "line",
        write("long.json", b'{"x": "' + b"a" * 40_000_000): "line",
        write("open.csv", b'x,tags\n1,"' + (b"a" * 999 + b"\n") * 20_000): "line",
        write("deep.json", '{"x":' * 100_000): "depth",
        write("deep.jsonl", DEEP): "depth",
        write("declared.svm", "1 1000000000 2\n1 1:1\n"): "features",
        write("labels.svm", "1 2 1000000000\n1 1:1\n"): "labels",
        write("index.svm", f"1 {2**31}:1\n"): "features",
        write("endless.csv.gz", gzip.compress(b"x,tags\n") + gzip.compress(b"1,a\n" * 2**20) * 1000): "unpacking",
        tmp_path / "endless.xlsx": "unpacking",
        write("corner.xlsx", workbook(Data=[["x", "tags"], *[[]] * 500_000, [None] * 16_000 + [1]])): "unpacking",
        write("prose.csv", PROSE): "labels",
    }
    command = [sys.executable, "-c", UNDER_A_CAP, write("sound.csv", "x,tags\n5,a\n"), *cases]
    output = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    for (path, limit), message in zip(cases.items(), map(json.loads, output.splitlines()), strict=True):
        assert path.name in message
        assert f"--limit {limit}=N" in message


@pytest.mark.parametrize(
    ("name", "content", "limit", "low", "high"),
    [
        ("a.csv", "x,tags\n" + "a" * 200 + ",b\n", "line", 100, 300),
        ("a.jsonl", DEEP, "depth", 32, 50),
        ("a.svm", "1 300:1\n", "features", 200, 300),
        ("a.csv", PROSE, "labels", 50_000, 100),
    ],
    ids=["line", "depth", "features", "labels"],
)
def test_a_limit_can_be_raised(name, content, limit, low, high, write, cli):
    command = ["inspect", write(name, content), "--labels", "labels" if name == "a.svm" else "tags", "--limit"]
    assert f"{limit}=N" in cli.error(*command, f"{limit}={low}")
    cli(*command, f"{limit}={high}")


def test_the_limit_on_unpacking_can_be_raised(write):
    content = gzip.compress(b"1 1:1\n") + gzip.compress(b"#" * 2**20 + b"\n") * 70
    assert lw.read(write("a.svm.gz", content), limits={"unpacking": 2000}).X.shape == (1, 1)


@pytest.mark.parametrize(
    ("content", "outputs"),
    [
        ("x,y\n1,a\n2,b\n3,c\n", {"classes": "y"}),
        ("x,a,b,c\n1,0,1,0\n2,1,0,1\n", {"labels": "a:c"}),
        ('x,y\n1,"[0,1,0]"\n2,"[1,0,1]"\n', {"labels": "y"}),
    ],
    ids=["classes", "indicators", "vector"],
)
def test_the_limit_on_labels_holds_for_every_form(content, outputs, write):
    with pytest.raises(lw.errors.InputError, match=r"a\.csv.* 3 distinct labels.*--limit labels=N"):
        lw.read(write("a.csv", content), **outputs, limits={"labels": 2})
    assert len(lw.read(write("a.csv", content), **outputs, limits={"labels": 3}).label_names) == 3


def test_the_limit_on_labels_holds_across_the_chunks_of_a_stream(cli, write):
    path = write("a.csv", "x,tags\n" + "".join(f"{at % 7},t{at // 4}\n" for at in range(40)))
    command = "stream", path, "--labels", "tags", "--limit", "labels=6", "--every", 4
    assert "7 distinct labels" in cli.error(*command)
    assert len(cli.json(*command, "--skip-bad")["labels"]) == 6


def test_a_model_trained_under_a_higher_limit_evaluates_later_files(cli, write, tmp_path):
    rows = "x,tags\n" + "".join(f"{at % 8},t{at % 8}\n" for at in range(80))
    cli("fit", write("a.csv", rows), "--labels", "tags", "--effort", "fast", "--out", tmp_path / "m.lw")
    assert (
        cli.json("evaluate", tmp_path / "m.lw", write("b.csv", rows + "1,new\n"), "--limit", "labels=4")["rows"] == 81
    )
