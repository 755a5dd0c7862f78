"""`labelwise.diagnose`: which labels hold a model back."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from labelwise.assess.answers import TargetAnswers, answers_of, batch_loss
from labelwise.assess.findings import Confusion, Diagnosis, Record, Suspect
from labelwise.assess.guarantees.model import without_guarantees
from labelwise.assess.label_diagnosis import diagnose_labels
from labelwise.assess.provenance import Provenance
from labelwise.assess.signal import strongest_features
from labelwise.assess.target_diagnosis import diagnose_targets
from labelwise.errors import warn
from labelwise.features.groups import group_codes
from labelwise.models.certificate import check_delta
from labelwise.models.contract import Model, Predictor
from labelwise.models.estimator import LabelEstimator
from labelwise.models.foreign import check_model, unwrapped
from labelwise.runtime.arrays import Array
from labelwise.runtime.seeds import coins

__all__ = ["Confusion", "Diagnosis", "Record", "Suspect", "diagnose"]
"""Pickles from the first release look for the classes here."""


def diagnose(model: Predictor, X: Any, Y: Any, *, delta: float = 0.05, groups: Any = None) -> Diagnosis:
    """Each label's part in the loss on rows that the model has not seen, and a verdict.

    "learned" means that a label's scores rank the rows better than chance, and "no signal found" that they were not
    shown to. With under ten rows on either side, it has "too few examples" to judge. Unknown labels are left out,
    and every row counts alike.

    Under a loss of rankings, the shares are of the loss that the best ranking would avoid, and go to the true labels
    that stand too low. If the model scores only a shortlist for each row, the other labels tie at 0; only the 300
    labels that lose most then get `features`, and the suspects are the surest of the labels that their rows lack.

    Parameters
    ----------
    model : fitted model
        One of ours, or any object with `predict`.
    X, Y
        The rows and their true labels or targets, in the forms that the model's `fit` takes.
    delta : float, default 0.05
        The most chance that any label of pure noise is called learned; also the chance that each interval may miss.
    groups : array-like, optional
        Each row's group, where rows are dependent within groups. Verdicts and intervals then rest on one row of each.

    Returns
    -------
    Diagnosis
        A sequence with a record for each label or target. For labels, its `by_support` pools them in `bands` by their
        number of rows, and has the share of the true labels that a shortlist can `reach`.

    Examples
    --------
    >>> import numpy as np
    >>> import labelwise as lw
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(600, 3))
    >>> Y = np.column_stack([X[:, 0] > 0, rng.random(600) < 0.5])
    >>> model = lw.MultilabelLogistic().fit(X[:300], Y[:300])
    >>> [record.verdict for record in lw.diagnose(model, X[300:], Y[300:])]
    ['learned', 'no signal found']
    """
    check_delta(delta)
    check_model(model)
    provenance = Provenance.of(model)
    obstacle = provenance.vet([provenance.hashes(X)], groups).obstacle
    if obstacle is not None:
        warn(f"The verdicts are only a guide, and no confidence intervals are given: {obstacle.reason}.")
    model, X = unwrapped(model, X)
    answers = answers_of(model, X, Y, with_scores=True)
    loss = batch_loss(model, answers)
    independent = _independent_rows(len(answers), groups)
    if isinstance(answers, TargetAnswers):
        features = strongest_features(model, X, answers.chosen)
        return diagnose_targets(answers, loss, features=features, independent=independent, delta=delta)
    P = answers.chosen * 1.0 if answers.probabilities is None else answers.probabilities
    scorer = without_guarantees(model)
    diagnosis = diagnose_labels(
        answers,
        P,
        loss,
        features_of=partial(strongest_features, model, X, P),
        descriptions=model._descriptions if isinstance(model, Model) else {},
        training_counts=scorer.label_counts_ if isinstance(scorer, LabelEstimator) else None,
        independent=independent,
        delta=delta,
    )
    if obstacle is None:
        return diagnosis
    records = tuple(replace(record, precision_interval=None, recall_interval=None) for record in diagnosis)
    return replace(diagnosis, records=records)


def _independent_rows(n_rows: int, groups: Any) -> Array:
    """The numbers of all rows or, if they come in groups, of one random row from each."""
    shuffled = coins(0, "one row a group").permutation(n_rows)
    if groups is None:
        return shuffled
    _, firsts = np.unique(group_codes(groups, n_rows)[shuffled], return_index=True)
    return np.asarray(shuffled[firsts])
