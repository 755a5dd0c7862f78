"""From the options of a command that answers rows to its job."""

from typing import TYPE_CHECKING

from labelwise.cli.options import loss_option
from labelwise.cli.reading import Reading

if TYPE_CHECKING:
    from labelwise.workflow.answering import FileJob


def file_job(
    model: str,
    data: str,
    reading: Reading,
    *,
    loss: str | None,
    trust: str,
    embed: str | None,
    out: str | None = None,
    on_cluster: bool = False,
) -> "FileJob":
    from labelwise.workflow.answering import FileJob

    return FileJob(
        model_path=model,
        trusted=trust.split(","),
        embed=embed,
        loss=loss_option(loss, outputs=[out]),
        data=data,
        options=reading.options(),
        roles=reading.roles(),
        on_cluster=on_cluster,
    )
