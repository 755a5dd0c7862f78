"""Write the record of the installed labelwise's format version: `python -m tests.released.record`.

A model file that exists is kept. The rest of the record is written anew, so never run this with later code than the
release whose folder it writes to.
"""

import contextlib
import gzip
import json
import pickle
import tempfile
from pathlib import Path

from typer.testing import CliRunner

import labelwise as lw
from labelwise.cli.app import app
from labelwise.store.kinds import FORMAT_VERSION, all_kinds
from tests.released import interface, samples
from tests.released.behaviour import behaviour_of, fields_of, kinds_in

FOLDER = Path(__file__).resolve().parent / f"format-{FORMAT_VERSION}"
SMALL_COMMANDS = ("grouped", "guaranteed", "vote")


def record_commands():
    found = {}
    for name, command in samples.COMMANDS.items():
        path = FOLDER / f"{name}.lw"
        if not path.exists():
            option = "--out" if command.startswith("fit") else "--checkpoint"
            result = CliRunner().invoke(app, [*command.split(), "-", option, str(path)], input=samples.FIRST_TICKETS)
            assert result.exit_code == 0, result.stderr
        found[path.name] = behaviour_of(lw.load(path), samples.rows_for(name))
        if name in SMALL_COMMANDS:
            found |= record_pickle(name, lw.load(path))
    for lock in FOLDER.glob(".*.lock"):
        lock.unlink()
    return found


def record_models():
    saved = samples.models(FORMAT_VERSION)
    found = {}
    for name, build in (saved | samples.PICKLED_ONLY).items():
        model = build()
        if name in saved:
            path = FOLDER / f"{name}.lw"
            if not path.exists():
                lw.save(model, path)
            found[path.name] = behaviour_of(samples.load(path), samples.rows_for(name))
        found |= record_pickle(name, model)
    return found


def record_pickle(name, model):
    pickled = pickle.dumps(model)
    (FOLDER / f"{name}.pickle.gz").write_bytes(gzip.compress(pickled, mtime=0))
    return {f"{name}.pickle.gz": behaviour_of(pickle.loads(pickled), samples.rows_for(name))}


def record_results():
    """Each result, beside its fields as plain values."""
    results = {name: (result, fields_of(result)) for name, result in samples.results().items()}
    (FOLDER / "results.gz").write_bytes(gzip.compress(pickle.dumps(results), mtime=0))


def write(name, entries):
    """An entry a line, so that a change can be read."""
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items()]
    (FOLDER / name).write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    write("behaviour.json", record_commands() | record_models())
    record_results()
    write("modules.json", {kind: f"{cls.__module__}:{cls.__qualname__}" for kind, cls in all_kinds().items()})
    write("signatures.json", interface.signatures())
    write("flags.json", interface.flags())
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        write("json_keys.json", interface.json_keys())
    missing = set(all_kinds()).difference(*map(kinds_in, FOLDER.parent.glob("*/*.lw")))
    assert not missing, f"No sample holds {sorted(missing)}. Add one to samples.py."
