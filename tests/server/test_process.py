"""The command, as a process of its own on this machine's loopback address."""

import hashlib
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import httpx
import pytest

from labelwise.errors import LabelwiseWarning
from labelwise.server import running
from labelwise.server.settings import Settings


def connected(server):
    address = urlsplit(server.url)
    return socket.create_connection((address.hostname, address.port), timeout=60)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize("workers", [1, 2])
def test_it_takes_up_a_new_file_and_stops_without_dropping_a_request(serve, models, ticket, tmp_path, workers):
    live = shutil.copy(models / "labels.lw", tmp_path / "live.lw")
    server = serve(live, "--workers", workers)
    assert server.url.startswith("http://127.0.0.1:")
    client = httpx.Client(base_url=server.url, timeout=120, trust_env=False, headers={"Connection": "close"})
    body = {"rows": [ticket | {"message": "a secret sentence"}]}
    enough = threading.Event()

    def statuses():
        found = []
        while not enough.wait(0.01):
            found.append(client.post("/predict", json=body).status_code)
        return found

    with ThreadPoolExecutor(2) as pool:
        loads = [pool.submit(statuses) for _ in range(2)]
        try:
            client.get("/health")
            live.write_bytes(b"not a model")
            wait_for(lambda: client.get("/health").json()["refused_file"])
            os.replace(shutil.copy(models / "review.lw", tmp_path / "next.lw"), live)
            checksum = hashlib.sha256(live.read_bytes()).hexdigest()
            wait_for(lambda: all(client.get("/health").json()["checksum"] == checksum for _ in range(10)))
        finally:
            enough.set()
    answered = [status for load in loads for status in load.result()]
    assert set(answered) == {200}
    assert f'labelwise_requests_total{{route="/predict",status="200"}} {len(answered)}.0' in client.get("/metrics").text
    assert client.post("/predict", json={"rows": [ticket | {"amount": "a secret sum"}]}).status_code == 422

    content = json.dumps(body).encode()
    with connected(server) as connection:
        head = f"POST /predict HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\nContent-Length: {len(content)}\r\n\r\n"
        connection.sendall(head.encode())
        assert b" 100 " in connection.recv(1000)
        server.process.terminate()
        time.sleep(1)
        connection.sendall(content)
        assert b" 200 " in connection.recv(1000)
    assert server.process.wait(60) == 0
    assert "secret" not in server.log.read_text()


def test_a_long_body_is_refused_before_it_ends_and_the_token_comes_from_the_environment(serve, models, ticket):
    server = serve(models / "labels.lw", "--max-body", 0.01, LABELWISE_TOKEN="sesame")
    start = b"POST /predict HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer sesame\r\n"
    for rest in (b"Content-Length: 9000000000\r\n\r\n", b"Transfer-Encoding: chunked\r\n\r\nfffff\r\n" + b" " * 20_000):
        with connected(server) as connection:
            connection.sendall(start + rest)
            assert b" 413 " in connection.recv(1000)
    assert httpx.post(f"{server.url}/predict", json={"rows": [ticket]}, trust_env=False).status_code == 401


KERNELS_AFTER_WARMING = """
import gc, json, sys
from numba.core.dispatcher import Dispatcher
from labelwise.server.service import Service
from labelwise.server.settings import Settings

def loaded():
    return {(k.py_func.__name__, str(s)) for k in gc.get_objects() if isinstance(k, Dispatcher) for s in k.signatures}

for path, row in json.loads(sys.argv[1]):
    service = Service(open(path, "rb").read(), Settings(model_path=path))
    warm = loaded()
    for n_rows in (1, 3, 300):
        service.predict(json.dumps({"rows": [row] * n_rows}).encode())
    service.explain(json.dumps({"rows": [row] * 2}).encode())
    service.drift.catch_up()
    assert warm and loaded() == warm, loaded() - warm
"""


def test_no_request_needs_a_kernel_that_warming_did_not_load(models, ticket):
    rows = {"review.lw": ticket, "targets.lw": {"area": 40, "town": "Ely"}, "many.lw": "on w7 and w0x"}
    jobs = json.dumps([(str(models / name), row) for name, row in rows.items()])
    done = subprocess.run([sys.executable, "-c", KERNELS_AFTER_WARMING, jobs], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", ["review.lw", "targets.lw"])
def test_schemathesis_finds_no_fault(serve, models, tmp_path, name):
    server = serve(models / name, "--max-rows", 20)
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json", "--checks", checks]
    options = ["--max-examples", "25", "--seed", "0", "--phases", "examples,fuzzing", "--suppress-health-check", "all"]
    done = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert "failed with" not in server.log.read_text()


def test_listening_beyond_loopback_with_no_token_gets_a_warning(models, monkeypatch):
    class Listener:
        def getsockname(self):
            return "0.0.0.0", 8000

        def listen(self, backlog):
            pass

    monkeypatch.setattr(running, "_bound", lambda _: Listener())
    monkeypatch.delenv("LABELWISE_TOKEN", raising=False)
    with pytest.warns(LabelwiseWarning, match="no token"):
        running.prepared(Settings(model_path=str(models / "labels.lw")), running.Listening("0.0.0.0", 8000))


def test_what_stops_it_from_starting_is_named(cli, models, write, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Check --host and --port" in cli.error("serve", models / "labels.lw", "--port", taken.getsockname()[1])
    assert "bad.lw is damaged" in cli.error("serve", write("bad.lw", "text"), "--port", 0)
    monkeypatch.setenv("LABELWISE_TOKEN", "")
    assert "LABELWISE_TOKEN is empty" in cli.error("serve", models / "labels.lw", "--port", 0)
    monkeypatch.setitem(sys.modules, "fastapi", None)
    assert ".[serve]" in cli.error("serve", models / "labels.lw")
