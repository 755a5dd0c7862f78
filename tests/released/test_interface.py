"""A program written against a release keeps working: its names, arguments, flags and JSON keys are all still there."""

import json
from pathlib import Path

import pytest

from tests.released import interface
from tests.released.behaviour import differences

pytestmark = pytest.mark.filterwarnings("ignore::labelwise.errors.LabelwiseWarning")

FOLDERS = sorted(Path(__file__).parent.glob("format-*"))


def records(name):
    assert FOLDERS
    return [json.loads((folder / name).read_text()) for folder in FOLDERS]


def newly_required(recorded, found):
    """The arguments that an old call does not give."""
    return [
        f"{name} now needs {argument}"
        for name, arguments in recorded.items()
        for argument, way in (found.get(name) or {}).items()
        if arguments is not None and argument not in arguments and way["default"] == "required"
    ]


def without_position_of_further_keywords(recorded):
    """No call can tell where `**reading` stands, and every new keyword of `fit` moves it."""
    recorded.get("lw.fit", {}).get("reading", {}).pop("position", None)
    return recorded


@pytest.mark.parametrize(
    ("name", "find"),
    [("signatures.json", interface.signatures), ("flags.json", interface.flags)],
    ids=["python", "cli"],
)
def test_every_released_call_can_still_be_made(name, find):
    found = find()
    for recorded in map(without_position_of_further_keywords, records(name)):
        assert [*differences(recorded, found), *newly_required(recorded, found)] == []


def test_every_released_json_key_is_still_given(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = interface.json_keys()
    for recorded in records("json_keys.json"):
        assert [f"{run}: {key}" for run, keys in recorded.items() for key in keys if key not in found[run]] == []
