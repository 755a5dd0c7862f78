"""Matplotlib figures in our style, made without pyplot and so without a screen."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from labelwise.errors import check_choice
from labelwise.runtime.files import PathLike, is_standard_output, replacing

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")
"""Okabe and Ito's, which colour-blind readers can tell apart."""
_STYLE: Any = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "labelwise",
}


def rendered(draw: Callable[[Figure], object], form: str, size: tuple[float, float] = (7, 4.5)) -> bytes:
    """The bytes of a picture that `draw` puts on a new figure. `form` is png, svg or pdf, and `size` is in inches."""
    with mpl.rc_context(_STYLE):
        figure = Figure(size, layout="constrained")
        draw(figure)
        buffer = io.BytesIO()
        figure.savefig(buffer, format=form, dpi=130, metadata={"Date": None} if form == "svg" else None)
    return buffer.getvalue()


def picture_format(path: PathLike) -> str:
    """The format that the path's ending names. Any other ending is refused. Standard output gets a PNG."""
    if is_standard_output(path):
        return "png"
    form = Path(path).suffix.lower().lstrip(".")
    check_choice(f"The ending of {path}", form, ("png", "svg", "pdf"))
    return form


def save_figure(draw: Callable[[Figure], object], path: PathLike) -> None:
    picture = rendered(draw, picture_format(path))
    with replacing(path) as file:
        file.write(picture)
