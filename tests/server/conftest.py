import os
import re
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest

import labelwise as lw


@pytest.fixture(scope="session")
def ticket():
    return {"message": "My card was charged twice.", "plan": "team", "products": ["web"], "amount": 20}


@pytest.fixture(scope="session")
def models(tmp_path_factory, tickets):
    """A folder with a model file of each sort."""
    folder = tmp_path_factory.mktemp("models")
    lw.fit(tickets, labels="tags", effort="fast", out=folder / "labels.lw")
    lw.fit(tickets, labels="tags", effort="fast", max_loss=0.2, out=folder / "review.lw")
    rng = np.random.default_rng(0)
    houses = pl.DataFrame({"area": rng.uniform(30, 200, 900), "town": rng.choice(["Ely", "Rye"], 900)})
    houses = houses.with_columns(price=pl.col("area") * rng.uniform(2, 3, 900), rooms=pl.col("area") // 25)
    lw.fit(houses, targets="price,rooms", effort="fast", guarantee="coverage>=0.8", out=folder / "targets.lw")
    subjects = rng.integers(1200, size=2500)
    titles = [f"on w{subject} and w{subject // 10}x" for subject in subjects]
    names = {f"s{subject}": f"<i>w{subject}</i>" for subject in range(1200)}
    many = lw.MultilabelClassifier("precision@2", effort="fast", descriptions=names)
    lw.save(many.fit(titles, [{f"s{subject}"} for subject in subjects]), folder / "many.lw")
    assert many.shortlist_
    return folder


class Running(NamedTuple):
    process: subprocess.Popen
    url: str
    log: os.PathLike


@contextmanager
def _serving(log, arguments, environment):
    command = [sys.executable, "-m", "labelwise", "serve", *map(str, arguments), "--port", "0"]
    with open(log, "w") as file:
        process = subprocess.Popen(command, stdout=file, stderr=file, env=os.environ | environment)
    try:
        while not (address := re.search(r"http://\S+:\d+", log.read_text())):
            assert process.poll() is None, log.read_text()
            time.sleep(0.1)
        yield Running(process, address[0], log)
    finally:
        process.terminate()
        process.wait(60)


@pytest.fixture
def serve(tmp_path):
    """Starts the command on a free port of this machine, and stops it after the test."""
    with ExitStack() as stack:
        yield lambda *arguments, **environment: stack.enter_context(
            _serving(tmp_path / "server.log", arguments, environment)
        )
