"""Train the second stage on the first's out-of-fold shortlists, and score those rows honestly."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from labelwise.features.texts import mean_bytes
from labelwise.outputs.matrices import cells_at
from labelwise.outputs.scores import Scores
from labelwise.runtime import progress
from labelwise.runtime.arrays import Array
from labelwise.runtime.parallel import run_tasks
from labelwise.runtime.seeds import coins
from labelwise.scorers.boosting.fitting import boosted
from labelwise.scorers.boosting.trees import BoostedTrees
from labelwise.scorers.second_stage.cues import CueReader
from labelwise.scorers.second_stage.facts import LabelFacts, Mentions, NameHabits
from labelwise.scorers.second_stage.names import Names
from labelwise.scorers.second_stage.scorer import SecondStage, chunks
from labelwise.scorers.training import Training
from labelwise.scorers.tree.growing import TreeRows

_SETTINGS = {
    "objective": "binary",
    "num_leaves": 15,
    "learning_rate": 0.1,
    "min_data_in_leaf": 50,
    "lambda_l2": 10,
    "feature_fraction": 0.7,
    "max_bin": 63,
}
_MOST_ROUNDS = 200
_LEAST_ROUNDS = 40
_HITS_A_ROUND = 25
"""With few true labels among the examples there are fewer rounds, as more would fit noise."""
_LEAST_HITS = 20
"""Each half of the examples needs this many true labels, and as many false ones."""
_MOST_CANDIDATES = 2_000_000
"""The examples are drawn from this many candidates at most. More were found to add next to nothing."""
_HALVING_PLACE = 3
"""A false candidate in the first place is always an example, and one this many places later half the time."""
_FEW_CANDIDATES = 400_000
"""With fewer, those chances rise in proportion."""
_SAMPLED_BYTES = 10_000_000
"""How much text is read to see which of the names' terms are common."""


class Tried(NamedTuple):
    scores: Scores
    """For the judged rows, each from boosted trees that did not see it, on cues from rows outside its fold."""
    finish: Callable[[], SecondStage]


class _Examples(NamedTuple):
    """A sample of the candidates whose labels are known."""

    cues: Array
    are_true: Array
    weights: Array
    """They undo the sample's bias."""
    halves: Array

    def only(self, which: Array) -> "_Examples":
        return _Examples(*(part[which] for part in self))


def tried_second_stage(training: Training, rows: TreeRows, first: Scores) -> Tried | None:
    """`first` has the judged rows' out-of-fold shortlists. None if they hold too little to learn from."""
    reader_of = _reader_maker(training, rows)
    folds = training.folds[training.judged]
    readers = {fold: reader_of(training.folds != fold) for fold in np.unique(folds).tolist()}
    halves = _halves(training)
    examples = _Examples(*map(np.concatenate, zip(*_sampled(training, first, readers, halves), strict=True)))
    if np.bincount(2 * examples.halves + examples.are_true, minlength=4).min() < _LEAST_HITS:
        return None

    n_rounds = int(np.clip(examples.are_true.sum() // _HITS_A_ROUND, _LEAST_ROUNDS, _MOST_ROUNDS))
    meter = progress.Meter("Trying the second stage", 2 * n_rounds)
    tasks = ((examples.only(examples.halves != half), n_rounds, training.seed, meter) for half in (0, 1))
    trees_without = run_tasks(_boosted, tasks, training.n_jobs)
    progress.step("Reranking the held-out rows")
    parts = []
    positions = []
    for fold, reader in readers.items():
        for half in np.unique(halves[folds == fold]):
            part = np.flatnonzero((folds == fold) & (halves == half))
            features = training.features.rows(training.judged[part])
            parts.append(SecondStage(reader, trees_without[half]).reranked(features, first.rows(part)))
            positions.append(part)

    def finish() -> SecondStage:
        trees = _boosted(examples, n_rounds, training.seed, progress.Meter("Training the second stage", n_rounds))
        return SecondStage(reader_of(np.ones(len(training), bool)), trees)

    return Tried(Scores.stacked(parts).rows(np.argsort(np.concatenate(positions))), finish)


def _reader_maker(training: Training, rows: TreeRows) -> Callable[[Array], CueReader]:
    """A function from a mark for each training row to a reader that knows the labels of the marked rows alone.

    Rows that were made from descriptions never count.
    """
    given = slice(training.n_given)
    is_given = np.arange(len(training)) < training.n_given

    def facts_of(trains: Array) -> LabelFacts:
        progress.step("Measuring the labels for the second stage")
        return LabelFacts.of(rows.X, rows.reweighted(trains & is_given).weighted_positive)

    if training.descriptions is None or training.features.texts is None:
        return lambda trains: CueReader(facts_of(trains))
    texts = training.features.texts[given]
    labels = training.labels.rows(given)
    names = Names.fit(training.descriptions, texts.gather_every(1 + len(texts) * mean_bytes(texts) // _SAMPLED_BYTES))
    mentions = Mentions.of(names, texts, labels)
    return lambda trains: CueReader(
        facts_of(trains), names, NameHabits.of(mentions, labels, (training.row_weights * trains)[given])
    )


def _halves(training: Training) -> Array:
    """0 or 1 for each judged row. A group stays in one half."""
    units = training.judged if training.groups is None else training.groups[training.judged]
    distinct, unit_of_row = np.unique(units, return_inverse=True)
    return np.asarray(coins(training.seed, "second stage halves").permutation(len(distinct))[unit_of_row] % 2)


def _sampled(training: Training, first: Scores, readers: Mapping[int, CueReader], halves: Array) -> Iterator[_Examples]:
    """The examples, a chunk at a time: every true candidate, and a share of the false that falls with their place."""
    width = first.values.shape[1]
    judged = training.judged[: _MOST_CANDIDATES // width]
    meter = progress.Meter("Reading the cues for the second stage", len(judged))
    rng = coins(training.seed, "second stage examples")
    generosity = max(_FEW_CANDIDATES / (len(judged) * width), 1)
    chances_if_false = np.minimum(generosity / (1 + np.arange(width) / _HALVING_PLACE), 1)
    for fold, reader in readers.items():
        in_fold = np.flatnonzero(training.folds[judged] == fold)
        for chunk in chunks(training.features.rows(judged[in_fold]), first):
            part = in_fold[chunk]
            labels, cues = reader.candidates(training.features.rows(judged[part]), first.rows(part))
            truth = training.labels.rows(judged[part])
            are_true = cells_at(truth.positive, labels)
            chances = np.where(are_true, 1, chances_if_false)
            kept = (rng.random(labels.shape) < chances) & ~cells_at(truth.unknown, labels)
            yield _Examples(cues[kept], are_true[kept], 1 / chances[kept], np.repeat(halves[part], kept.sum(1)))
            meter.advance(len(part))


def _boosted(examples: _Examples, n_rounds: int, seed: int, meter: progress.Meter) -> BoostedTrees:
    return boosted(
        examples.cues,
        examples.are_true,
        _SETTINGS,
        n_rounds=n_rounds,
        seed=seed,
        weights=examples.weights,
        after_round=partial(meter.advance, 1),
    )
