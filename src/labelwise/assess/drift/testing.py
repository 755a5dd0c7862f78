"""`labelwise.drift`: one test of some rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from labelwise.assess.drift.watching import Change, Watch
from labelwise.errors import counted, warned
from labelwise.features.groups import hash_of_each_group
from labelwise.models.certificate import check_delta
from labelwise.models.contract import Model
from labelwise.runtime.arrays import Array
from labelwise.runtime.seeds import coins
from labelwise.tables.table import Table

FEW_ROWS = 30
"""Fewer say next to nothing of drift."""
_MOST_ROWS = 5000
"""More would add little, as the reference is smaller."""


@dataclass(frozen=True, kw_only=True)
class Drift:
    """Whether some rows differ from a model's reference by more than chance explains. Print it to read it."""

    changes: tuple[Change, ...]
    """The surest difference in each column that changed, any in its new words or names, and the largest in scores."""
    rows: int
    """How many rows were tested."""
    reference_rows: int
    delta: float
    """The chance, at most, that independent rows from the reference's source show any change."""
    notes: tuple[str, ...] = ()
    """What was left out, or had to be assumed."""

    @property
    def changed(self) -> bool:
        return bool(self.changes)

    @property
    def columns(self) -> list[str]:
        """The names of the columns that changed. A change in the model's scores alone names none."""
        return list(dict.fromkeys(change.column for change in self.changes if change.column is not None))

    def sentence(self) -> str:
        rows = f"{counted(self.rows, 'row')} against a reference of {self.reference_rows:,}"
        if self.changed:
            return (
                f"The rows have drifted ({rows}), so the model's certificate may not hold for them. Independent rows "
                f"from the same source raise this alarm with a chance of at most {self.delta:.3g}."
            )
        if min(self.rows, self.reference_rows) < FEW_ROWS:
            return f"No drift was found ({rows}), but so few rows could show only a gross change, if any."
        return f"No drift was found ({rows}). A small change, or one in the labels alone, would not show."

    def __str__(self) -> str:
        return "\n".join([self.sentence(), *map(str, self.changes), *self.notes])

    def as_fields(self) -> dict[str, Any]:
        """For JSON."""
        return {
            "changed": self.changed,
            "columns": self.columns,
            "changes": [vars(change) | {"sentence": str(change)} for change in self.changes],
            "rows": self.rows,
            "reference_rows": self.reference_rows,
            "delta": self.delta,
            "sentence": self.sentence(),
            "notes": self.notes,
        }


class RowSample:
    """A random sample of rows that come a chunk at a time. With groups, it has the first row of some of them."""

    def __init__(self, watch: Watch) -> None:
        self.watch = watch
        self.table: Table | None = None
        self.knows_groups = False
        self._keys: Array = np.empty(0, np.uint64)
        self._coins = coins(0, "rows to test for drift")

    def __len__(self) -> int:
        return len(self._keys)

    def add(self, X: Any, groups: Any = None) -> None:
        table = self.watch.model._table(X)
        self.knows_groups = groups is not None
        if groups is None:
            keys = self._coins.integers(2**64, size=len(table), dtype=np.uint64)
        else:
            keys = hash_of_each_group(groups, len(table))
        n_earlier = len(self._keys)
        keys = np.concatenate([self._keys, keys])
        kept = np.sort(np.unique(keys, return_index=True)[1][:_MOST_ROWS])
        new = table.rows(kept[kept >= n_earlier] - n_earlier)
        self.table = new if self.table is None else Table.stacked([self.table.rows(kept[kept < n_earlier]), new])
        self._keys = keys[kept]

    def tested(self, delta: float) -> Drift:
        watch = self.watch
        return Drift(
            changes=() if self.table is None else tuple(watch.changes(warned(watch.count, self.table).result, delta)),
            rows=len(self),
            reference_rows=watch.reference.columns.rows,
            delta=delta,
            notes=tuple(watch.notes(knows_groups=self.knows_groups)),
        )


def drift(model: Model, X: Any, *, delta: float = 0.05, groups: Any = None) -> Drift:
    """Test whether new rows, with no labels, still come from the source of a model's rows.

    It compares each column, the words and names that are new, and the model's scores with a small reference in the
    model. A date or an identifier that only moves on is no drift.

    Parameters
    ----------
    model : fitted labelwise model
        One from `fit`, a `MultilabelClassifier` or a `MultitargetRegressor`, also under a guarantee. Only `fit` has the
        held-out rows that a test of the scores needs.
    X : array, sparse matrix, data frame or list of texts
        The new rows. Of more than 5,000, a random sample is tested.
    delta : float, default 0.05
        The most that the chance of a false alarm may be, over all the tests together, if the rows are independent.
    groups : array of shape (rows,), optional
        Rows with the same value are not independent, and only the first of them is tested.

    Returns
    -------
    Drift
        Whether anything `changed`, in which `columns`, and the `changes`, each with its `share` of these rows and its
        `reference_share`.

    Raises
    ------
    InputError
        If the model has no reference, as one from a file of format 1 has not.

    Examples
    --------
    >>> import numpy as np
    >>> import polars as pl
    >>> import labelwise as lw
    >>> rng = np.random.default_rng(0)
    >>> rows = pl.DataFrame({"size": rng.normal(size=900), "weight": rng.normal(size=900)})
    >>> model = lw.MultitargetRegressor(effort="fast").fit(rows[:600], rows["size"][:600] + rng.normal(size=600))
    >>> lw.drift(model, rows[600:]).changed
    False
    >>> lw.drift(model, rows[600:].with_columns(pl.col("weight") + 1)).columns
    ['weight']
    """
    check_delta(delta)
    sample = RowSample(Watch.required(model))
    sample.add(X, groups)
    return sample.tested(delta)
