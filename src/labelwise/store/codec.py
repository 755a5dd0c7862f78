"""Between a model and a JSON tree with arrays beside it. Decoding builds only the classes marked `@stored`."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from labelwise.errors import require
from labelwise.losses.names import as_loss
from labelwise.runtime.arrays import Array, canonical
from labelwise.runtime.packing import PartPacker
from labelwise.runtime.stored import is_state, kind_of, with_current_names
from labelwise.store import foreign
from labelwise.store.kinds import class_of


class Packer(PartPacker):
    """Packs whole models: also our estimators, and the foreign ones that they hold."""

    def __init__(self) -> None:
        super().__init__()
        self.members: list[bytes] = []
        """The user's own estimators, as skops wrote them."""

    def _pack_part(self, part: Any) -> Any:
        if kind_of(type(part)) is None:
            self.members.append(foreign.dumped(part))
            return {"skops": len(self.members) - 1}
        return super()._pack_part(part)

    def _contents(self, part: Any) -> dict[str, Any]:
        from sklearn.base import BaseEstimator  # Predicting does without it.

        if not isinstance(part, BaseEstimator):
            return super()._contents(part)
        settings = part.get_params(deep=False)
        if callable(settings.get("loss")):
            settings["loss"] = as_loss(settings["loss"])
        if callable(settings.get("split")):
            settings["split"] = "given"  # Its lists are stored, and a file holds no code.
        return {
            "fields": {name: self.pack(value) for name, value in settings.items()},
            "state": {name: self.pack(value) for name, value in vars(part).items() if is_state(name)},
        }


class Unpacker:
    """Builds a model from a JSON tree, and keeps a list of all its `parts`."""

    def __init__(
        self,
        arrays: list[Array],
        members: list[Any],
        supplied: dict[type, dict[str, Any]],
        class_of: Callable[[str], type] = class_of,
    ) -> None:
        """`supplied` has, by kind, the fields that a file does not hold."""
        self.class_of = class_of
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
        cls = self.class_of(kind)
        values = {name: self.unpack(value) for name, value in with_current_names(cls, fields).items()}
        part = cls(**values, **self.supplied.get(cls, {}))
        for name, value in with_current_names(cls, state).items():
            require(is_state(name), f"the name of a fitted attribute, not {name!r}")
            setattr(part, name, self.unpack(value))
        self.parts.append(part)
        return part
