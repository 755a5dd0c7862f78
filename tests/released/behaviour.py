"""What a model answers and declares, as plain values; and whether later values still hold the recorded ones."""

import dataclasses
import json
import math
import re
import zipfile
from contextlib import suppress

import numpy as np

_METHODS = (
    "predict",
    "predict_proba",
    "predict_labels",
    "predict_interval",
    "decision_function",
    "needs_review",
    "predict_candidates",
    "abstains",
    "predict_list",
)
_ATTRIBUTES = (
    "label_names_",
    "classes_",
    "n_features_in_",
    "feature_names_in_",
    "promises_",
    "certificate_",
    "candidates_",
    "notes_",
    "coef_",
    "intercept_",
    "subsets_",
)


def behaviour_of(model, rows):
    found = {name: getattr(model, name) for name in _ATTRIBUTES if hasattr(model, name)}
    for name in _METHODS:
        with suppress(AttributeError, ValueError):  # Not every model has every kind of answer.
            found[name] = getattr(model, name)(rows)
    each_row = rows.to_dicts() if hasattr(rows, "to_dicts") else rows
    if hasattr(model, "choose"):
        decisions = [model.choose(row) for row in each_row]
        found["choose"] = [(decision.labels, decision.probability) for decision in decisions]
    if hasattr(model, "predict_one"):
        found["predict_one"] = [model.predict_one(row) for row in each_row]
    return plain(found)


def fields_of(result):
    """A result's fields as plain values. Of a data set's rows, only the shape is kept."""
    return plain(dataclasses.replace(result, X=result.X.shape) if hasattr(result, "X") else result)


def plain(value):
    if dataclasses.is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return float(f"{value:.6g}")
    return value if value is None or isinstance(value, str | int) else repr(value)


def differences(recorded, found, place=""):
    """Where `found` lacks or changes something recorded. It may have more keys."""
    if isinstance(recorded, dict) and isinstance(found, dict):
        for name, item in recorded.items():
            yield from differences(item, found.get(name, "<missing>"), f"{place}.{name}")
    elif isinstance(recorded, list) and isinstance(found, list) and len(recorded) == len(found):
        for at, items in enumerate(zip(recorded, found, strict=True)):
            yield from differences(*items, f"{place}[{at}]")
    elif isinstance(recorded, float) and isinstance(found, int | float):
        if not math.isclose(recorded, found, rel_tol=1e-3, abs_tol=1e-4):  # Processors round in their own ways.
            yield f"{place} was {recorded}, and is {found}"
    elif recorded != found:
        yield f"{place} was {recorded!r}, and is {found!r}"


def stored_tree(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("manifest.json"))["model"]


def kinds_in(path):
    return set(re.findall(r'\{"kind": "([^"]+)", "fields"', json.dumps(stored_tree(path))))
