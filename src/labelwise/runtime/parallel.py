"""Run independent tasks through joblib, leaving the choice of backend to the caller."""

from collections.abc import Callable, Iterable, Iterator
from numbers import Integral
from typing import Any, TypeVar

from joblib import Parallel, delayed

from labelwise.errors import InputError

Result = TypeVar("Result")


def run_tasks(task: Callable[..., Result], arguments: Iterable[tuple[Any, ...]], n_jobs: int | None) -> list[Result]:
    """The results of `task(*each)`, in order. Threads are the default, as our kernels release the interpreter."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs is {n_jobs!r}. Give a number of threads, or -1 for one per core.")
    calls: Iterator[Any] = (delayed(task)(*each) for each in arguments)
    return list(Parallel(n_jobs=n_jobs, prefer="threads")(calls))
