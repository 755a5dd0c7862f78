"""`labelwise serve` beside a plain FastAPI wrapper of a scikit-learn pipeline, on goemotions' first 10,000 texts.

    python serving.py

This process sends one text a request over loopback, on one connection and on sixteen. It then sends 100,000 to our
server, replaces the model half way, and reads the server's memory. That needs Linux.
"""

import os

os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"], "1")

import asyncio
import json
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import contextmanager, suppress
from itertools import cycle, islice
from pathlib import Path

import joblib
import numpy as np
import polars as pl
import sets
from fastapi import FastAPI
from pydantic import BaseModel
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline

import labelwise as lw

SOAK_ROUNDS = 10
SOAK_REQUESTS = 10_000


class Request(BaseModel):
    rows: list[dict[str, str]]


def plain_app():
    pipeline = joblib.load("pipeline.joblib")
    app = FastAPI()

    @app.post("/predict")
    def predict(request: Request):
        chances = pipeline.predict_proba([row["text"] for row in request.rows])
        return {"predictions": [np.flatnonzero(row > 0.3).tolist() for row in chances]}

    return app


def fetched(port, route):
    return json.load(urllib.request.urlopen(f"http://127.0.0.1:{port}{route}", timeout=120))


@contextmanager
def running(folder, *arguments):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", *arguments, "--port", str(port)]
    process = subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)
    try:
        while process.poll() is None:
            with suppress(OSError):
                fetched(port, "/openapi.json")
                break
            time.sleep(0.2)
        yield process, port
    finally:
        process.terminate()
        process.wait()


async def load(port, texts, n_requests, n_connections):
    """Requests a second, each one's seconds, and how many were not answered with 200."""
    waiting = islice(cycle(texts), n_requests)
    seconds = []

    async def connection():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for text in waiting:
            body = json.dumps({"rows": [{"text": text}]})
            head = f"POST /predict HTTP/1.1\r\nHost: x\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
            sent = time.perf_counter()
            writer.write(f"{head}\r\n\r\n{body}".encode())
            answer = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(re.search(rb"content-length: (\d+)", answer)[1]))
            if answer.startswith(b"HTTP/1.1 200"):
                seconds.append(time.perf_counter() - sent)
        writer.close()

    start = time.perf_counter()
    await asyncio.gather(*(connection() for _ in range(n_connections)))
    return n_requests / (time.perf_counter() - start), seconds, n_requests - len(seconds)


def measure(title, port, texts):
    asyncio.run(load(port, texts, 200, 4))
    for n_connections in (1, 16):
        rate, seconds, lost = asyncio.run(load(port, texts, 4000, n_connections))
        p50, p99 = 1000 * np.quantile(seconds, [0.5, 0.99])
        latency = f"p50 {p50:.1f} ms, p99 {p99:.1f} ms"
        print(f"{title:10}{n_connections:3} connections: {rate:5.0f} a second, {latency}; lost {lost}", flush=True)


def megabytes(process):
    return round(int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1024)


def soak(folder, texts):
    live = shutil.copy(folder / "fast.lw", folder / "live.lw")
    with running(folder, "labelwise", "serve", live) as (process, port):
        first = fetched(port, "/health")["checksum"]
        memory = []
        lost = 0
        for number in range(SOAK_ROUNDS):
            if number == SOAK_ROUNDS // 2:
                os.replace(folder / "next.lw", live)
            lost += asyncio.run(load(port, texts, SOAK_REQUESTS, 16))[2]
            memory.append(megabytes(process))
        changed = fetched(port, "/health")["checksum"] != first
    print(f"{SOAK_ROUNDS * SOAK_REQUESTS:,} requests: lost {lost}; model changed: {changed}")
    print(f"MB after each tenth: {memory}")


if __name__ == "__main__":
    texts, Y, new = sets.first_goemotions()
    rows = pl.DataFrame({"text": texts, "labels": [np.flatnonzero(row).astype(str).tolist() for row in Y]})
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
        pipeline = make_pipeline(words, OneVsRestClassifier(LogisticRegression(C=3, solver="liblinear")))
        joblib.dump(pipeline.fit(texts, Y), folder / "pipeline.joblib")
        for file, effort, seed in (("fast", "fast", 0), ("balanced", "balanced", 0), ("next", "fast", 1)):
            lw.fit(rows, labels="labels", effort=effort, seed=seed, out=folder / f"{file}.lw")
        here = str(Path(__file__).resolve().parent)
        plain = "uvicorn", "serving:plain_app", "--factory", "--app-dir", here, "--no-access-log"
        servers = {"plain": plain} | {effort: ("labelwise", "serve", f"{effort}.lw") for effort in ("fast", "balanced")}
        for title, arguments in servers.items():
            with running(folder, *arguments) as (_, port):
                measure(title, port, new)
        soak(folder, new)
