"""`MultilabelClassifier`: a model trained for the user's loss."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from labelwise.decisions.ancestors import adding_ancestors
from labelwise.decisions.constants import best_constant
from labelwise.decisions.label_sets import SeenSets, rows_by_set, seen_sets
from labelwise.decisions.recipes import Recipe, class_recipes, decides_jointly, recipes
from labelwise.errors import InputError, check_type
from labelwise.features.encoder import Encoder, Features
from labelwise.losses.base import Loss
from labelwise.losses.hierarchical import ON_CLOSED_SETS, under_hierarchy
from labelwise.losses.label_sets import ErrorRate
from labelwise.losses.names import LossLike, as_label_loss
from labelwise.models.estimator import LabelEstimator
from labelwise.models.label_space import LabelSpace, warn_of_missing_ancestors
from labelwise.models.search.choosing import Judge
from labelwise.models.search.estimator import SearchingEstimator
from labelwise.models.search.labels import LabelAttempt, LabelJudge, OutOfFold
from labelwise.models.search.options import SearchOptions
from labelwise.models.search.partitioned import with_held_out_part
from labelwise.models.search.shortlists import shortlisted_if_cheaper
from labelwise.models.trained_classifier import TrainedClassifier
from labelwise.models.weighting import rows_that_count
from labelwise.outputs.ancestry import Ancestry
from labelwise.outputs.descriptions import as_descriptions
from labelwise.outputs.labels import Labels
from labelwise.runtime import progress
from labelwise.runtime.cluster import shipment
from labelwise.runtime.parts import Parts
from labelwise.runtime.seeds import RandomState
from labelwise.runtime.stored import stored
from labelwise.scorers.training import Training
from labelwise.tables.inputs import as_table
from labelwise.tables.partitions import is_partitioned
from labelwise.tables.table import Table


@stored("model.classifier")
class MultilabelClassifier(SearchingEstimator, TrainedClassifier, LabelEstimator):
    """A classifier of label sets, or of one class per row, that is trained for the loss that you name.

    It encodes the columns, and cross-validates several scorers (linear models, boosting, kernels, forests) and their
    blend. It calibrates their scores to probabilities, tries rules that turn those into labels, and keeps the scorer
    and the rule of least out-of-fold loss.

    Parameters
    ----------
    loss : str, loss object or callable, default "f1"
        What a wrong answer costs. The names are "f1", "hamming", "subset", "jaccard", "micro_f1", "macro_f1", "error",
        "f2" or any other beta, and "costs:5,1" for the prices of a miss and a false alarm; "precision@5", "recall@5"
        and "ndcg@5" for rankings of any length; and "hierarchical_f1", the F1 of both sets with all their ancestors.
        Or give an object of `labelwise.losses`, or a function `loss(Y_true, Y_pred)` with one value in [0, 1] per row.
    effort : {"fast", "balanced", "best"}, default "balanced"
        "fast" tries only linear scorers. "balanced" adds boosting, kernels and forests, sized to the data, and "best"
        gives them six times the work. What is tried depends on the data and the machine's memory, never on the clock.
    estimators : list of scikit-learn estimators, optional
        Further scorers to try, at any effort. Each is cloned for every label.
    embed : str, optional
        A sentence model for the text columns: its name on the Hugging Face hub, or a folder. Needs the `embed` extra.
    descriptions : dict, optional
        A text for each label, such as its name. A label that has one can be suggested even if no training row has it.
    hierarchy : list of (parent, child), optional
        A tree, or any graph with no cycle. No label's probability is then above that of a label over it. The labels
        stay those that the rows have, and the loss counts just those: a node that no row has does not become one.
    with_ancestors : bool, default False
        Take every row to have its labels' ancestors too, in training and wherever the model is judged. They become
        labels, every answer has them, and the loss counts them. For label sets, "hierarchical_f1" implies this.
    max_size : float, optional
        The most that the saved model may take, in MB. A larger one is pruned, and `notes_` says what that cost.
    n_jobs : int, optional
        The number of threads; -1 for one per core. The model does not depend on it.
    random_state : int, RandomState, Generator or None, default 0
        The seed of the folds and of the scorers.

    Attributes
    ----------
    label_names_ : list of str
        The names of the labels or classes, in the order of the answers' columns.
    candidates_ : list
        Each pair that was tried, with its `scorer`, `rule`, out-of-fold `loss` and whether it was `chosen`. That loss
        took part in the choice, so it is no bound: use `certify` on other rows for one.
    notes_ : list of str
        Which scorers were left out, and why.
    shortlist_ : int or None
        With very many labels, how many of them it scores for each row. The others get the probability 0.

    Examples
    --------
    >>> from labelwise import MultilabelClassifier
    >>> texts = ["refund my card", "card was declined", "cannot log in", "log in, then refund"]
    >>> tags = [{"billing", "refund"}, {"billing"}, {"login"}, {"login", "refund"}]
    >>> MultilabelClassifier(loss="f1").fit(texts, tags).predict_labels(["cannot log in today"])
    [['login']]
    """

    hierarchy: Collection[tuple[Any, Any]] | None = None
    with_ancestors: bool = False
    """Defaults here let a pickle from before these arguments be cloned."""
    out_of_fold_: OutOfFold
    """A sample of the training rows' answers, each from a model that did not see the row. A guarantee plans on them."""

    def __init__(
        self,
        loss: LossLike = "f1",
        *,
        effort: str = "balanced",
        estimators: Sequence[Any] | None = None,
        embed: str | None = None,
        descriptions: Mapping[Any, str] | None = None,
        hierarchy: Collection[tuple[Any, Any]] | None = None,
        with_ancestors: bool = False,
        max_size: float | None = None,
        n_jobs: int | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.loss = loss
        self.effort = effort
        self.estimators = estimators
        self.embed = embed
        self.descriptions = descriptions
        self.hierarchy = hierarchy
        self.with_ancestors = with_ancestors
        self.max_size = max_size
        self.n_jobs = n_jobs
        self.random_state = random_state

    @shipment()
    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Search for the best scorer and decision rule, and train that scorer on all the rows.

        Parameters
        ----------
        X : array, sparse matrix, data frame or list of texts
            One row per example. A frame may mix numbers, texts, categories, lists and dates, with gaps. On a Dask array
            or frame only the linear scorer is tried.
        y : array or frame of shape (rows, labels), list of sets of names, or array of shape (rows,)
            Which labels each row has, with NaN where that is not known. A 1-D `y` gives each row one class.
        sample_weight : array of shape (rows,), optional
            How much each row counts beside the others, in training and in the search. A weight of 2 acts like a copy
            of the row, and 0 leaves it out. Dask data takes none.
        groups : array of shape (rows,), optional
            Rows with the same value stay in one fold, so that the choice holds for new groups.

        Returns
        -------
        self

        Examples
        --------
        >>> from labelwise import MultilabelClassifier
        >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
        >>> Y = [[0, 0], [0, 1], [1, float("nan")], [1, 1]]
        >>> MultilabelClassifier("hamming").fit(X, Y).predict([[0, 1]])
        array([[0, 1]])
        """
        options = self._search_options()
        loss = as_label_loss(self.loss)
        if is_partitioned(X):
            parts = self._labelled_parts(X, y, loss, sample_weight=sample_weight, groups=groups)
            weights = None
            options = replace(options, descriptions=dict(self._descriptions))
            training = self._encoded_partitions(parts, options)
        else:
            table, given = self._training_data(X, y, sample_weight)
            self._remember_groups(groups)
            table, given, groups, weights = rows_that_count(table, given, groups, sample_weight)
            space = self._label_space(given, loss)
            labels = space.learnt(given)
            self._remember_space(space, labels, loss)
            options = replace(options, descriptions=dict(self._descriptions))
            weighs_sets = labels.classes is None and decides_jointly(self._searched_loss)
            sets = rows_by_set(labels, weights) if weighs_sets else None
            training = self._encoded_in_folds(
                table, labels, self._searched_loss, options, groups=groups, sets=sets, weights=weights
            )
        training = shortlisted_if_cheaper(training, self._searched_loss, options)

        labels = training.labels
        if self.ancestry_ is not None and not self.adds_ancestors_ and training.partitions is None:
            warn_of_missing_ancestors(labels, self.ancestry_)
        seen = seen_sets(labels, weights)
        self.shortlist_ = training.places
        self.constant_ = best_constant(
            self._searched_loss, labels, seen, on_shortlist=self._shortlists, weights=weights
        )
        judge = LabelJudge(training, self._searched_loss, self._recipes(seen), ancestry=self.ancestry_)
        self._search(judge, options)
        return self

    def _adopt(self, judge: Judge[LabelAttempt], attempt: LabelAttempt) -> None:
        super()._adopt(judge, attempt)
        self.calibration_ = attempt.calibration
        self.out_of_fold_ = attempt.out_of_fold

    def _label_space(self, given: Labels, loss: Loss) -> LabelSpace:
        check_type("with_ancestors", self.with_ancestors, bool | np.bool_, "True or False")
        is_implied = loss.traits.counts_ancestors and self.hierarchy is not None and given.classes is None
        adds_ancestors = bool(self.with_ancestors or is_implied)
        return LabelSpace.of(given, self.hierarchy, as_descriptions(self.descriptions), adds_ancestors)

    def _remember_space(self, space: LabelSpace, labels: Labels, loss: Loss) -> None:
        """Remember the `labels` that it learns, their hierarchy, and its loss on them."""
        self._remember_labels(labels)
        self.adds_ancestors_ = space.adds_ancestors
        self.ancestry_ = None if space.hierarchy is None else Ancestry(space.hierarchy, labels.names)
        is_error_rate = labels.classes is not None and loss.traits.error_rate_on_classes
        self.loss_ = ErrorRate() if is_error_rate else under_hierarchy(loss, self.ancestry_)

    @property
    def _searched_loss(self) -> Loss:
        """The model's loss; or, where the truth and the answers have their ancestors, its plain equal."""
        return ON_CLOSED_SETS if self.loss_.traits.counts_ancestors and self.adds_ancestors_ else self.loss_

    def _recipes(self, seen: SeenSets | None) -> list[Recipe]:
        n_labels = len(self.label_names_)
        if self.single_classes_ is not None:
            return class_recipes(self._searched_loss, n_labels, on_shortlist=self._shortlists)
        plain = recipes(self._searched_loss, n_labels, seen, on_shortlist=self._shortlists)
        if self.ancestry_ is None or not self.adds_ancestors_:
            return plain
        return [adding_ancestors(recipe, self.ancestry_) for recipe in plain]

    def _labelled_parts(
        self, X: Any, y: Any, loss: Loss, *, sample_weight: Any, groups: Any
    ) -> Parts[tuple[Any, Labels]]:
        """The partitions of Dask data, each with the labels that the model learns."""
        if self.estimators or self.embed:
            raise InputError("Partitioned data takes neither estimators nor embed. Wrap this model in a MajorityVote.")
        parts = self._training_parts(X, y, sample_weight=sample_weight, groups=groups)
        no_rows: Labels = parts.first(lambda part: part[1].rows(slice(0)))
        space = self._label_space(no_rows, loss)
        self._remember_space(space, space.learnt(no_rows), loss)
        return parts.map(lambda part: (part[0], space.learnt(part[1])))

    def _encoded_partitions(self, parts: Parts[tuple[Any, Labels]], options: SearchOptions) -> Training:
        """Fit the encoder on Dask data, and hold out one part of the encoded rows."""
        # These functions go to the workers, so they must not hold the estimator.
        schema = self.schema_

        def table_of(part: tuple[Any, Labels]) -> Table:
            rows, _ = part
            return schema.matched(as_table(rows))

        progress.step("Encoding the columns")
        encoder = Encoder.fit(parts.map(table_of), schema, n_labels=len(self.label_names_))
        self.encoder_ = encoder

        def encoded(part: tuple[Any, Labels]) -> tuple[Features, Labels]:
            _, labels = part
            return encoder.transform(table_of(part)), labels

        return with_held_out_part(parts.map(encoded), options)
