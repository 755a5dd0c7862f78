"""`labelwise.guarantee`: check the rows, test decision rules on them, and wrap the model in the best that passes."""

from typing import Any

from labelwise.assess.guarantees.calibrating import covered
from labelwise.assess.guarantees.coverage_demands import asks_for_coverage, requested_coverage
from labelwise.assess.guarantees.examination import Examination
from labelwise.errors import InputError, check_type
from labelwise.models.certificate import check_delta
from labelwise.models.contract import Predictor
from labelwise.models.foreign import check_model, is_regression, unwrapped


def guarantee(
    model: Predictor,
    X: Any,
    Y: Any,
    demand: Any = None,
    *,
    max_loss: float | None = None,
    delta: float = 0.05,
    groups: Any = None,
    from_table: bool = False,
) -> Any:
    """A new model that meets `demand` with probability 1 - `delta`, and otherwise has as little loss as it can.

    A classifier gets new thresholds. A regressor keeps its predictions, and gets an interval about each.

    The rows must be independent draws that did not train the model. Each counts alike, even if the model was trained
    with weights. They choose the new model's rule, so certify it on yet other rows.

    Parameters
    ----------
    model : fitted classifier or regressor
        One of ours, or any object with `predict` and, for labels, `predict_proba`. It is left as it is.
    X, Y
        The rows and their true labels or targets, in the forms that the model's `fit` takes.
    demand : str, tuple or list, optional
        A text such as "recall>=0.9", "pooled_precision>=0.8", "recall[billing]>=0.95" or "hamming<=0.05"; a pair
        (loss, most); or a list of those, which then all hold together. For a regressor: "coverage>=0.9", that each
        target lies in its interval in 90% of rows; or "joint_coverage>=0.9", that all of them do at once.
    max_loss : float, optional
        In place of a demand: leave the answers as they are, and let `needs_review` mark as few rows as it can, so that
        the loss on the rest is at most this.
    delta : float, default 0.05
        The chance that a promise may be wrong.
    groups : array-like, optional
        Each row's group, where rows are dependent within groups. No group may have trained the model.
    from_table : bool, default False
        Say so if you took the level from a refusal, or a table of levels, for these same rows. The test is then a
        stricter one, whose `delta` covers that choice.

    Returns
    -------
    The new model
        Its `promises_` say what it meets. For a regressor, `predict_interval(X)` gives the lower and upper limits. If
        the regressor was trained on rows ordered by time, it gets intervals and a warning, but no promise.

    Raises
    ------
    GuaranteeError
        If the rows cannot support the demand. It gives levels that they can, and about how many it would take.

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

    >>> y = X[:, 0] + rng.normal(size=1000)
    >>> regressor = lw.MultitargetRegressor(effort="fast").fit(X[:500], y[:500])
    >>> covered = lw.guarantee(regressor, X[500:], y[500:], "coverage>=0.9")
    >>> print(covered.promises_[0])
    With 95% confidence, the coverage of the interval is at least 0.9.
    >>> lower, upper = covered.predict_interval(X[:3])
    """
    check_delta(delta)
    check_model(model)
    if (demand is None) == (max_loss is None):
        raise InputError("Give either a demand or max_loss. For both, call guarantee twice, on different rows.")
    check_type("from_table", from_table, bool, "True or False")
    if is_regression(unwrapped(model, None)[0]) or asks_for_coverage(demand):
        demands = requested_coverage(demand, max_loss=max_loss, from_table=from_table)
        return covered(model, X, Y, demands, delta=delta, groups=groups)
    reviewing = max_loss is not None
    examination = Examination.of(model, X, Y, groups=groups, reviewing=reviewing, delta=delta)
    return examination.guaranteed(examination.demands(max_loss if reviewing else demand), from_table=from_table)
