"""`labelwise.guarantee`: check the rows, test decision rules on them, and wrap the model in the best that passes."""

from dataclasses import replace
from typing import Any

import numpy as np

from labelwise.assess.answers import batch_loss, label_answers
from labelwise.assess.certifying import BY_GROUPS, copies_scope
from labelwise.assess.guarantees.candidates import sized_candidates
from labelwise.assess.guarantees.demands import as_demands
from labelwise.assess.guarantees.model import GuaranteedModel
from labelwise.assess.guarantees.refusal import refusal
from labelwise.assess.guarantees.rule_test import RuleTest
from labelwise.assess.guarantees.scored import Scored
from labelwise.assess.guarantees.sequences import recall_sequence
from labelwise.assess.provenance import Provenance, Vetting
from labelwise.errors import InputError, warn
from labelwise.features.groups import group_codes
from labelwise.features.sketch import Overlap
from labelwise.models.certificate import check_delta
from labelwise.models.classifier import MultilabelClassifier
from labelwise.models.contract import Predictor
from labelwise.models.foreign import check_model, no_probabilities_error, unwrapped
from labelwise.runtime.arrays import Array

_LEAST_PLANNING_ROWS = 20


def guarantee(
    model: Predictor,
    X: Any,
    Y: Any,
    demand: Any = None,
    *,
    max_loss: float | None = None,
    delta: float = 0.05,
    groups: Any = None,
) -> GuaranteedModel:
    """A new model that meets `demand` with probability 1 - `delta`, and otherwise has as little loss as it can.

    The rows must be independent draws that did not train the model. They choose the new model's rule, so certify it
    on yet other rows.

    Parameters
    ----------
    model : fitted classifier
        One of ours, or any object with `predict` and `predict_proba`. It is left as it is.
    X, Y
        The rows and their true labels, in the forms that the model's `fit` takes.
    demand : str, tuple or list, optional
        A text such as "recall>=0.9", "pooled_precision>=0.8", "recall[billing]>=0.95" or "hamming<=0.05"; a pair
        (loss, most); or a list of those, which then all hold together.
    max_loss : float, optional
        In place of a demand: leave the answers as they are, and let `needs_review` mark as few rows as it can, so that
        the loss on the rest is at most this.
    delta : float, default 0.05
        The chance that a promise may be wrong.
    groups : array-like, optional
        Each row's group, where rows are dependent within groups. No group may have trained the model.

    Returns
    -------
    GuaranteedModel
        Its `promises_` say what it meets.

    Raises
    ------
    GuaranteeError
        If the rows cannot support the demand. It gives the best level that they can, and about how many it would take.

    Examples
    --------
    >>> import numpy as np
    >>> import labelwise as lw
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(1000, 3))
    >>> Y = X + rng.normal(size=X.shape) > 0
    >>> model = lw.MultilabelLogistic().fit(X[:500], Y[:500])
    >>> careful = lw.guarantee(model, X[500:], Y[500:], "pooled_recall>=0.9")
    >>> print(careful.promises_[0])
    With 95% confidence, the pooled recall is at least 0.9.
    """
    check_delta(delta)
    check_model(model)
    if (demand is None) == (max_loss is None):
        raise InputError("Give either a demand or max_loss. For both, call guarantee twice, on different rows.")
    reviewing = max_loss is not None
    base = _without_voided_rules(model, reviewing)
    scorer, rows = unwrapped(base, X)
    scored = _scored(scorer, rows, Y)
    vetting = _vetted(model, X, groups)
    loss = scored.loss
    if reviewing and not loss.traits.by_row:
        raise InputError(f"max_loss needs a loss for each row, and {loss.name} pools them. Train for f1 or subset.")
    demands = as_demands((loss, max_loss) if reviewing else demand, loss, scored.answers.names)
    if scored.answers.single_class and any(each.loss is None for each in demands):
        raise InputError("With one class per row there is no threshold to move. Use max_loss, or train on label sets.")

    codes, scope = _draws(vetting.overlap, groups, len(scored))
    test = RuleTest(rows=scored, codes=codes, planning=_out_of_fold(scorer, scored), reviewing=reviewing, delta=delta)
    if test.planning is None and recall_sequence(demands) is None:
        test = test.with_planning_rows()
    cut = test.best_rule(demands)
    if cut is None:
        raise refusal(test, demands, len(scored))

    promises = [test.promise(each, cut, scope, vetting.notes) for each in demands]
    if cut.most_doubt is not None and (sized := sized_candidates(scored, cut.most_doubt)):
        least, estimate = sized
        cut = replace(cut, least_candidate=least)
        promises = [replace(promise, candidates=estimate) for promise in promises]
    guaranteed = GuaranteedModel(base)
    guaranteed._remember_test(model, X, Y, scored.answers, groups)
    guaranteed._remember_rule(cut, loss, promises)
    return guaranteed


def _without_voided_rules(model: Predictor, reviewing: bool) -> Predictor:
    """The model without the guarantees that a new one voids. New thresholds void all; a review voids another."""
    while isinstance(model, GuaranteedModel) and (model.reviews or not reviewing):
        model = model.estimator
    return model


def _scored(model: Predictor, X: Any, Y: Any) -> Scored:
    answers = label_answers(model, X, Y, with_scores=True)
    if answers.probabilities is None:
        raise no_probabilities_error(model)
    return Scored(answers, answers.probabilities, batch_loss(model, answers))


def _vetted(model: Predictor, X: Any, groups: Any) -> Vetting:
    """What is known of these rows. It raises an error if they are not independent draws for the model."""
    provenance = Provenance.of(model)
    vetting = provenance.vet([provenance.hashes(X)], groups)
    obstacle = vetting.obstacle
    if obstacle is None:
        return vetting
    if obstacle.only_copies:
        raise InputError(
            "These rows trained the model, or chose its rule. A guarantee needs rows that it has not seen."
        )
    remedy = "" if obstacle.remedy is None else " Give the groups of these rows, and none that trained the model."
    raise InputError(f"Nothing can be guaranteed: {obstacle.reason}.{remedy}")


def _draws(overlap: Overlap | None, groups: Any, n_rows: int) -> tuple[Array | None, tuple[str, ...]]:
    """The draw that each row is part of, or None if each is one; and the clauses that qualify any promise on them."""
    scope = () if overlap is None else copies_scope(overlap)
    if scope:
        warn(f"The guarantee is tested {scope[0]}. It may not hold on new rows; for that, remove the copies.")
    if groups is not None:
        return group_codes(groups, n_rows), (*scope, BY_GROUPS)
    if overlap is not None and overlap.repeated:
        return overlap.draws(), (*scope, "counting the repeats of a row as one")
    return None, scope


def _out_of_fold(model: Predictor, like: Scored) -> Scored | None:
    """The training rows that the model kept with their out-of-fold scores, which can plan a test at no cost in rows."""
    if not isinstance(model, MultilabelClassifier) or len(model.out_of_fold_.truth) < _LEAST_PLANNING_ROWS:
        return None
    kept = model.out_of_fold_
    answers = replace(
        like.answers,
        truth=kept.truth,
        chosen=kept.chosen,
        unknown=kept.unknown,
        outside=np.zeros(len(kept.truth), int),
        probabilities=None,
        needs_review=None,
    )
    return Scored(answers, kept.probabilities.astype(float), like.loss)
