"""`labelwise.save` and `labelwise.load`."""

import hashlib
import io
import json
import math
import os
import re
import stat
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any, BinaryIO, NamedTuple

import numpy as np
from polars.exceptions import PanicException

from labelwise import __version__
from labelwise.decisions.expected import LeastExpectedLoss
from labelwise.errors import (
    InputError,
    MissingExtraError,
    ModelFileError,
    require,
    warned,
    wrong_type,
)
from labelwise.features.embedding import Embedder
from labelwise.losses.base import FunctionLoss, Loss
from labelwise.models.contract import StoredModel
from labelwise.runtime.arrays import Array
from labelwise.runtime.files import PathLike, content_of, is_path, name_of, open_for_reading, writing_to
from labelwise.runtime.packing import is_deflated
from labelwise.runtime.stored import is_state
from labelwise.store import foreign
from labelwise.store.codec import Packer, Unpacker
from labelwise.store.kinds import FORMAT_VERSION, answering_class_of, class_of, only_answers

_MANIFEST = "manifest.json"
_START = re.compile(rb"PK\x03\x04.{26}manifest\.json", re.DOTALL)
"""A zip whose first member is the manifest."""
_MOST_GROWTH = 1100
"""Deflate cannot shrink data by more than this factor, so an archive that claims more is lying."""
_SKLEARN_MODULES = ("sklearn", "_loss")
"""Some versions of scikit-learn give their compiled losses the second as a module."""


class _Contents(NamedTuple):
    tree: Any
    arrays: list[Array]
    members: list[bytes]
    sklearn_version: str | None


class _Unpacked(NamedTuple):
    model: StoredModel
    parts: list[Any]
    contents: _Contents
    name: PathLike
    """What messages call the file."""


class _TooLargeError(ModelFileError, MemoryError):
    """A model does not fit in the memory that is free."""


class _NotUsableHereError(ModelFileError):
    """The file is intact, and the fault lies with what is installed."""


def save(model: StoredModel, path: PathLike | IO[bytes]) -> None:
    """Write a fitted model as a zip file of JSON and arrays, which holds no code and which every later release reads.

    A model that could not be loaded again, such as one with a lambda in a pipeline, is refused.

    Parameters
    ----------
    model : fitted labelwise model
        If it holds another library's estimator, saving it needs the `skops` extra.
    path : str, path or binary file
        An earlier file at a path is replaced whole or not at all.

    Examples
    --------
    >>> import io
    >>> import labelwise as lw
    >>> model = lw.MultilabelLogistic(C=100).fit([[0, 1], [1, 0]], [{"b"}, {"a"}])
    >>> file = io.BytesIO()
    >>> lw.save(model, file)
    >>> lw.load(io.BytesIO(file.getvalue())).predict_labels([[1, 0]])
    [['a']]
    """
    if not isinstance(model, StoredModel):
        raise InputError(f"save takes a labelwise model, then a path, but was given a {type(model).__name__}.")
    if not model._is_fitted():
        raise InputError("The model has not been fitted, so there is nothing to save. Call fit first.")
    packer = Packer()
    tree = packer.pack(model)
    foreign.check_loadable(packer.members)
    manifest = {
        "format": "labelwise",
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "arrays": len(packer.arrays),
        "estimators": len(packer.members),
        "checksum": checksum(tree, packer.arrays, packer.members),
        "model": tree,
    }
    if packer.members:
        manifest["sklearn_version"] = foreign.sklearn_version()
    with writing_to(path, "path") as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_MANIFEST), json.dumps(manifest), zipfile.ZIP_DEFLATED)
        for number, array in enumerate(packer.arrays):
            entry = zipfile.ZipInfo(f"arrays/{number}.npy")
            entry.compress_type = zipfile.ZIP_DEFLATED if is_deflated(array) else zipfile.ZIP_STORED
            with archive.open(entry, "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
        for number, dumped in enumerate(packer.members):
            archive.writestr(zipfile.ZipInfo(f"estimators/{number}.skops"), dumped, zipfile.ZIP_DEFLATED)


def load(
    path: PathLike | IO[bytes],
    *,
    loss: Callable[[Array, Array], Any] | None = None,
    trusted: Iterable[str | type] = (),
    embed: PathLike | None = None,
) -> Any:
    """Read a model that `save` or the command line wrote.

    Parameters
    ----------
    path : str, path or binary file
        The model file.
    loss : callable, optional
        Your own loss function again, if the model was trained for one. A file holds no code.
    trusted : list of str or type, optional
        The types in your own estimators that may be built, beyond those that skops trusts.
    embed : str or path, optional
        Where the embedding model is, if it has moved or may be downloaded.

    Returns
    -------
    The fitted model.

    Raises
    ------
    ModelFileError
        If the file is damaged, is of a later format, or needs one of the arguments above.

    Examples
    --------
    >>> import io
    >>> import labelwise as lw
    >>> model = lw.MultilabelLogistic(C=100).fit([[0, 1], [1, 0]], [{"b"}, {"a"}])
    >>> file = io.BytesIO()
    >>> lw.save(model, file)
    >>> lw.load(io.BytesIO(file.getvalue())).predict_labels([[1, 0]])
    [['a']]
    """
    if loss is not None and not callable(loss):
        raise InputError(f"loss is {loss!r}, but load takes only the function that the model was trained for.")
    if isinstance(path, bytes):
        path = os.fsdecode(path)
    return _checked(_unpacked(path, loss=loss, trusted=trusted, embed=embed))


def load_to_answer(
    path: PathLike | IO[bytes],
    *,
    loss: Callable[[Array, Array], Any] | None,
    trusted: Iterable[str],
    embed: PathLike | None,
) -> StoredModel:
    """As `load`, but sooner. The model may be no scikit-learn estimator, and then can only answer."""
    return _checked(_unpacked(path, loss=loss, trusted=trusted, embed=embed, to_answer=True))


def _checked(unpacked: _Unpacked) -> StoredModel:
    model, parts, contents, name = unpacked
    _require_loss_functions(parts)
    with _refusing_damage(name), _blaming_environment(name, contents):
        _check_models(parts)
        require(model._is_fitted(), "a fitted model")
    return model


def load_to_describe(path: PathLike | IO[bytes], trusted: Iterable[str]) -> StoredModel:
    """The model, without the user's loss function or sentence model. It must not be run, as it has not been checked."""
    model, _, _, name = _unpacked(path, loss=None, trusted=trusted, embed=None)
    with _refusing_damage(name):
        require(isinstance(model.loss_, Loss), "a loss")
        require(all(isinstance(label, str) for label in model.label_names_), "names of outputs")
    return model


def content_of_model_file(path: PathLike) -> bytes:
    with _opened(path) as file:
        return file.read()


def is_model_file(path: PathLike) -> bool:
    """Whether the content shows a model file, though it may be cut short. A pipe is not looked into."""
    if not os.path.isfile(path):
        return False
    with open_for_reading(path) as file:
        try:
            with zipfile.ZipFile(file) as archive, archive.open(_MANIFEST) as manifest:
                return b'"labelwise"' in manifest.read(100)
        except Exception:  # A damaged zip can fail in any way.
            file.seek(0)
            return starts_like_a_model(file.read(100))


def starts_like_a_model(start: bytes) -> bool:
    return _START.match(start) is not None


def _unpacked(
    source: PathLike | IO[bytes],
    *,
    loss: Callable[[Array, Array], Any] | None,
    trusted: Iterable[str | type],
    embed: PathLike | None,
    to_answer: bool = False,
) -> _Unpacked:
    """Build the file's parts. Each checks itself, but whether they fit together is not yet known."""
    path = source if is_path(source) else name_of(source)
    with _opened(source) as file:
        contents = _read(file, path)
    with _refusing_damage(path), _blaming_environment(path, contents):
        needed = foreign.untrusted_types(contents.members)
    foreign.check_trust(needed, trusted, path)
    with _refusing_damage(path), _blaming_environment(path, contents):
        estimators = [foreign.loaded(member, needed) for member in contents.members]
    supplied: dict[type, dict[str, Any]] = {
        FunctionLoss: {"function": loss},
        Embedder: {"asked_for": embed and str(embed)},
    }
    with _refusing_damage(path):
        # A wrapper needs the whole estimator inside it.
        lookup = answering_class_of if to_answer and only_answers(contents.tree["kind"]) else class_of
        unpacker = Unpacker(contents.arrays, estimators, supplied, lookup)
        model = unpacker.unpack(contents.tree)
        require(isinstance(model, StoredModel), "a model")
    return _Unpacked(model, unpacker.parts, contents, path)


def _fitted_models(parts: list[Any]) -> list[StoredModel]:
    """Also the voters, and the model inside a guarantee; but not the unfitted model that a wrapper makes copies of."""
    return [part for part in parts if isinstance(part, StoredModel) and any(map(is_state, vars(part)))]


def _require_loss_functions(parts: list[Any]) -> None:
    """Ask for the user's own function now, and not at the first prediction."""
    losses = [vars(model).get("loss_") for model in _fitted_models(parts)]  # A damaged file may lack one.
    losses += [part.loss for part in parts if isinstance(part, LeastExpectedLoss)]
    for loss in losses:
        if isinstance(loss, FunctionLoss):
            loss.require_function()


def _check_models(parts: list[Any]) -> None:
    for model in _fitted_models(parts):
        # The check predicts for a blank row. Its warnings are dropped, as they would mean nothing to the user.
        warned(model._check_parts)


def checksum(tree: Any, arrays: list[Array], members: list[bytes]) -> str:
    """A hash that shows damage, and edits by hand. It is no signature: anyone can compute it anew."""
    digest = hashlib.sha256(json.dumps(tree, sort_keys=True).encode())
    for array in arrays:
        digest.update(f"{array.dtype.str}{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    for member in members:
        digest.update(member)
    return digest.hexdigest()


@contextmanager
def _opened(source: PathLike | IO[bytes]) -> Iterator[BinaryIO]:
    if is_path(source):
        with open_for_reading(source) as file:
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):  # A device may never end.
                raise ModelFileError(f"{source} is a pipe or a device. Give the path of a model file.")
            yield file
    elif isinstance(content := content_of(source, "path"), bytes):
        yield io.BytesIO(content)
    else:
        raise wrong_type("path", source, "a path, or a file opened with the mode 'rb'")


def _read(file: BinaryIO, path: PathLike) -> _Contents:
    with _refusing_damage(path):
        archive = zipfile.ZipFile(file)
        unpacked = sum(entry.file_size for entry in archive.infolist())
        require(unpacked <= _MOST_GROWTH * file.seek(0, os.SEEK_END), "members of a size that the file can hold")
        manifest = json.loads(archive.read(_MANIFEST))
        version = manifest["format_version"]
        require(manifest["format"] == "labelwise" and isinstance(version, int) and version >= 1, "a labelwise manifest")
    if version > FORMAT_VERSION:
        raise ModelFileError(
            f"{path} has format version {version}, which is newer than this labelwise reads ({FORMAT_VERSION}). "
            "Upgrade labelwise."
        )
    with _refusing_damage(path):
        files = (io.BytesIO(archive.read(f"arrays/{number}.npy")) for number in range(manifest["arrays"]))
        arrays = list(map(_array, files))
        members = [archive.read(f"estimators/{number}.skops") for number in range(manifest["estimators"])]
        require(
            checksum(manifest["model"], arrays, members) == manifest["checksum"], "contents that match their checksum"
        )
        return _Contents(manifest["model"], arrays, members, manifest.get("sklearn_version"))


def _array(file: io.BytesIO) -> Array:
    """Read one array. NumPy alone would allocate whatever size the header claims, and only then miss the bytes."""
    version = np.lib.format.read_magic(file)
    read_header = np.lib.format.read_array_header_1_0 if version == (1, 0) else np.lib.format.read_array_header_2_0
    shape, _, kind = read_header(file)
    require(math.prod(shape) * max(kind.itemsize, 1) <= len(file.getvalue()), "arrays of the size that they claim")
    file.seek(0)
    return np.lib.format.read_array(file, allow_pickle=False)


@contextmanager
def _refusing_damage(path: PathLike) -> Iterator[None]:
    try:
        yield
    except (MissingExtraError, _NotUsableHereError):
        raise
    except MemoryError as error:
        raise _TooLargeError(f"The memory ran out while loading {path}. Free some, or use a larger machine.") from error
    except (Exception, PanicException) as error:  # A damaged file can make any of the readers below fail, in any way.
        raise ModelFileError(
            f"{path} is damaged, or is not a labelwise model file ({_cause(error)}). "
            "Copy it again, or train the model again."
        ) from error


@contextmanager
def _blaming_environment(path: PathLike, contents: _Contents) -> Iterator[None]:
    """Once the checksum has matched, tell the faults of this installation from those of the file."""
    try:
        yield
    except (ModelFileError, MissingExtraError, MemoryError):
        raise
    except Exception as error:
        if not contents.members and not isinstance(error, OSError | ImportError):
            raise
        raise _NotUsableHereError(f"{path} is intact, but {_obstacle(error, contents)}") from error


def _obstacle(error: Exception, contents: _Contents) -> str:
    """The end of a sentence that says why an intact model does not load here, and then the remedy."""
    missing = error.name if isinstance(error, ModuleNotFoundError) else None
    if missing and missing.partition(".")[0] not in _SKLEARN_MODULES:
        return f"it needs the module {missing}, which cannot be imported here. Install it, or put it on PYTHONPATH."
    if isinstance(error, OSError) or not contents.members:
        return f"loading it failed on this machine ({_cause(error)}). Mend that, and load it again."
    written_by = foreign.other_sklearn_version(contents.members, contents.sklearn_version)
    if written_by:
        return (
            f"an estimator in it was written by scikit-learn {written_by} and does not work with the installed "
            f"{foreign.sklearn_version()} ({_cause(error)}). Install scikit-learn=={written_by}, or train the model "
            "again."
        )
    return (
        f"your own estimator in it does not work here ({_cause(error)}). Load it with the code and the versions of "
        "the packages that saved it, or train the model again."
    )


def _cause(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
