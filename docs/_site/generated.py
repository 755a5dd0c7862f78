"""A Sphinx extension for the parts of the site that no one writes: its menu, the API, the options, and listings.

They are added as each page is read, so that the pages stay plain Markdown.
"""

import inspect
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import typer
from sphinx.application import Sphinx

import labelwise
from labelwise.assess.findings import Confusion, Diagnosis, Record, Suspect
from labelwise.assess.guarantees.model import GuaranteedModel
from labelwise.cli.app import app as typer_app
from labelwise.models.certificate import Certificate
from labelwise.models.promise import Promise
from labelwise.tables.dataset import Dataset

ROOT = Path(__file__).parents[2]
RESULT_TYPES = (Dataset, Certificate, GuaranteedModel, Promise, Diagnosis, Record, Confusion, Suspect)


def menu(contents_page: str) -> Iterator[str]:
    """A part of the menu for each section of the contents page, with the pages that the section links to."""
    for section in contents_page.split("\n## ")[1:]:
        caption = section.splitlines()[0]
        pages = re.findall(r"\]\((.+?)\.md\)", section)
        yield "\n".join(["```{toctree}", ":hidden:", f":caption: {caption}", *pages, "```"])


def api() -> Iterator[str]:
    yield "## labelwise"
    yield from _entries(labelwise)
    yield "## Results"
    yield "The calls above return these. You need not import or build them."
    for result_type in RESULT_TYPES:
        yield _autodoc(result_type.__module__, result_type.__name__, result_type)
    for module in _submodules(labelwise):
        yield from _module_section(module)


def _submodules(module: ModuleType) -> list[ModuleType]:
    members = (getattr(module, name) for name in module.__all__)
    return [member for member in members if inspect.ismodule(member)]


def _module_section(module: ModuleType) -> Iterator[str]:
    yield f"## {module.__name__}"
    yield inspect.getdoc(module) or ""
    yield from _entries(module)
    for submodule in _submodules(module):
        yield from _module_section(submodule)


def _entries(module: ModuleType) -> Iterator[str]:
    """The public functions of a module, and then its classes."""
    members = {name: getattr(module, name) for name in module.__all__}
    for is_of_kind in (inspect.isfunction, inspect.isclass):
        for name, member in members.items():
            if is_of_kind(member):
                yield _autodoc(module.__name__, name, member)


def _autodoc(module_name: str, name: str, member: Any) -> str:
    lines = [f".. currentmodule:: {module_name}", ""]
    if not inspect.isclass(member):
        lines.append(f".. autofunction:: {name}")
    elif issubclass(member, Exception):
        lines += [f".. autoexception:: {name}", "   :members:", "   :show-inheritance:"]
    else:
        lines += [f".. autoclass:: {name}", "   :members:", "   :inherited-members:", "   :undoc-members:"]
    return "\n".join(["````{eval-rst}", *lines, "````"])


def _skip_member(app: Sphinx, what: str, name: str, member: Any, skip: bool, options: Any) -> bool | None:
    """Leave out other libraries' methods, and learned state, of which a class's docstring names the useful part."""
    is_learned_state = name.endswith("_")
    home = getattr(member, "__module__", None) or ""
    if is_learned_state or (inspect.isroutine(member) and not home.startswith("labelwise")):
        return True
    return None


def commands() -> Iterator[str]:
    for name, command in typer.main.get_command(typer_app).commands.items():
        arguments = [parameter for parameter in command.params if parameter.param_type_name == "argument"]
        usage = " ".join(["labelwise", name, *map(_spelling, arguments), "[OPTIONS]"])
        yield f"## {name}"
        yield _escaped(command.help)
        yield f"```text\n{usage}\n```"

        panels = defaultdict(list)
        for parameter in command.params:
            panels[parameter.rich_help_panel].append(parameter)
        yield _table("argument or option", panels.pop(None))
        for title, parameters in panels.items():
            yield _table(title, parameters)


def _table(title: str, parameters: list[Any]) -> str:
    rows = [f"| `{_spelling(parameter)}` | {_meaning(parameter)} |" for parameter in parameters]
    return "\n".join([f"| {title} | meaning |", "|---|---|", *rows])


def _spelling(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return parameter.name.upper() if parameter.required else f"[{parameter.name.upper()}]"
    names = " / ".join([*parameter.opts, *parameter.secondary_opts])
    return names if parameter.is_flag else f"{names} {parameter.metavar or 'NUMBER'}"


def _meaning(parameter: Any) -> str:
    # An option whose default is None may describe in words what then happens.
    default = parameter.show_default if isinstance(parameter.show_default, str) else parameter.default
    if default is None or default is False:
        return _escaped(parameter.help)
    return _escaped(f"{parameter.help} Default: {default}.")


def _escaped(text: str) -> str:
    """Help is plain text, in which Markdown's marks stand for themselves."""
    return re.sub(r"([\\`*_|<\[])", r"\\\1", text)


def _listing(marker: re.Match[str]) -> str:
    """The Python file that the marker names, as a block of code."""
    return f"```python\n{(ROOT / marker[1]).read_text()}```"


def _complete_page(app: Sphinx, page_name: str, source: list[str]) -> None:
    """Sphinx gives the page's text as the one item of `source`, to be replaced there."""
    if page_name == app.config.root_doc:
        source[0] = "\n\n".join([source[0], *menu(source[0])])
    for generate in (api, commands):
        marker = f"<!-- generated: {generate.__name__} -->"
        if marker in source[0]:
            source[0] = source[0].replace(marker, "\n\n".join(generate()))
    source[0] = re.sub(r"<!-- file: (\S+) -->", _listing, source[0])


def setup(app: Sphinx) -> None:
    app.connect("source-read", _complete_page)
    app.connect("autodoc-skip-member", _skip_member)
