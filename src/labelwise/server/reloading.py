"""Take up a new model file. Requests that have begun finish with the model that they began with."""

import hashlib
import logging
import os

from polars.exceptions import PanicException

from labelwise.errors import LabelwiseError, visible
from labelwise.runtime.files import writing_to
from labelwise.server.service import Service
from labelwise.server.settings import Settings
from labelwise.store.archive import content_of_model_file

_LOG = logging.getLogger("labelwise.server")


class CurrentModel:
    """The service of the last file at the model's path that could be loaded."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.refusal: str | None = None
        """Why the file that is there now is not the one in service."""
        self._stamp = self._stamp_now()
        try:
            self.service = self._loaded(content_of_model_file(settings.model_path))
        except LabelwiseError as error:
            if settings.last_good_path is None or not os.path.exists(settings.last_good_path):
                raise
            self.service = Service(content_of_model_file(settings.last_good_path), settings)
            self.refusal = str(error)

    def look(self) -> str | None:
        """If the file has changed, try it, and say whether it was "loaded" or "refused"."""
        stamp = self._stamp_now()
        if stamp == self._stamp:
            return None
        self._stamp = stamp
        try:
            content = content_of_model_file(self.settings.model_path)
            if hashlib.sha256(content).hexdigest() == self.service.checksum:
                self.refusal = None
                return None
            self.service = self._loaded(content)
        except (Exception, PanicException) as error:  # Whatever is wrong, the next file must still be looked at.
            self.refusal = str(error) or f"Loading the new file failed with {type(error).__name__}."
            _LOG.warning("The model in service stays. %s", visible(self.refusal))
            return "refused"
        self.refusal = None
        _LOG.info("Now serving the model with the checksum %s.", self.service.checksum)
        return "loaded"

    def _loaded(self, content: bytes) -> Service:
        service = Service(content, self.settings)
        if self.settings.last_good_path is not None:
            with writing_to(self.settings.last_good_path, "path") as file:
                file.write(content)
        return service

    def _stamp_now(self) -> tuple[int, ...] | None:
        try:
            status = os.stat(self.settings.model_path)
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
