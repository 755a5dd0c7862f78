"""`LabelTree`: the tree of labels as an estimator."""

from functools import partial
from typing import Any, Self

from labelwise.errors import require
from labelwise.models.on_matrices import MatrixEstimator
from labelwise.outputs.prediction import Prediction
from labelwise.runtime import progress
from labelwise.runtime.arrays import Matrix
from labelwise.runtime.checks import check_count, check_positive
from labelwise.runtime.cluster import shipment
from labelwise.runtime.seeds import RandomState, as_seed
from labelwise.runtime.stored import stored
from labelwise.scorers.tree.ensemble import BEAM, LabelTrees, grown_trees, tree_seeds
from labelwise.scorers.tree.growing import TreeRows
from labelwise.scorers.tree.partitioned import grown_on_parts
from labelwise.tables.inputs import checked_weights
from labelwise.tables.partitions import is_partitioned
from labelwise.tables.table import Table

_SHORTLIST = 50


@stored("model.label_tree")
class LabelTree(MatrixEstimator):
    """A tree of linear classifiers for thousands to millions of labels, which scores only a shortlist for each row.

    Labels whose rows are alike share a node, and each node learns from only the rows that have a label under it.
    `X` is taken as it is, and must be numbers with no gaps. Its scores are from 0 to 1, but are not calibrated;
    `MultilabelClassifier` encodes other columns, picks `C`, reranks the shortlist and calibrates it.

    Parameters
    ----------
    C : float, default 1.0
        The inverse strength of the penalty on the weights, beside a squared hinge loss. It is for rows of length 1,
        and is scaled to the median length of yours.
    n_trees : int, default 1
        So many trees, with different clusters, are averaged. Time and size grow in step.
    beam : int, default 10
        How many nodes of each level are searched for a row.
    n_jobs : int, optional
        The number of threads; -1 for one per core. The model does not depend on it.
    random_state : int, RandomState, Generator or None, default 0
        The seed of the clusters, and of the order in which rows are visited.

    Attributes
    ----------
    label_names_ : list of str
        The names of the labels or classes. `predict_top` gives positions in it.

    Examples
    --------
    >>> from labelwise import LabelTree
    >>> model = LabelTree().fit([[0, 1], [1, 0], [1, 1], [0, 0]], [{"b"}, {"a"}, {"a", "b"}, {"c"}])
    >>> model.predict_top([[1, 0]], 2).labels.tolist()
    [['a', 'b']]
    """

    scorer_: LabelTrees

    def __init__(
        self,
        C: float = 1.0,
        *,
        n_trees: int = 1,
        beam: int = BEAM,
        n_jobs: int | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.C = C
        self.n_trees = n_trees
        self.beam = beam
        self.n_jobs = n_jobs
        self.random_state = random_state

    @shipment()
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Cluster the labels, and train the nodes.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (rows, features)
            Numbers with no gaps, such as TF-IDF or embeddings. On a Dask array or frame the root is trained on a
            sample of the rows, and each subtree on a worker.
        y : sparse matrix, array or frame of shape (rows, labels), list of sets of names, or array of shape (rows,)
            Which labels each row has. A NaN leaves that row out for that label. A 1-D `y` gives each row one class.
        sample_weight : array of shape (rows,), optional
            A weight of 2 counts a row's loss twice, and 0 leaves the row out. Dask data takes none.

        Returns
        -------
        self

        Examples
        --------
        >>> from labelwise import LabelTree
        >>> LabelTree().fit([[1], [1]], [{"a"}, {"b"}], sample_weight=[1, 9]).predict_labels([[1]])
        [['b']]
        """
        check_positive("C", self.C)
        check_count("n_trees", self.n_trees)
        check_count("beam", self.beam)
        seed = as_seed(self.random_state)
        if is_partitioned(X):
            parts = self._weighted_parts(X, y, sample_weight)
            trees = tuple(grown_on_parts(parts, C=self.C, seed=each) for each in tree_seeds(seed, self.n_trees))
        else:
            table, labels = self._training_data(X, y, sample_weight)
            matrix = self._numbers(table)
            self._warn_of_poor_scales(matrix)
            rows = TreeRows.of(matrix, labels, checked_weights(sample_weight, len(table)))
            meter = progress.Meter("Training the label tree", self.n_trees)
            trees = grown_trees(rows, C=self.C, n_trees=self.n_trees, seed=seed, n_jobs=self.n_jobs, meter=meter)
        self.scorer_ = LabelTrees(trees, _SHORTLIST, self.beam)
        return self

    @property
    def _shortlists(self) -> bool:
        return True

    def _predict(self, table: Table) -> Prediction:
        X = self._numbers(table)

        def probabilities() -> Matrix:
            scores = self.scorer_.shortlisted(X)
            return scores.spread(scores.values)

        plain = self._from_probabilities(probabilities)
        if self.single_classes_ is not None:  # Classes are scaled by their whole shortlist, so they need that.
            return plain
        # For a ranking, the search goes just as far as k needs.
        return Prediction(
            scores=lambda: plain.scores, decision=lambda: plain.decision, top=partial(self.scorer_.top, X)
        )

    def _check_parts(self) -> None:
        require(isinstance(self.scorer_, LabelTrees), "label trees")
        super()._check_parts()
