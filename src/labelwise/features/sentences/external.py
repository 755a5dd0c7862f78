"""Find the files in which an ONNX graph keeps its weights. ONNX Runtime reads them, but does not say which they are."""

import os
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

from labelwise.features.sentences.settings import unusable

_WAYS_TO_A_TENSOR = {
    "model": {7: "graph", 25: "function"},
    "function": {7: "node", 11: "attribute"},
    "graph": {1: "node", 5: "tensor", 15: "sparse"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph", 22: "sparse", 23: "sparse"},
    "sparse": {1: "tensor", 2: "tensor"},
    "tensor": {13: "external_data"},
}
"""For each message of onnx.proto, the fields that can lead to a tensor: their numbers, and the messages in them."""
# The fields of an entry of external data.
_KEY = 1
_VALUE = 2

# The wire types of protocol buffers.
_VARINT = 0
_DELIMITED = 2
_FIXED_SIZES = {1: 8, 5: 4}
"""The other wire types, and how many bytes each takes."""


def weight_files(graph: Path) -> tuple[str, ...]:
    """The names, relative to the graph's folder, of its external weights."""
    status = graph.stat()
    return _scan(graph, status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=8)
def _scan(graph: Path, size: int, _modified: int) -> tuple[str, ...]:
    """As `weight_files`. The file's `size` and time are part of the cache's key, so that a change is noticed."""
    try:
        with graph.open("rb") as file:
            return tuple(sorted(set(_locations(file, "model", size))))
    except (OSError, ValueError, RecursionError) as error:
        raise unusable(graph, error) from None


def _locations(file: BinaryIO, message: str, end: int) -> Iterator[str]:
    """Yield the file of each tensor within a message of this type, which runs from the file's position to `end`."""
    if message == "external_data":
        entry = {number: file.read(size) for number, size in _delimited_fields(file, end)}
        if entry.get(_KEY) == b"location":
            yield entry.get(_VALUE, b"").decode()
        return
    for number, size in _delimited_fields(file, end):
        if number in _WAYS_TO_A_TENSOR[message]:
            yield from _locations(file, _WAYS_TO_A_TENSOR[message][number], file.tell() + size)


def _delimited_fields(file: BinaryIO, end: int) -> Iterator[tuple[int, int]]:
    """Yield the number and size of each string or message in a protocol buffer, with the file at its first byte."""
    while file.tell() < end:
        number, wire_type = divmod(_varint(file), 8)
        if wire_type == _VARINT:
            _varint(file)
        elif wire_type in _FIXED_SIZES:
            file.seek(_FIXED_SIZES[wire_type], os.SEEK_CUR)
        elif wire_type == _DELIMITED:
            size = _varint(file)
            after = file.tell() + size
            if after > end:
                raise ValueError("it is cut short, or is not an ONNX graph")
            yield number, size
            file.seek(after)
        else:
            raise ValueError("it is not an ONNX graph")


def _varint(file: BinaryIO) -> int:
    """Read a number that is written seven bits to a byte, the lowest first."""
    value = 0
    for shift in range(0, 70, 7):
        byte = file.read(1)
        if not byte:
            break
        value |= (byte[0] & 127) << shift
        if byte[0] < 128:
            return value
    raise ValueError("it is cut short, or is not an ONNX graph")
