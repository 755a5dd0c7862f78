"""What a model knows of the rows and groups that made it, through whatever wraps it, and what that rules out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import BaseCrossValidator, BaseShuffleSplit
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import TargetEncoder

from labelwise.assess.guarantees.model import without_guarantees
from labelwise.errors import quoted
from labelwise.features.groups import count_shared
from labelwise.features.sketch import Overlap
from labelwise.models.estimator import TableEstimator
from labelwise.runtime.arrays import Array
from labelwise.tables.layout import Layout

_MANY_TEXTS = 50
"""So many distinct texts do not all come again by chance."""
_UNSEEN_ROWS = "To get a bound, evaluate on rows that the model has not seen."


@dataclass(frozen=True)
class Obstacle:
    """Why some rows are not independent draws for a model."""

    reason: str
    remedy: str | None
    """None if no other rows would do."""
    only_copies: bool = False
    """Whether copies of training rows are the only trouble, so that the other rows can still be certified."""


@dataclass(frozen=True)
class Vetting:
    """What could be found out about some rows."""

    overlap: Overlap | None
    obstacle: Obstacle | None
    notes: tuple[str, ...]


@dataclass(frozen=True)
class _SketchedModel:
    """One of our models, which keeps a sketch of its rows, and the pipeline steps that rows pass on the way to it."""

    model: TableEstimator
    steps: tuple[Pipeline, ...]
    gets_same_columns: bool
    """False inside another library's wrapper, which may hand it other columns."""

    def hashes(self, X: Any) -> Array | None:
        """The hashes of the rows as they would reach this model; None if it cannot read them."""
        try:
            for step in self.steps:
                X = step.transform(X)
            return self.model.seen_.hashes_of(self.model._table(X), self.model.schema_)
        except ValueError:
            if self.gets_same_columns:
                raise
            return None


@dataclass
class Provenance:
    """All the records of training rows that can be found in a model."""

    sketched: list[_SketchedModel] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    """The types of the parts that learned from rows, and keep no record of them."""
    searched_by_groups: bool = False

    @classmethod
    def of(cls, model: object) -> "Provenance":
        provenance = cls()
        provenance._visit(model, (), ())
        return provenance

    def hashes(self, X: Any) -> list[Array | None]:
        """The rows' hashes for each model that keeps a sketch.

        Models share the work if they have the same steps and columns, and both or neither look for near copies.
        """
        found: dict[object, Array | None] = {}
        readings = [(each.steps, each.model.schema_, each.model.seen_.near) for each in self.sketched]
        for each, reading in zip(self.sketched, readings, strict=True):
            if reading not in found:
                found[reading] = each.hashes(X)
        return [found[reading] for reading in readings]

    def vet(
        self,
        pieces: Sequence[list[Array | None]],
        groups: Any,
        *,
        layout: Layout | None = None,
        drawn_at_random: bool = False,
    ) -> Vetting:
        """Find out whether some rows are independent draws for the model.

        `pieces` has the `hashes` of each piece of the rows, and `layout` says how their file was read.
        `drawn_at_random` says that we set these rows aside ourselves, so that they cannot have been reused.
        """
        hashes_by_model = zip(*pieces, strict=True)
        overlaps = [
            each.model.seen_.overlap(np.concatenate(hashes))
            for each, hashes in zip(self.sketched, hashes_by_model, strict=True)
            if all(piece is not None for piece in hashes)
        ]
        overlap = Overlap.with_any(overlaps) if overlaps else None
        obstacle = self._dependence(groups, layout)
        if obstacle is None and overlap is not None:
            obstacle = self._reuse(overlap, drawn_at_random)
        return Vetting(overlap, obstacle, tuple(self._notes(groups)))

    def _dependence(self, groups: Any, layout: Layout | None) -> Obstacle | None:
        """The obstacle that an order in time, or groups, put in the way."""
        models = [each.model for each in self.sketched]
        layouts = [found for found in (layout, *(model.layout_ for model in models)) if found is not None]
        time = next((found.time for found in layouts if found.time is not None), None)
        if time:
            reason = f"rows ordered by {quoted(time)} are not independent draws, and later rows may differ again"
            return Obstacle(reason, None)
        trained = [model.groups_ for model in models if model.groups_ is not None]
        if groups is None and (trained or self.searched_by_groups):
            reason = "the model's training rows came in groups, and none were given for these"
            return Obstacle(reason, "To get a bound, give the groups of these rows: groups=, or --group.")
        shared = count_shared(groups, np.concatenate(trained)) if groups is not None and trained else 0
        if shared:
            reason = f"{shared:,} of these groups also trained the model"
            return Obstacle(reason, "To get a bound, evaluate on groups that the model has not seen.")
        return None

    def _reuse(self, overlap: Overlap, drawn_at_random: bool) -> Obstacle | None:
        """The obstacle if more of the rows trained the model than chance explains."""
        if overlap.reused and not drawn_at_random:
            shared = f"{overlap.n_copies:,} of these rows also occur among the training rows"
            return Obstacle(f"{shared}, an overlap that chance does not explain", _UNSEEN_ROWS, only_copies=True)
        columns = self.sketched[0].model.schema_.columns
        only_texts = bool(columns) and all(column.kind == "text" for column in columns)
        if only_texts and overlap.copies.all() and len(np.unique(overlap.hashes)) >= _MANY_TEXTS:
            reason = "every one of these texts also occurs among the training rows"
            return Obstacle(reason, _UNSEEN_ROWS, only_copies=True)
        return None

    def _notes(self, groups: Any) -> Iterator[str]:
        if self.unchecked:
            name = self.unchecked[0]
            yield f"It was not checked that these rows are new to the {name}, which keeps no record of its rows."
        elif groups is not None and self.searched_by_groups and self.sketched[0].model.groups_ is None:
            yield "It was not checked that these groups are new: the search did not hand its groups to the model."

    def _visit(self, model: object, steps: tuple[Pipeline, ...], wrappers: tuple[object, ...]) -> None:
        """Look for our models in this one.

        Rows pass `steps` on their way to it, and `wrappers` are the models of other libraries that it sits inside.
        """
        if isinstance(model, FrozenEstimator):
            self._visit(model.estimator, steps, wrappers)
        elif isinstance(model, TableEstimator):
            self._visit_ours(model, steps, wrappers)
        elif isinstance(model, Pipeline):
            if any(isinstance(part, TargetEncoder) for part in model.get_params().values()):
                self.unchecked.append("TargetEncoder")  # It encodes a row differently in training, which hides it.
            self._visit(model[-1], (*steps, model[:-1]) if len(model) > 1 else steps, wrappers)
        else:
            attributes = getattr(model, "__dict__", {})
            self.searched_by_groups |= _splits_by_groups(attributes.get("cv"))
            if "best_estimator_" in attributes:
                self._visit(attributes["best_estimator_"], steps, wrappers)
                return
            self.unchecked.append(type(model).__name__)
            for part in _models_among(list(attributes.values())):
                if not any(part is outer for outer in (*wrappers, model)):
                    self._visit(part, steps, (*wrappers, model))

    def _visit_ours(self, model: TableEstimator, steps: tuple[Pipeline, ...], wrappers: tuple[object, ...]) -> None:
        """Record a fitted model of ours, and look on inside a guarantee that wraps another library's."""
        if "seen_" not in vars(model):  # A wrapper keeps the unfitted model that it made its copies of.
            return
        self.sketched.append(_SketchedModel(model, steps, gets_same_columns=not wrappers))
        inner = without_guarantees(model)
        if not isinstance(inner, TableEstimator):  # A guarantee's sketch already has the rows of a model of ours.
            self._visit(inner, steps, wrappers)


def _models_among(values: Sequence[object]) -> Iterator[object]:
    """The values that are models, and the members of lists of models. A list of data is left at its first item."""
    for value in values:
        members = value if isinstance(value, list | tuple) else [value]
        yield from takewhile(_predicts, members)


def _predicts(value: object) -> bool:
    """Another library's model shares no type with the rest, so its methods must tell."""
    return isinstance(value, FrozenEstimator) or not {"predict", "predict_proba"}.isdisjoint(dir(type(value)))


def _splits_by_groups(splitter: object) -> bool:
    if not isinstance(splitter, BaseCrossValidator | BaseShuffleSplit):
        return False
    return bool(splitter.get_metadata_routing().consumes("split", ["groups"]))
