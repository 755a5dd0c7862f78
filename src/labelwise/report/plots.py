"""The report's plots. Each takes a diagnosis and a Matplotlib axis, and returns the axis."""

from typing import Any, Protocol, SupportsIndex

from labelwise.assess.curves import Curves
from labelwise.assess.findings import LEARNED, NO_SIGNAL, TOO_FEW, Diagnosis, Record
from labelwise.errors import InputError, check_type, visible, wrong_type
from labelwise.runtime.checks import implements

_LOOKS = {LEARNED: ("#0072B2", ""), TOO_FEW: ("#E69F00", "///"), NO_SIGNAL: ("#CC79A7", "xxx")}
"""A hatch beside each colour, for readers who cannot tell the colours apart."""
_TICK_CHARACTERS = 24


class _Axis(Protocol):
    """What tells a Matplotlib axis, or a stand-in for one, from a figure or an array of axes."""

    def set_xlabel(self, text: str, /) -> Any: ...


def loss_by_label(diagnosis: Diagnosis, ax: Any, *, top: int | None = 15) -> Any:
    """Draw each label's or target's share of the loss as a bar, marked by its verdict.

    Parameters
    ----------
    diagnosis : Diagnosis
        What `labelwise.diagnose` returned.
    ax : matplotlib.axes.Axes
        Where to draw. It is also returned.
    top : int or None, default 15
        Show only so many, those with the largest shares.

    Examples
    --------
    >>> import numpy as np
    >>> from matplotlib.figure import Figure
    >>> import labelwise as lw
    >>> X = np.random.default_rng(0).normal(size=(400, 3))
    >>> model = lw.MultilabelLogistic().fit(X[:200], X[:200] > 0)
    >>> diagnosis = lw.diagnose(model, X[200:], X[200:] > 0)
    >>> ax = lw.plots.loss_by_label(diagnosis, Figure().subplots())
    """
    _check(diagnosis, ax)
    check_type("top", top, SupportsIndex | None, "a number of labels, or None for all")
    records = diagnosis.worst_first()[:top]
    for verdict, (colour, hatch) in _LOOKS.items():
        places = [at for at, record in enumerate(records) if record.verdict == verdict]
        if places:
            lengths = [100 * records[at].loss_share for at in places]
            ax.barh(places, lengths, color=colour, hatch=hatch, edgecolor="white", label=verdict)
    ax.set_yticks(range(len(records)), list(map(_tick, records)), parse_math=False)
    ax.set_ylim(len(records) - 0.4, -0.6)
    shown = f"\nthe {len(records)} largest of {len(diagnosis):,}" if len(records) < len(diagnosis) else ""
    ax.set_xlabel(f"% of the {diagnosis.shared_loss}{shown}")
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, columnspacing=1, borderpad=0, fontsize="small")
    return ax


def precision_recall(diagnosis: Diagnosis, ax: Any) -> Any:
    """Draw pooled precision against pooled recall as one threshold moves, and mark the model's own answers.

    Parameters
    ----------
    diagnosis : Diagnosis
        What `labelwise.diagnose` returned.
    ax : matplotlib.axes.Axes
        Where to draw. It is also returned.

    Examples
    --------
    >>> import numpy as np
    >>> from matplotlib.figure import Figure
    >>> import labelwise as lw
    >>> X = np.random.default_rng(0).normal(size=(400, 3))
    >>> model = lw.MultilabelLogistic().fit(X[:200], X[:200] > 0)
    >>> diagnosis = lw.diagnose(model, X[200:], X[200:] > 0)
    >>> ax = lw.plots.precision_recall(diagnosis, Figure().subplots())
    """
    _check(diagnosis, ax)
    curves = _curves(diagnosis)
    ax.plot(*curves.trade_off.T, label="one threshold, moved")
    ax.plot(*curves.working_point, "D", label="this model", clip_on=False)
    ax.set(xlabel="pooled recall", ylabel="pooled precision", xlim=(0, 1), ylim=(0, 1.02))
    ax.legend(loc="lower left")
    return ax


def calibration(diagnosis: Diagnosis, ax: Any) -> Any:
    """Draw the share of labels that are true against the probability that the model gave them.

    Parameters
    ----------
    diagnosis : Diagnosis
        What `labelwise.diagnose` returned.
    ax : matplotlib.axes.Axes
        Where to draw. It is also returned.

    Examples
    --------
    >>> import numpy as np
    >>> from matplotlib.figure import Figure
    >>> import labelwise as lw
    >>> X = np.random.default_rng(0).normal(size=(400, 3))
    >>> model = lw.MultilabelLogistic().fit(X[:200], X[:200] > 0)
    >>> diagnosis = lw.diagnose(model, X[200:], X[200:] > 0)
    >>> ax = lw.plots.calibration(diagnosis, Figure().subplots())
    """
    _check(diagnosis, ax)
    said, true, cells = _curves(diagnosis).calibration.T
    ax.plot([0, 1], [0, 1], ":", color="grey", label="perfect")
    standard_errors = (said * (1 - said) / cells) ** 0.5
    ax.errorbar(said, true, 2 * standard_errors, fmt="o-", label="this model, ± 2 standard errors")
    ax.set(xlabel="predicted probability", ylabel="share that is true", xlim=(0, 1), ylim=(0, 1.02))
    ax.legend(loc="upper left")
    return ax


def coverage(diagnosis: Diagnosis, ax: Any) -> Any:
    """Draw the loss that is left if the model answers only the rows that it is surest of.

    Parameters
    ----------
    diagnosis : Diagnosis
        What `labelwise.diagnose` returned.
    ax : matplotlib.axes.Axes
        Where to draw. It is also returned.

    Examples
    --------
    >>> import numpy as np
    >>> from matplotlib.figure import Figure
    >>> import labelwise as lw
    >>> X = np.random.default_rng(0).normal(size=(400, 3))
    >>> model = lw.MultilabelLogistic().fit(X[:200], X[:200] > 0)
    >>> diagnosis = lw.diagnose(model, X[200:], X[200:] > 0)
    >>> ax = lw.plots.coverage(diagnosis, Figure().subplots())
    """
    _check(diagnosis, ax)
    shares, losses = _curves(diagnosis).coverage.T
    ax.plot(100 * shares, losses)
    ax.set(xlabel="% of rows answered, the surest first", xlim=(0, 100), ylim=(0, None))
    ax.set_ylabel(f"their {visible(_curves(diagnosis).coverage_loss)} loss", parse_math=False)
    return ax


def _tick(record: Record) -> str:
    """The label with its description, cut short. A long id must leave room for the description."""
    if record.description is None:
        return visible(_cut(record.label, _TICK_CHARACTERS))
    return visible(_cut(f"{_cut(record.label, _TICK_CHARACTERS // 2)} {record.description}", _TICK_CHARACTERS))


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def _check(diagnosis: object, ax: object) -> None:
    check_type("diagnosis", diagnosis, Diagnosis, "what labelwise.diagnose returns")
    if not implements(ax, _Axis):
        raise wrong_type("ax", ax, "a Matplotlib axis, such as the second result of pyplot.subplots()")


def _curves(diagnosis: Diagnosis) -> Curves:
    if diagnosis.curves is None:
        raise InputError("This plot is for labels. For real-valued targets use loss_by_label.")
    return diagnosis.curves
