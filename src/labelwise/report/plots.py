"""The report's plots. Each takes a diagnosis and a Matplotlib axis, and returns the axis."""

from typing import Any

from labelwise.assess.curves import Curves
from labelwise.assess.diagnosis import LEARNED, NO_SIGNAL, TOO_FEW, Diagnosis
from labelwise.errors import InputError, visible

_LOOKS = {LEARNED: ("#0072B2", ""), TOO_FEW: ("#E69F00", "///"), NO_SIGNAL: ("#CC79A7", "xxx")}
"""A hatch beside each colour, for readers who cannot tell the colours apart."""


def loss_by_label(diagnosis: Diagnosis, ax: Any, *, top: int = 15) -> Any:
    records = diagnosis.worst_first()[:top]
    for verdict, (colour, hatch) in _LOOKS.items():
        if own := [(at, 100 * record.loss_share) for at, record in enumerate(records) if record.verdict == verdict]:
            ax.barh(*zip(*own, strict=True), color=colour, hatch=hatch, edgecolor="white", label=verdict)
    names = [visible(record.label if len(record.label) <= 24 else record.label[:23] + "…") for record in records]
    ax.set_yticks(range(len(records)), names, parse_math=False)
    ax.set_ylim(len(records) - 0.4, -0.6)
    shown = f", the {len(records)} largest of {len(diagnosis):,}" if len(records) < len(diagnosis) else ""
    ax.set_xlabel(f"% of the loss{shown}")
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, columnspacing=1, borderpad=0, fontsize="small")
    return ax


def precision_recall(diagnosis: Diagnosis, ax: Any) -> Any:
    curves = _curves(diagnosis)
    ax.plot(*curves.trade_off.T, label="one threshold, moved")
    ax.plot(*curves.working_point, "D", label="this model", clip_on=False)
    ax.set(xlabel="pooled recall", ylabel="pooled precision", xlim=(0, 1), ylim=(0, 1.02))
    ax.legend(loc="lower left")
    return ax


def calibration(diagnosis: Diagnosis, ax: Any) -> Any:
    said, true, cells = _curves(diagnosis).calibration.T
    ax.plot([0, 1], [0, 1], ":", color="grey", label="perfect")
    ax.errorbar(said, true, 2 * (said * (1 - said) / cells) ** 0.5, fmt="o-", label="this model, ± 2 standard errors")
    ax.set(xlabel="predicted probability", ylabel="share that is true", xlim=(0, 1), ylim=(0, 1.02))
    ax.legend(loc="upper left")
    return ax


def coverage(diagnosis: Diagnosis, ax: Any) -> Any:
    shares, losses = _curves(diagnosis).coverage.T
    ax.plot(100 * shares, losses)
    ax.set(xlabel="% of rows answered, the surest first", xlim=(0, 100), ylim=(0, None))
    ax.set_ylabel(f"their {visible(_curves(diagnosis).coverage_loss)} loss", parse_math=False)
    return ax


def _curves(diagnosis: Diagnosis) -> Curves:
    if diagnosis.curves is None:
        raise InputError("This plot is for labels. For real-valued targets use loss_by_label.")
    return diagnosis.curves
