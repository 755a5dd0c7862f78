import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from threadpoolctl import threadpool_limits
from typer.testing import CliRunner

import labelwise
from labelwise.cli.app import app

ROOT = Path(__file__).parents[1]


@pytest.fixture(autouse=True, scope="session")
def _one_blas_thread():
    """The tests run side by side, and BLAS threads that compete for the cores slow them all."""
    import scipy.linalg  # noqa: F401  (its own BLAS must be loaded to be limited)

    with threadpool_limits(1):
        yield


@pytest.fixture(autouse=True, scope="session")
def _light_subprocesses():
    """They get one BLAS thread too. They write no bytecode, as a test's limit on file size would cut it short."""
    with pytest.MonkeyPatch.context() as patch:
        for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "PYTHONDONTWRITEBYTECODE"):
            patch.setenv(variable, "1")
        yield


@pytest.fixture(scope="session")
def real_data():
    if "LABELWISE_DATA" not in os.environ:
        pytest.skip("set LABELWISE_DATA to the folder of public data sets")
    return Path(os.environ["LABELWISE_DATA"])


@pytest.fixture(scope="session")
def tickets():
    return ROOT / "examples" / "tickets.csv"


@pytest.fixture(scope="session")
def logistic_rows():
    """Rows whose labels are independent given the features, with their true probabilities."""

    def draw(n=400, d=6, k=4, seed=0):
        weights, rng = np.random.default_rng(99).normal(size=(d, k)), np.random.default_rng(seed)
        X = rng.normal(size=(n, d))
        P = 1 / (1 + np.exp(1 - X @ weights))
        return X, (rng.random(P.shape) < P).astype(int), P

    return draw


@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        pytest.skip("install Chromium to test the pages")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def write(tmp_path):
    def file(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return file


class Command:
    def __call__(self, *arguments, input=None):
        result = CliRunner().invoke(app, list(map(str, arguments)), input=input, catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
        return result

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json").stdout)

    def error(self, *arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert (result.exit_code, result.stdout) == (2, "")
        return result.stderr


@pytest.fixture(scope="session")
def cli():
    return Command()


class PackageCopy:
    """The package's source in a folder of its own, to be changed as a contributor would change it."""

    def __init__(self, folder):
        self.folder = folder
        self.package = shutil.copytree(Path(labelwise.__file__).parent, folder / "labelwise")

    def add(self, file, subpackage):
        shutil.copy(file, self.package / subpackage)

    def insert(self, module, line, after):
        source = (self.package / module).read_text()
        assert source.count(after) == 1
        (self.package / module).write_text(source.replace(after, after + line))

    def python(self, *arguments):
        """What a new interpreter prints that imports this copy."""
        environment = os.environ | {"PYTHONPATH": str(self.folder), "OMP_NUM_THREADS": "1"}
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout


@pytest.fixture
def package_copy(tmp_path):
    return PackageCopy(tmp_path)
