"""From the parts of a model to what a model file holds of them, and how large that is."""

import dataclasses
import json
import os
import zlib
from bisect import bisect_right
from collections.abc import Callable, Mapping
from collections.abc import Set as AbstractSet
from typing import Any

import numpy as np
from scipy import sparse

from labelwise.runtime.arrays import Array, canonical
from labelwise.runtime.stored import kind_of

_BYTES_AROUND_AN_ARRAY = 300
"""Its header, and its two entries in the zip file."""


class PartPacker:
    """Turns values and stored dataclasses into a JSON tree, and gathers the arrays that the tree points to."""

    def __init__(self) -> None:
        self.arrays: list[Array] = []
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
        if isinstance(value, AbstractSet):
            return self.pack(sorted(value, key=repr))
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
        node = {"kind": kind_of(type(part)), **self._contents(part)}
        self._parts[id(part)] = len(self._parts), part
        return node

    def _contents(self, part: Any) -> dict[str, Any]:
        fields = [field.name for field in dataclasses.fields(part) if field.metadata.get("stored", True)]
        return {"fields": {name: self.pack(getattr(part, name)) for name in fields}}


def is_deflated(array: Array) -> bool:
    """Whether a model file compresses this array. Floats would gain little, and load more slowly."""
    return array.dtype.kind != "f"


def stored_bytes(value: Any) -> int:
    """About how much these values and stored dataclasses add to a model file."""
    packer = PartPacker()
    tree = json.dumps(packer.pack(value)).encode()
    sizes = (len(zlib.compress(array.tobytes())) if is_deflated(array) else array.nbytes for array in packer.arrays)
    return len(zlib.compress(tree)) + sum(sizes) + _BYTES_AROUND_AN_ARRAY * len(packer.arrays)


def most_that_fit(most: int, bytes_of: Callable[[int], float], n_bytes: float) -> int:
    """The greatest count, up to `most`, that takes at most `n_bytes`; 0 if even 1 takes more."""
    return bisect_right(range(1, most + 1), n_bytes, key=bytes_of)
