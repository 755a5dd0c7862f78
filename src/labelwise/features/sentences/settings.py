"""A sentence model's JSON files, and the wording of a refusal to use one."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from labelwise.errors import InputError

Value = TypeVar("Value")


def unsupported(path: Path, what: str) -> InputError:
    """The error for a sound model that we cannot run. `what` follows the path: "declares the pooling x"."""
    return InputError(
        f"--embed: {path} {what}, which labelwise cannot follow. Choose another model, such as Xenova/all-MiniLM-L6-v2."
    )


def unusable(path: Path, cause: object) -> InputError:
    """The error for a file that is missing or damaged."""
    return InputError(f"--embed: {path} cannot be used ({cause}). Fetch the model's files again.")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise unusable(path, error) from None


@dataclass(frozen=True)
class Settings:
    """One JSON object, whose values are checked as they are read."""

    path: Path
    values: dict[str, Any]

    def __post_init__(self) -> None:
        if not isinstance(self.values, dict):
            raise unusable(self.path, "it should hold a JSON object")

    @classmethod
    def read(cls, path: Path) -> "Settings":
        """The settings in a JSON file. One that is absent gives no settings."""
        return cls(path, read_json(path) if path.is_file() else {})

    def get(self, key: str, kind: type[Value]) -> Value | None:
        """The value of `key`, or None if it is not set. A value of another type than `kind` is refused."""
        value = self.values.get(key)
        if value is None or isinstance(value, kind):
            return value
        raise unsupported(self.path, f"sets {key} to {json.dumps(value)}")

    def section(self, key: str) -> "Settings":
        """The object under `key`, which is empty if there is none."""
        return Settings(self.path, self.get(key, dict) or {})

    def size(self, key: str) -> int | None:
        """The value of `key` if it is a real size, or else None. Transformers writes "no limit" as -1 or as 1e30."""
        value = self.values.get(key)
        number = value if isinstance(value, float) else self.get(key, int)
        return int(number) if number is not None and 1 <= number < 1e9 else None

    def expect(self, key: str, supported: object) -> None:
        """Refuse any value of `key` but the one that is implemented."""
        value = self.values.get(key)
        if value is not None and value != supported:
            raise unsupported(self.path, f"sets {key} to {json.dumps(value)}")
