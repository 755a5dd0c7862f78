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
    skipped: int = 0
    running: RunningLoss = field(default_factory=RunningLoss)
    curve: tuple[RunningLoss, ...] = ()
    """The running loss after every `stride` scored rows. The stride doubles whenever the points get too many."""
    stride: int = 10
    digest: tuple[int, int] = (0, 0)
    """Of the features so far."""
    written: int | None = None
    """The bytes of predictions that were on disk at the checkpoint."""
    label_digest: int | None = None
    """Of the labels so far. This and the rest are None in format 1."""
    written_digest: int | None = None
    order: Order | None = None

    @classmethod
    def new(cls) -> "History":
        return cls(label_digest=0, written_digest=0, order=Order())

    @property
    def read(self) -> int:
        return self.rows + self.skipped

    def after(self, losses: Array) -> "History":
        running, curve, stride = self.running, list(self.curve), self.stride
        while len(losses):
            room = stride - running.n % stride
            running, losses = running.after(losses[:room]), losses[room:]
            if running.n % stride == 0:
                curve.append(running)
            if len(curve) == _MOST_POINTS:
                curve, stride = curve[1::2], 2 * stride
        return replace(self, running=running, curve=tuple(curve), stride=stride)

    def points(self) -> list[RunningLoss]:
        return [*self.curve, *[self.running] * (self.running.n % self.stride > 0)]
