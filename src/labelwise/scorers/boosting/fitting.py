"""Train boosted trees with LightGBM, and read them from its text format."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from labelwise.errors import require
from labelwise.runtime.arrays import Array, Matrix
from labelwise.runtime.seeds import derived_seed
from labelwise.scorers.boosting.trees import CATEGORY, NUMBER, NUMBER_OR_ZERO, BoostedTrees

if TYPE_CHECKING:
    import lightgbm

_REPEATABLE = {"num_threads": 1, "deterministic": True, "force_col_wise": True, "verbosity": -1}
"""Left to itself, LightGBM times two layouts to choose one, and sums in an order that depends on its threads."""

_IS_CATEGORY = 1
_DEFAULTS_LEFT = 2
"""Two bits of a split's `decision_type`. The next two say what was a gap in training."""
_NO_GAPS = 0
_ZERO_GAPS = 1


def boosted(
    X: Matrix,
    y: Array,
    settings: Mapping[str, Any],
    *,
    n_rounds: int,
    seed: int,
    weights: Array | None = None,
    categories: Sequence[int] = (),
    after_round: Callable[[], None] = lambda: None,
) -> BoostedTrees:
    """Train on one thread. `settings` are LightGBM's, for one output. `categories` are the columns that hold codes."""
    import lightgbm  # Predicting does without it.

    rows, parameters = binned(X, y, settings, seed=seed, weights=weights, categories=categories)
    booster = lightgbm.train(parameters, rows, n_rounds, callbacks=[lambda _: after_round()])
    return from_lightgbm(booster.model_to_string())


def binned(
    X: Matrix,
    y: Array,
    settings: Mapping[str, Any],
    *,
    seed: int,
    weights: Array | None,
    categories: Sequence[int] = (),
) -> tuple["lightgbm.Dataset", dict[str, Any]]:
    """The rows as LightGBM holds them, and the parameters by which it trains on them repeatably."""
    import lightgbm

    parameters = {**settings, **_REPEATABLE, "seed": derived_seed(seed, "boosting")}
    rows = lightgbm.Dataset(X, y, weight=weights, categorical_feature=list(categories), params=parameters)
    return rows, parameters


def from_lightgbm(model: str) -> BoostedTrees:
    """The trees in a booster's `model_to_string()`."""
    header, *trees = map(_fields, model.partition("end of trees")[0].split("\nTree="))
    is_sum = header["num_tree_per_iteration"] == "1" and "average_output" not in header
    require(is_sum and all(tree["is_linear"] == "0" for tree in trees), "a sum of plain trees, for one output")

    def joined(name: str, dtype: type) -> Array:
        return np.array([number for tree in trees for number in tree[name].split()], dtype)

    decisions = joined("decision_type", np.uint8)
    thresholds = joined("threshold", np.float64)
    gaps = decisions >> 2
    kinds = np.select([decisions & _IS_CATEGORY > 0, gaps == _ZERO_GAPS], [CATEGORY, NUMBER_OR_ZERO], NUMBER)
    categories = [members for tree in trees for members in _left_categories(tree)]
    return BoostedTrees(
        n_features=int(header["max_feature_idx"]) + 1,
        split_starts=np.cumsum([0, *(int(tree["num_leaves"]) - 1 for tree in trees)], dtype=np.int64),
        features=joined("split_feature", np.int32),
        kinds=kinds.astype(np.uint8),
        thresholds=thresholds,
        # In a column that had no gap in training, a gap goes where 0 does.
        gaps_go_left=np.where(gaps == _NO_GAPS, thresholds >= 0, decisions & _DEFAULTS_LEFT > 0),
        children=np.column_stack([joined("left_child", np.int32), joined("right_child", np.int32)]),
        category_starts=np.cumsum([0, *map(len, categories)], dtype=np.int64),
        categories=np.array([category for members in categories for category in members], np.int32),
        leaves=joined("leaf_value", np.float64),
    )


def _fields(section: str) -> dict[str, str]:
    """The lines of the form name=value."""
    return {name: value for name, _, value in (line.partition("=") for line in section.splitlines())}


def _left_categories(tree: Mapping[str, str]) -> list[list[int]]:
    """For each split, the categories that go left. The threshold of a split on categories numbers a set of bits."""
    words = np.array(tree.get("cat_threshold", "").split(), "<u4")
    starts = np.array(tree.get("cat_boundaries", "").split(), np.int64)

    def members(number: int) -> list[int]:
        bits = np.unpackbits(words[starts[number] : starts[number + 1]].view(np.uint8), bitorder="little")
        return list(np.flatnonzero(bits).tolist())

    splits = zip(tree["decision_type"].split(), tree["threshold"].split(), strict=True)
    return [members(int(threshold)) if int(decision) & _IS_CATEGORY else [] for decision, threshold in splits]
