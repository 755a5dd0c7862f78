import io
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import sparse

import labelwise as lw
from labelwise.assess.drift.monitor import Monitor, share_of_look
from labelwise.assess.drift.watching import Watch
from labelwise.features.probes import cuts_for
from labelwise.tables.inputs import as_table

RELEASED = Path(__file__).parents[1] / "released" / "format-1"


def source(n, rng, first=0):
    """Independent rows with a long tail of words, but for an identifier and a date that move on."""
    words = [" ".join(f"w{word}" for word in rng.zipf(1.4, length)) for length in rng.integers(4, 12, n)]
    size = rng.normal(size=n)
    numbers = first + np.arange(n)
    return pl.DataFrame(
        {
            "text": words,
            "size": size,
            "echo": size + 0.3 * rng.normal(size=n),
            "count": pl.Series(np.where(rng.random(n) < 0.1, np.nan, rng.poisson(2, n)), nan_to_null=True),
            "plan": rng.choice(["free", "team", "gold"], n, p=[0.7, 0.28, 0.02]),
            "parts": [";".join(rng.choice(list("abcde"), 2, replace=False)) for _ in range(n)],
            "serial": numbers,
            "day": [date(2020, 1, 1) + timedelta(days=int(number) // 4) for number in numbers],
            "tags": np.where(size + numbers / 1500 + rng.normal(size=n) > 0, "large", "small"),
        }
    )


def fitted(n, rng):
    return lw.fit(source(n, rng), labels="tags", features="text:day", effort="fast", holdout=0.4, jobs=1)


@pytest.fixture(scope="module")
def model():
    return fitted(2000, np.random.default_rng(0))


@pytest.fixture
def later():
    return source(500, np.random.default_rng(1), first=2000)


@pytest.mark.filterwarnings("ignore")
def test_false_alarms_are_rarer_than_delta_over_all_tests_and_over_all_looks():
    alarms = []
    alarms_ever = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        model = fitted(500, rng)
        assert model.reference_.scores is not None
        alarms += [lw.drift(model, source(300, rng, first=500), delta=0.2).changed for _ in range(3)]
        monitor = Monitor(Watch.of(model), delta=0.2)
        for block in range(6):
            monitor.add(as_table(source(100, rng, first=500 + 100 * block)))
        alarms_ever.append(monitor.alarms > 0)
    assert np.mean(alarms) <= 0.2
    assert np.mean(alarms_ever) <= 0.2


def test_the_looks_share_delta_however_many_they_are(model, later, monkeypatch):
    assert 0.999 < sum(map(share_of_look, range(1, 100_000))) < 1
    deltas = []
    monkeypatch.setattr(Watch, "changes", lambda self, counts, delta: deltas.append(delta) or [])
    monitor = Monitor(Watch.of(model), delta=0.05)
    for start in range(0, 500, 25):
        monitor.add(as_table(later[start : start + 25]))
    assert len(deltas) == 20
    assert sum(deltas) < 0.05
    assert monitor.latest.rows == 125


def test_an_identifier_and_a_date_that_move_on_are_no_drift(model):
    found = lw.drift(model, source(500, np.random.default_rng(2), first=9000))
    assert (found.changed, found.columns) == (False, [])
    assert 'only their gaps were tested: "serial", "day"' in str(found)


def test_shuffled_row_numbers_are_known_for_what_they_are():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.permutation(4000)[:1000], rng.integers(4000, size=1000)]).astype(float)
    model = lw.MultitargetRegressor(effort="fast").fit(X, rng.random(1000))
    assert lw.drift(model, X[:500] + 4000).columns == ["x1"]


@pytest.mark.parametrize(
    ("column", "changed", "sentence"),
    [
        ("size", pl.col("size") + 0.5, '"size" is over'),
        ("size", pl.col("size") * 2, '"size" is over'),
        ("count", pl.when(pl.int_range(500) % 4 > 0).then("count"), '"count" is'),
        ("day", pl.when(pl.int_range(500) % 9 > 0).then("day"), '"day" is empty in 11% of these rows, against 0%'),
        ("plan", pl.when(pl.int_range(500) % 25 > 0).then("plan").otherwise(pl.lit("Student")), '"student"'),
        ("parts", pl.col("parts").str.replace("a", "z"), 'The commonest: "z"'),
        ("text", pl.col("text").str.replace_all(r"w([2-9])", "v$1"), "rare or new word"),
    ],
)
def test_a_change_is_found_in_500_rows_and_named(model, later, column, changed, sentence):
    found = lw.drift(model, later.with_columns(changed.alias(column)))
    assert (found.changed, found.columns) == (True, [column])
    assert sentence in str(found)


def test_a_changes_shares_are_those_of_the_rows(model, later):
    shifted = later.with_columns(pl.col("size") + 1)
    change = lw.drift(model, shifted).changes[0]
    cut = float(change.claim.rpartition(" ")[2])
    assert change.share == pytest.approx((shifted["size"] > cut).mean())
    assert change.reference_share == pytest.approx((later["size"] > cut).mean(), abs=0.08)


def test_the_scores_show_a_change_that_no_column_does():
    rng = np.random.default_rng(0)
    a = rng.normal(size=2500)
    rows = pl.DataFrame({"a": a, "b": a + 0.2 * rng.normal(size=2500)}).with_columns(gap=pl.col("a") - pl.col("b"))
    model = lw.fit(rows[:2000], targets="gap", effort="fast")
    found = lw.drift(model, rows[2000:].with_columns(pl.col("b").reverse()))
    assert (found.changed, found.columns) == (True, [])
    assert 'The prediction of "gap"' in str(found)


def test_another_corpus_is_found_and_the_same_one_is_not(real_data):
    rows = lw.read(real_data / "goemotions" / "train.tsv.gz", labels="1")
    texts = rows.X["0"].to_list()
    model = lw.MultilabelClassifier("hamming", effort="fast").fit(texts[:3000], rows.Y[:3000])
    others = lw.read(real_data / "xed" / "en-annotated.tsv.gz", labels="1", header=False).X["0"].to_list()
    assert lw.drift(model, others[:500]).columns == ["text"]
    assert not lw.drift(model, texts[3000:3500]).changed


def test_the_training_file_itself_is_no_drift(model):
    assert not lw.drift(model, source(2000, np.random.default_rng(0))).changed


def test_single_precision_takes_no_row_across_a_cut():
    values = np.array([0.1, 0.2, 0.3, 0.7] * 20)
    for cut in cuts_for(values):
        assert np.array_equal(values > cut, values.astype(np.float32).astype(float) > cut)


def test_a_group_counts_once():
    rng = np.random.default_rng(0)

    def visits(n_people, first):
        people = np.arange(n_people).repeat(40)
        return pl.DataFrame({"person": first + people, "age": rng.normal(size=n_people)[people]})

    model = lw.MultitargetRegressor(effort="fast").fit(
        (rows := visits(100, 0)).select("age"), rng.random(4000), groups=rows["person"]
    )
    new = visits(30, 100)
    found = lw.drift(model, new, groups=new["person"])
    assert (found.changed, found.rows, found.reference_rows) == (False, 30, 50)
    assert "groups are not known" in str(lw.drift(model, new))


def test_a_wide_sparse_matrix_has_its_fullest_columns_watched():
    X = sparse.random_array((900, 700), density=0.05, format="csr", rng=0)
    model = lw.MultilabelClassifier(effort="fast").fit(X[:600], X[:600, :2].toarray() > 0)
    assert not lw.drift(model, X[600:]).changed
    found = lw.drift(model, sparse.random_array((300, 700), density=0.3, format="csr", rng=1))
    assert found.changed
    assert "leaves out 400 columns" in str(found)


def test_the_reference_is_saved_and_goes_through_a_guarantee(model, later):
    shifted = later.with_columns(pl.col("size") + 1)
    guaranteed = lw.guarantee(model, later, [[tag] for tag in later["tags"]], "recall>=0.5")
    lw.save(guaranteed, file := io.BytesIO())
    assert lw.drift(lw.load(io.BytesIO(file.getvalue())), shifted) == lw.drift(model, shifted)


def test_a_model_of_format_1_says_that_it_has_no_reference():
    with pytest.raises(lw.errors.InputError, match=r"no reference.*format 1"):
        lw.drift(lw.load(RELEASED / "dense.lw"), np.zeros((5, 3)))


def test_the_commands_test_a_sample_of_the_whole_file(cli, model, tmp_path):
    lw.save(model, saved := tmp_path / "model.lw")
    rows = source(21_000, np.random.default_rng(3), first=2000)
    rows.sort("size").write_csv(tmp_path / "sorted.csv")
    found = cli.json("drift", saved, tmp_path / "sorted.csv", "--fail-if-changed")
    assert (found["changed"], found["rows"]) == (False, 5000)
    rows[:500].with_columns(pl.col("echo") - 1).write_csv(tmp_path / "shifted.csv")
    assert cli.json("drift", saved, tmp_path / "shifted.csv")["columns"] == ["echo"]
    warnings = cli.json("predict", saved, tmp_path / "shifted.csv")["warnings"]
    assert any("shifted.csv has drifted" in warning and '"echo"' in warning for warning in warnings)
    rows[:500].write_csv(tmp_path / "same.csv")
    assert not any("drift" in warning for warning in cli.json("predict", saved, tmp_path / "same.csv")["warnings"])


def test_other_spellings_and_roundings_of_the_same_source_are_no_drift():
    rng = np.random.default_rng(0)

    def rows(n):
        a = rng.random(n)
        odd = [f"u{rng.integers(10**6)}|v|w" if rng.random() < 0.05 else "a;b" for _ in range(n)]
        answers = rng.choice(["yes", "no", "maybe"], n, p=[0.5, 0.497, 0.003])
        return pl.DataFrame({"step": (a + rng.choice([0.1, 0.3], n)) - a, "names": odd, "answer": answers})

    model = lw.MultitargetRegressor(effort="fast").fit(rows(3000), rng.random(3000))
    assert [column.kind for column in model.schema_.columns] == ["number", "list", "category"]
    later = rows(1000).with_columns(pl.col("step").round(6).cast(pl.Float32), pl.col("answer") == "yes")
    assert not lw.drift(model, later).changed


def test_a_file_that_is_sorted_by_a_measurement_still_has_it_tested():
    prices = np.unique(np.random.default_rng(0).lognormal(12, 0.5, 400).round())
    model = lw.MultitargetRegressor(effort="fast").fit(pl.DataFrame({"price": prices}), np.sin(prices))
    assert lw.drift(model, pl.DataFrame({"price": prices * 2})).columns == ["price"]
    assert "so few rows" in str(lw.drift(model, [{"price": 1e5}]))
