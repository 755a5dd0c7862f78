"""Tasks on a Dask cluster. Each large array goes there once, however many tasks use it.

The arrays travel in a worker plugin. The scheduler keeps it and hands it to any worker that joins, so the tasks of a
worker that dies can run again elsewhere. Scattered data would die with it.
"""

import hashlib
import io
import pickle
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

import numpy as np
from joblib import parallel_config

from labelwise.errors import InputError
from labelwise.runtime.arrays import Array
from labelwise.runtime.extras import import_extra
from labelwise.runtime.interrupts import tidily

_LARGE_BYTES = 1 << 14
_CONNECT_SECONDS, _WORKER_SECONDS = 3, 10
_RECEIVED: dict[str, Array] = {}
"""On a worker: the arrays that have been sent."""


class Shipment:
    """What has been sent to the workers so far."""

    def __init__(self) -> None:
        self.prefix, self.plugins = uuid.uuid4().hex, list[tuple[Any, str]]()
        self.sent: set[str] = set()

    def packed(self, client: Any, calls: Iterable[tuple[Any, ...]]) -> list[bytes]:
        """Each call pickled, with a key in place of each large array. The arrays not sent before are sent now."""
        keys: dict[int, tuple[str, Array]] = {}  # It holds the arrays, so that no id is used twice.

        def key_of(value: Any) -> str | None:
            if type(value) is not np.ndarray or value.nbytes < _LARGE_BYTES or value.dtype.hasobject:
                return None
            if id(value) not in keys:
                digest = hashlib.sha256(value.tobytes(order="A")).hexdigest()
                keys[id(value)] = (
                    f"{self.prefix} {value.dtype.str}{value.shape}{value.flags.f_contiguous} {digest}",
                    value,
                )
            return keys[id(value)][0]

        class Packer(import_extra("cloudpickle", "dask", "A cluster").Pickler):  # type: ignore[misc]
            persistent_id = staticmethod(key_of)

        packed = []
        for call in calls:
            Packer(buffer := io.BytesIO()).dump(call)
            packed.append(buffer.getvalue())
        if new := {key: array for key, array in keys.values() if key not in self.sent}:
            self.plugins.append((client, name := f"labelwise-{uuid.uuid4().hex}"))
            client.register_plugin(_plugin(new), name=name)
            self.sent.update(new)
        return packed


_SHIPMENT: ContextVar[Shipment | None] = ContextVar("shipment", default=None)


@contextmanager
def shipment() -> Iterator[Shipment]:
    """The workers keep what they are sent until the outermost of these ends. It does nothing without a cluster."""
    if (outer := _SHIPMENT.get()) is not None:
        yield outer
        return
    token = _SHIPMENT.set(own := Shipment())
    try:
        yield own
    finally:
        _SHIPMENT.reset(token)
        for client, name in own.plugins:
            with suppress(OSError):  # A worker that has just died needs no cleaning.
                client.unregister_worker_plugin(name)


def run_packed(packed: bytes) -> Any:
    class Unpacker(pickle.Unpickler):
        persistent_load = staticmethod(_RECEIVED.__getitem__)

    task, *arguments = Unpacker(io.BytesIO(packed)).load()
    with parallel_config(backend="sequential"):
        return task(*arguments)


def _plugin(arrays: dict[str, Array]) -> Any:
    class Arrays(import_extra("distributed", "dask", "A cluster").WorkerPlugin):  # type: ignore[misc]
        def __init__(self, arrays: dict[str, Array]) -> None:
            self.arrays = arrays

        def setup(self, worker: Any) -> None:
            _keep(self.arrays)

        def teardown(self, worker: Any) -> None:
            _forget(self.arrays)

    return Arrays(arrays)


def _keep(arrays: dict[str, Array]) -> None:
    _RECEIVED.update(arrays)


def _forget(keys: Iterable[str]) -> None:
    for key in keys:
        _RECEIVED.pop(key, None)


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Send all parallel work to the cluster whose scheduler is at `address`; with None, change nothing."""
    if address is None:
        yield
        return
    distributed = import_extra("distributed", "dask", "--scheduler")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"--scheduler: no Dask scheduler answers at {address} ({str(error).splitlines()[0]}). "
            "Start one with `dask scheduler`, and give the address that it prints."
        ) from None
    with tidily(), client, parallel_config(backend="dask"):
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError:
            raise InputError(f"The scheduler at {address} has no workers. Start one: dask worker {address}") from None
        yield
