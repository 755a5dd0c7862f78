"""What the commands print of a model's intervals, as text and as JSON. For a model with none, they print nothing."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from labelwise.cli.terminal import heading, say, show_table
from labelwise.errors import counted

if TYPE_CHECKING:
    from labelwise.assess.guarantees.coverage import Coverage
    from labelwise.models.contract import Model


def intervals_json(model: "Model", coverage: "Coverage | None") -> dict[str, Any]:
    from labelwise.assess.guarantees.covered import with_intervals

    covered = with_intervals(model)
    if covered is None:
        return {}
    intervals = {
        "demands": covered.demands_,
        "promised": bool(covered.promises_),
        "caveats": covered.caveats_,
        "measured": None if coverage is None else asdict(coverage),
    }
    return {"intervals": intervals}


def show_intervals(model: "Model", coverage: "Coverage | None", noun: str = "row") -> None:
    """`noun` is what to call a row on which the coverage was measured."""
    from labelwise.assess.guarantees.covered import with_intervals
    from labelwise.report.coverage_tables import by_size, by_target

    covered = with_intervals(model)
    if covered is None:
        return
    if covered.caveats_:
        heading(" ".join(covered.caveats_))
    if coverage is None:
        say("To measure the intervals' coverage and width, evaluate the model on rows that it has not seen.")
        return
    titles = (f"Intervals on {counted(coverage.rows, noun)}", "By the size of the prediction")
    for title, table in zip(titles, (by_target(coverage), by_size(coverage)), strict=True):
        if table.rows:
            heading(title)
            show_table(table.headings, table.rows, numeric=range(1, len(table.headings)))
            for note in table.notes:
                say(f"  {note}")
