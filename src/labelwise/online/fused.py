"""One round of `OnlineClassifier`: score at several rates, mix, let each rule propose, and learn.

Column 2k + r of the weights is label k at rate r. Labels are 1, 0, or -1 for not known.
"""

from dataclasses import dataclass

import numpy as np

from labelwise.errors import require
from labelwise.losses.base import RowLoss
from labelwise.losses.label_sets import Costs, FBeta, Hamming, Jaccard, Subset
from labelwise.online.linear import MOST, ROWS, SLOTS, are_usable, descend, encode, forward, remember
from labelwise.online.weights import reweigh
from labelwise.runtime.arrays import Array
from labelwise.runtime.compiling import kernel
from labelwise.runtime.stored import stored

RATES = np.array([0.4, 1.8], np.float32)
_FIXED = np.array([0.65, 0.5, 0.42, 0.35, 0.29, 0.24, 0.19, 0.14, 0.09, 0.04], np.float32)
_N_LEVELS, _TILT = 2 * len(_FIXED) + 1, 0.7
N_RATES, N_RULES, N_SETS = len(RATES), _N_LEVELS + 1, 48
BY_COSTS, BY_SUBSET, BY_RATIO, BY_CALLER = range(4)
_RATE_ETA, _RATE_MEMORY, _RULE_MEMORY = 0.3, 0.995, 0.9995


@stored("online.mixture")
@dataclass
class Mixture:
    log_weights: Array
    """The rates', then the rules'."""
    labels: Array
    """2 x labels: how many rows had each, and how many knew it. A label sleeps until the first has it."""
    sets: Array
    """Common label sets x labels."""
    set_counts: Array

    def __post_init__(self) -> None:
        require(self.log_weights.shape == (N_RATES + N_RULES,) and self.set_counts.shape == (N_SETS,), "our experts")
        require(self.labels.shape == (2, self.sets.shape[1]) and self.sets.shape[:-1] == (N_SETS,), "counts per label")
        require(
            self.sets.dtype == np.int8 and {a.dtype for a in self.arrays} == {np.dtype(float), self.sets.dtype},
            "our types",
        )

    @classmethod
    def new(cls, loss: RowLoss) -> "Mixture":
        log_weights = np.zeros(N_RATES + N_RULES)
        if isinstance(loss, FBeta | Jaccard):
            log_weights[N_RATES + _N_LEVELS - 1] = 2
        else:
            plain = (
                np.mean(loss.false_alarm) / np.mean(np.add(loss.miss, loss.false_alarm))
                if isinstance(loss, Costs)
                else 0.5
            )
            log_weights[N_RATES + np.abs(_FIXED - plain).argmin()] = 0.5
        return cls(log_weights, np.zeros((2, 0)), np.zeros((N_SETS, 0), np.int8), np.zeros(N_SETS))

    @property
    def arrays(self) -> tuple[Array, ...]:
        return self.log_weights, self.labels, self.sets, self.set_counts

    def widen(self, n_labels: int) -> None:
        more = (0, 0), (0, n_labels - self.sets.shape[1])
        self.labels, self.sets = np.pad(self.labels, more), np.pad(self.sets, more)


def loss_terms(loss: RowLoss, n_labels: int) -> tuple[int, Array]:
    """How the kernel computes this loss, and each label's price of a miss, a false alarm and a hit."""
    prices = np.ones((3, n_labels), np.float32)
    if isinstance(loss, Costs | Hamming):
        prices[:2] = loss.prices(n_labels) if isinstance(loss, Costs) and n_labels else 1 / max(n_labels, 1)
        return BY_COSTS, prices
    if isinstance(loss, FBeta):
        prices[0], prices[2] = loss.beta**2, 1 + loss.beta**2
    return BY_RATIO if isinstance(loss, FBeta | Jaccard) else BY_SUBSET if isinstance(
        loss, Subset
    ) else BY_CALLER, prices


@kernel
def _believe(
    weights: Array, mixture: tuple[Array, ...], slots: Array, scaled: Array, offsets: Array
) -> tuple[Array, Array]:
    """Each column's probability, and each label's under the weights on the rates."""
    log_weights, labels = mixture[0], mixture[1]
    each, mixed, total = forward(weights, slots, scaled), np.zeros(labels.shape[1], np.float32), np.float32(0)
    for column in range(N_RATES * len(offsets)):
        each[column] += offsets[column // N_RATES]
    for column in range(len(each)):
        odds = np.float32(1) - min(max(each[column], np.float32(-14)), np.float32(14)) / np.float32(256)
        for _ in range(8):  # This power is near enough to exp, and unlike it vectorises.
            odds *= odds
        each[column] = np.float32(1) / (np.float32(1) + odds)
    for rate in range(N_RATES):
        share = np.float32(np.exp(log_weights[rate]))
        total += share
        for label in range(len(mixed)):
            each[N_RATES * label + rate] *= labels[0, label] > 0
            mixed[label] += share * each[N_RATES * label + rate]
    for label in range(len(mixed)):
        mixed[label] /= total
    return each, mixed


@kernel
def _levels(P: Array) -> Array:
    """The first rules' thresholds: the fixed ones, the same with at least one label, and the best for F1."""
    levels, top, expected, level = np.empty(_N_LEVELS, np.float32), np.float32(0), np.float32(0), np.float32(0.1)
    for p in P:
        top, expected = max(top, p * np.float32(0.999999)), expected + p
    for _ in range(4):  # The threshold rises to half the F1 that it gives.
        hits, size = np.float32(0), np.float32(1e-6)
        for p in P:
            hits, size = hits + (p if p > level else np.float32(0)), size + np.float32(p > level)
        level = max(hits / (size + expected), np.float32(0.02))
    for at in range(len(_FIXED)):
        levels[at], levels[len(_FIXED) + at] = _FIXED[at], min(_FIXED[at], top)
    levels[-1] = min(level, top)
    return levels


@kernel
def _likeliest_set(mixture: tuple[Array, ...], P: Array) -> int:
    """For the last rule: each common set's count, tilted by how much likelier than usual its labels are."""
    _, labels, sets, set_counts = mixture
    evidence, totals = np.empty(len(P), np.float32), np.full(N_SETS, -np.inf)
    for label in range(len(P)):
        base = (labels[0, label] + 0.5) / (labels[1, label] - labels[0, label] + 0.5)
        evidence[label] = np.log((P[label] + 1e-6) / (1.000001 - P[label]) / base)
    for at in range(N_SETS):
        if set_counts[at] > 0:
            score = np.float32(0)
            for label in range(len(P)):
                score += np.float32(sets[at, label]) * evidence[label]
            totals[at] = _TILT * score + np.log(set_counts[at])
    return int(totals.argmax())


@kernel
def _propose(mixture: tuple[Array, ...], P: Array, levels: Array, rule: int, choice: Array) -> None:
    likeliest = _likeliest_set(mixture, P) if rule == _N_LEVELS else -1
    for label in range(len(P)):
        choice[label] = mixture[2][likeliest, label] if rule == _N_LEVELS else P[label] > levels[rule]


@kernel
def _rule_losses(mixture: tuple[Array, ...], P: Array, levels: Array, truth: Array, kind: int, prices: Array) -> Array:
    """The common sets are worth their time only under subset loss."""
    errors, hits, losses = np.zeros(_N_LEVELS, np.float32), np.zeros(_N_LEVELS, np.float32), np.ones(N_RULES)
    lowest = min(levels[-1], levels[-2])
    for label in range(len(P)):
        if truth[label] == 1:
            for rule in range(_N_LEVELS):
                errors[rule] += prices[0, label] * np.float32(P[label] <= levels[rule])
                hits[rule] += prices[2, label] * np.float32(P[label] > levels[rule])
        elif truth[label] == 0 and P[label] > lowest:
            for rule in range(_N_LEVELS):
                errors[rule] += prices[1, label] * np.float32(P[label] > levels[rule])
    for rule in range(_N_LEVELS):
        losses[rule] = errors[rule] if kind == BY_COSTS else errors[rule] / (errors[rule] + hits[rule] + 1e-30)
        losses[rule] = np.ceil(losses[rule]) if kind == BY_SUBSET else losses[rule]
    if kind == BY_SUBSET:
        likeliest, losses[-1] = _likeliest_set(mixture, P), 0
        for label in range(len(P)):
            if truth[label] >= 0 and truth[label] != mixture[2][likeliest, label]:
                losses[-1] = 1
    return losses


@kernel
def _count_set(mixture: tuple[Array, ...], truth: Array) -> None:
    """A new set takes the place of the rarest, and the counts fade, so that the list follows a drift."""
    _, _, sets, set_counts = mixture
    found, rarest = -1, 0
    for at in range(N_SETS):
        set_counts[at] *= _RULE_MEMORY
        differences = np.int8(0)
        for label in range(len(truth)):
            differences |= sets[at, label] ^ truth[label]
        found, rarest = (
            at if differences == 0 and found < 0 else found,
            at if set_counts[at] < set_counts[rarest] else rarest,
        )
    if found < 0:
        found, set_counts[rarest] = rarest, 0
        for label in range(len(truth)):
            sets[found, label] = truth[label]
    set_counts[found] += 1


@kernel
def answer(
    linear: tuple[Array, ...], mixture: tuple[Array, ...], buckets: Array, values: Array, offsets: Array, rule: int
) -> tuple[Array, Array]:
    """The choice of one rule, or of the heaviest if `rule` is -1, and the probabilities."""
    slots, scaled = encode(linear, buckets, values, False)
    P = _believe(linear[4], mixture, slots, scaled, offsets)[1]
    choice = np.empty(len(P), np.int64)
    _propose(mixture, P, _levels(P), int(mixture[0][N_RATES:].argmax()) if rule < 0 else rule, choice)
    return choice, P


@kernel
def learn(
    linear: tuple[Array, ...], mixture: tuple[Array, ...], buckets: Array, values: Array, offsets: Array, truth: Array,
    kind: int, prices: Array, losses: Array, chosen: Array,
) -> None:  # fmt: skip
    """`chosen` gets the answer from before the update. `losses` has the rules' losses if the caller computes them."""
    log_weights, labels, weights = mixture[0], mixture[1], linear[4]
    slots, scaled = encode(linear, buckets, values, True)
    each, P = _believe(weights, mixture, slots, scaled, offsets)
    levels = _levels(P)
    _propose(mixture, P, levels, int(log_weights[N_RATES:].argmax()), chosen)
    if kind != BY_CALLER:
        losses = _rule_losses(mixture, P, levels, truth, kind, prices)
    reweigh(log_weights[N_RATES:], losses, len(P) if kind == BY_COSTS else 1.0, _RULE_MEMORY)

    errors, rates = np.zeros(len(each), np.float32), np.zeros(len(each), np.float32)
    surprise, likelihood, whole = np.zeros(N_RATES), np.ones(N_RATES), True
    for label in range(len(P)):
        whole &= truth[label] >= 0
        if truth[label] == 1 and labels[0, label] == 0:  # It wakes at the rate that it has had so far.
            weights[0, 0, N_RATES * label : N_RATES * (label + 1)] = -np.log(linear[3][ROWS] + 1.0) / scaled[0]
        for rate in range(N_RATES * (truth[label] >= 0)):
            column = N_RATES * label + rate
            errors[column], rates[column] = each[column] - truth[label], RATES[rate]
            likelihood[rate] *= 1.000001 - abs(errors[column])
            if likelihood[rate] < 1e-200:
                surprise[rate], likelihood[rate] = surprise[rate] - np.log(likelihood[rate]), 1
        labels[0, label] += truth[label] == 1
        labels[1, label] += truth[label] >= 0
    for rate in range(N_RATES):
        surprise[rate] -= np.log(likelihood[rate])
    reweigh(log_weights[:N_RATES], surprise, _RATE_ETA, _RATE_MEMORY)
    descend(weights, slots, scaled, errors, rates)
    remember(linear, buckets, values)
    if whole and kind in (BY_SUBSET, BY_CALLER):
        _count_set(mixture, truth)


@kernel
def learn_rows(
    linear: tuple[Array, ...], mixture: tuple[Array, ...], starts: Array, buckets: Array, values: Array, offsets: Array,
    truth: Array, kind: int, prices: Array, chosen: Array,
) -> int:  # fmt: skip
    """It stops before a row that may need more room, and returns how many it has learned."""
    losses, counters = np.zeros(N_RULES), linear[3]
    for row in range(len(truth)):
        first, last = starts[row], starts[row + 1]
        if min(counters[SLOTS] + last - first, counters[MOST]) > len(linear[4]):
            return row
        own = offsets[row if len(offsets) > 1 else 0]
        learn(
            linear, mixture, buckets[first:last], values[first:last], own, truth[row], kind, prices, losses, chosen[row]
        )
    return len(truth)


@kernel
def learn_plain(
    linear: tuple[Array, ...],
    mixture: tuple[Array, ...],
    buckets: Array,
    values: Array,
    y: Array,
    kind: int,
    prices: Array,
) -> bool:
    """The common case in one call. If anything needs a closer look it changes nothing, and returns False."""
    counters, truth = linear[3], np.empty(len(y), np.int8)
    for label in range(len(y)):
        if y[label] != 0 and y[label] != 1:
            return False
        truth[label] = y[label]
    if min(counters[SLOTS] + len(values), counters[MOST]) > len(linear[4]) or not are_usable(values):
        return False
    learn(
        linear,
        mixture,
        buckets,
        values,
        np.zeros(0, np.float32),
        truth,
        kind,
        prices,
        np.zeros(N_RULES),
        np.empty(len(y), np.int64),
    )
    return True
