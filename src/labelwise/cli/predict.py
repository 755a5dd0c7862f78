"""`labelwise predict`."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated, Any

import typer

from labelwise.cli import options as o
from labelwise.cli.reading import Reading
from labelwise.cli.terminal import on_cluster, running, show_csv, show_json
from labelwise.errors import counted
from labelwise.runtime import progress
from labelwise.runtime.files import check_writable, replacing

if TYPE_CHECKING:
    from labelwise.workflow.predicting import Predictions


def predict(
    model: o.Model,
    data: o.Data,
    reading: Reading,
    out: Annotated[str | None, typer.Option(help="Write the CSV here, not to standard output.", metavar="FILE")] = None,
    scores: Annotated[bool, typer.Option("--scores", help="Add each label's probability.")] = False,
    top: Annotated[int | None, typer.Option(help="Give each row's K likeliest labels.", min=1, metavar="K")] = None,
    loss: Annotated[
        str | None, typer.Option(help="Your own loss again, if the model needs it.", metavar="FILE.py:FUNCTION")
    ] = None,
    scheduler: o.Scheduler = None,
    trust: o.Trust = "",
    embed: o.EmbedAgain = None,
    json: o.Json = False,
) -> None:
    """Predict for new rows: a CSV with one row for each row of DATA, in order."""
    with running() as warned, on_cluster(scheduler):
        check_writable([out], o.files_read(data, model, embed, loss=loss))
        from labelwise.store.archive import load
        from labelwise.tables.writing import csv_text
        from labelwise.workflow.partitioned import is_pattern
        from labelwise.workflow.predicting import predict_file, predict_files

        loaded = load(model, loss=None if loss is None else o.stated_loss(loss), trusted=trust.split(","), embed=embed)
        chunks = (predict_files if scheduler is not None and is_pattern(data) else predict_file)(
            loaded, data, reading.options(), reading.roles(), scores=scores, top=top
        )
        gathered: dict[str, Any] = {"rows": 0, "labels": loaded.label_names_, "ids": {}, "predictions": [], "empty": []}
        with ExitStack() as stack:
            file = None if out is None else stack.enter_context(replacing(out))
            for chunk in chunks:
                rows = _csv_rows(loaded, chunk, with_header=gathered["rows"] == 0)
                gathered["rows"] += len(chunk.answers)
                if file is not None:
                    file.write(csv_text(rows).encode())
                elif not json:
                    show_csv(csv_text(rows))
                if json:
                    _gather(gathered, chunk)
        if json:
            show_json(gathered, warned)
        elif out is not None:
            progress.notice(f"Wrote {counted(gathered['rows'], 'row')} to {out}")


def _csv_rows(model: Any, chunk: "Predictions", with_header: bool) -> Iterator[list[str]]:
    from sklearn.base import is_regressor

    from labelwise.tables.writing import list_cell, list_separator

    real = is_regressor(model)
    mark = list_separator(model.label_names_, getattr(getattr(model, "layout_", None), "label_separator", None))
    if with_header:
        yield [
            *chunk.ids,
            *(model.label_names_ if real else ["labels"]),
            *["review", "candidates"] * bool(chunk.review),
            *(f"p({name})" for name in model.label_names_ if chunk.scores is not None),
        ]
    for row, answer in enumerate(chunk.answers):
        scores = [] if chunk.scores is None else list(map(str, chunk.scores[row].astype("float32")))
        cells = list(map(repr, answer)) if real else [list_cell(answer, mark)]
        if chunk.review:
            cells += ["no" if chunk.review[row] is None else "yes", list_cell(chunk.review[row] or [], mark)]
        yield [*(column[row] for column in chunk.ids.values()), *cells, *scores]


def _gather(gathered: dict[str, Any], chunk: "Predictions") -> None:
    gathered["empty"] += [len(gathered["predictions"]) + row for row in chunk.empty]
    gathered["predictions"] += chunk.answers
    for name, column in chunk.ids.items():
        gathered["ids"].setdefault(name, []).extend(column)
    if chunk.review:
        gathered.setdefault("review", []).extend(each is not None for each in chunk.review)
        gathered.setdefault("candidates", []).extend(each or [] for each in chunk.review)
    if chunk.scores is not None:
        gathered.setdefault("scores", []).extend(chunk.scores.tolist())
