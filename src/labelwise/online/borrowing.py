"""Arrays whose references Numba does not count.

Whenever a kernel hands a tuple to another, Numba counts a reference to each array in it, by an atomic instruction. For
a model's ten arrays that takes a tenth of a round.
"""

from typing import Any

from numba.extending import intrinsic


@intrinsic  # type: ignore[untyped-decorator]
def borrowed(_: Any, array_type: Any) -> Any:
    """For kernels: a view of an array that does not keep it alive.

    Use it only on an array that came from Python, which holds it until the call ends, and never return it to Python.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        view = context.make_array(array_type)(context, builder, arguments[0])
        view.meminfo = view.meminfo.type(None)  # A null pointer, as in an array made by `numba.carray`.
        return view._getvalue()

    return array_type(array_type), build
