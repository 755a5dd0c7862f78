"""Run independent tasks through joblib, leaving the choice of backend to the caller.

Every scorer imports this module, but predicting runs no tasks. So joblib and scikit-learn are imported on first use.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, TypeVar

from labelwise.errors import InputError, Warned, warn, warned
from labelwise.runtime import progress
from labelwise.runtime.cluster import run_packed, shipment

Result = TypeVar("Result")
_MOST_JOBS = 64
"""`n_jobs` is cut to this, or to the number of cores if that is more, as joblib starts every thread at once."""


def _sklearn_config() -> dict[str, Any]:
    from sklearn import get_config

    return dict(get_config())


@dataclass(frozen=True)
class Configured:
    """A function with the caller's configuration of scikit-learn and its listener, which no other thread inherits.

    scikit-learn's own `Parallel` also resets the warning filters in each task, which is not safe among threads.
    """

    function: Callable[..., Any]
    config: dict[str, Any] = field(default_factory=_sklearn_config)
    listener: progress.Listener | None = field(default_factory=progress.current_listener)

    def run(self, *arguments: Any) -> Any:
        from sklearn import config_context

        with config_context(**self.config), progress.listening(self.listener):
            return self.function(*arguments)

    def __getstate__(self) -> dict[str, Any]:
        """A listener holds a terminal or a connection, so it does not go to another process."""
        return vars(self) | {"listener": None}


def run_tasks(task: Callable[..., Result], arguments: Iterable[tuple[Any, ...]], n_jobs: int | None) -> list[Result]:
    """The results of `task(*each)`, in order. Threads are the default, as our kernels release the interpreter.

    Wherever the tasks run, they have the caller's configuration of scikit-learn, and their warnings are given here.
    """
    from joblib import Parallel, cpu_count, delayed

    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs is {n_jobs!r}. Give a number of threads, or -1 for one per core.")
    if n_jobs is not None and n_jobs > _MOST_JOBS:
        n_jobs = min(n_jobs, max(_MOST_JOBS, cpu_count()))
    run = Configured(task).run
    outcomes: list[Warned]
    client = cluster_client()
    if client is None or n_jobs == 1:
        outcomes = list(Parallel(n_jobs=n_jobs, prefer="threads")(delayed(warned)(run, *each) for each in arguments))
    else:
        with shipment() as sent:
            packed = sent.packed(client, ((warned, run, *each) for each in arguments))
            # joblib would run the tasks right here if the cluster had one thread, and the arrays are not here by key.
            outcomes = client.gather(client.map(run_packed, packed, pure=False))
    for message in dict.fromkeys(message for outcome in outcomes for message in outcome.messages):
        warn(message)
    return [outcome.result for outcome in outcomes]


def cluster_client() -> Any:
    """The Dask client, if the caller has made it joblib's backend; or else None."""
    from joblib.parallel import get_active_backend

    backend, _ = get_active_backend()
    return getattr(backend, "client", None)  # joblib keeps the class of its Dask backend private.
