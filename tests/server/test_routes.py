"""The routes, called in this process."""

import hashlib
import json
import shutil
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families
from sklearn.linear_model import Ridge

import labelwise as lw
from labelwise.server.app import create_app
from labelwise.server.reloading import CurrentModel
from labelwise.server.service import Service
from labelwise.server.settings import Settings


@pytest.fixture
def client_for(models):
    with ExitStack() as stack:

        def client(name, token=None, **settings):
            current = CurrentModel(Settings(model_path=str(models / name), **settings))
            return stack.enter_context(TestClient(create_app(current, token)))

        yield client


def metrics_of(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}


ODD_TICKETS = [
    {"id": "007", "message": "I cannot log in", "plan": "Free.", "products": "web; api", "amount": "1,234.5"},
    {"id": 8, "message": None, "plan": None, "products": None, "amount": None},
    {"id": 1.50, "message": 404, "plan": True, "products": [{"name": "web"}], "amount": 1e9, "other": {"a": 1}},
]
HOUSES = [{"area": 50.5, "town": "Rye"}, {"area": None, "town": "Hull"}]


@pytest.mark.parametrize(
    ("name", "rows", "options", "flags"),
    [
        ("review.lw", None, {}, []),
        ("review.lw", ODD_TICKETS, {"scores": True}, ["--scores"]),
        ("labels.lw", None, {"top": 3}, ["--ranked", 3]),
        ("targets.lw", HOUSES, {"quantiles": [0.9, 0.1]}, ["--quantiles", "0.1,0.9"]),
        ("many.lw", [{"text": "on w7"}, {"text": "w500 and w50x"}], {"top": 4}, ["--ranked", 4]),
    ],
)
def test_predict_gives_what_the_command_gives(client_for, cli, models, tickets, write, name, rows, options, flags):
    rows = rows or pl.read_csv(tickets).drop("tags").head(25).to_dicts()
    expected = cli.json("predict", models / name, write("rows.json", json.dumps(rows)), *flags)
    answer = client_for(name).post("/predict", json={"rows": rows, **options}).json()
    assert len(answer.pop("warnings")) == len(expected.pop("warnings"))
    if name == "many.lw":
        del expected["labels"]
    assert {key: answer[key] for key in expected} == expected


def test_the_manuals_request_gets_its_answer(client_for):
    page = (Path(__file__).parents[2] / "docs" / "tasks" / "serving.md").read_text()
    body = page.partition("-d '")[2].partition("'")[0]
    assert client_for("labels.lw").post("/predict", content=body).json()["predictions"] == [["billing"]]


def test_each_label_comes_with_its_probability(client_for, models, ticket):
    rows = [ticket | {"message": "Charged twice, and we need this fixed today."}, ticket | {"message": "Hello."}]
    answer = client_for("labels.lw").post("/predict", json={"rows": rows, "scores": True}).json()
    assert list(map(len, answer["predictions"])) == [2, 0]
    for labels, probabilities, scores in zip(*map(answer.get, ("predictions", "probabilities", "scores")), strict=True):
        assert probabilities == [scores[answer["labels"].index(label)] for label in labels]


@pytest.mark.parametrize("route", ["/predict", "/explain"])
@pytest.mark.parametrize(
    ("change", "column", "remedy"),
    [
        (lambda row: row | {"amount": "lots"}, "amount", "Mend the cell"),
        (lambda row: row | {"amount": float("inf")}, "amount", "Give a finite number"),
        (lambda row: {key.replace("plan", "pan"): cell for key, cell in row.items()}, "plan", 'Is it "pan"?'),
        (lambda row: list(row), None, "must be an object"),
    ],
)
def test_a_bad_row_gets_422_with_its_index_column_and_remedy(client_for, ticket, route, change, column, remedy):
    response = client_for("labels.lw").post(route, content=json.dumps({"rows": [ticket, ticket, change(ticket)]}))
    refusal = response.json()
    assert (response.status_code, refusal["row"], refusal["column"]) == (422, 2, column)
    assert remedy in refusal["detail"]


def test_no_odd_body_ends_in_a_500(client_for, ticket):
    client = client_for("labels.lw")
    rows = json.dumps([ticket])
    for content, status in {
        b"": 400,
        b"\xff\xfe": 400,
        "[" * 100_000: 400,
        '{"rows": [], "rows": []}': 400,
        "[]": 422,
        '{"rows": []}': 422,
        f'{{"rows": {rows}, "topp": 1}}': 422,
        f'{{"rows": {rows}, "top": NaN}}': 422,
        f'{{"rows": {rows}, "top": 1, "scores": true}}': 422,
        f'{{"rows": {rows}, "\\ud800": 1}}': 422,
        f'{{"rows": {rows.replace("20", "9" * 5000)}}}': 422,
        f'{{"rows": {rows.replace("20", "[" * 150 + "]" * 150)}}}': 422,
        f'{{"rows": {rows.replace("20", "NaN")}}}': 200,
        json.dumps({"rows": [ticket | {"message": "\ud800 \x00 charged", "id": "\udfff"}]}): 200,
        "\ufeff" + json.dumps({"rows": [{key.upper(): cell for key, cell in ticket.items()}]}): 200,
    }.items():
        assert client.post("/predict", content=content).status_code == status, content[:80]


def test_too_many_rows_or_bytes_get_413(client_for, ticket):
    client = client_for("labels.lw", max_rows=2, max_bytes=1000)
    assert client.post("/predict", json={"rows": [ticket] * 2}).status_code == 200
    for rows, limit in (([ticket] * 3, "limit here is 2"), ([ticket | {"message": "a" * 1000}], "over 1,000 bytes")):
        response = client.post("/predict", json={"rows": rows})
        assert (response.status_code, limit in response.json()["detail"]) == (413, True)


def test_another_librarys_estimator_is_served_and_its_faults_are_refusals(client_for, cli, write, tmp_path, caplog):
    X = np.random.default_rng(0).normal(size=(50, 2))
    model = lw.PerLabel(Ridge()).fit(X, X * 2)
    lw.save(model, tmp_path / "ridge.lw")
    client = client_for(tmp_path / "ridge.lw")
    expected = model.predict([[1, 2]]).tolist()
    assert client.post("/predict", json={"rows": [[1, 2]]}).json()["predictions"] == expected
    assert cli.json("predict", tmp_path / "ridge.lw", write("rows.csv", "a,b\n1,2\n"))["predictions"] == expected
    response = client.post("/predict", json={"rows": [[1, 2], [3, 4], [31337, None], [5, 6]]})
    assert (response.status_code, response.json()["row"], response.json()["column"]) == (422, 2, "x1")
    assert "31337" not in caplog.text


def test_health_has_the_checksum_and_the_certificate_with_its_scope(client_for, models):
    health = client_for("review.lw").get("/health").json()
    model = lw.load(models / "review.lw")
    assert health["checksum"] == hashlib.sha256((models / "review.lw").read_bytes()).hexdigest()
    assert (health["certificate"]["upper"], health["certificate"]["scope"]) == (
        model.certificate_.upper,
        ["with no review"],
    )
    assert health["guarantees"] == [str(model.promises_[0])]


def test_a_token_guards_all_but_the_page_and_readiness(client_for, ticket):
    client = client_for("labels.lw", token="sesame")
    for header in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Basic sesame"}):
        for route in ("/predict", "/explain"):
            assert client.post(route, json={"rows": [ticket]}, headers=header).status_code == 401
        for route in ("/metrics", "/drift", "/openapi.json"):
            assert client.get(route, headers=header).status_code == 401
        assert client.get("/health", headers=header).json() == {"status": "ready"}
        assert client.get("/", headers=header).status_code == 200
    right = {"Authorization": "Bearer sesame"}
    assert client.post("/predict", json={"rows": [ticket]}, headers=right).status_code == 200
    assert "checksum" in client.get("/health", headers=right).json()


def test_the_schema_is_made_from_the_models_columns(client_for):
    row = client_for("labels.lw").get("/openapi.json").json()["components"]["schemas"]["Row"]
    assert row["required"] == ["message", "plan", "products", "amount"]
    assert [row["properties"][name]["type"][0] for name in row["required"]] == ["string", "string", "array", "number"]


def test_metrics_count_requests_reviews_and_drift(client_for, tickets):
    client = client_for("review.lw")
    rows = pl.read_csv(tickets)
    marks = client.post("/predict", json={"rows": rows[:550].to_dicts()}).json()["review"]
    client.post("/predict", content="{")
    metrics = metrics_of(client)
    assert metrics["labelwise_requests_total", "/predict", "200"] == 1
    assert metrics["labelwise_requests_total", "/predict", "400"] == 1
    assert metrics["labelwise_request_seconds_count", "/predict"] == 2
    assert metrics["labelwise_review_share",] == np.mean(marks)
    assert (metrics["labelwise_drift_looks_total",], metrics["labelwise_drift",]) == (5, 0)

    dearer = rows[550:1050].with_columns(pl.col("amount") * 3).to_dicts()
    client.post("/predict", json={"rows": dearer, "watch": False})
    assert not client.get("/drift").json()["changed"]
    client.post("/predict", json={"rows": dearer})
    assert client.get("/drift").json()["columns"] == ["amount"]
    metrics = metrics_of(client)
    assert (metrics["labelwise_drift",], metrics["labelwise_drift_column", "amount"]) == (1, 1)


def test_a_model_of_format_1_is_served_and_has_no_reference(client_for):
    client = client_for(Path(__file__).parents[1] / "released" / "format-1" / "classifier.lw")
    example = client.get("/openapi.json").json()["components"]["schemas"]["Row"]["examples"]
    assert client.post("/predict", json={"rows": example}).status_code == 200
    assert "no reference" in client.get("/drift").json()["sentence"]
    assert metrics_of(client)["labelwise_drift_reference",] == 0


def test_large_requests_do_not_hold_up_small_ones(client_for, ticket, monkeypatch):
    client = client_for("labels.lw")
    begun, may_end = threading.Semaphore(0), threading.Event()
    monkeypatch.setattr(Service, "explain", lambda *_: begun.release() or {"ended": may_end.wait(60)})
    with ThreadPoolExecutor(8) as pool:
        slow = [pool.submit(client.post, "/explain", json={"rows": [ticket]}) for _ in range(8)]
        assert all(begun.acquire(timeout=60) for _ in range(2))
        for n_rows in (1, 30):
            assert client.post("/predict", json={"rows": [ticket] * n_rows}).status_code == 200
        assert client.get("/metrics").status_code == 200
        may_end.set()
        assert all(request.result().json()["ended"] for request in slow)


def test_a_damaged_or_missing_file_leaves_the_old_model_serving(models, tmp_path):
    live = shutil.copy(models / "labels.lw", tmp_path / "live.lw")
    settings = Settings(model_path=str(live), last_good_path=str(tmp_path / "kept.lw"))
    current = CurrentModel(settings)
    first = current.service
    assert current.look() is None
    live.write_bytes((models / "targets.lw").read_bytes()[:-500])
    assert (current.look(), current.service, current.look()) == ("refused", first, None)
    assert "damaged" in current.refusal
    assert CurrentModel(settings).service.checksum == first.checksum, "a worker that starts now has the old model too"
    live.unlink()
    assert (current.look(), current.service) == ("refused", first)
    shutil.copy(models / "targets.lw", live)
    assert (current.look(), current.refusal, current.service.form.names) == ("loaded", None, ("area", "town"))


def test_one_rows_spelling_changes_no_other_rows_number(client_for):
    client = client_for("targets.lw")
    number, with_a_comma = ({"area": area, "town": "Ely"} for area in (50.125, "60,5"))
    alone = client.post("/predict", json={"rows": [number]}).json()
    mixed = client.post("/predict", json={"rows": [number, with_a_comma, with_a_comma]}).json()
    assert mixed["predictions"][0] == alone["predictions"][0]


def test_requests_that_spell_numbers_in_different_ways_are_tested_together(client_for):
    client = client_for("targets.lw")
    rng = np.random.default_rng(0)
    for mark in ".,.,":
        areas = [f"{area:.2f}".replace(".", mark) for area in rng.uniform(30, 200, 50)]
        client.post("/predict", json={"rows": [{"area": area, "town": rng.choice(["Ely", "Rye"])} for area in areas]})
    found = client.get("/drift").json()
    assert (found["looks"], found["changed"]) == (2, False)


def test_a_long_key_over_many_others_takes_little_memory(models, ticket):
    service = CurrentModel(Settings(model_path=str(models / "labels.lw"))).service
    content = json.dumps({"rows": [ticket | {"k" * 50_000: dict.fromkeys(range(2000), 0)}]}).encode()
    tracemalloc.start()
    service.predict(content)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6
