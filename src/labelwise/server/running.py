"""Start a server: check what can be checked, and then hand over to uvicorn."""

import ipaddress
import json
import logging
import os
import signal
import socket
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import Any, NamedTuple

import uvicorn
from fastapi import FastAPI
from uvicorn.supervisors import Multiprocess

from labelwise.errors import InputError, warn
from labelwise.models.certificate import check_delta
from labelwise.runtime import progress
from labelwise.server.app import create_app
from labelwise.server.metrics import SHARED_FOLDER_VARIABLE
from labelwise.server.reloading import CurrentModel
from labelwise.server.settings import TOKEN_VARIABLE, Settings

_SETTINGS_VARIABLE = "LABELWISE_WORKER_SETTINGS"
_SECONDS_TO_FINISH = 60
_WAITING_CONNECTIONS = 2048
_UVICORN: dict[str, Any] = {
    "log_level": "warning",
    "access_log": False,
    "ws": "none",
    "backlog": _WAITING_CONNECTIONS,
    "timeout_graceful_shutdown": _SECONDS_TO_FINISH,
    "timeout_worker_healthcheck": 60,
}


class Listening(NamedTuple):
    host: str
    port: int


def prepared(settings: Settings, listening: Listening) -> Callable[[], None]:
    """Take the port, load and warm the model, and give the function that serves until a signal stops it."""
    check_delta(settings.delta)
    token = _token()
    listener = _bound(listening)
    host, port, *_ = listener.getsockname()
    if token is None and not ipaddress.ip_address(host).is_loopback:
        warn(
            f"The server listens on {host} with no token, so anyone who can reach it can use the model. "
            f"Set {TOKEN_VARIABLE}, or leave out --host."
        )
    if settings.workers == 1:
        run = partial(_run_alone, CurrentModel(settings), listener)
    else:
        folder = tempfile.TemporaryDirectory(prefix="labelwise-")
        settings = replace(settings, last_good_path=os.path.join(folder.name, "last-good.lw"))
        CurrentModel(settings)  # A bad file is refused here, and the workers find the kernels compiled.
        run = partial(_run_workers, settings, listener, folder)
    listener.listen(_WAITING_CONNECTIONS)
    address = f"[{host}]" if ":" in host else host
    progress.notice(f"Serving {settings.model_path} at http://{address}:{port}/ (Ctrl-C stops it)")
    return run


def _token() -> str | None:
    token = os.environ.get(TOKEN_VARIABLE)
    if token is not None and not (token.strip() and token.isascii() and token.strip().isprintable()):
        raise InputError(f"{TOKEN_VARIABLE} is empty, or is not plain ASCII. Give it a long random value, or unset it.")
    return token and token.strip()


def _bound(listening: Listening) -> socket.socket:
    try:
        addresses = socket.getaddrinfo(*listening, type=socket.SOCK_STREAM, proto=socket.IPPROTO_TCP)
        family, kind, protocol, _, address = min(addresses, key=lambda found: found[0] != socket.AF_INET)
        listener = socket.socket(family, kind, protocol)
        if os.name == "posix":  # On Windows this would let two servers share the port.
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except (OSError, UnicodeError) as error:
        host, port = listening
        raise InputError(
            f"The server cannot listen on {host}, port {port} ({error}). Check --host and --port."
        ) from None
    return listener


def _run_alone(current: CurrentModel, listener: socket.socket) -> None:
    server = uvicorn.Server(uvicorn.Config(_app(current), **_UVICORN))
    for stop in (signal.SIGINT, signal.SIGTERM):  # uvicorn raises the signal again once its requests are finished.
        signal.signal(stop, server.handle_exit)
    if os.name == "posix":  # Many send this after replacing a file, which is taken up anyway.
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    server.run([listener])


def _run_workers(settings: Settings, listener: socket.socket, folder: tempfile.TemporaryDirectory[str]) -> None:
    with folder:
        os.environ[SHARED_FOLDER_VARIABLE] = folder.name
        os.environ[_SETTINGS_VARIABLE] = json.dumps(asdict(settings))
        config = uvicorn.Config(f"{__name__}:worker_app", factory=True, workers=settings.workers, **_UVICORN)
        Multiprocess(config, sockets=[listener]).run()


def worker_app() -> FastAPI:
    """The application of one of several processes."""
    return _app(CurrentModel(Settings(**json.loads(os.environ[_SETTINGS_VARIABLE]))))


def _app(current: CurrentModel) -> FastAPI:
    warnings.simplefilter("ignore")  # Ours go into the answers. Another library's may quote a row.
    log = logging.getLogger("labelwise.server")
    log.setLevel(logging.INFO)
    log.addHandler(logging.StreamHandler())
    return create_app(current, _token())
