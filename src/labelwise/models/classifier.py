"""`MultilabelClassifier`: a model trained for the user's loss."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

from labelwise.decisions.constants import best_constant
from labelwise.decisions.label_sets import rows_by_set, seen_sets
from labelwise.decisions.recipes import class_recipes, decides_jointly, recipes
from labelwise.errors import InputError
from labelwise.features.encoder import Encoder, Features
from labelwise.losses.label_sets import ErrorRate
from labelwise.losses.names import LossLike, as_label_loss
from labelwise.models.estimator import LabelEstimator
from labelwise.models.search.estimator import SearchingEstimator
from labelwise.models.search.labels import LabelJudge, OutOfFold
from labelwise.models.search.options import SearchOptions
from labelwise.models.search.partitioned import with_held_out_part
from labelwise.models.search.shortlists import shortlisted_if_cheaper
from labelwise.outputs.descriptions import as_descriptions
from labelwise.outputs.labels import Labels
from labelwise.outputs.prediction import Prediction
from labelwise.runtime import progress
from labelwise.runtime.cluster import shipment
from labelwise.runtime.seeds import RandomState
from labelwise.runtime.stored import stored
from labelwise.scorers.calibration import Calibration
from labelwise.scorers.training import Training
from labelwise.tables.inputs import as_table
from labelwise.tables.partitions import is_partitioned
from labelwise.tables.table import Table


@stored("model.classifier")
class MultilabelClassifier(SearchingEstimator, LabelEstimator):
    """A classifier of label sets, or of one class per row, that is trained for the loss that you name.

    It encodes the columns, and cross-validates several scorers (linear models, kernels, forests) and their blend. It
    calibrates their scores to probabilities, tries rules that turn those into labels, and keeps the scorer and the rule
    of least out-of-fold loss.

    Parameters
    ----------
    loss : str, loss object or callable, default "f1"
        What a wrong answer costs. The names are "f1", "hamming", "subset", "jaccard", "micro_f1", "macro_f1", "error",
        "f2" or any other beta, and "costs:5,1" for the prices of a miss and a false alarm. Or give an object of
        `labelwise.losses`, or a function `loss(Y_true, Y_pred)` with one value in [0, 1] per row.
    effort : {"fast", "balanced", "best"}, default "balanced"
        "fast" tries only linear scorers. "balanced" adds kernels and forests, sized to the data, and "best" gives them
        six times the work. What is tried depends on the data's shape and the machine's memory, never on the clock.
    estimators : list of scikit-learn estimators, optional
        Further scorers to try, at any effort. Each is cloned for every label.
    embed : str, optional
        A sentence model for the text columns: its name on the Hugging Face hub, or a folder. Needs the `embed` extra.
    descriptions : dict, optional
        A text for each label, such as its name. A label that has one can be suggested even if no training row has it.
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

    descriptions: Mapping[Any, str] | None = None
    """A default here lets a pickle from before this argument be cloned."""
    shortlist_: int | None = None
    calibration_: Calibration
    """From the scorer's scores to probabilities."""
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
        n_jobs: int | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.loss = loss
        self.effort = effort
        self.estimators = estimators
        self.embed = embed
        self.descriptions = descriptions
        self.n_jobs = n_jobs
        self.random_state = random_state

    @shipment()
    def fit(self, X: Any, y: Any, *, groups: Any = None) -> Self:
        """Search for the best scorer and decision rule, and train that scorer on all the rows.

        Parameters
        ----------
        X : array, sparse matrix, data frame or list of texts
            One row per example. A frame may mix numbers, texts, categories, lists and dates, with gaps. On a Dask array
            or frame only the linear scorer is tried.
        y : array or frame of shape (rows, labels), list of sets of names, or array of shape (rows,)
            Which labels each row has, with NaN where that is not known. A 1-D `y` gives each row one class.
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
        options = replace(self._search_options(), descriptions=as_descriptions(self.descriptions))
        loss = as_label_loss(self.loss)
        if is_partitioned(X):
            training = self._encoded_partitions(X, y, groups, options)
        else:
            table, labels = self._training_data(X, y)
            labels = labels.with_names(options.descriptions)
            self._remember_labels(labels)
            weighs_sets = labels.classes is None and decides_jointly(loss)
            sets = rows_by_set(labels) if weighs_sets else None
            training = self._encoded_in_folds(table, labels, loss, options, groups=groups, sets=sets)
            training = shortlisted_if_cheaper(training, loss, options)

        labels = training.labels
        seen = seen_sets(labels)
        self.shortlist_ = training.places
        if labels.classes is None:
            rules = recipes(loss, labels.n_labels, seen, on_shortlist=self._shortlists)
        else:
            loss = ErrorRate() if loss.traits.error_rate_on_classes else loss
            rules = class_recipes(loss, labels.n_labels, on_shortlist=self._shortlists)
        self.loss_ = loss
        self.constant_ = best_constant(loss, labels, seen)
        winner = self._search(LabelJudge(training, loss, rules), options)
        self.calibration_ = winner.calibration
        self.out_of_fold_ = winner.out_of_fold
        return self

    def _encoded_partitions(self, X: Any, y: Any, groups: Any, options: SearchOptions) -> Training:
        """Fit the encoder on Dask data, and hold out one part of the encoded rows."""
        if self.estimators or self.embed:
            raise InputError("Partitioned data takes neither estimators nor embed. Wrap this model in a MajorityVote.")
        parts = self._training_parts(X, y, groups)
        # These functions go to the workers, so they must not hold the estimator.
        schema = self.schema_

        def table_of(part: tuple[Any, Labels]) -> Table:
            rows, _ = part
            return schema.matched(as_table(rows))

        progress.step("Encoding the columns")
        encoder = Encoder.fit(parts.map(table_of), schema)
        self.encoder_ = encoder

        def encoded(part: tuple[Any, Labels]) -> tuple[Features, Labels]:
            _, labels = part
            return encoder.transform(table_of(part)), labels

        return with_held_out_part(parts.map(encoded), options)

    @property
    def _shortlists(self) -> bool:
        return self.shortlist_ is not None

    @property
    def _descriptions(self) -> Mapping[str, str]:
        return as_descriptions(self.descriptions)

    def _predict(self, table: Table) -> Prediction:
        scores = self.calibration_.of(self._raw_scores(table))
        return self._from_probabilities(
            lambda: scores.spread(scores.values), lambda: scores.spread(self.rule_.decide(scores))
        )
