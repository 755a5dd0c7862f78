"""On a cluster of two worker processes on loopback."""

import os
import socket
import sys

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from joblib import parallel_config
from sklearn import config_context, get_config
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import labelwise as lw
from labelwise.errors import InputError, LabelwiseWarning, warn
from labelwise.runtime import cluster, progress
from labelwise.runtime.parallel import run_tasks
from labelwise.runtime.parts import Parts, later
from labelwise.runtime.seeds import derived_seed


@pytest.fixture(scope="module")
def workers():
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as local:
        yield local


@pytest.fixture
def client(workers):
    with Client(workers) as connected:
        connected.wait_for_workers(2)
        yield connected


def test_a_cluster_gives_the_local_model_and_gets_each_array_once(client, logistic_rows, monkeypatch):
    X, Y, _ = logistic_rows(n=300, d=30)
    sent, plugin = [], cluster._plugin
    monkeypatch.setattr(cluster, "_plugin", lambda arrays: sent.extend(arrays.values()) or plugin(arrays))
    with parallel_config(backend="dask"):
        spread = lw.MultilabelClassifier().fit(X, Y)
    np.testing.assert_allclose(
        spread.predict_proba(-X), lw.MultilabelClassifier().fit(X, Y).predict_proba(-X), atol=1e-5
    )
    assert sent
    assert len({array.tobytes(order="A") for array in sent}) == len(sent)
    assert not any(client.run(lambda: len(sys.modules["labelwise.runtime.cluster"]._RECEIVED)).values())


def test_a_worker_that_dies_under_a_voter_changes_nothing(client, logistic_rows, tmp_path):
    class Fatal(DecisionTreeClassifier):
        def fit(self, X, y, sample_weight=None):
            if (
                self.random_state == derived_seed(4, "wrapped learner")
                and os.getpid() != own
                and not (tmp_path / "died").exists()
            ):
                (tmp_path / "died").touch()
                os._exit(1)
            return super().fit(X, y, sample_weight)

    own, (X, Y, _) = os.getpid(), logistic_rows(n=600)
    with parallel_config(backend="dask"):
        spread = lw.MajorityVote(Fatal(), max_voters=12).fit(X, Y)
    assert (tmp_path / "died").exists()
    np.testing.assert_array_equal(
        spread.predict_proba(-X), lw.MajorityVote(Fatal(), max_voters=12).fit(X, Y).predict_proba(-X)
    )


def test_partitions_reach_the_local_optimum_though_a_worker_is_killed(client, logistic_rows):
    X, Y, _ = logistic_rows(n=900)
    parts, killed = (da.from_array(X, (200, 4)), da.from_array(Y, (300, 4))), []

    class Killer:
        def step(self, text):
            if text.startswith("Pass 3 "):
                killed.append(min(client.run(os.getpid).values()))
                os.kill(killed[0], 9)

    calm = lw.MultilabelLogistic(tol=1e-10).fit(*parts)
    with progress.listening(Killer()):
        troubled = lw.MultilabelLogistic(tol=1e-10).fit(*parts)
    assert killed
    np.testing.assert_allclose(troubled.coef_, calm.coef_, rtol=0, atol=1e-12)
    np.testing.assert_allclose(calm.coef_, lw.MultilabelLogistic(tol=1e-10).fit(X, Y).coef_, atol=1e-4)


def test_prediction_and_certification_by_partition_equal_the_local_ones(client, logistic_rows):
    model, (X, Y, _) = lw.MultilabelLogistic().fit(*logistic_rows()[:2]), logistic_rows(seed=1)
    dX, dY = da.from_array(X, (150, 6)), da.from_array(Y, (150, 4))
    np.testing.assert_array_equal(model.predict(dX).compute(), model.predict(X))
    for loss in ("subset", "f1", "micro_f1", "macro_f1"):
        assert lw.certify(model, dX, dY, loss=loss) == lw.certify(model, X, Y, loss=loss)
    with pytest.raises(InputError, match="would gather"):
        lw.PerLabel(LogisticRegression()).fit(dX, Y)


def test_shards_are_shuffled_so_sorted_classes_are_all_learned(client):
    frame = pd.DataFrame({"x": np.arange(400.0), "y": np.repeat(list("abcd"), 100)})
    parts = dd.from_pandas(frame, npartitions=4)
    vote = lw.MajorityVote(DecisionTreeClassifier()).fit(parts[["x"]], parts["y"])
    assert [(voter.tree_.n_node_samples[0], voter.n_classes_) for voter in vote.estimators_] == [(100, 4)] * 4
    assert (vote.predict(parts[["x"]]).compute() == frame["y"]).mean() > 0.97


def test_the_command_line_trains_on_a_glob_with_one_encoding(workers, cli, tickets, tmp_path):
    rows = pd.read_csv(tickets).sort_values("tags")
    for part in range(3):
        rows[500 * part : 500 * (part + 1)].to_csv(tmp_path / f"part{part}.csv", index=False)
    on_cluster, parts = ("--scheduler", workers.scheduler_address), tmp_path / "part*.csv"
    options = "--labels", "tags", "--effort", "fast", "--holdout", 0
    assert cli.json("fit", parts, *options, "--out", tmp_path / "spread.lw", *on_cluster)["rows"] == 1500
    cli("fit", tickets, *options, "--out", tmp_path / "local.lw")
    spread, local = (lw.load(tmp_path / f"{name}.lw") for name in ("spread", "local"))
    assert (spread.label_names_, spread.encoder_.feature_names) == (local.label_names_, local.encoder_.feature_names)
    np.testing.assert_allclose(spread.encoder_.measurements.scales, local.encoder_.measurements.scales)
    assert cli.json("predict", tmp_path / "spread.lw", parts, *on_cluster)["ids"]["id"] == rows["id"].tolist()
    ranked = cli("predict", tmp_path / "spread.lw", parts, "--ranked", 2, *on_cluster).stdout
    in_one_file = cli("predict", tmp_path / "spread.lw", tickets, "--ranked", 2).stdout
    assert sorted(ranked.splitlines()) == sorted(in_one_file.splitlines())
    reused = cli.json("evaluate", tmp_path / "spread.lw", parts, *on_cluster)["certificate"]
    assert (reused["upper"], reused["n"], reused["risk"] < 0.17) == (None, 1500, True)
    voted = cli.json("fit", parts, "--labels", "tags", "--effort", "fast", "--vote", "--voters", 3, *on_cluster)
    assert voted["certificate"]["upper"] < 0.3


def test_the_rows_with_no_label_are_counted_over_all_files(workers, cli, write, tmp_path):
    for part in range(3):
        write(f"part{part}.csv", "x,tags\n" + "".join(f"{row},{'a;b' if row > 3 else ''}\n" for row in range(30)))
    options = "--labels", "tags", "--effort", "fast", "--holdout", 0, "--scheduler", workers.scheduler_address
    assert "12 rows with no label" in cli("fit", tmp_path / "part*.csv", *options).stdout


def test_workers_have_the_callers_configuration(client):
    with parallel_config(backend="dask"), config_context(assume_finite=True):
        assert run_tasks(lambda: get_config()["assume_finite"], [()] * 2, -1) == [True] * 2
        assert Parts([later(int)]).each(lambda _: get_config()["assume_finite"]) == [True]


def test_a_warning_on_a_worker_reaches_the_caller_once(client):
    def doubled(number):
        warn(f"Piece {number}")
        return 2 * number

    parts = Parts([later(doubled, 1), later(doubled, 2)]).kept()
    with pytest.warns(LabelwiseWarning) as seen:
        results = parts.total(lambda number: (number,)), parts.each(str)
    assert results == ((6,), ["2", "4"])
    assert [str(each.message) for each in seen] == ["Piece 1", "Piece 2"]
    with parallel_config(backend="dask"), pytest.warns(LabelwiseWarning, match="Piece 3"):
        assert run_tasks(doubled, [(3,)], -1) == [6]


def test_a_lazy_prediction_gives_its_warnings_when_it_is_computed(client):
    model = lw.MultilabelLogistic().fit(pd.DataFrame({"x": [-2.0, -1, 1, 2]}), [0, 0, 1, 1])
    answers = model.predict(dd.from_pandas(pd.DataFrame({"x": ["1,234"]}), npartitions=1))
    with pytest.warns(LabelwiseWarning, match="thousands comma"):
        assert answers.compute().tolist() == [1]


def test_the_command_line_tells_what_the_workers_find_in_their_files(workers, cli, write, tmp_path):
    rows = "x,y,tags\n" + "".join(f"{at % 7},{at % 3},{'ab'[at % 2]}\n" for at in range(40))
    write("part0.csv", rows)
    write("part1.csv", rows + "Total,117,\n")
    parts, model = tmp_path / "part*.csv", tmp_path / "m.lw"
    fit = "fit", parts, "--labels", "tags", "--effort", "fast", "--out", model
    for command in (fit, ("predict", model, parts)):
        assert "part1.csv, line 42" in cli(*command, "--scheduler", workers.scheduler_address).stderr


def test_the_limit_on_labels_holds_across_files(workers, cli, write, tmp_path):
    for part, names in enumerate(("ab", "cd")):
        write(f"part{part}.csv", "x,tags\n" + "".join(f"{at % 7},{names[at % 2]}\n" for at in range(20)))
    command = "fit", tmp_path / "part*.csv", "--labels", "tags", "--limit", "labels=3"
    assert "4 distinct labels" in cli.error(*command, "--scheduler", workers.scheduler_address)


def test_a_shuffle_on_the_cluster_keeps_rows_with_their_labels(client):
    frame = pd.DataFrame({"x": np.random.default_rng(0).normal(size=800), "key": np.arange(800) % 50})
    parts = dd.from_pandas(frame.assign(on=(frame.x > 0) * 1), npartitions=8).shuffle("key")
    model = lw.MultilabelLogistic().fit(parts[["x"]], parts[["on"]])
    assert lw.certify(model, parts[["x"]], parts[["on"]]).risk < 0.03


def test_a_missing_scheduler_or_extra_gets_a_remedy(cli, tickets, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        assert "dask scheduler" in cli.error("fit", tickets, "--labels", "tags", "--scheduler", address)
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert 'pip install ".[dask]"' in cli.error("fit", tickets, "--labels", "tags", "--scheduler", address)
