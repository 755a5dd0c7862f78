"""A new scorer takes one new file and one line in the roster. This adds `nearest_row.py` to a copy of the package."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import labelwise

LAST_LINE = '    "embedded:KernelOnEmbeddings",\n'
NEW_LINE = '    "nearest_row:NearestRow",\n'

ROWS = """
import json
import numpy as np
import labelwise as lw

rng = np.random.default_rng(0)
X = rng.normal(size=(15, 2)).repeat(8, axis=0)  # With copies in other folds, the nearest row is always right.
Y = rng.random((15, 1)).repeat(8, axis=0)
"""
TRAIN = """
models = {"labels": lw.MultilabelClassifier("hamming").fit(X, Y > 0.5), "targets": lw.MultitargetRegressor().fit(X, Y)}
for name, model in models.items():
    lw.save(model, f"{name}.lw")
print(json.dumps({name: [[each.scorer for each in model.candidates_ if each.chosen], model.predict(-X).tolist()]
                  for name, model in models.items()}))
"""
LOAD = """
print(json.dumps({name: lw.load(f"{name}.lw").predict(-X).tolist() for name in ("labels", "targets")}))
"""


def test_a_scorer_in_one_file_and_one_line_is_tried_chosen_saved_and_loaded(tmp_path):
    def run(script):
        environment = os.environ | {"PYTHONPATH": str(tmp_path), "OMP_NUM_THREADS": "1"}
        command = [sys.executable, "-c", ROWS + script]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    package = shutil.copytree(Path(labelwise.__file__).parent, tmp_path / "labelwise")
    shutil.copy(Path(__file__).with_name("nearest_row.py"), package / "scorers")
    roster = package / "models" / "search" / "roster.py"
    roster.write_text(roster.read_text().replace(LAST_LINE, LAST_LINE + NEW_LINE))

    trained = run(TRAIN)
    loaded = run(LOAD)
    for name, ((chosen,), predictions) in trained.items():
        assert "nearest row" in chosen
        assert loaded[name] == predictions
