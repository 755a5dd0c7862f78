"""Between a model and a JSON tree with arrays beside it. Decoding builds only the classes marked `@stored`."""

import dataclasses
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from labelwise.errors import require
from labelwise.losses.names import as_loss
from labelwise.runtime.arrays import Array, canonical
from labelwise.runtime.stored import with_current_names
from labelwise.store import foreign
from labelwise.store.kinds import class_of, kind_of


class Packer:
    """Turns a model into a JSON tree, and gathers the arrays and foreign estimators that the tree points to."""

    def __init__(self) -> None:
        self.arrays: list[Array] = []
        self.members: list[bytes] = []
        """The user's own estimators, as skops wrote them."""
        self._numbers: dict[int, int] = {}
        self._parts: dict[int, tuple[int, Any]] = {}
        """By a part's id: its number, and the part itself, so that no other object can take that id."""

    def pack(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, os.PathLike):
            value = os.fspath(value)
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, tuple):
            return [self.pack(item) for item in value]
        if isinstance(value, list):
            return {"list": [self.pack(item) for item in value]}
        if isinstance(value, Mapping):
            return {"keys": self.pack(tuple(value)), "values": self.pack(tuple(value.values()))}
        if isinstance(value, np.ndarray) and value.dtype == object:
            return {"objects": [self.pack(item) for item in value]}
        if isinstance(value, np.ndarray):
            if id(value) not in self._numbers:
                self._numbers[id(value)] = len(self.arrays)
                self.arrays.append(value)
            return {"array": self._numbers[id(value)]}
        if sparse.issparse(value):
            rows = canonical(value)
            return {"csr": self.pack((rows.data, rows.indices, rows.indptr)), "shape": self.pack(rows.shape)}
        if isinstance(value, np.random.RandomState | np.random.Generator):
            return None  # It has been drawn from, so it could not repeat the fit anyway.
        return self._pack_part(value)

    def _pack_part(self, part: Any) -> Any:
        """A part that occurs twice is written once, and referred to by its number."""
        if id(part) in self._parts:
            number, _ = self._parts[id(part)]
            return {"same": number}
        kind = kind_of(type(part))
        if kind is None:
            self.members.append(foreign.dumped(part))
            return {"skops": len(self.members) - 1}
        node: dict[str, Any] = {"kind": kind}
        if isinstance(part, BaseEstimator):
            settings = part.get_params(deep=False)
            if callable(settings.get("loss")):
                settings["loss"] = as_loss(settings["loss"])
            if callable(settings.get("split")):
                settings["split"] = "given"  # Its lists are stored, and a file holds no code.
            node["fields"] = {name: self.pack(value) for name, value in settings.items()}
            node["state"] = {name: self.pack(value) for name, value in vars(part).items() if is_state(name)}
        else:
            fields = [field.name for field in dataclasses.fields(part) if field.metadata.get("stored", True)]
            node["fields"] = {name: self.pack(getattr(part, name)) for name in fields}
        self._parts[id(part)] = len(self._parts), part
        return node


class Unpacker:
    """Builds a model from a JSON tree, and keeps a list of all its `parts`."""

    def __init__(self, arrays: list[Array], members: list[Any], supplied: dict[type, dict[str, Any]]) -> None:
        """`supplied` has, by kind, the fields that a file does not hold."""
        self.arrays = arrays
        self.members = members
        self.supplied = supplied
        self.parts: list[Any] = []

    def unpack(self, node: Any) -> Any:
        match node:
            case list():
                return tuple(self.unpack(item) for item in node)
            case {"list": list(items)}:
                return [self.unpack(item) for item in items]
            case {"keys": list(keys), "values": list(values)}:
                return dict(zip(self.unpack(keys), self.unpack(values), strict=True))
            case {"objects": list(items)}:
                return np.array([self.unpack(item) for item in items], dtype=object)
            case {"array": int(number)}:
                return self.arrays[number]
            case {"skops": int(number)}:
                return self.members[number]
            case {"csr": parts, "shape": shape}:
                return canonical(sparse.csr_array(self.unpack(parts), shape=self.unpack(shape)))
            case {"same": int(number)}:
                return self.parts[number]
            case {"kind": str(kind), "fields": dict(fields)}:
                return self._unpack_part(kind, fields, node.get("state", {}))
        require(not isinstance(node, dict), "a known kind of entry")
        return node

    def _unpack_part(self, kind: str, fields: dict[str, Any], state: dict[str, Any]) -> Any:
        cls = class_of(kind)
        values = {name: self.unpack(value) for name, value in with_current_names(cls, fields).items()}
        part = cls(**values, **self.supplied.get(cls, {}))
        for name, value in with_current_names(cls, state).items():
            require(is_state(name), f"the name of a fitted attribute, not {name!r}")
            setattr(part, name, self.unpack(value))
        self.parts.append(part)
        return part


def is_state(name: str) -> bool:
    """Whether an estimator's attribute of this name was learned by `fit`, and so is stored."""
    return name.endswith("_") and not name.startswith("_")
