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

from labelwise.errors import InputError
from labelwise.runtime.arrays import Array
from labelwise.runtime.extras import import_extra
from labelwise.runtime.interrupts import tidily

_LARGE_BYTES = 1 << 14
"""A smaller array is pickled with each call that uses it."""
_CONNECT_SECONDS = 3
_WORKER_SECONDS = 10
_RECEIVED: dict[str, Array] = {}
"""On a worker: the arrays that have been sent, by key."""


class Shipment:
    """What has been sent to the workers so far."""

    def __init__(self) -> None:
        self.prefix = uuid.uuid4().hex
        """It starts every key, so that the end of one shipment removes no array of another."""
        self.sent_keys: set[str] = set()
        self.plugins: list[tuple[Any, str]] = []
        """The client and the name of each plugin that holds arrays."""

    def packed(self, client: Any, calls: Iterable[tuple[Any, ...]]) -> list[bytes]:
        """Each call, `(function, *arguments)`, pickled with a key in place of each large array.

        The arrays not sent before are sent to the workers of `client` now.
        """
        keys_by_id: dict[int, str] = {}
        arrays: list[Array] = []  # They are held, so that no id is used twice.

        def key_of(value: Any) -> str | None:
            if type(value) is not np.ndarray or value.nbytes < _LARGE_BYTES or value.dtype.hasobject:
                return None
            if id(value) not in keys_by_id:
                keys_by_id[id(value)] = self._key(value)
                arrays.append(value)
            return keys_by_id[id(value)]

        class Packer(import_extra("cloudpickle", "dask", "A cluster").Pickler):  # type: ignore[misc]
            persistent_id = staticmethod(key_of)

        packed = []
        for call in calls:
            buffer = io.BytesIO()
            Packer(buffer).dump(call)
            packed.append(buffer.getvalue())
        self._send(client, {keys_by_id[id(array)]: array for array in arrays})
        return packed

    def _key(self, array: Array) -> str:
        """The name under which the workers keep an array. Equal arrays have one key."""
        digest = hashlib.sha256(array.tobytes(order="A")).hexdigest()
        return f"{self.prefix} {array.dtype.str}{array.shape}{array.flags.f_contiguous} {digest}"

    def _send(self, client: Any, arrays: dict[str, Array]) -> None:
        """Send the workers those of the arrays that they lack."""
        unsent = {key: array for key, array in arrays.items() if key not in self.sent_keys}
        if unsent:
            name = f"labelwise-{uuid.uuid4().hex}"
            self.plugins.append((client, name))
            client.register_plugin(_plugin(unsent), name=name)
            self.sent_keys.update(unsent)


_SHIPMENT: ContextVar[Shipment | None] = ContextVar("shipment", default=None)


@contextmanager
def shipment() -> Iterator[Shipment]:
    """A context in which each array is sent to the workers only once. At its end they drop the arrays.

    Nested ones share the outermost's `Shipment`. Without a cluster nothing is sent, and it does nothing.
    """
    outer = _SHIPMENT.get()
    if outer is not None:
        yield outer
        return
    outermost = Shipment()
    token = _SHIPMENT.set(outermost)
    try:
        yield outermost
    finally:
        _SHIPMENT.reset(token)
        for client, name in outermost.plugins:
            with suppress(OSError):  # A worker that has just died needs no cleaning.
                client.unregister_worker_plugin(name)


def run_packed(packed: bytes) -> Any:
    """On a worker: run a call that `Shipment.packed` made, with the arrays back in the place of their keys."""

    class Unpacker(pickle.Unpickler):
        persistent_load = staticmethod(_RECEIVED.__getitem__)

    task, *arguments = Unpacker(io.BytesIO(packed)).load()
    from joblib import parallel_config

    with parallel_config(backend="sequential"):
        return task(*arguments)


def _plugin(arrays: dict[str, Array]) -> Any:
    """A worker plugin that keeps the arrays in the worker's `_RECEIVED` while it is registered.

    A local class is pickled by value, with a copy of each global that it uses. So it goes through `_keep` and
    `_forget`, which are pickled by name.
    """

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
    from joblib import parallel_config  # Predicting on one machine does without it.

    with tidily(), client, parallel_config(backend="dask"):
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError:
            raise InputError(f"The scheduler at {address} has no workers. Start one: dask worker {address}") from None
        yield
