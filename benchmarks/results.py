"""The peers' figures, which the scripts here compute and keep in `results/` with the versions that gave them."""

import json
from importlib.metadata import version
from pathlib import Path

FOLDER = Path(__file__).parent / "results"


def recorded(topic):
    """By set, the figures that `record` was given."""
    path = FOLDER / f"{topic}.json"
    return {name: entry["figures"] for name, entry in _entries(path).items()}


def record(topic, name, figures, packages):
    """Keep one set's figures, in place of any earlier ones."""
    FOLDER.mkdir(exist_ok=True)
    path = FOLDER / f"{topic}.json"
    entry = {"versions": {package: version(package) for package in packages}, "figures": figures}
    entries = _entries(path) | {name: entry}
    rounded = json.loads(json.dumps(entries), parse_float=lambda text: float(f"{float(text):.4g}"))
    path.write_text(json.dumps(rounded, indent=1) + "\n")


def best_of(figures, loss):
    """The peer with the least loss, and that loss. `figures` has each peer's losses by name."""
    peer = min(figures, key=lambda name: figures[name][loss])
    return peer, figures[peer][loss]


def _entries(path):
    return json.loads(path.read_text()) if path.exists() else {}
