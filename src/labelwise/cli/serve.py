"""`labelwise serve`."""

from typing import Annotated

import typer

from labelwise.cli import options as o
from labelwise.cli.terminal import running


def serve(
    model: o.Model,
    host: Annotated[str, typer.Option(help="The address to listen on.", metavar="ADDRESS")] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="The port; 0 for any free one.", min=0, max=65535, metavar="N")] = 8000,
    workers: Annotated[int, typer.Option(help="Processes, each with the model.", min=1, max=64, metavar="N")] = 1,
    max_rows: Annotated[int, typer.Option(help="The most rows in a request.", min=1, metavar="N")] = 1000,
    max_body: Annotated[float, typer.Option(help="The largest request.", min=0.001, max=1000, metavar="MB")] = 4,
    delta: o.FalseAlarms = 0.05,
    loss: o.LossAgain = None,
    trust: o.Trust = "",
    embed: o.EmbedAgain = None,
) -> None:
    """Answer over HTTP, with a page to try the model. It takes up a new file at MODEL by itself.

    If LABELWISE_TOKEN is set, requests need it as a bearer token.
    """
    with running():
        from labelwise.runtime.extras import import_extra

        for package in ("fastapi", "uvicorn", "prometheus_client"):
            import_extra(package, "serve", "labelwise serve")
        from labelwise.server.running import Listening, prepared
        from labelwise.server.settings import Settings

        settings = Settings(
            model_path=model,
            trusted=trust.split(","),
            embed=embed,
            loss=loss,
            max_rows=max_rows,
            max_bytes=round(max_body * 1e6),
            delta=delta,
            workers=workers,
        )
        run = prepared(settings, Listening(host, port))
    run()
