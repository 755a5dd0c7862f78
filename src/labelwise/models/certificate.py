"""What is stated of a model's risk, and in which words."""

import html
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from numbers import Real
from typing import Any

from labelwise.errors import InputError, confidence, visible
from labelwise.runtime.figures import figure, figure_above, setting
from labelwise.runtime.stored import stored

COMMON_COPIES = 0.05
"""From this share of copies on, a statement names it, and the one on new rows comes first."""
_LEAST_DELTA = 1e-100


@stored("certificate")
@dataclass(frozen=True)
class Certificate:
    """A model's loss on held-out rows, and an upper bound on its true risk, which is its mean loss on future rows.

    If the rows are independent draws that played no part in making the model, then with probability 1 - `delta` the
    true risk is at most `upper`. Print a certificate to read it as sentences.
    """

    loss: str
    """The name of the loss."""
    risk: float
    """The loss on these rows."""
    upper: float | None
    """The bound; None where none can be promised."""
    delta: float
    """The chance that the bound may be wrong."""
    n: int
    """The number of independent draws: rows, or groups."""
    method: str
    """How the bound was found: "clopper-pearson", "betting", "betting-ratio" or "none"."""
    clip: float | None = None
    """For real targets, the level at which each row's loss was cut off. Under rmse, that is the row's own rmse."""
    reason: str | None = None
    """Why there is no bound, if there is none."""
    notes: tuple[str, ...] = ()
    """Further sentences on these rows."""
    scope: tuple[str, ...] = ()
    """The clauses that qualify `risk` and `upper`: which labels, which rows, which units."""
    remedy: str | None = None
    """Where there is no bound, what would give one, if anything would."""
    copy_share: float = 0.0
    """The share of the rows that have a near copy among the training rows."""
    new_rows: "Certificate | None" = None
    """The same for the other rows, if there are rows of both kinds."""
    weighted: bool = False
    """Whether `risk` and `upper` count each row by its weight. `scope` then says how."""

    def without_bound(self, reason: str, remedy: str | None = None) -> "Certificate":
        """The same finding with no bound, neither on all rows nor on the new ones."""
        new_rows = None if self.new_rows is None else self.new_rows.without_bound(reason, remedy)
        return replace(self, upper=None, method="none", reason=reason, remedy=remedy, new_rows=new_rows)

    def sentence(self) -> str:
        """The sentence that states the bound, or why there is none."""
        if self.upper is None:
            has_bound_on_new_rows = self.new_rows is not None and self.new_rows.upper is not None
            where = " on all the rows together" if has_bound_on_new_rows else ""
            return f"No bound is given{where}: {self.reason}."
        claim = f"With {confidence(self.delta)} the true {self._loss_in_words()} is at most {figure_above(self.upper)}"
        return ", ".join([claim, *self.scope]) + "."

    def finding(self) -> str:
        """The sentence on the loss that was seen."""
        seen = f"The held-out {self._loss_in_words()} is {figure(self.risk)} (n = {self.n:,})"
        return ", ".join([seen, *self.scope]) + "."

    def verdicts(self) -> list[str]:
        """The sentences on all rows and on the new ones, the more telling first."""
        if self.new_rows is None:
            return [self.sentence()]
        on_new_rows = self.new_rows.finding() if self.new_rows.upper is None else self.new_rows.sentence()
        return [on_new_rows, self.sentence()] if self.copy_share >= COMMON_COPIES else [self.sentence(), on_new_rows]

    def _loss_in_words(self) -> str:
        return f"{self.loss} loss" + ("" if self.clip is None else f", clipped at {setting(self.clip)} a row,")

    def _repr_html_(self) -> str:
        fields = asdict(self) | {
            "copy_share": self.copy_share or None,
            "weighted": self.weighted or None,
            "new_rows": self.new_rows and str(self.new_rows),
        }
        if self.upper is None:
            fields["delta"] = fields["method"] = None
        given = {name: value for name, value in fields.items() if value not in (None, ())}
        return html_table(list(given), [list(given.values())])

    def __str__(self) -> str:
        return " ".join([self.finding(), *self.verdicts(), *filter(None, [self.remedy]), *self.notes])


def html_table(names: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """A table for notebooks. Its CSS classes keep their typesetters from reading dollar signs as mathematics."""
    header = "".join(f"<th>{_as_html(name)}</th>" for name in names)
    lines = ["".join(f"<td>{_as_html(cell)}</td>" for cell in row) for row in rows]
    body = "".join(f"<tr>{line}</tr>" for line in (header, *lines))
    return f'<table class="tex2jax_ignore mathjax_ignore">{body}</table>'


def _as_html(cell: Any) -> str:
    if cell is None:
        return ""
    if isinstance(cell, tuple):
        return ", ".join(map(_as_html, cell))
    if isinstance(cell, float):
        return figure(cell) if abs(cell) >= 1000 else f"{cell:.4g}"
    return html.escape(visible(cell))


def check_delta(delta: float) -> None:
    if not isinstance(delta, Real) or not _LEAST_DELTA <= delta < 1:
        raise InputError(
            f"delta is {delta!r}. Give the chance that the bound may fail, from {_LEAST_DELTA:g} up to but not 1, "
            "such as 0.05."
        )
