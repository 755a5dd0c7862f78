"""How far a stream has got, and its loss on the way, in a fixed amount of memory."""

from dataclasses import dataclass, field, replace

from labelwise.bounds.sequence import RunningLoss
from labelwise.online.order import Order
from labelwise.runtime.arrays import Array
from labelwise.runtime.stored import stored

_MOST_POINTS = 200


@stored("online.history")
@dataclass(frozen=True)
class History:
    rows: int = 0
    """The rows that were answered, with labels or without."""
    skipped: int = 0
    """The malformed rows that were passed over."""
    running: RunningLoss = field(default_factory=RunningLoss)
    """The loss on the rows that had a known label."""
    curve: tuple[RunningLoss, ...] = ()
    """The running loss after every `stride` scored rows. The stride doubles whenever the points get too many."""
    stride: int = 10
    digest: tuple[int, int] = (0, 0)
    """Checksums of the buckets and of the values of the rows so far, by which a resumed stream is recognised."""
    written: int | None = None
    """The bytes of predictions that were on disk at the checkpoint. None if there is no such file."""
    label_digest: int | None = None
    """A checksum of the labels so far. This and the fields below are None in format 1."""
    written_digest: int | None = None
    """A checksum of the `written` bytes."""
    order: Order | None = None

    @classmethod
    def new(cls) -> "History":
        return cls(label_digest=0, written_digest=0, order=Order())

    @property
    def n_read(self) -> int:
        return self.rows + self.skipped

    @property
    def counts_gap_rows(self) -> bool:
        """Whether a row with nothing in any cell is among its `rows`. Format 1 dropped those."""
        return self.label_digest is not None

    def after(self, losses: Array) -> "History":
        """The history with these losses, of the next scored rows, added to its running loss and its curve."""
        running = self.running
        curve = list(self.curve)
        stride = self.stride
        while len(losses):
            n_to_next_point = stride - running.n % stride
            running = running.after(losses[:n_to_next_point])
            losses = losses[n_to_next_point:]
            if running.n % stride == 0:
                curve.append(running)
            if len(curve) == _MOST_POINTS:
                curve = curve[1::2]
                stride *= 2
        return replace(self, running=running, curve=tuple(curve), stride=stride)

    def points(self) -> list[RunningLoss]:
        """The curve, up to the latest scored row."""
        if self.running.n % self.stride == 0:
            return list(self.curve)
        return [*self.curve, self.running]
