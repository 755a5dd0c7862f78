import csv
import io
import json

import numpy as np
import pytest

import labelwise as lw

FIELDS = ("id", "text", "plan", "cast", "amount", "day", "tags")
ROW = dict(zip(FIELDS, ["N1", "late bill", "Café", "ann|bob", "1234.5", "2024-02-03", "big|bill"], strict=True))


def table(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([list(rows[0]), *(row.values() for row in rows)])
    return text.getvalue()


@pytest.fixture(scope="module")
def model(cli, tmp_path_factory):
    rng, folder, rows = np.random.default_rng(0), tmp_path_factory.mktemp("later"), []
    for at in range(120):
        words, amount = rng.choice(["late", "bill", "card", "lost", "new", "fee"], 6), rng.uniform(0, 3000)
        plan, cast = rng.choice(["Café", "pro"]), rng.choice(["ann|bob", "bob|cy", "ann", "cy"])
        day = np.datetime64("2024-01-01") + rng.integers(90)
        rules = {"big": amount > 1000, "bill": "bill" in words, "early": day < np.datetime64("2024-02-15")}
        tags = [name for name, on in (rules | {"paid": plan == "pro", "star": "ann" in cast}).items() if on]
        cells = [f"T{at}", " ".join(words), plan, cast, f"{amount:.2f}", day, "|".join(tags)]
        rows.append(dict(zip(FIELDS, cells, strict=True)))
    (folder / "train.csv").write_text(table(rows), "utf-8", newline="")
    cli("fit", folder / "train.csv", "--labels", "tags", "--effort", "fast", "--out", folder / "model.lw")
    return folder / "model.lw"


@pytest.mark.parametrize(
    "content",
    [
        table([ROW | {"amount": "1234,5"}], ";"),
        table([ROW | {"amount": "1.234,50"}], "\t"),
        table([ROW | {"amount": "$1,234.50"}]),
        table([ROW | {"day": "3 Feb 2024"}]),
        table([ROW | {"day": "03.02.2024"}]),
        table([ROW | {"day": "2024/02/03"}]),
        table([ROW | {"day": "45325"}]),
        table([ROW | {"cast": "ann;bob", "tags": "big;bill"}]),
        table([ROW | {"cast": "ann, bob", "tags": "Big, BILL"}]),
        table([ROW | {"cast": "['ann', 'bob']", "tags": "big\nbill"}]),
        table([ROW | {"plan": "CAFE\u0301", "text": "Late\u00a0bill"}]),
        table([{f" {name.upper()}": cell for name, cell in reversed(ROW.items())} | {"extra": "1"}]),
        json.dumps(ROW | {"amount": 1234.5, "cast": ["ann", "bob"], "tags": ["big", "bill"]}),
        "Export\n\n" + table([ROW]),
    ],
)
def test_one_row_in_other_spellings_is_encoded_as_in_training(content, model, cli, write):
    clean, later = write("clean.csv", table([ROW])), write("later", content)
    assert (
        cli.json("predict", model, later, "--scores")["scores"]
        == cli.json("predict", model, clean, "--scores")["scores"]
    )
    assert cli.json("evaluate", model, later)["losses"] == cli.json("evaluate", model, clean)["losses"]
    scores = [lw.load(model).predict_proba(lw.read(path, "tags", id="id").X) for path in (clean, later)]
    np.testing.assert_allclose(*scores)


def test_a_lone_row_in_python_keeps_the_kinds_of_training(model, cli, write):
    for row in (ROW, ROW | {"cast": "ann", "text": "", "day": ""}, dict.fromkeys(ROW, "") | {"id": "N1"}):
        path = write("one.csv", table([row]))
        expected = cli.json("predict", model, path, "--scores")["scores"]
        np.testing.assert_allclose(lw.load(model).predict_proba(lw.read(path, "tags").X), expected, rtol=1e-5)


def test_a_category_of_yes_and_no_is_known_in_a_file_that_has_no_third_value(write):
    train = lw.read(write("a.csv", "x,tags\n" + "yes,a\nno,b\nmaybe,c\n" * 20), "tags")
    later = lw.read(write("b.csv", "x,tags\nyes,\nno,\n"), "tags")
    assert lw.MultilabelClassifier(effort="fast").fit(train.X, train.Y).predict_labels(later.X) == [["a"], ["b"]]


def test_a_later_file_with_no_header_takes_the_names_of_training(model, cli, write):
    bare = write("bare.csv", "late bill,Café,ann|bob,1234.5,2024-02-03\n")
    expected = cli.json("predict", model, write("a.csv", table([ROW])), "--scores")["scores"]
    assert cli.json("predict", model, bare, "--no-header", "--scores")["scores"] == expected


def test_a_missing_column_is_named(model, cli, write):
    assert '"amount"' in cli.error("predict", model, write("a.csv", table([ROW]).replace("amount", "other")))


def test_a_missing_key_is_a_gap_in_predict_and_evaluate(model, cli, write):
    lacking = write("a.jsonl", json.dumps({name: cell for name, cell in ROW.items() if name != "amount"}))
    empty = write("b.csv", table([ROW | {"amount": ""}]))
    predicted = cli.json("predict", model, lacking, "--scores")
    assert predicted | {"warnings": []} == cli.json("predict", model, empty, "--scores")
    assert 'no row so far has the key "amount"' in predicted["warnings"][0]
    assert cli.json("evaluate", model, lacking)["losses"] == cli.json("evaluate", model, empty)["losses"]


def test_a_sparse_feature_keeps_its_column_whatever_a_later_file_counts_from(cli, write, tmp_path):
    train, later = write("a.svm", "1 0:1 2:1\n1 2:1\n0 0:1 1:1\n0 1:1\n" * 20), write("b.txt", "1 2:1\n0 1:1 7:1\n")
    cli("fit", train, "--effort", "fast", "--out", tmp_path / "m.lw")
    assert cli.json("predict", tmp_path / "m.lw", later)["predictions"] == [["1"], ["0"]]
    assert cli.json("evaluate", tmp_path / "m.lw", later)["losses"]["hamming"] == 0
    data = lw.read(train)
    for estimator in (lw.MultilabelLogistic(), lw.MultilabelClassifier(effort="fast"), lw.online.OnlineClassifier()):
        assert estimator.fit(data.X, data.Y).predict_labels(lw.read(later).X) == [["1"], ["0"]]


@pytest.mark.parametrize(
    ("train", "later"),
    [
        ("__label__a late bill\n__label__b lost card\nnothing here\n" * 20, "late bill\n\nunseen, words\n"),
        ("text,tags\n" + "my bill is late again,a\nI lost my new card,b\n" * 20, 'text\nlate bill\n""\nunseen\n'),
        ("text,tags\n" + "my bill is late again,a\nI lost my new card,b\n" * 20, "text\nlate bill\n\nunseen\n\n"),
        ("text,tags\n" + "my bill is late again,a\nI lost my new card,b\n" * 20, "text,tags\nlate bill,\n,a\nx,\n"),
        (
            "".join(f"my bill {at} is late again\ta\nI lost my new card\tb\n" for at in range(20)),
            'late bill\n""\nunseen, words\n',
        ),
    ],
)
def test_an_empty_text_and_unseen_words_get_a_row_that_reads_back(train, later, cli, write, tmp_path):
    labels = [] if "__label__" in train else ["--labels", "1" if "\t" in train else "tags"]
    cli("fit", write("train", train), *labels, "--effort", "fast", "--out", tmp_path / "m.lw")
    cli("predict", tmp_path / "m.lw", write("later", later), "--out", tmp_path / "out.csv")
    back = lw.read(tmp_path / "out.csv", "labels")
    assert (len(back.Y), back.label_names[0], back.Y[0, 0]) == (3, "a", 1)


def test_rows_with_no_known_label_can_be_predicted_on(real_data, cli, tmp_path):
    cli("fit", real_data / "music/Music.arff.gz", "--effort", "fast", "--out", tmp_path / "m.lw")
    assert cli.json("predict", tmp_path / "m.lw", real_data / "music/Music_missing_classes.arff.gz")["rows"] == 592


def test_a_long_table_is_gathered_in_fit_and_evaluate(cli, write, tmp_path):
    rows = "".join(f"{at},{at % 7},{tag}\n" for at in range(60) for tag in ("ab" if at % 7 > 3 else "c"))
    path = write("long.csv", "id,x,tag\n" + rows)
    cli("fit", path, "--labels", "tag", "--gather", "id", "--effort", "fast", "--out", tmp_path / "m.lw")
    assert cli.json("evaluate", tmp_path / "m.lw", path)["rows"] == 60


def test_an_error_suggests_the_likely_label_column(cli, tickets):
    assert '--labels "tags"' in " ".join(cli.error("fit", tickets).split())


def test_a_feature_that_gives_a_label_away_is_pointed_out(cli, write):
    rows = "".join(f"{at % 7},{'refunded,a' if at % 3 else 'open,b'}\n" for at in range(90))
    assert "gives an output away" in cli("inspect", write("a.csv", "x,state,tags\n" + rows), "--labels", "tags").stderr
