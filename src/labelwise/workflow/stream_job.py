"""What the command `stream` is asked for, and what it reports."""

from collections.abc import Sequence
from dataclasses import dataclass

from labelwise.errors import InputError, check_choice
from labelwise.losses.names import LossLike
from labelwise.models.certificate import check_delta
from labelwise.online.history import History
from labelwise.tables.formats.options import ReadOptions
from labelwise.tables.layout import Roles


@dataclass(frozen=True, kw_only=True)
class StreamJob:
    data: str
    """A path, or - for standard input."""
    roles: Roles
    options: ReadOptions
    feedback: str
    """Either "full", or "bandit" to learn from each answer's loss alone."""
    loss: LossLike | None
    """None stands for the checkpoint's, or else f1."""
    start: str | None
    """A model file to start from."""
    label_names: Sequence[str] | None
    """All the labels, for a bandit. If None they are found by reading the file once before."""
    candidates: str | None
    """For a bandit, a file of earlier rows, whose label sets start its shortlist."""
    skip_bad: bool
    out: str | None
    """Where to write the predictions."""
    curve: str | None
    """The file for a picture of the loss over time."""
    checkpoint: str | None
    every: int
    """The rows between checkpoints."""
    resume: bool
    delta: float
    seed: int

    def __post_init__(self) -> None:
        check_choice("--feedback", self.feedback, ("full", "bandit"))
        check_delta(self.delta)
        if self.candidates is not None and self.feedback != "bandit":
            raise InputError("--candidates is for a bandit. Leave it out, or add --feedback bandit.")
        if self.candidates == self.data == "-":
            raise InputError("The rows and --candidates cannot both come from standard input. Give one of them a file.")


@dataclass(frozen=True, kw_only=True)
class StreamResult:
    history: History
    loss_name: str
    label_names: list[str]
    delta: float
    finished: bool
    """False if Ctrl-C stopped it before the end."""

    @property
    def interval(self) -> tuple[float, float]:
        """Bounds on the mean expected loss so far, which hold with probability 1 - `delta`."""
        return self.history.running.interval(self.delta)

    @property
    def repeat_loss(self) -> float | None:
        """The loss of answering each row with the labels of the row before, if that is known."""
        return None if self.history.order is None else self.history.order.repeating.mean
