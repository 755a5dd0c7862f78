"""`audit`, on labels whose slips were planted."""

import numpy as np
import polars as pl
import pytest
from scipy import optimize, special

import labelwise as lw
from labelwise.assess import suspicion
from labelwise.assess.label_cues import Evidence, other_label_cues
from labelwise.errors import InputError


def clean(n_rows=1200, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 6))
    return rng, X, X[:, :4] + 0.2 * rng.normal(size=(n_rows, 4)) > 0.5


def cells_of(suspects):
    return tuple(np.array([(each.row, int(each.label)) for each in suspects]).T)


def test_missing_and_wrong_labels_both_come_first():
    rng, X, truth = clean()
    given = truth ^ (rng.random(truth.shape) < 0.03)
    found = lw.audit(X, given, effort="fast")
    assert (given != truth)[cells_of(found[:80])].mean() > 0.9
    assert {each.problem for each in found[:80]} == {"missing", "wrong"}
    assert [each.given for each in found] == given[cells_of(found)].tolist()
    assert all(abs(each.given - each.probability) > 0.8 for each in found[:40])
    assert [each.suspicion for each in found] == sorted((each.suspicion for each in found), reverse=True)
    assert len(found) == 1200
    assert "unfit to certify" in str(found)


def test_rare_labels_that_cannot_be_learned_do_not_crowd_out_real_slips():
    rng, X, truth = clean()
    rare = rng.random((len(X), 12)) < 0.01
    given = np.column_stack([truth ^ (rng.random(truth.shape) < 0.02), rare])
    _, labels = cells_of(lw.audit(X, given, top=40, effort="fast"))
    assert (labels < 4).mean() > 0.9


def test_a_slip_that_only_the_other_labels_show_is_found():
    rng, X, _ = clean()
    hidden = rng.random((len(X), 2)) < 0.3
    truth = np.repeat(hidden, 3, axis=1)
    given = truth ^ (rng.random(truth.shape) < 0.02)
    assert (given != truth)[cells_of(lw.audit(X, given, top=80, effort="fast"))].mean() > 0.8


def test_a_row_of_the_wrong_class_is_found():
    rng, X, _ = clean()
    truth = X[:, :3].argmax(1)
    given = np.where(rng.random(len(X)) < 0.05, (truth + 1) % 3, truth)
    assert np.mean([given[each.row] != truth[each.row] for each in lw.audit(X, given, top=40, effort="fast")]) > 0.9


def test_a_label_that_is_not_known_is_never_a_suspect():
    rng, X, truth = clean(100)
    given = np.where(rng.random(truth.shape) < 0.3, np.nan, truth)
    found = lw.audit(X, given, effort="fast")
    assert len(found) == (~np.isnan(given)).sum()
    assert not np.isnan(given[cells_of(found)]).any()


def test_labels_judged_in_blocks_are_all_ranked_together(monkeypatch):
    monkeypatch.setattr(suspicion, "_BLOCK_LABELS", 2)
    rng, X, truth = clean()
    given = truth ^ (rng.random(truth.shape) < 0.03)
    rows, labels = cells_of(lw.audit(X, given, top=80, effort="fast"))
    assert set(labels) == {0, 1, 2, 3}
    assert (given != truth)[rows, labels].mean() > 0.9


def test_near_copies_whose_labels_disagree_are_listed():
    texts = [f"ticket {k} about the {'bill' if k % 2 else 'parcel'} of last week" for k in range(60)]
    labels = [{"bill"} if k % 2 else {"parcel"} for k in range(60)]
    found = lw.audit([*texts, texts[1].upper() + "!", texts[2]], [*labels, set(), labels[2]], effort="fast")
    assert found.disagreeing_copies == ((1, 60),)
    assert (found[0].row, found[0].label, found[0].copies) == (60, "bill", (1,))


def test_no_cue_gives_away_the_cell_that_it_is_for():
    rng = np.random.default_rng(1)
    given = (rng.random((400, 8)) < 0.1).astype(np.float32)
    evidence = Evidence(given, np.full(given.shape, 0.1, np.float32), given.sum(1))
    for cue in other_label_cues(evidence):
        if cue.std() > 1e-6:
            assert abs(np.corrcoef(cue.ravel(), given.ravel())[0, 1]) < 0.06


def test_the_fit_of_the_slips_has_the_right_gradient_and_finds_their_rate(monkeypatch):
    minimize = optimize.minimize

    def checked(function, start, **options):
        point = start + np.random.default_rng(0).normal(size=len(start)) / 10
        numeric = optimize.approx_fprime(point, lambda flat: function(flat)[0], 1e-6)
        np.testing.assert_allclose(function(point)[1], numeric, rtol=1e-2, atol=0.05)
        return minimize(function, start, **options)

    monkeypatch.setattr(suspicion.optimize, "minimize", checked)
    rng = np.random.default_rng(2)
    probabilities = special.expit(rng.normal(-1, 4, size=(5000, 3))).astype(np.float32)
    truth = rng.random(probabilities.shape) < probabilities
    given = truth ^ (rng.random(truth.shape) < np.where(truth, 0.1, 0.03))
    judged = suspicion.judge(Evidence(given.astype(np.float32), probabilities, given.sum(1)), seed=0)
    assert judged.suspicion.sum() == pytest.approx((given != truth).sum(), rel=0.2)


def test_too_few_rows_are_refused():
    with pytest.raises(InputError, match="20 or more"):
        lw.audit(np.eye(5), np.eye(5))


def test_the_command_writes_a_table_to_work_through(cli, tmp_path):
    texts = [f"=ticket {k} about the {'bill' if k % 2 else 'parcel'} of last week" for k in range(60)]
    tags = ["bill,old" if k % 2 else "parcel" for k in range(60)]
    tags[7] = "old"
    pl.DataFrame({"id": [f"T{k}" for k in range(60)], "text": texts, "tags": tags}).write_csv(tmp_path / "rows.csv")
    arguments = ["audit", tmp_path / "rows.csv", "--labels", "tags", "--effort", "fast"]
    printed = cli(*arguments, "--out", tmp_path / "suspects.csv", "--top", "5").stdout
    assert "line 9, id T7: bill may be missing" in printed
    assert "unfit to certify" in printed
    table = pl.read_csv(tmp_path / "suspects.csv")
    assert len(table) == 5
    wanted = {"line": 9, "id": "T7", "label": "bill", "problem": "missing", "other_labels": "old"}
    assert table.row(0, named=True).items() >= (wanted | {"text": "'" + texts[7]}).items()
    first = cli.json(*arguments)["suspects"][0]
    assert first.items() >= {"row": 7, "label": "bill", "given": 0, "id": {"id": "T7"}}.items()
