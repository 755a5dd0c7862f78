"""One round of `OnlineClassifier`, compiled: score the row, let the leading rule answer, and learn from the truth.

Each label has one logistic regression per learning rate: output `N_RATES * label + rate` of the linear model.
Exponential weights mix their probabilities, and also pick the rule. A label sleeps, with probability 0, until a row has
had it. True labels are 1, 0 or `UNKNOWN`. A row's `offsets` are log odds that are added to its first labels' own.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from labelwise.online.borrowing import borrowed
from labelwise.online.feature_stats import FeatureTable, remember
from labelwise.online.inputs import UNKNOWN
from labelwise.online.linear import WEIGHT, Linear, LinearArrays, descend, forward, has_room, unpack
from labelwise.online.mixture import LEARNING_RATES, N_RATES, Mixture, MixtureArrays
from labelwise.online.rows import Row, are_usable
from labelwise.online.rule_losses import ADDITIVE, ALL_OR_NOTHING, OTHER, KernelLoss, rule_losses
from labelwise.online.rules import apply_rule, rule_thresholds
from labelwise.online.scaling import INTERCEPT_INPUT, scale_row
from labelwise.online.seen_labels import SeenLabels, count_labels, count_set
from labelwise.online.weights import reweigh
from labelwise.runtime.arrays import Array
from labelwise.runtime.compiling import kernel

LEADING_RULE = -1
"""In place of a rule's number: the rule with the most weight."""
_RATE_ETA = 0.3
_RATE_MEMORY = 0.995
_RULE_MEMORY = 0.9995

PackedState: TypeAlias = tuple[LinearArrays, MixtureArrays, int, Array]
"""A `State` as it comes from Python. Numba takes plain tuples several microseconds sooner than named ones."""


class State(NamedTuple):
    """All that a round reads and changes."""

    features: FeatureTable
    weights: Array
    rate_log_weights: Array
    rule_log_weights: Array
    seen: SeenLabels
    loss: KernelLoss


class Lesson(NamedTuple):
    """Rows to learn from. The first three fields are those of `Rows`."""

    starts: Array
    buckets: Array
    values: Array
    offsets: Array
    truth: Array
    weights_left: Array
    """How much of each row's weight is still to be learned. The kernel counts it down."""
    given_losses: Array
    """If the loss's form is `OTHER` there is only one row, and these are the rules' losses on it."""


def packed_state(linear: Linear, mixture: Mixture, loss: KernelLoss) -> PackedState:
    return linear.arrays, mixture.arrays, loss.form, loss.prices


@kernel
def _unpacked(packed: PackedState) -> State:
    linear_arrays, mixture_arrays, loss_form, prices = packed
    features, weights = unpack(linear_arrays)
    log_weights, label_counts, sets, set_counts = mixture_arrays
    return State(
        features=features,
        weights=weights,
        rate_log_weights=borrowed(log_weights)[:N_RATES],
        rule_log_weights=borrowed(log_weights)[N_RATES:],
        seen=SeenLabels(
            n_present=borrowed(label_counts)[0],
            n_known=borrowed(label_counts)[1],
            sets=borrowed(sets),
            set_counts=borrowed(set_counts),
        ),
        loss=KernelLoss(loss_form, borrowed(prices)),
    )


@kernel
def choose(packed: PackedState, buckets: Array, values: Array, offsets: Array, rule: int) -> Array | None:
    """A rule's 0/1 for each label of one row. None if a value is not usable."""
    if not are_usable(values):
        return None
    state = _unpacked(packed)
    if rule == LEADING_RULE:
        rule = int(state.rule_log_weights.argmax())
    probabilities = _probabilities(state, Row(buckets, values), offsets)
    chosen = np.empty(len(probabilities), np.int64)
    apply_rule(rule, probabilities, rule_thresholds(probabilities), state.seen, chosen)
    return chosen


@kernel
def estimate(packed: PackedState, buckets: Array, values: Array, offsets: Array) -> Array | None:
    """Each label's probability for one row, as float32. None if a value is not usable."""
    if not are_usable(values):
        return None
    return _probabilities(_unpacked(packed), Row(buckets, values), offsets)


@kernel
def answer_rows(
    packed: PackedState, starts: Array, buckets: Array, values: Array, offsets: Array
) -> tuple[Array, Array]:
    """Rows x labels of the leading rule's choices, and of probabilities, for `Rows` whose values are usable."""
    state = _unpacked(packed)
    rule = int(state.rule_log_weights.argmax())
    chosen = np.empty((len(starts) - 1, len(state.seen.n_present)), np.bool_)
    probabilities = np.empty(chosen.shape)
    for at in range(len(chosen)):
        row = Row(buckets[starts[at] : starts[at + 1]], values[starts[at] : starts[at + 1]])
        of_row = _probabilities(state, row, offsets[at])
        apply_rule(rule, of_row, rule_thresholds(of_row), state.seen, chosen[at])
        for label in range(len(of_row)):
            probabilities[at, label] = of_row[label]
    return chosen, probabilities


@kernel
def _probabilities(state: State, row: Row, offsets: Array) -> Array:
    """Each label's probability for a row. Nothing is changed."""
    scaled = scale_row(state.features, row, allocate=False)
    by_output = _output_probabilities(forward(state.weights, scaled), offsets, state.seen.n_present)
    return _mixed(by_output, state.rate_log_weights)


@kernel
def learn_rows(packed: PackedState, lesson: Lesson, chosen: Array) -> int:
    """Learn rows in order, and return how many: it stops before a row that may need more room.

    A row is learned once for each whole unit of its weight, and then in part for what is left. Each row of `chosen`
    gets the answer from just before that row was last learned.
    """
    state = _unpacked(packed)
    for at in range(len(lesson.truth)):
        start, stop = lesson.starts[at], lesson.starts[at + 1]
        row = Row(lesson.buckets[start:stop], lesson.values[start:stop])
        while lesson.weights_left[at] > 0:
            if not has_room(state.features, stop - start):
                return at
            share = min(lesson.weights_left[at], 1.0)
            _learn(state, row, lesson.offsets[at], lesson.truth[at], share, lesson.given_losses, chosen[at])
            lesson.weights_left[at] -= share
            if state.loss.form == OTHER and lesson.weights_left[at] > 0:  # The given losses are now out of date.
                return at
    return len(lesson.truth)


@kernel
def try_to_learn(packed: PackedState, buckets: Array, values: Array, y: Array) -> bool:
    """Learn a row that has no offsets, and a 0 or 1 in `y` for every label. This common case takes just one call.

    If anything needs a closer look it changes nothing, and returns False.
    """
    state = _unpacked(packed)
    if len(y) == 0 or len(y) != len(state.seen.n_present) or state.loss.form == OTHER:
        return False
    if not has_room(state.features, len(values)) or not are_usable(values):
        return False
    truth = np.empty(len(y), np.int8)
    for label in range(len(y)):
        if y[label] != 0 and y[label] != 1:
            return False
        truth[label] = y[label]
    _learn(
        state,
        Row(buckets, values),
        offsets=np.empty(0, np.float32),
        truth=truth,
        share=1.0,
        given_losses=np.empty(0),
        chosen=np.empty(len(y), np.int64),
    )
    return True


@kernel
def _learn(
    state: State, row: Row, offsets: Array, truth: Array, share: float, given_losses: Array, chosen: Array
) -> None:
    """Fill `chosen` with the answer to a row, and then learn from its `truth`, as from this `share` of a row."""
    scaled = scale_row(state.features, row, allocate=True)
    by_output = _output_probabilities(forward(state.weights, scaled), offsets, state.seen.n_present)
    probabilities = _mixed(by_output, state.rate_log_weights)
    thresholds = rule_thresholds(probabilities)
    apply_rule(int(state.rule_log_weights.argmax()), probabilities, thresholds, state.seen, chosen)

    if state.loss.form == OTHER:
        losses = given_losses
    else:
        losses = rule_losses(state.loss, probabilities, thresholds, state.seen, truth)
    rule_eta = len(truth) if state.loss.form == ADDITIVE else 1.0  # An additive loss is a mean over the labels.
    reweigh(state.rule_log_weights, losses, share * rule_eta, _RULE_MEMORY)

    errors, rates = _errors_and_rates(by_output, truth, state.weights.shape[2])
    reweigh(state.rate_log_weights, _log_losses(errors, truth), share * _RATE_ETA, _RATE_MEMORY)
    _wake_new_labels(state.weights, truth, state.seen.n_present, state.features.counters[0].n_rows)
    if share < 1:  # So AdaGrad's step and its squared gradient both shrink to that share.
        root = np.float32(np.sqrt(share))
        for output in range(len(errors)):
            errors[output] *= root
            rates[output] *= root
    descend(state.weights, scaled, errors, rates)

    remember(state.features, row)
    count_labels(state.seen, truth, share)
    if state.loss.form in (ALL_OR_NOTHING, OTHER):
        count_set(state.seen, truth, share)


@kernel
def _output_probabilities(log_odds: Array, offsets: Array, n_present: Array) -> Array:
    """The probability of each label at each rate, written over the linear model's `log_odds`."""
    for output in range(N_RATES * len(offsets)):
        log_odds[output] += offsets[output // N_RATES]
    probabilities = log_odds
    for output in range(len(log_odds)):
        # (1 - x / 256) ** 256 is near enough to exp(-x), and unlike exp it vectorises.
        odds_against = np.float32(1) - min(max(log_odds[output], np.float32(-14)), np.float32(14)) / np.float32(256)
        for _ in range(8):
            odds_against *= odds_against
        probabilities[output] = np.float32(1) / (np.float32(1) + odds_against)
    for label in range(len(n_present)):
        if n_present[label] == 0:
            for rate in range(N_RATES):
                probabilities[N_RATES * label + rate] = 0
    return probabilities[: N_RATES * len(n_present)]


@kernel
def _mixed(by_output: Array, rate_log_weights: Array) -> Array:
    """Each label's probability: the weighted mean of its probabilities at each rate."""
    probabilities = np.zeros(len(by_output) // N_RATES, np.float32)
    total_weight = np.float32(0)
    for rate in range(N_RATES):
        weight = np.float32(np.exp(rate_log_weights[rate]))
        total_weight += weight
        for label in range(len(probabilities)):
            probabilities[label] += weight * by_output[N_RATES * label + rate]
    for label in range(len(probabilities)):
        probabilities[label] /= total_weight
    return probabilities


@kernel
def _errors_and_rates(by_output: Array, truth: Array, n_outputs: int) -> tuple[Array, Array]:
    """Each output's gradient of the log loss, and its learning rate. Both are 0 where the label is not known."""
    errors = np.zeros(n_outputs, np.float32)
    rates = np.zeros(n_outputs, np.float32)
    for label in range(len(truth)):
        if truth[label] != UNKNOWN:
            for rate in range(N_RATES):
                output = N_RATES * label + rate
                errors[output] = by_output[output] - truth[label]
                rates[output] = LEARNING_RATES[rate]
    return errors, rates


@kernel
def _log_losses(errors: Array, truth: Array) -> Array:
    """Each rate's log loss, summed over the known labels."""
    log_losses = np.zeros(N_RATES)
    for rate in range(N_RATES):
        likelihood = 1.0  # Logarithms are slow, so one is taken only when this product nears underflow.
        for label in range(len(truth)):
            if truth[label] != UNKNOWN:
                likelihood *= 1.000001 - abs(errors[N_RATES * label + rate])
                if likelihood < 1e-200:
                    log_losses[rate] -= np.log(likelihood)
                    likelihood = 1.0
        log_losses[rate] -= np.log(likelihood)
    return log_losses


@kernel
def _wake_new_labels(weights: Array, truth: Array, n_present: Array, n_rows: int) -> None:
    """Set the intercepts of each label that this row is the first to have, to odds of one in all the rows so far."""
    for label in range(len(truth)):
        if truth[label] == 1 and n_present[label] == 0:
            for rate in range(N_RATES):
                weights[0, WEIGHT, N_RATES * label + rate] = -np.log(n_rows + 1.0) / np.float32(INTERCEPT_INPUT)
