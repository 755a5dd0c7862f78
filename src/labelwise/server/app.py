"""The routes."""

import secrets
import time
from collections.abc import Awaitable, Callable
from importlib.resources import files
from typing import Any

from fastapi import FastAPI, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST

from labelwise.runtime.figures import as_json
from labelwise.server.bodies import RefusalError, received
from labelwise.server.openapi import document
from labelwise.server.reloading import CurrentModel
from labelwise.server.settings import TOKEN_VARIABLE
from labelwise.server.worker import Worker

Handler = Callable[[Request], Awaitable[Response]]
_TINY_BYTES = 1000
_SMALL_BYTES = 8000
_PAGE_FILES = {
    "/": ("index.html", "text/html"),
    "/page.js": ("page.js", "text/javascript"),
    "/page.css": ("page.css", "text/css"),
}
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


class _Routes:
    def __init__(self, worker: Worker, token: str | None) -> None:
        self.worker = worker
        self.current = worker.current
        self.token = token

    async def predict(self, request: Request) -> Response:
        content = await received(request, self.current.settings.predict_limits)

        def answer() -> tuple[dict[str, Any], Response]:
            fields = self.current.service.predict(content)
            return fields, _json(fields)

        if len(content) <= _TINY_BYTES and self.current.service.is_quick:
            fields, response = answer()  # Handing it to a thread would take as long again.
        else:
            fields, response = await self.worker.run(answer, is_small=len(content) <= _SMALL_BYTES)
        self.worker.metrics.count_rows(fields["rows"], sum(fields.get("review", ())))
        return response

    async def explain(self, request: Request) -> Response:
        content = await received(request, self.current.settings.explain_limits)
        return await self.worker.run(lambda: _json(self.current.service.explain(content)), is_small=False)

    async def drift(self, request: Request) -> Response:
        await self.worker.test_for_drift()
        return _json(self.current.service.drift.as_fields())

    async def health(self, request: Request) -> Response:
        """A load balancer needs no token, and learns only that the server is ready."""
        if not self.is_allowed(request):
            return _json({"status": "ready"})
        return _json({"status": "ready", **self.current.service.description(), "refused_file": self.current.refusal})

    async def metrics(self, request: Request) -> Response:
        await self.worker.test_for_drift()
        return Response(await self.worker.run(self.worker.metrics.text, is_small=True), media_type=CONTENT_TYPE_LATEST)

    async def openapi(self, request: Request) -> Response:
        return _json(document(self.current.service, needs_token=self.token is not None))

    def is_allowed(self, request: Request) -> bool:
        if self.token is None:
            return True
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and secrets.compare_digest(given.strip().encode(), self.token.encode())

    def guarded(self, route: str, handler: Handler, *, is_open: bool) -> Handler:
        """The handler behind the token, with its refusals as responses, and counted."""

        async def handle(request: Request) -> Response:
            start = time.perf_counter()
            try:
                if not (is_open or self.is_allowed(request)):
                    raise RefusalError(401, f"Send the server's {TOKEN_VARIABLE} as Authorization: Bearer TOKEN.")
                response = await handler(request)
            except RefusalError as error:
                response = _json({"detail": str(error), "row": error.row, "column": error.column}, error.status)
            self.worker.metrics.count_request(route, response.status_code, time.perf_counter() - start)
            return response

        return handle


def create_app(current: CurrentModel, token: str | None) -> FastAPI:
    worker = Worker(current)
    routes = _Routes(worker, token)
    # FastAPI's own pages of documentation would fetch their scripts from the internet.
    app = FastAPI(openapi_url=None, lifespan=lambda _: worker.running())
    for method, route, handler in (
        ("POST", "/predict", routes.predict),
        ("POST", "/explain", routes.explain),
        ("GET", "/drift", routes.drift),
        ("GET", "/health", routes.health),
        ("GET", "/metrics", routes.metrics),
        ("GET", "/openapi.json", routes.openapi),
    ):
        app.add_route(route, routes.guarded(route, handler, is_open=route == "/health"), methods=[method])
    for route, (name, media_type) in _PAGE_FILES.items():
        app.add_route(route, _page_file(name, media_type), methods=["GET"])
    return app


def _page_file(name: str, media_type: str) -> Handler:
    content = (files("labelwise.server") / "page" / name).read_bytes()

    async def handle(request: Request) -> Response:
        return Response(content, media_type=media_type, headers=_PAGE_HEADERS)

    return handle


def _json(fields: dict[str, Any], status: int = 200) -> Response:
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return Response(as_json(fields), status, headers, media_type="application/json")
