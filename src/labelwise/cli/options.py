"""The arguments and options that several commands share."""

from typing import Annotated, Any

import typer

from labelwise.runtime.files import PathLike, check_writable
from labelwise.runtime.loss_files import loss_file, stated_loss

CERTIFYING = "Certificate"

Data = Annotated[str, typer.Argument(help="CSV, xlsx, Parquet, JSON, ARFF, LIBSVM or fastText; - for standard input.")]
Model = Annotated[str, typer.Argument(help="A model file, from fit --out or labelwise.save.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Seed = Annotated[int, typer.Option(help="For all that is drawn at random.", min=0, max=2**32 - 1, metavar="N")]
Effort = Annotated[str, typer.Option(help="fast, balanced or best.", metavar="LEVEL")]
Embed = Annotated[
    str | None, typer.Option(help="Also embed the texts with this model: a hub name or a folder.", metavar="MODEL")
]
Jobs = Annotated[int, typer.Option(help="Threads; -1 for one per core.", metavar="N")]
Delta = Annotated[float, typer.Option(help="The chance that the bound may fail.", rich_help_panel=CERTIFYING)]
FalseAlarms = Annotated[float, typer.Option("--delta", help="The most that the chance of a false alarm may be.")]
Weight = Annotated[str | None, typer.Option(help="A column that says how much each row counts.", metavar="COLUMN")]
WeightAgain = Annotated[
    str | None,
    typer.Option(
        help="A column that says how much each row counts, or none.",
        metavar="COLUMN",
        show_default="as in training",
        rich_help_panel=CERTIFYING,
    ),
]
MaxWeight = Annotated[
    float | None,
    typer.Option(
        help="Cut weights off at this level, chosen without these rows.",
        show_default="the largest in training",
        rich_help_panel=CERTIFYING,
    ),
]
Group = Annotated[
    str | None,
    typer.Option(
        help="A column whose rows belong together, such as a customer.", metavar="COLUMN", rich_help_panel=CERTIFYING
    ),
]
Guarantee = Annotated[
    list[str] | None,
    typer.Option(
        help="Such as recall>=0.9 or precision(LABEL)>=0.8; for targets, coverage>=0.9. May be repeated.",
        metavar="DEMAND",
        rich_help_panel=CERTIFYING,
    ),
]
MaxLoss = Annotated[
    float | None,
    typer.Option(
        help="Answer the rows that keep the loss under this; mark the rest for review.", rich_help_panel=CERTIFYING
    ),
]
FromTable = Annotated[
    bool,
    typer.Option(
        "--from-table",
        help="The level is from a table or a refusal for these same rows; allow for that choice.",
        rich_help_panel=CERTIFYING,
    ),
]
MinSupport = Annotated[int, typer.Option(help="Set aside labels with fewer training rows.", min=0, metavar="N")]
Report = Annotated[str | None, typer.Option(help="Write an HTML page of what holds the model back.", metavar="PAGE")]
Scheduler = Annotated[
    str | None, typer.Option(help="Run on this Dask cluster. DATA may then be a glob of parts.", metavar="ADDRESS")
]
LossAgain = Annotated[
    str | None, typer.Option(help="Your own loss again, if the model needs it.", metavar="FILE.py:FUNCTION")
]
Trust = Annotated[
    str,
    typer.Option(help="The types in your own estimators that may be built.", metavar="TYPE,TYPE", show_default=False),
]
EmbedAgain = Annotated[
    str | None,
    typer.Option("--embed", help="The embedding model, if it has moved or may be downloaded.", metavar="MODEL"),
]


def files_read(*paths: str | None, loss: str | None = None) -> list[PathLike]:
    """All that a command reads through these arguments, so that no output overwrites it."""
    from labelwise.workflow.file_patterns import files_behind

    return files_behind(*paths, loss_file(loss or ""))


def loss_option(given: str | None, *, outputs: list[str | None]) -> Any:
    """The `stated_loss`, or None if none was given. None of the command's `outputs` may overwrite its file."""
    if not given:
        return None
    check_writable(outputs, files_read(loss=given))
    return stated_loss(given)
