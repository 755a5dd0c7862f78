"""Run independent tasks through joblib, leaving the choice of backend to the caller."""

from collections.abc import Callable, Iterable
from numbers import Integral
from typing import Any, TypeVar

from joblib import Parallel, delayed
from joblib.parallel import get_active_backend

from labelwise.errors import InputError
from labelwise.runtime.cluster import run_packed, shipment

Result = TypeVar("Result")


def run_tasks(task: Callable[..., Result], arguments: Iterable[tuple[Any, ...]], n_jobs: int | None) -> list[Result]:
    """The results of `task(*each)`, in order. Threads are the default, as our kernels release the interpreter."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs is {n_jobs!r}. Give a number of threads, or -1 for one per core.")
    if (client := cluster_client()) is None or n_jobs == 1:
        return list(Parallel(n_jobs=n_jobs, prefer="threads")(delayed(task)(*each) for each in arguments))
    with shipment() as own:
        packed = own.packed(client, ((task, *each) for each in arguments))
        # joblib would run the tasks right here if the cluster had one thread, and the arrays are not here by key.
        return list(client.gather(client.map(run_packed, packed, pure=False)))


def cluster_client() -> Any:
    """The Dask client, if the caller has made it joblib's backend."""
    return getattr(get_active_backend()[0], "client", None)
