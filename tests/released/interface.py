"""The names, arguments, flags and JSON keys that the installed labelwise offers."""

import dataclasses
import inspect
import json

from typer.main import get_command
from typer.testing import CliRunner

import labelwise as lw
from labelwise.cli.app import app
from tests.released import samples

_TICKETS = str(samples.ROWS / "tickets.csv")
_TAGS = ("billing", "bug", "login", "refund", "shipping", "urgent")
"""Which of these are keys is a result, and no part of the interface."""
_JSON_RUNS = {
    "inspect": "inspect TICKETS --labels tags",
    "fit": "fit TICKETS --labels tags --effort fast --guarantee recall>=0.5 --max-loss 0.9 --out labels.lw",
    "fit targets": "fit TICKETS --targets amount --ignore tags --effort fast --out targets.lw",
    "fit classes": "fit TICKETS --classes plan --ignore tags --effort fast --vote three --out classes.lw",
    "evaluate": "evaluate labels.lw TICKETS",
    "evaluate targets": "evaluate targets.lw TICKETS",
    "predict": "predict labels.lw TICKETS --scores",
    "predict targets": "predict targets.lw TICKETS",
    "predict classes": "predict classes.lw TICKETS",
    "stream": "stream TICKETS --labels tags",
    "plan margin": "plan --margin 0.02 --risk 0.1",
    "plan dimension": "plan --dimension 10 --epsilon 0.05 --n-labels 6",
    "plan curve": "plan TICKETS --labels tags --target 0.3",
    "dimensions": "dimensions CLASS",
    "reproduce": "reproduce",
}


def signatures():
    """By dotted name, the parameters of each public function, class and method; None for any other member."""
    return dict(_members_of_module(lw, "lw")) | dict(_members_of_results())


def flags():
    """By command and spelling, how each option and argument is given."""
    return {
        name: dict(entry for position, parameter in enumerate(command.params) for entry in _flags(parameter, position))
        for name, command in get_command(app).commands.items()
    }


def json_keys():
    """By run, the path of every key. It writes model files to the working folder."""
    files = {"TICKETS": _TICKETS, "CLASS": str(samples.ROWS / "class.csv")}
    found = {}
    for name, command in _JSON_RUNS.items():
        result = CliRunner().invoke(app, [*(files.get(word, word) for word in command.split()), "--json"])
        assert result.exit_code == 0, result.stderr
        found[name] = sorted(set(_key_paths(json.loads(result.stdout))))
    return found


def _members_of_module(module, prefix):
    for name in module.__all__:
        member, dotted = getattr(module, name), f"{prefix}.{name}"
        if inspect.ismodule(member):
            yield from _members_of_module(member, dotted)
        elif inspect.isclass(member):
            yield dotted, None if issubclass(member, Exception) else _parameters(member)
            yield from _members_of_class(member, dotted)
        else:
            yield dotted, _parameters(member)


def _members_of_results():
    """The types that calls return, which are not exported by name."""
    model, rows = samples.reviewing(), samples.NEW_X
    diagnosis = lw.diagnose(model, rows, samples.labels_of(rows))
    results = {
        "certify()": lw.certify(model, rows, samples.labels_of(rows)),
        "diagnose()": diagnosis,
        "diagnose()[0]": diagnosis[0],
        "guarantee()": model,
        "guarantee().promises_[0]": model.promises_[0],
        "read()": lw.read(_TICKETS, labels="tags"),
        "theory.vc_dimension()": lw.theory.vc_dimension(samples.steps()),
    }
    for name, result in results.items():
        yield from _members_of_class(type(result), f"lw.{name}")


def _members_of_class(cls, prefix):
    if dataclasses.is_dataclass(cls):
        yield from ((f"{prefix}.{field.name}", None) for field in dataclasses.fields(cls))
    ours = [base for base in cls.__mro__ if base.__module__.startswith("labelwise")]
    for name in sorted({name for base in ours for name in vars(base)}):
        if not name.startswith("_") and not name.endswith("_request"):  # scikit-learn adds those.
            member = getattr(cls, name, None)
            yield f"{prefix}.{name}", _parameters(member) if callable(member) else None


def _parameters(function):
    """By name: its position, if it can be given by one, and its default."""
    found = {}
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        found[parameter.name] = {"default": _default(parameter)}
        if parameter.kind is not parameter.KEYWORD_ONLY:
            found[parameter.name]["position"] = position
    return found


def _default(parameter):
    if parameter.default is not parameter.empty:
        return repr(parameter.default)
    return "any number" if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD) else "required"


def _flags(parameter, position):
    way = {"default": "required" if parameter.required else repr(parameter.default)}
    if parameter.param_type_name == "argument":
        return [(f"argument {position + 1}", way)]
    way |= {"takes_a_value": not parameter.is_flag, "repeats": parameter.multiple}
    return [(spelling, way) for spelling in (*parameter.opts, *parameter.secondary_opts)]


def _key_paths(value, place=""):
    if isinstance(value, dict):
        for given, item in value.items():
            key = "LABEL" if given in _TAGS else given
            yield f"{place}{key}"
            yield from _key_paths(item, f"{place}{key}.")
    elif isinstance(value, list):
        for item in value:
            yield from _key_paths(item, place)
