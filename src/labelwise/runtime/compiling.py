"""The one way in which our hot loops are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

from numba import njit, types
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import intrinsic

from labelwise.runtime import progress

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordered sums let loops vectorise. The other fast-math flags would assume away NaN, which marks an unknown label.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz"}}


def kernel(function: Function) -> Function:
    """Compile on first call, and keep the result on disk if any cache folder can be written.

    A kernel checks no bounds, so its caller must. The cache does not notice edits in other files: after changing
    a kernel that another file's kernels call, as in `online/`, delete the `__pycache__` folders.
    """
    dispatcher = njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # No folder can be written.
        dispatcher._cache = _MendingCache(function)  # As cache=True does, which offers no choice of class.
    return cast(Function, dispatcher)


class _MendingCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, but a file that cannot be read is written anew. A crash or a full disk can leave one behind."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            # Numba's own method first imports its whole compiler, though compiled code needs only the runtime.
            rtsys.initialize(context)
            with self._guard_against_spurious_io_errors():
                return self._load_overload(signature, context)
        except MemoryError:
            raise
        except Exception:  # The files are pickles, and a broken one can raise anything.
            progress.notice(f"A file in Numba's cache, {self.cache_path}, is empty or unreadable. It is being rebuilt.")
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            self._save_over_damage(signature, compiled)
        except OSError as error:
            progress.notice(
                f"Numba's cache, {self.cache_path}, cannot be written ({error.strerror}), so the next run compiles "
                "again. Make room, or set NUMBA_CACHE_DIR to another folder."
            )
            with suppress(OSError):
                self.flush()  # The index is written first, and may now point to the code of another signature.

    def _save_over_damage(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except Exception:  # Saving reads the index, and flushing replaces it with an empty one.
            self.flush()
            super().save_overload(signature, compiled)


@intrinsic  # type: ignore[untyped-decorator]
def bit_count(_: Any, word: Any) -> Any:
    """For kernels: the number of set bits in a 64-bit word, in one instruction."""
    return types.int64(types.uint64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@intrinsic  # type: ignore[untyped-decorator]
def rough_inverse_root(_: Any, value: Any) -> Any:
    """For kernels: one over the square root of a positive float32, within 4%, by halving its exponent."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        integer = context.get_value_type(types.int32)
        halved = builder.lshr(builder.bitcast(arguments[0], integer), integer(1))
        bits = builder.sub(integer(0x5F37642F), halved)  # This constant makes the worst error least.
        return builder.bitcast(bits, arguments[0].type)

    return types.float32(types.float32), build


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Tells the user why the first run is slow. Numba calls it only when its cache lacks the code."""

    def on_start(self, _: object) -> None:
        progress.notice("Compiling the numerical kernels for this machine. Later runs reuse them.")

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _CompileNotice())
