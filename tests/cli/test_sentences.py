"""What qualifies a figure goes wherever the figure goes, and nothing is said that the rows deny."""

import html
import json
from itertools import product

import numpy as np
import pytest
from typer.testing import CliRunner

import labelwise as lw
from labelwise.cli.app import app
from labelwise.losses.names import as_loss

FAST = ("--labels", "tags", "--effort", "fast")


def table(n, seed, tags=lambda x, y, row: "a,b" if min(x, y) > 0 else "a" if x > 0 else "b" if y > 0 else "c"):
    X = np.random.default_rng(seed).normal(size=(n, 2))
    return "x,y,tags\n" + "".join(f'{x},{y},"{tags(x, y, row)}"\n' for row, (x, y) in enumerate(X))


def page(path):
    return " ".join(html.unescape(path.read_text()).split())


@pytest.fixture(scope="module")
def promised(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("promised")
    (folder / "rows.csv").write_text(table(1200, 0))
    cli("fit", folder / "rows.csv", *FAST, "--guarantee", "precision>=0.8", "--max-loss", 0.1, "--out", folder / "m.lw")
    return folder / "m.lw"


def test_every_commands_json_has_its_warnings(cli, write, promised, tickets, tmp_path):
    titled = write("titled.csv", "Monthly export\n" + table(150, 1))
    commands = [
        ("inspect", titled),
        ("fit", titled, *FAST, "--report", tmp_path / "r.html"),
        ("predict", promised, titled),
        ("evaluate", promised, titled),
        ("stream", titled, "--labels", "tags"),
        ("plan", titled, "--labels", "tags", "--out", tmp_path / "c.png"),
    ]
    for command in commands:
        (warning,) = [text for text in cli.json(*command)["warnings"] if "below a title" in text]
    assert warning in page(tmp_path / "r.html")
    for command in [
        ("plan", "--margin", 0.1),
        ("reproduce",),
        ("dimensions", tickets.with_name("threshold_pairs.csv")),
    ]:
        assert cli.json(*command)["warnings"] == []


def test_min_support_leaves_out_rare_and_unseen_labels_and_says_so_everywhere(cli, write, tmp_path):
    rows = write("rows.csv", table(600, 0, lambda x, y, row: f"{'ab'[int(x > 0)]},once{row}"))
    command = "fit", rows, *FAST, "--min-support", 5, "--guarantee", "recall>=0.8"
    fit, scope = (
        cli.json(*command, "--out", tmp_path / "m.lw", "--report", tmp_path / "r.html"),
        "5 or more training rows",
    )
    assert fit["certificate"]["risk"] < 0.05
    assert (
        cli.json("evaluate", tmp_path / "m.lw", write("new.csv", table(50, 1, lambda *_: "new")))["recall"]["mean"]
        is None
    )
    model = lw.load(tmp_path / "m.lw")
    for text in (
        fit["certificate"]["scope"][0],
        fit["loss_notes"][0],
        model.certificate_.sentence(),
        model.promises_[0],
    ):
        assert scope in str(text)
        assert str(text) in page(tmp_path / "r.html")
    assert cli(*command).stdout.count(scope) == 3


def test_a_bound_on_targets_names_its_clip_and_its_units(cli, write, tmp_path):
    command = "fit", write("rows.csv", table(200, 0)), "--targets", "y", "--effort", "fast"
    fit = cli.json(*command, "--out", tmp_path / "m.lw", "--report", tmp_path / "r.html")
    sentence = lw.load(tmp_path / "m.lw").certificate_.sentence()
    assert all(words in sentence for words in ("clipped at", "standard deviations"))
    assert sentence in page(tmp_path / "r.html")
    assert "standard deviations" in fit["loss_notes"][0]
    X = np.random.default_rng(0).normal(size=(100, 2))
    plain = lw.MultitargetRegressor(effort="fast", standardize=False).fit(X[:50], 9 * X[:50])
    assert "standard deviations" not in str(lw.certify(plain, X[50:], 9 * X[50:]))


def test_a_promise_under_review_names_the_share_answered(cli, write, tmp_path):
    coins = np.random.default_rng(0).integers(2, size=1500)
    rows = write("rows.csv", table(1500, 0, lambda x, y, row: "ab"[coins[row]] if abs(x) < 0.5 else "ab"[int(x > 0)]))
    fit = cli.json("fit", rows, *FAST, "--max-loss", 0.1, "--out", tmp_path / "m.lw", "--report", tmp_path / "r.html")
    promise = str(lw.load(tmp_path / "m.lw").promises_[0])
    assert f"{fit['guarantees'][0]['answered']:.0%} need no review" in promise
    assert promise in page(tmp_path / "r.html")


def test_evaluate_tests_a_promise_again_and_can_fail(cli, write, promised, tmp_path):
    like, unlike = write("like.csv", table(300, 1)), write("unlike.csv", table(300, 1, lambda *_: "c"))
    kept = cli.json("evaluate", promised, like, "--fail-if-refuted")
    assert ([each["retest"]["met"] for each in kept["guarantees"]], kept["warnings"]) == ([True, True], [])
    broken = cli.json("evaluate", promised, unlike, "--report", tmp_path / "r.html")
    assert [each["retest"]["refuted"] for each in broken["guarantees"]] == [True, True]
    assert broken["guarantees"][0]["retest"]["observed"] == pytest.approx(broken["precision"]["mean"])
    failed = CliRunner().invoke(app, ["evaluate", str(promised), str(unlike), "--fail-if-refuted"])
    assert failed.exit_code == 1
    for text in (failed.stdout, page(tmp_path / "r.html")):
        assert "refute the promise precision>=0.8" in text
        assert "at least 0.8" not in text


def test_top_says_that_it_voids_the_promises_and_marks_no_row(cli, write, promised):
    rows = write("rows.csv", table(5, 1))
    assert cli("predict", promised, rows).stdout.startswith("row,labels,review,candidates,confidence\n")
    assert cli("predict", promised, rows, "--top", 2).stdout.startswith("row,labels\n")
    assert "voids the promise precision>=0.8, f1<=0.1" in cli.json("predict", promised, rows, "--top", 2)["warnings"][0]


def test_each_loss_stands_beside_the_best_of_all_constants(cli, write, promised):
    Y = np.random.default_rng(0).random((400, 3)) < [0.55, 0.35, 0.1]
    rows = write("rows.csv", table(400, 1, lambda x, y, row: ",".join(np.array(list("abc"))[Y[row]])))
    constants = cli.json("evaluate", promised, rows, "--loss", "costs:9,1")["constant_losses"]
    assert len(constants) == 7
    for name, found in constants.items():
        risks = [as_loss(name).risk(Y, np.tile(answer, (400, 1))) for answer in product([False, True], repeat=3)]
        assert found == pytest.approx(min(risks))


def test_targets_stand_beside_their_median_and_their_mean(cli, write):
    x, y = np.random.default_rng(0).normal(size=(2, 200))
    y = np.exp(y)
    train, test = (
        write(name, "x,t\n" + "".join(f"{a + shift},{b}\n" for a, b in zip(x, y, strict=True)))
        for shift, name in enumerate(["a.csv", "b.csv"])
    )
    constants = cli.json("fit", train, "--targets", "t", "--effort", "fast", "--test", test)["constant_losses"]
    assert (constants["l1"], constants["l2"]) == pytest.approx((np.abs(y - np.median(y)).mean() / y.std(), 1))


@pytest.mark.parametrize("feedback", ["full", "bandit"])
def test_a_checkpoint_gets_a_plain_score(cli, write, tmp_path, feedback):
    cli(
        "stream",
        write("rows.csv", table(1500, 0)),
        "--labels",
        "tags",
        "--feedback",
        feedback,
        "--checkpoint",
        tmp_path / "s.lw",
    )
    found = cli.json("evaluate", tmp_path / "s.lw", write("new.csv", table(200, 1)), "--report", tmp_path / "r.html")
    assert found["certificate"]["upper"] is None
    assert found["certificate"]["risk"] < found["constant_losses"]["f1"]


def test_rows_without_their_groups_get_a_plain_score(cli, write, tmp_path):
    lines = table(200, 0).splitlines()
    grouped = write("rows.csv", "".join(f"{line},{at // 5 if at else 'who'}\n" for at, line in enumerate(lines)))
    cli("fit", grouped, *FAST, "--group", "who", "--out", tmp_path / "m.lw")
    certificate = cli.json("evaluate", tmp_path / "m.lw", write("new.csv", table(100, 1)))["certificate"]
    assert (certificate["upper"], certificate["n"], "--group" in certificate["remedy"]) == (None, 100, True)


def test_where_no_rows_could_give_a_bound_none_is_advised_and_no_chance_is_given(cli, write, tmp_path):
    command = "fit", write("rows.csv", table(400, 0)), *FAST, "--report", tmp_path / "r.html"
    printed = cli(*command, "--time", "y", "--loss", "macro_f1").stdout
    for words in ("get a bound", "For a bound", "chance of failing", "--max-loss"):
        assert words not in printed + page(tmp_path / "r.html")
    assert "no bound" in cli.error("plan", "--margin", 0.1, "--loss", "macro_f1")


def test_a_tiny_delta_is_not_rounded_up_to_certainty(cli, write, tmp_path):
    rows = write("rows.csv", table(400, 0))
    commands = [
        ("fit", rows, *FAST, "--guarantee", "recall>=0.1"),
        ("stream", rows, "--labels", "tags", "--curve", tmp_path / "c.svg"),
        ("plan", "--margin", 0.1),
        ("plan", "--dimension", 3),
    ]
    for command in commands:
        printed = cli(*command, "--delta", 1e-14).stdout
        assert ("confidence 1 - 1e-14" in printed, "100%" in printed) == (True, False)
    assert "confidence 1 - 1e-14" in (tmp_path / "c.svg").read_text()


def test_an_empty_row_keeps_its_place_and_is_flagged(cli, write, promised):
    found = cli.json("predict", promised, write("gaps.csv", "x,y\n1,1\n,\n-1,-1\nNA,\n"))
    assert (found["ids"]["row"], found["empty"], found["predictions"][2]) == (list("1234"), [1, 3], ["c"])
    assert "gaps.csv, line 3: there is nothing in the row, nor in 1 later row" in found["warnings"][0]


def test_predictions_keep_every_digit(cli, write, tmp_path):
    rows = write("rows.csv", "x,t\n" + "".join(f"{x},{1.7e12 + x}\n" for x in np.linspace(0, 1, 50)))
    cli("fit", rows, "--targets", "t", "--effort", "fast", "--out", tmp_path / "m.lw")
    written = [[float(line.split(",")[1])] for line in cli("predict", tmp_path / "m.lw", rows).stdout.splitlines()[1:]]
    assert written == cli.json("predict", tmp_path / "m.lw", rows)["predictions"]
    assert np.ravel(written) - 1.7e12 == pytest.approx(np.linspace(0, 1, 50), abs=0.01)


def test_a_loss_that_overflows_is_null_beside_a_clipped_bound(cli, write, tmp_path):
    train, test = (write(f"{seed}.csv", table(100, seed) + "0,1e200,a\n" * seed) for seed in (0, 1))
    command = "fit", train, "--targets", "y", "--effort", "fast", "--test", test, "--report", tmp_path / "r.html"
    fit = json.loads(cli(*command, "--json").stdout, parse_constant=pytest.fail)
    assert (fit["losses"]["l2"], fit["certificate"]["upper"] < 100, fit["warnings"]) == (None, True, [])
    assert "line 102" in cli.error(
        "fit", write("huge.csv", table(100, 0) + "0,1e308,a\n"), "--targets", "y", "--holdout", 0
    )


def test_a_refusal_beside_a_bound_on_new_rows_says_which_rows_it_is_on(cli, tickets, tmp_path):
    cli("fit", tickets, "--labels", "tags", "--effort", "fast", "--out", tmp_path / "model.lw")
    printed = cli("evaluate", tmp_path / "model.lw", tickets).stdout
    assert "with no near copy among the training rows.\nNo bound is given on all the rows together: " in printed
