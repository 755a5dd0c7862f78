"""Hand the rows' weights on to another library's estimator, by whatever names it takes them."""

from typing import Any

from sklearn import get_config
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from labelwise.errors import InputError
from labelwise.runtime.arrays import Array

WEIGHT = "sample_weight"


def weight_arguments(estimator: Any, weights: Array | None) -> dict[str, Array]:
    """The keywords that give these weights to the estimator's `fit`. One that takes none is refused."""
    if weights is None:
        return {}
    check_takes_weights(estimator)
    return dict.fromkeys(_keywords(estimator), weights)


def check_takes_weights(estimator: Any) -> None:
    if _keywords(estimator):
        return
    if _is_routing():
        hint = "If it wraps a learner that does, call that one's set_fit_request(sample_weight=True)."
    else:
        hint = "If it wraps a learner that does, turn on scikit-learn's metadata routing."
    raise InputError(
        f"The rows have weights, but {type(estimator).__name__} takes no sample_weight. "
        f"Use a learner that takes it, or leave the weights out. {hint}"
    )


def requests_weights(estimator: Any) -> bool:
    """Whether it, or a learner within it, has asked scikit-learn's metadata routing for the weights."""
    return bool(get_routing_for_object(estimator).consumes("fit", [WEIGHT]))


def _is_routing() -> bool:
    return bool(get_config()["enable_metadata_routing"])


def _keywords(estimator: Any) -> list[str]:
    """With routing off, every step of a pipeline that takes weights gets them, and its last step must."""
    if has_fit_parameter(estimator, WEIGHT):
        return [WEIGHT]
    if _is_routing():
        return [WEIGHT] if requests_weights(estimator) else []
    if isinstance(estimator, GridSearchCV | RandomizedSearchCV):
        return _keywords(estimator.estimator)
    if isinstance(estimator, Pipeline) and _keywords(estimator[-1]):
        return [f"{name}__{keyword}" for name, step in estimator.steps for keyword in _keywords(step)]
    return []
