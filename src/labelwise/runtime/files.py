"""Open files with clear errors, and write them whole or not at all."""

import io
import os
import secrets
import shutil
import stat
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path
from typing import IO, Any, BinaryIO, TypeAlias, TypeGuard

from labelwise.errors import InputError, MissingFileError, listed, suggestion, wrong_type
from labelwise.runtime.interrupts import tidily

PathLike: TypeAlias = str | os.PathLike[str]
_NAME_LETTERS = 50
"""So many letters of a file's name go into that of a hidden file beside it, which must fit in 255 bytes."""
_STANDARD_OUTPUT: ContextVar[BinaryIO | None] = ContextVar("standard_output", default=None)


def is_path(given: object) -> TypeGuard[PathLike]:
    return isinstance(given, str | os.PathLike)


@contextmanager
def dash_writing_to(standard_output: BinaryIO) -> Iterator[None]:
    """Inside this, an output called "-" is `standard_output`. Only commands enter it: in Python, "-" is a file."""
    token = _STANDARD_OUTPUT.set(standard_output)
    try:
        yield
    finally:
        _STANDARD_OUTPUT.reset(token)


def is_standard_output(path: PathLike | None) -> bool:
    return path == "-" and _STANDARD_OUTPUT.get() is not None


def output_name(path: PathLike) -> str:
    """What a message calls an output."""
    return "standard output" if is_standard_output(path) else os.fspath(path)


def drawn_to(path: PathLike) -> str:
    """The sentence that says where a plot went."""
    return "Wrote the plot to standard output" if is_standard_output(path) else f"Drew {path}"


def _files_among(outputs: Iterable[PathLike | None]) -> list[PathLike]:
    """The outputs that were asked for, but for standard output."""
    return [path for path in outputs if path is not None and not is_standard_output(path)]


def name_of(file: object) -> str:
    """What a message calls an open file."""
    name = getattr(file, "name", None)
    return os.fspath(name) if is_path(name) else "the open file"


def content_of(file: Any, argument: str) -> str | bytes:
    """All that is left to read of the user's open file, which stays open. Errors call it `argument`."""
    if not callable(getattr(file, "read", None)):
        raise wrong_type(argument, file, "a path or an open file")
    try:
        content: str | bytes = file.read()
    except (OSError, ValueError) as error:
        raise InputError(f"{name_of(file)} cannot be read ({error}). Open it with the mode 'rb'.") from None
    return content


@contextmanager
def writing_to(target: PathLike | IO[bytes], argument: str) -> Iterator[BinaryIO]:
    """A file to write to, whose content reaches `target` only once the block ends without an error.

    The target is a path, or the user's open file. Errors call it `argument`.
    """
    if is_path(target):
        with replacing(target) as file:
            yield file
        return
    write = getattr(target, "write", None)
    if write is None or isinstance(target, io.TextIOBase):
        raise wrong_type(argument, target, "a path, or a file opened with the mode 'wb'")
    buffer = io.BytesIO()
    yield buffer
    try:
        unwritten = buffer.getvalue()
        while unwritten:
            count = write(unwritten)  # An unbuffered file may take only a part.
            unwritten = b"" if count is None else unwritten[count:]
    except (OSError, ValueError) as error:
        raise InputError(f"{name_of(target)} cannot be written ({error}). Open it with 'wb', or make room.") from None


def open_for_reading(path: PathLike) -> BinaryIO:
    """The file, opened for bytes. If it is missing, the error suggests a similar name."""
    try:
        return open(path, "rb")
    except FileNotFoundError:
        folder = Path(path).parent
        neighbours = os.listdir(folder) if os.access(folder, os.R_OK) else []
        hint = suggestion(Path(path).name, neighbours) or " Check the path."
        raise MissingFileError(f"{path}: there is no such file.{hint}") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Give the path of a readable file.") from None


def check_writable(outputs: Iterable[PathLike | None], inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse any output that cannot be written or would overwrite an input, before work is lost on it."""
    given = _files_among(outputs)
    inputs = list(inputs)
    if len({os.path.realpath(path) for path in given}) < len(given):
        raise InputError(f"Two of the outputs {listed(given)} are one file. Give each its own name.")
    for path in given:
        _check_output(path, inputs)


def _check_output(path: PathLike, inputs: list[PathLike | None]) -> None:
    """Refuse a path that is a folder, is among the `inputs`, cannot be written, or is locked by another process."""
    target = Path(path)
    try:
        target.stat()
    except (FileNotFoundError, NotADirectoryError):
        pass
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Choose another name.") from None
    if target.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    if target.is_file() and any(other and _belongs_to_input(target, other) for other in inputs):
        raise InputError(f"{path} is also an input, and would be overwritten. Choose another name for the output.")
    if _is_device(target):
        return
    if target.exists() and not os.access(target, os.W_OK):
        raise InputError(f"{path} is read-only. Choose another name, or allow writing to it.")
    if not target.resolve().parent.is_dir():
        raise InputError(f"{path} cannot be written: the folder {target.parent} does not exist. Create it first.")
    with _reporting_failure(path):
        trial = _temporary_beside(target.resolve())
        trial.touch(exist_ok=False)
        trial.unlink()
    if _lock_file(target).exists():
        with exclusively([path]):  # This refuses a file that a stream is writing.
            pass


def _belongs_to_input(file: Path, source: PathLike) -> bool:
    """Whether a file is `source`, lies in that folder, or is where standard input comes from."""
    try:
        found = os.stat(0 if source == "-" else source)
    except OSError:  # Whoever reads it will say what is wrong.
        return False
    if stat.S_ISDIR(found.st_mode):
        return any(os.path.samefile(folder, source) for folder in file.absolute().parents)
    return os.path.samestat(found, file.stat())


@contextmanager
def exclusively(paths: Iterable[PathLike | None]) -> Iterator[None]:
    """Lock these files against other labelwise processes, or fail at once. A killed process loses its locks."""
    from filelock import FileLock, Timeout

    with ExitStack() as stack:
        for path in (path for path in _files_among(paths) if not _is_device(Path(path))):
            lock = FileLock(_lock_file(Path(path)))
            with _reporting_failure(path):
                try:
                    stack.enter_context(lock.acquire(blocking=False))
                except Timeout:
                    raise InputError(
                        f"Another stream is writing {path}. Stop that one, or choose another name."
                    ) from None
        yield


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """A file that takes the name `path` only once it is complete and on disk. Standard output is not held back."""
    if path == "-" and (standard_output := _STANDARD_OUTPUT.get()) is not None:
        yield standard_output
        return
    if _is_device(Path(path)):
        with _reporting_failure(path), open(path, "wb") as device:
            yield device
        return
    target = Path(path).resolve()
    temporary = _temporary_beside(target)
    with tidily(), _reporting_failure(path):
        try:
            with open(temporary, "xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, temporary)
            os.replace(temporary, target)
        finally:
            temporary.unlink(missing_ok=True)


@contextmanager
def scratch_beside(path: PathLike) -> Iterator[Path]:
    """A hidden folder that lasts for the block. It is on the output's disk, as the system's own may be in memory."""
    target = Path(path).resolve()
    folder = None if _is_device(target) else target.parent
    with tempfile.TemporaryDirectory(".part", f".{target.name[:_NAME_LETTERS]}.", folder) as scratch:
        yield Path(scratch)


def _lock_file(path: Path) -> Path:
    """A hidden file beside the one at `path`. The checksum tells apart long names that start alike."""
    target = path.resolve()
    return target.with_name(f".{target.name[:_NAME_LETTERS]}.{zlib.crc32(os.fsencode(target.name)):x}.lock")


def _is_device(path: Path) -> bool:
    """Whether it is a pipe or a device. These are written in place, as a rename would leave a plain file there."""
    return path.is_char_device() or path.is_fifo()


def _temporary_beside(target: Path) -> Path:
    """A new name for a hidden file in the target's folder, from where a rename is atomic."""
    return target.with_name(f".{target.name[:_NAME_LETTERS]}.{secrets.token_hex(4)}.part")


@contextmanager
def _reporting_failure(
    path: PathLike, reassurance: str = "Any earlier file of that name is unchanged. "
) -> Iterator[None]:
    """Turn the system's error in writing `path` into ours. `reassurance` says what has not been lost."""
    try:
        yield
    except (InputError, BrokenPipeError):
        raise
    except OSError as error:
        raise InputError(
            f"{path} cannot be written: {error.strerror or error}. {reassurance}Choose another place, or make room."
        ) from None


def _digest_of_start(path: PathLike, length: int) -> int:
    """The checksum of the file's first `length` bytes."""
    digest = 0
    with open_for_reading(path) as file:
        while block := file.read(min(length - file.tell(), 1 << 20)):
            digest = zlib.crc32(block, digest)
    return digest


class Appender(AbstractContextManager["Appender"]):
    """A file of predictions that grows as a stream runs, and can be resumed from a checkpoint.

    `length` and `digest` are its size in bytes and its checksum so far, which a checkpoint stores.
    """

    def __init__(self, path: PathLike, length: int, digest: int | None) -> None:
        """Keep the file's first `length` bytes, and drop the rest on first use. They must match `digest`, if given."""
        self.path = path
        self.length = length
        if length and (not os.path.isfile(path) or os.path.getsize(path) < length):
            raise InputError(f"{path} lacks predictions that the checkpoint has counted. Restore it, or start anew.")
        self.digest = _digest_of_start(path, length) if length else 0
        if digest not in (None, self.digest):
            raise InputError(
                f"{path} does not hold the predictions that the checkpoint has counted. Restore it, or start anew."
            )

    @cached_property
    def _file(self) -> BinaryIO:
        """Opened on first use, so that a run that is refused leaves the file as it was."""
        file = open(self.path, "ab", buffering=0)  # noqa: SIM115
        if not _is_device(Path(self.path)):
            file.truncate(self.length)
        return file

    def write(self, content: bytes) -> None:
        data = memoryview(content)
        self.digest = zlib.crc32(data, self.digest)
        with _reporting_failure(self.path, reassurance=""):
            while data:
                written = self._file.write(data)
                data = data[written:]
                self.length += written

    def sync(self) -> int:
        """Wait until all that was written is on disk, and return the file's length."""
        with _reporting_failure(self.path, reassurance=""):
            os.fsync(self._file.fileno())
        return self.length

    def __exit__(self, *_: object) -> None:
        if "_file" in vars(self):  # It has been opened.
            self._file.close()
