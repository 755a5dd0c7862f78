"""Whether some rows are fit to test a model, and which of them are independent draws."""

from typing import Any

from labelwise.assess.certifying import BY_GROUPS, copies_scope
from labelwise.assess.provenance import Obstacle, Vetting
from labelwise.errors import InputError, warn
from labelwise.features.groups import group_codes
from labelwise.features.sketch import Overlap
from labelwise.runtime.arrays import Array

SEEN_ROWS = "These rows trained the model, or chose its rule. A guarantee needs rows that it has not seen."


class SeenRowsError(InputError):
    """The rows that should test a model helped to make it."""


def unfit_rows_error(obstacle: Obstacle) -> InputError:
    if obstacle.only_copies:
        return SeenRowsError(SEEN_ROWS)
    remedy = "" if obstacle.remedy is None else " Give the groups of these rows, and none that trained the model."
    return InputError(f"Nothing can be guaranteed: {obstacle.reason}.{remedy}")


def warn_of_copies(vetting: Vetting) -> None:
    if vetting.overlap is not None and (copies := copies_scope(vetting.overlap)):
        warn(f"The guarantee is tested {copies[0]}. It may not hold on new rows; for that, remove the copies.")


def draws_of(overlap: Overlap | None, groups: Any, n_rows: int) -> tuple[Array | None, tuple[str, ...]]:
    """The draw that each row is part of, or None if each is one; and the clauses that qualify any promise on them."""
    scope = () if overlap is None else copies_scope(overlap)
    if groups is not None:
        return group_codes(groups, n_rows), (*scope, BY_GROUPS)
    if overlap is not None and overlap.repeated:
        return overlap.draws(), (*scope, "counting the repeats of a row as one")
    return None, scope
