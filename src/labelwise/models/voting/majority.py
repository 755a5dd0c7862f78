"""`MajorityVote`."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from sklearn.base import is_regressor
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from labelwise.decisions.constants import best_constant
from labelwise.decisions.label_sets import SeenSets
from labelwise.errors import InputError, check_choice
from labelwise.features.groups import group_codes
from labelwise.models.estimator import LabelEstimator
from labelwise.models.logistic import MultilabelLogistic
from labelwise.models.per_label import PerLabel, fit_joint
from labelwise.models.voting import trees
from labelwise.models.voting.ballots import Ballots
from labelwise.models.voting.splits import Split, Splitter
from labelwise.models.wrapping import Wrapper
from labelwise.outputs.labels import Labels
from labelwise.outputs.prediction import Prediction
from labelwise.outputs.spellings import spelt_like
from labelwise.runtime import progress
from labelwise.runtime.arrays import Array, dense
from labelwise.runtime.parallel import run_tasks
from labelwise.runtime.seeds import RandomState, as_seed
from labelwise.runtime.stored import stored
from labelwise.scorers.wrapped import check_estimator, fit_on_rows, fit_or_constant, seeded
from labelwise.tables.inputs import take_rows
from labelwise.tables.partitions import is_partitioned, shuffled


@stored("model.vote")
class MajorityVote(Wrapper, LabelEstimator):
    """Copies of `estimator`, each trained on part of the rows, vote on a class or on a label vector.

    `split` is "bagging" (Larsen's: 18 ln(2n / `delta`) draws of `rho` n rows), "hanneke", "three", or a function
    `split(n, rng)` that gives lists of row numbers. `max_voters` draws that many of the lists, which is a heuristic.
    "hanneke" and "three" take the rows in order, so use `shuffle` if they are sorted. On Dask data the voters get
    disjoint random shards, one per partition or `max_voters`.

    The "plurality" `vote` abstains on a tie, and the "half" vote unless an answer has more than half the votes. Label
    vectors are voted whole, or label by label with `per_label`.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> vote = MajorityVote(DecisionTreeClassifier(), split="three").fit([[0]] * 6, list("aabbcc"))
    >>> vote.predict([[0]]).tolist(), vote.predict_or_abstain([[0]]), vote.predict_list([[0]])
    (['a'], [None], [['a', 'b', 'c']])
    """

    def __init__(
        self,
        estimator: Any,
        split: str | Splitter = "bagging",
        *,
        vote: str = "plurality",
        per_label: bool = False,
        max_voters: int | None = None,
        rho: float = 1.0,
        delta: float = 0.05,
        shuffle: bool = False,
        n_jobs: int | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.estimator = estimator
        self.split = split
        self.vote = vote
        self.per_label = per_label
        self.max_voters = max_voters
        self.rho = rho
        self.delta = delta
        self.shuffle = shuffle
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, *, groups: Any = None) -> Self:
        """`groups` is handed on to a `MultilabelClassifier`, for its folds."""
        check_estimator(self.estimator, "estimator")
        check_choice("vote", self.vote, ("plurality", "half"))
        if hasattr(self.estimator, "__sklearn_tags__") and is_regressor(self.estimator):
            raise InputError("estimator is a regressor, and real values cannot be voted on. Give a classifier.")
        self.__dict__.pop("_node_choices", None)
        seed, self.split_ = as_seed(self.random_state), None
        if is_partitioned(X):
            parts = self._training_parts(X, y, groups)
            shards = shuffled(parts, min(self.max_voters or len(parts), int(self.seen_.counts.sum())), seed)
            self.estimators_ = shards.numbered(partial(_fit_shard, self.estimator, seed)).each(lambda voter: voter)
            self.estimators_ = [voter for voter in self.estimators_ if voter is not None]
            labels = parts.first(lambda part: part[1].rows(slice(20_000)))
        else:
            labels = self._training_data(X, y)[1]
            options = {"most": self.max_voters, "rho": self.rho, "delta": self.delta, "shuffle": self.shuffle}
            self.split_ = Split.of(self.split, len(labels), seed, **options)  # type: ignore[arg-type]
            codes = None if groups is None else group_codes(groups, len(labels))
            self._remember_groups(groups)
            X = X if (rows := trees.plain_rows(self.estimator, X)) is None else rows
            tasks = ((self.estimator, X, labels, codes, self.split_, voter) for voter in range(len(self.split_)))
            self.estimators_ = run_tasks(_fit_voter, tasks, self.n_jobs)
        if isinstance(first := self.estimators_[0], LabelEstimator):
            self.loss_ = first.loss_
        self.constant_ = best_constant(self.loss_, labels, (SeenSets.of(labels) or [None])[0])
        return self

    @property
    def subsets_(self) -> list[Array]:
        """The rows that each voter was trained on."""
        check_is_fitted(self)
        if self.split_ is None:
            raise AttributeError("subsets_ does not exist after a fit on Dask data, whose rows have no numbers")
        return [self.split_.rows(voter) for voter in range(len(self.split_))]

    def predict(self, X: Any) -> Array:
        """The answer with most votes, whether or not the vote would abstain. A tie goes to the lowest."""
        if is_partitioned(X):
            return super().predict(X)
        return self._by_name(np.concatenate([self._winners(ballots) for ballots in self._ballots(X)]))

    def abstains(self, X: Any) -> Array:
        """Per row, whether the vote is undecided. With `per_label`, whether any label is tied."""
        return np.concatenate([self._undecided(ballots) for ballots in self._ballots(X)])

    def predict_or_abstain(self, X: Any) -> list[Any]:
        """Per row, the answer, or None where the vote abstains."""
        pairs = ((self._winners(ballots).tolist(), self._undecided(ballots)) for ballots in self._ballots(X))
        return [None if undecided else answer for pair in pairs for answer, undecided in zip(*pair, strict=True)]

    def predict_list(self, X: Any) -> list[list[Any]]:
        """Per row, every answer that some voter gave, the most voted first."""
        return [own.tolist() for ballots in self._ballots(X) for own in ballots.lists()]

    def _predict(self, X: Any) -> Prediction:
        """The scores are the shares of the votes for each class, or for each label."""
        ballots = self._count(X)
        if self.single_classes_ is not None:
            return self._from_probabilities(
                lambda: self._shares(ballots), lambda: self._winners(ballots)[:, None] == self.single_classes_
            )
        return self._from_probabilities(
            lambda: self._shares(ballots).clip(1e-15, 1 - 1e-15),  # scikit-learn asks for neither 0 nor 1.
            lambda: self._winners(ballots) > 0,
        )

    def _chunks(self, X: Any, width: int = 0) -> Iterator[Any]:
        """So few rows at a time that the votes on them take a fixed amount of memory."""
        check_is_fitted(self)
        return super()._chunks(
            X, len(self.estimators_) * (1 if self.classes_ is self.single_classes_ else 1 + len(self.label_names_) // 8)
        )

    def _ballots(self, X: Any) -> Iterator[Ballots]:
        return map(self._count, self._chunks(X))

    def _count(self, X: Any) -> Ballots:
        size, classes = 32, self.single_classes_
        if (
            classes is not None
            and (rows := trees.plain_rows(self.estimator, X)) is not None
            and not self.schema_.columns
        ):
            tasks = ((voter, own, rows) for voter, own in zip(self.estimators_, self._node_choices, strict=True))
            return Ballots.counted(classes, np.array(run_tasks(trees.choices, tasks, self.n_jobs)))
        batches = (self.estimators_[start : start + size] for start in range(0, len(self.estimators_), size))
        votes = (vote for batch in batches for vote in run_tasks(_ask, ((voter, X) for voter in batch), self.n_jobs))
        if classes is not None:
            return Ballots.of_classes((spelt_like(vote.ravel(), classes) for vote in votes), classes)
        width = len(self.label_names_)
        return Ballots.of_vectors((vote.reshape(-1, width) > 0 for vote in votes), width)

    @cached_property
    def _node_choices(self) -> list[Array]:
        return [trees.node_choices(voter, self.classes_) for voter in self.estimators_]

    def _shares(self, ballots: Ballots) -> Array:
        if self.single_classes_ is None:
            return np.asarray(ballots.counts @ ballots.options / ballots.n_voters)
        return np.asarray(dense(ballots.counts[:, : len(self.single_classes_)]) / ballots.n_voters)

    def _winners(self, ballots: Ballots) -> Array:
        by_label = self.per_label and self.single_classes_ is None
        return (self._shares(ballots) > 0.5).astype(np.int64) if by_label else ballots.winners()

    def _undecided(self, ballots: Ballots) -> Array:
        by_label = self.per_label and self.single_classes_ is None
        return np.asarray((self._shares(ballots) == 0.5).any(1)) if by_label else ballots.undecided(self.vote)


def _ask(voter: Any, X: Any) -> Array:
    return dense(voter.predict(X))


def _fit_voter(estimator: Any, X: Any, labels: Labels, groups: Array | None, split: Split, voter: int) -> Any:
    progress.step(f"Training voter {voter + 1} of {len(split)}")
    rows, seed, options = split.rows(voter), (split.seed + 1 + voter) % 2**32, dict[str, Any]()
    counts = np.bincount(rows)
    if counts.max() > 1 and _takes_weights_as_repeats(estimator) and not labels.unknown.nnz:
        rows = np.flatnonzero(counts)  # It takes a third less time.
        options["sample_weight"] = counts[rows]
    if isinstance(estimator, LabelEstimator) and has_fit_parameter(estimator, "groups"):
        # A row's repeats must share a fold, or it would be judged by a model that has seen it.
        options["groups"] = groups[rows] if groups is not None else rows if counts.max() > 1 else None
    return fit_on_rows(estimator, X, rows, lambda taken: _fit(estimator, taken, labels, rows, seed, options))


def _takes_weights_as_repeats(estimator: Any) -> bool:
    """Many learners tell the two apart: by `min_samples_leaf`, a sample of their own, or a scale from the rows."""
    return isinstance(estimator, MultilabelLogistic) or trees.counts_no_rows(estimator)


def _fit_shard(estimator: Any, seed: int, shard: tuple[Any, Labels], number: int) -> Any:
    return _fit(estimator, *shard, slice(None), (seed + 1 + number) % 2**32, {}) if len(shard[1]) > 1 else None


def _fit(estimator: Any, X: Any, labels: Labels, rows: Array | slice, seed: int, options: dict[str, Any]) -> Any:
    """`X` holds the voter's rows only, and `labels` all rows."""
    if isinstance(estimator, LabelEstimator):
        return seeded(estimator, seed).fit(X, labels.rows(rows), **options)
    if labels.classes is not None:
        classes = labels.classes.astype(str) if labels.classes.dtype == object else labels.classes
        return fit_or_constant(estimator, X, classes[labels.positive.indices[rows]], seed, **options)
    if (labels := labels.rows(rows)).unknown.nnz:
        return PerLabel(estimator, random_state=seed).fit(X, labels)
    Y = labels.positive.astype(np.int64).toarray()
    try:
        return fit_or_constant(estimator, X, Y if Y.shape[1] > 1 else Y[:, 0], seed, **options)
    except ValueError:  # It may be a learner of one output.
        repeats = np.arange(len(Y)).repeat(options.get("sample_weight", 1))
        return fit_joint(estimator, take_rows(X, repeats), Y[repeats], seed)
