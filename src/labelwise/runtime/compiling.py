"""The one way in which our hot loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import event

from labelwise.runtime import progress

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordered sums let loops vectorise. The other fast-math flags would assume away NaN, which marks an unknown label.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz"}}


def kernel(function: Function) -> Function:
    """Compile on first call, and keep the result on disk if any cache folder can be written.

    A kernel checks no bounds, so its caller must. The cache does not notice edits in other files, so a kernel
    calls only what its own file defines.
    """
    try:
        return cast(Function, njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:
        return cast(Function, njit(**_OPTIONS)(function))


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Numba raises this event only when the cache has no answer."""

    def on_start(self, _: object) -> None:
        progress.notice("Compiling the numerical kernels for this machine. Later runs reuse them.")

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _CompileNotice())
