"""`MajorityVote`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from labelwise.decisions.constants import best_constant
from labelwise.decisions.label_sets import seen_sets
from labelwise.errors import InputError, check_choice
from labelwise.features.groups import group_codes
from labelwise.models.classifier import MultilabelClassifier
from labelwise.models.estimator import LabelEstimator
from labelwise.models.foreign import is_regression
from labelwise.models.top import CELLS_FOR_A_SHORTLIST, check_full_size
from labelwise.models.voting import trees
from labelwise.models.voting.ballots import Ballots
from labelwise.models.voting.splits import Split, Splitter
from labelwise.models.voting.voters import GivenRows, fit_shard, fit_voter
from labelwise.models.weighting import optional_weights
from labelwise.models.wrapping import Wrapper
from labelwise.outputs.labels import Labels
from labelwise.outputs.prediction import Prediction, gathered, likeliest
from labelwise.outputs.spellings import spelt_like
from labelwise.runtime.arrays import Array, Matrix, dense, one_below_another
from labelwise.runtime.parallel import run_tasks
from labelwise.runtime.seeds import RandomState, as_seed
from labelwise.runtime.stored import stored
from labelwise.scorers.wrapped import check_estimator
from labelwise.tables.inputs import count_rows
from labelwise.tables.partitions import is_partitioned, shuffled

_SAMPLE_ROWS = 20_000
_VOTERS_AT_A_TIME = 32
"""Their answers are packed before the next are asked, which bounds the memory."""


class _SparseAnswer(NamedTuple):
    """What one voter says of some rows. Both are CSR, rows x labels."""

    decision: Matrix
    scores: Matrix


@stored("model.vote")
class MajorityVote(Wrapper, LabelEstimator):
    """Copies of `estimator`, each trained on part of the rows, vote on a class or on a label vector.

    Where the labels have no noise and each voter fits its rows exactly, the rows that the vote needs grow in proportion
    to the graph dimension over the error allowed, with no logarithm of that error (Asilis, Høgsgaard and Velegkas).

    A label's probability is its share of the votes. Where the voters score only shortlists, most labels get no vote, so
    the mean of the voters' probabilities counts as one more, and orders the labels that have equally many.

    Parameters
    ----------
    estimator : estimator
        A scikit-learn classifier, or one of ours.
    split : str or callable, default "bagging"
        Which rows each voter gets. "bagging" makes 18 ln(2n / `delta`) draws of `rho` n rows with replacement (Larsen).
        "hanneke" makes about n ** 0.79 overlapping parts, and "three" makes three disjoint ones. A function
        `split(n, rng)` gives lists of row numbers. On Dask data the voters get disjoint random shards instead, one per
        partition or `max_voters`.
    vote : str, default "plurality"
        When the vote abstains: "plurality" on a tie, and "half" unless an answer has more than half of the votes.
    per_label : bool, default False
        Vote on each label by itself, and not on whole label vectors.
    max_voters : int, optional
        Draw only so many of the split's lists. That saves time, but the theorem no longer applies.
    rho : float, default 1.0
        For bagging: the size of each draw, as a share of the rows, from 0.02 to 1.
    delta : float, default 0.05
        For bagging: the chance of failure that the number of voters is set for.
    shuffle : bool, default False
        "hanneke" and "three" take the rows in order, so shuffle them if they are sorted.
    n_jobs : int, optional
        The number of voters that are trained or asked at a time; -1 for one per core.
    random_state : int, default 0
        Seeds the split, and each voter whose own `random_state` is None.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from labelwise import MajorityVote
    >>> vote = MajorityVote(DecisionTreeClassifier(), split="three").fit([[0]] * 6, list("aabbcc"))
    >>> vote.predict([[0]]).tolist(), vote.predict_or_abstain([[0]]), vote.predict_list([[0]])
    (['a'], [None], [['a', 'b', 'c']])
    """

    split_: Split | None
    """The voters' rows; None after a fit on Dask data."""
    estimators_: list[Any]
    """The voters."""
    constant_: Array
    """The best answer that ignores the features."""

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

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Train the voters.

        Parameters
        ----------
        X : any form of rows that the estimator takes, or Dask data
            One row per example.
        y : array or frame of shape (rows, labels), list of sets of names, or array of shape (rows,)
            Which labels each row has. A 1-D `y` gives each row one class.
        sample_weight : array of shape (rows,), optional
            How much each row counts. Rows of weight 0 are left out before the split, and each voter is handed the
            weights of its rows, which it must take. Dask data takes none.
        groups : array of shape (rows,), optional
            It is handed on to a `MultilabelClassifier`, for its folds.
        """
        check_estimator(self.estimator, "estimator")
        check_choice("vote", self.vote, ("plurality", "half"))
        if is_regression(self.estimator):
            raise InputError("estimator is a regressor, and real values cannot be voted on. Give a classifier.")
        if isinstance(self.estimator, MultilabelClassifier) and self.estimator.hierarchy is not None:
            raise InputError("The shares of a vote do not follow a hierarchy. Leave out the vote, or the hierarchy.")
        self.__dict__.pop("_node_choices", None)  # They were those of the last fit.
        seed = as_seed(self.random_state)
        fit_voters = self._fit_on_shards if is_partitioned(X) else self._fit_on_subsets
        labels = fit_voters(X, y, sample_weight, groups, seed)
        first = self.estimators_[0]
        if isinstance(first, LabelEstimator):
            self._take_labels_of(first)
            labels = labels.with_names(first.label_names_)
        weights = optional_weights(sample_weight, len(labels))
        seen = seen_sets(labels, weights)
        self.constant_ = best_constant(self.loss_, labels, seen, on_shortlist=self._shortlists, weights=weights)
        return self

    def _take_labels_of(self, voter: LabelEstimator) -> None:
        """Take its loss and its labels. After those of the rows, it may have some that only a description names."""
        self.loss_ = voter.loss_
        n_added = len(voter.label_names_) - len(self.label_names_)
        if n_added > 0:
            self.label_names_ = voter.label_names_
            self.single_classes_ = voter.single_classes_
            self.label_counts_ = None if self.label_counts_ is None else np.pad(self.label_counts_, (0, n_added))

    def _fit_on_subsets(self, X: Any, y: Any, sample_weight: Any, groups: Any, seed: int) -> Labels:
        """Train a voter on each list of the split, and give the labels of all the rows."""
        _, labels = self._training_data(X, y, sample_weight)
        weights = optional_weights(sample_weight, len(labels))
        counted = None if weights is None or weights.all() else np.flatnonzero(weights)
        n_rows = len(labels if counted is None else counted)
        split = Split.of(
            self.split, n_rows, seed, most=self.max_voters, rho=self.rho, delta=self.delta, shuffle=self.shuffle
        )
        split = replace(split, counted=counted)
        self.split_ = split
        codes = None if groups is None else group_codes(groups, len(labels))
        self._remember_groups(groups)
        tree_rows = trees.plain_rows(self.estimator, X)
        rows = X if tree_rows is None else tree_rows
        given = GivenRows(X=rows, labels=labels, weights=weights, groups=codes)
        tasks = ((self.estimator, given, split, voter) for voter in range(len(split)))
        self.estimators_ = run_tasks(fit_voter, tasks, self.n_jobs)
        return labels

    def _fit_on_shards(self, X: Any, y: Any, sample_weight: Any, groups: Any, seed: int) -> Labels:
        """Train a voter on each random shard of Dask data, and give the labels of a sample of the rows."""
        parts = self._training_parts(X, y, sample_weight=sample_weight, groups=groups)
        self.split_ = None
        n_rows = int(self.seen_.counts.sum())
        shards = shuffled(parts, min(self.max_voters or len(parts), n_rows), seed)
        voters = shards.numbered(partial(fit_shard, self.estimator, seed)).each(lambda voter: voter)
        self.estimators_ = [voter for voter in voters if voter is not None]
        sample: Labels = parts.first(lambda part: part[1].rows(slice(_SAMPLE_ROWS)))
        return sample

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
        winners = [self._winners(ballots) for ballots in self._ballots(X)]
        if self.single_classes_ is not None:
            return self._by_name(np.concatenate(winners))
        return self._by_name(self._in_full(one_below_another(winners), "predict", "predict_labels or predict_top"))

    def abstains(self, X: Any) -> Array:
        """Per row, whether the vote is undecided. With `per_label`, whether any label is tied."""
        return np.concatenate([self._undecided(ballots) for ballots in self._ballots(X)])

    def predict_or_abstain(self, X: Any) -> list[Any]:
        """Per row, the answer, or None where the vote abstains."""
        answers: list[Any] = []
        for ballots in self._ballots_in_full(X, "predict_or_abstain"):
            pairs = zip(dense(self._winners(ballots)).tolist(), self._undecided(ballots), strict=True)
            answers += [None if undecided else winner for winner, undecided in pairs]
        return answers

    def predict_list(self, X: Any) -> list[list[Any]]:
        """Per row, every answer that some voter gave, the most voted first."""
        return [answers.tolist() for ballots in self._ballots_in_full(X, "predict_list") for answers in ballots.lists()]

    @property
    def _shortlists(self) -> bool:
        return any(isinstance(voter, LabelEstimator) and voter._shortlists for voter in self.estimators_)

    @property
    def _descriptions(self) -> Mapping[str, str]:
        first = self.estimators_[0]
        return first._descriptions if isinstance(first, LabelEstimator) else {}

    def _predict(self, X: Any) -> Prediction:
        """The scores are the shares of the votes for each class, or for each label."""
        if self._shortlists:
            return self._predict_shortlists(X)
        ballots = self._count(X)
        if self.single_classes_ is not None:
            return self._from_probabilities(
                lambda: self._shares(ballots), lambda: self._winners(ballots)[:, None] == self.single_classes_
            )
        return self._from_probabilities(
            lambda: self._shares(ballots).clip(1e-15, 1 - 1e-15),  # scikit-learn asks for neither 0 nor 1.
            lambda: self._winners(ballots) > 0,
        )

    def _predict_shortlists(self, X: Any) -> Prediction:
        """The voters' mean probability counts as one more vote. It is at most 1, so it only breaks ties."""
        answers = self._sparse_answers(X)
        n_voters = len(answers)
        weighted = (answer.decision + answer.scores / n_voters for answer in answers)
        scores = sum(weighted, start=sparse.csr_array(answers[0].decision.shape)) / (n_voters + 1)
        ballots = self._count_sparse(answers)
        if self.single_classes_ is not None:
            return self._from_probabilities(lambda: scores, lambda: likeliest(ballots.counts))
        return self._from_probabilities(lambda: scores, lambda: self._winners(ballots) > 0)

    def _sparse_answers(self, X: Any) -> list[_SparseAnswer]:
        """Each voter's decision and scores, as CSR. The voters must be ours, whose columns are the vote's."""
        answers: list[_SparseAnswer] = run_tasks(_ask_sparsely, ((voter, X) for voter in self.estimators_), self.n_jobs)
        return answers

    def _count_sparse(self, answers: list[_SparseAnswer]) -> Ballots:
        votes = [answer.decision for answer in answers]
        if self.single_classes_ is None:
            return Ballots.of_sparse_vectors(votes)
        return Ballots.counted(self.single_classes_, np.array([vote.indices for vote in votes]))

    def _cells_per_row(self) -> int:
        """Each voter's answer takes a cell for a class, or one for every 8 labels, which are packed as bits."""
        if self._shortlists:
            return len(self.estimators_) * CELLS_FOR_A_SHORTLIST
        cells_per_vote = 1 if self.single_classes_ is not None else 1 + len(self.label_names_) // 8
        return max(len(self.estimators_) * cells_per_vote, len(self.label_names_))

    def _ballots(self, X: Any) -> Iterator[Ballots]:
        """The counted votes on each chunk of the rows."""
        return map(self._count, self._chunks(X))

    def _ballots_in_full(self, X: Any, method: str) -> Iterator[Ballots]:
        """As `_ballots`, for a method that lists every label of every row."""
        check_is_fitted(self)
        if self._shortlists and self.single_classes_ is None:
            check_full_size(method, (count_rows(X), len(self.label_names_)), "predict_labels and abstains")
        return self._ballots(X)

    def _count(self, X: Any) -> Ballots:
        """Ask every voter about these rows, and count the answers."""
        classes = self.single_classes_
        # Classes that only a description names are out of order, so they are counted by their columns.
        if self._shortlists or (classes is not None and self._descriptions):
            return self._count_sparse(self._sparse_answers(X))
        if classes is None:
            n_labels = len(self.label_names_)
            return Ballots.of_vectors((vote.reshape(-1, n_labels) > 0 for vote in self._votes(X)), n_labels)
        # Plain trees are walked directly, which is faster. It would skip their check of named columns.
        tree_rows = None if self.schema_.columns else trees.plain_rows(self.estimator, X)
        if tree_rows is None:
            return Ballots.of_classes((spelt_like(vote.ravel(), classes) for vote in self._votes(X)), classes)
        tasks = ((voter, nodes, tree_rows) for voter, nodes in zip(self.estimators_, self._node_choices, strict=True))
        return Ballots.counted(classes, np.array(run_tasks(trees.choices, tasks, self.n_jobs)))

    def _votes(self, X: Any) -> Iterator[Array]:
        """Each voter's answers for these rows."""
        for start in range(0, len(self.estimators_), _VOTERS_AT_A_TIME):
            voters = self.estimators_[start : start + _VOTERS_AT_A_TIME]
            yield from run_tasks(_ask, ((voter, X) for voter in voters), self.n_jobs)

    @cached_property
    def _node_choices(self) -> list[Array]:
        """Where the voters are plain trees: for each, the class that each of its nodes answers."""
        return [trees.node_choices(voter, self.classes_) for voter in self.estimators_]

    @property
    def _votes_by_label(self) -> bool:
        return self.per_label and self.single_classes_ is None

    def _shares(self, ballots: Ballots) -> Matrix:
        """Rows x labels: the share of the voters that chose each label or class."""
        if self.single_classes_ is None:
            return ballots.by_label / ballots.n_voters
        return np.asarray(dense(ballots.counts[:, : len(self.single_classes_)]) / ballots.n_voters)

    def _winners(self, ballots: Ballots) -> Matrix:
        if self._votes_by_label:
            return (2 * ballots.by_label > ballots.n_voters).astype(np.int64)
        return ballots.winners()

    def _undecided(self, ballots: Ballots) -> Array:
        if self._votes_by_label:
            return np.asarray((2 * ballots.by_label == ballots.n_voters).sum(1) > 0)
        return ballots.undecided(self.vote)


def _ask(voter: Any, X: Any) -> Array:
    return dense(voter.predict(X))


def _ask_sparsely(voter: LabelEstimator, X: Any) -> _SparseAnswer:
    answer = gathered(voter._predictions(X), with_scores=True)
    return _SparseAnswer(sparse.csr_array(answer.decision), sparse.csr_array(answer.scores))
