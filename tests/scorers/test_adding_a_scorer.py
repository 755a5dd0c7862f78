"""A new scorer takes one new file and one line in the roster. This adds `nearest_row.py` to a copy of the package."""

import json
from pathlib import Path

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


def test_a_scorer_in_one_file_and_one_line_is_tried_chosen_saved_and_loaded(package_copy):
    package_copy.add(Path(__file__).with_name("nearest_row.py"), "scorers")
    package_copy.insert("models/search/roster.py", NEW_LINE, after=LAST_LINE)

    trained = json.loads(package_copy.python("-c", ROWS + TRAIN))
    loaded = json.loads(package_copy.python("-c", ROWS + LOAD))
    for name, ((chosen,), predictions) in trained.items():
        assert "nearest row" in chosen
        assert loaded[name] == predictions
