"""`progressive`: testing a learner on each row of a stream just before it learns that row."""

from typing import Any

from labelwise.errors import wrong_type
from labelwise.online.classifier import OnlineClassifier
from labelwise.online.row_by_row import OnlineLearner, answer_and_learn_each, stacked
from labelwise.runtime.arrays import Array
from labelwise.runtime.checks import implements


def progressive(model: OnlineLearner, X: Any, Y: Any) -> Array:
    """Predict each row, then learn it, and return the predictions.

    No prediction has seen its own row, so together they test the learner with no rows held out.

    Parameters
    ----------
    model : OnlineClassifier, or any object with `predict_one` and `learn_one`
        It goes on from what it has learned, and is left having learned these rows too.
    X : array, sparse matrix, data frame, or list of texts or dictionaries
        The rows, in order.
    Y : array, sparse matrix, data frame, or list of sets or dictionaries
        The labels of each row.

    Returns
    -------
    array of shape (n_rows, n_labels)
        The predictions. A label is 0 in the rows before the model first met it.

    Examples
    --------
    >>> from labelwise.online import OnlineClassifier, progressive
    >>> texts = 10 * ["card declined", "cannot log in"]
    >>> tags = 10 * [{"billing"}, {"login"}]
    >>> progressive(OnlineClassifier(), texts, tags)[[0, -2, -1]]
    array([[0, 0],
           [1, 0],
           [0, 1]])
    """
    if isinstance(model, OnlineClassifier):
        return model._answer_and_learn(X, Y)
    if not implements(model, OnlineLearner):
        raise wrong_type("model", model, "a learner with predict_one and learn_one, such as OnlineClassifier()")
    return stacked(answer_and_learn_each(model, X, Y))
