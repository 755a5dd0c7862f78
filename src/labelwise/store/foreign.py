"""A user's own estimator in a model file. skops writes it without pickle, and builds only trusted types."""

import inspect
import io
import json
import re
import sys
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from labelwise.errors import InputError, MissingExtraError, ModelFileError, wrong_type
from labelwise.moved import current_name
from labelwise.runtime.extras import import_extra
from labelwise.runtime.files import PathLike

_LEAST_SKOPS = (0, 15)
_LOADING = "Loading a model with your own estimator in it"
_BY_NAME = ("FunctionNode", "TypeNode")
"""skops looks these up, and calls nothing."""
_INERT_PACKAGES = ("builtins", "collections", "functools", "operator", "numpy", "scipy", "sklearn", "labelwise")
"""Building an object of these packages does nothing but fill in its attributes."""


def dumped(part: Any) -> bytes:
    skops = _skops(f"Saving a {type(part).__name__}")
    try:
        return bytes(skops.dumps(part))
    except MemoryError:
        raise
    except Exception as error:  # skops calls the object's own methods, which can raise anything.
        raise InputError(f"skops cannot store a {type(part).__name__} ({error}). Use pickle for this model.") from error


def check_loadable(members: list[bytes]) -> None:
    """Refuse what skops writes without complaint, but cannot read. None of the user's code runs."""
    tried: set[frozenset[str]] = set()
    for member in members:
        nodes = list(_nodes(_schema(member)))
        for node in nodes:
            _check_node(node)
        # A model has an estimator for each label or voter, all of the same types, and one trial does for them all.
        types = frozenset(node.name for node in nodes)
        if types not in tried:
            tried.add(types)
            _try_loading(member, nodes)


def untrusted_types(members: list[bytes]) -> list[str]:
    return sorted({name for member in members for name in _skops(_LOADING).get_untrusted_types(data=member)})


def check_trust(needed: list[str], trusted: Iterable[str | type], path: PathLike) -> None:
    try:
        given = [trusted] if isinstance(trusted, str | type) else trusted
        names = {each if isinstance(each, str) else f"{each.__module__}.{each.__name__}" for each in given}
    except (TypeError, AttributeError):
        raise wrong_type("trusted", trusted, "a list of types, or of their names") from None
    allowed = set(map(current_name, names))
    if refused := [name for name in needed if current_name(name) not in allowed]:
        raise ModelFileError(
            f"{path} holds types that you have not trusted, and building them could run code. If you trust the file's "
            f"source and these types, use load(path, trusted={refused}), or --trust {','.join(refused)}."
        )


def loaded(member: bytes, trusted: list[str]) -> Any:
    return _skops(_LOADING).loads(member, trusted=trusted)


def sklearn_version() -> str:
    import sklearn  # A model with no other library's estimator in it can answer without it.

    return str(sklearn.__version__)


def other_sklearn_version(members: list[bytes], recorded: str | None) -> str | None:
    """The version of scikit-learn that wrote the estimators, unless it is the installed one or is not known.

    `recorded` is the manifest's. Format 1 has none, but scikit-learn notes its version in each of its own estimators.
    """
    nodes = (node for member in members for node in _nodes(_schema(member)))
    noted = [json.loads(node.state["content"]) for node in nodes if node.attribute == "_sklearn_version"]
    return next((str(version) for version in (*noted, recorded) if version not in (None, sklearn_version())), None)


class _Node(NamedTuple):
    """One value in the schema that skops writes, and the object and attribute that hold it."""

    state: dict[str, Any]
    holder: str
    attribute: str

    @property
    def loader(self) -> str:
        return str(self.state["__loader__"])

    @property
    def module(self) -> str:
        return str(self.state["__module__"])

    @property
    def name(self) -> str:
        return f"{self.module}.{self.state['__class__']}"

    @property
    def place(self) -> str:
        return f" (in {self.holder}.{self.attribute})" if self.holder else ""


def _schema(member: bytes) -> Any:
    with zipfile.ZipFile(io.BytesIO(member)) as archive:
        return json.loads(archive.read("schema.json"))


def _nodes(tree: Any, holder: str = "", attribute: str = "") -> Iterator[_Node]:
    if isinstance(tree, list):
        for branch in tree:
            yield from _nodes(branch, holder, attribute)
    if not isinstance(tree, dict):
        return
    if isinstance(tree.get("__loader__"), str):
        yield _Node(tree, holder, attribute)
    match tree:
        case {"__loader__": "ObjectNode", "content": {"__loader__": "DictNode", "content": dict(attributes)}}:
            for name, branch in attributes.items():
                yield from _nodes(branch, tree["__class__"], name)
        case _:
            for branch in tree.values():
                if isinstance(branch, dict | list):
                    yield from _nodes(branch, holder, attribute)


def _check_node(node: _Node) -> None:
    """skops stores a function or a class as its module and its bare name, so that name must lead back to it."""
    if node.loader in ("JsonNode", "MethodNode"):  # The first has no name, and the second has its object as a node.
        return
    found = getattr(sys.modules.get(node.module), node.state["__class__"], None)
    if found is None or (node.loader in _BY_NAME and id(found) != node.state["__id__"]):
        raise InputError(
            f"The model was not saved, as it could not be loaded again: it holds {node.name}{node.place}, which "
            "cannot be imported by that name. Use a function or class that is defined at the top level of a module, "
            "not a lambda or one inside another, and fit again. Or store this model with cloudpickle."
        )
    if node.loader == "ObjectNode" and _needs_arguments(found):
        raise InputError(
            f"The model was not saved, as it could not be loaded again: skops cannot build a {node.name}{node.place}, "
            "whose __new__ needs arguments. Put a plain value in its place, or use pickle for this model."
        )


def _needs_arguments(kind: type) -> bool:
    """skops builds an object as `kind.__new__(kind)`, and then sets its attributes."""
    if not inspect.isfunction(kind.__new__):
        return False
    try:
        inspect.signature(kind.__new__).bind(kind)
    except TypeError:
        return True
    return False


def _try_loading(member: bytes, nodes: list[_Node]) -> None:
    """Read the member's tree, and build it too unless that would run code that may have effects."""
    inert = all(node.loader in _BY_NAME or node.module.partition(".")[0] in _INERT_PACKAGES for node in nodes)
    try:
        with warnings.catch_warnings(action="ignore"):
            needed = untrusted_types([member])
            if inert:
                loaded(member, needed)
    except MemoryError:
        raise
    except Exception as error:
        raise InputError(
            f"The model was not saved, as it could not be loaded again: skops cannot read the {nodes[0].name} that it "
            f"wrote ({error}). Use pickle for this model."
        ) from error


def _skops(purpose: str) -> Any:
    version = import_extra("skops", "skops", purpose).__version__
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _LEAST_SKOPS:
        least = ".".join(map(str, _LEAST_SKOPS))
        raise MissingExtraError(
            f"{purpose} needs skops {least} or later, but {version} is installed. Earlier versions trust a decision "
            f'tree that can crash the process. Run: pip install "skops>={least}"'
        )
    return import_extra("skops.io", "skops", purpose)
