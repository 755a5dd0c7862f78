"""A user's own estimator in a model file. skops writes it without pickle, and builds only trusted types."""

from collections.abc import Iterable
from typing import Any

from labelwise.errors import InputError, ModelFileError
from labelwise.runtime.extras import import_extra
from labelwise.runtime.files import PathLike


def dumped(part: Any) -> bytes:
    skops = import_extra("skops.io", "skops", f"Saving a {type(part).__name__}")
    try:
        return bytes(skops.dumps(part))
    except Exception as error:  # skops calls the object's own methods, which can raise anything.
        raise InputError(f"skops cannot store a {type(part).__name__} ({error}). Use pickle for this model.") from error


def untrusted_types(members: list[bytes]) -> list[str]:
    return sorted({name for member in members for name in _skops().get_untrusted_types(data=member)})


def check_trust(needed: list[str], trusted: Iterable[str | type], path: PathLike) -> None:
    given = [trusted] if isinstance(trusted, str | type) else trusted
    names = {each if isinstance(each, str) else f"{each.__module__}.{each.__name__}" for each in given}
    if refused := [name for name in needed if name not in names]:
        raise ModelFileError(
            f"{path} holds types that you have not trusted, and building them could run code. If you trust the file's "
            f"source and these types, use load(path, trusted={refused}), or --trust {','.join(refused)}."
        )


def loaded(member: bytes, trusted: list[str]) -> Any:
    return _skops().loads(member, trusted=trusted)


def _skops() -> Any:
    return import_extra("skops.io", "skops", "Loading a model with your own estimator in it")
