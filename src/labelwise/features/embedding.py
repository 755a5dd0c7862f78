"""Texts as vectors from a pretrained sentence model in ONNX form: where it is, and that it is still the same."""

import glob
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np

from labelwise.errors import InputError, ModelFileError, quoted, require
from labelwise.features.sentences.folder import GRAPHS, MODULES, TOKENIZER, ModelFolder
from labelwise.features.sentences.network import Format1Network, Network
from labelwise.runtime import progress
from labelwise.runtime.arrays import Array
from labelwise.runtime.extras import import_extra
from labelwise.runtime.stored import stored

_BATCH_TEXTS = 16


@stored("table.embedder")
@dataclass(frozen=True)
class Embedder:
    """Which sentence model embeds the texts. A model file holds this record, not the sentence model's weights."""

    source: str
    """A name on the Hugging Face hub, or a folder."""
    revision: str | None
    """The hub's commit; None for a folder."""
    digest: str
    """A hash of the sentence model's files, to tell if they have changed."""
    width: int
    """How many numbers a text's vector has."""
    asked_for: str | None = field(default=None, metadata={"stored": False})
    """The name or folder that the user gave on loading. Without one, nothing is downloaded."""
    as_declared: bool = False
    """Whether the sentence model's configuration is followed and hashed. Models of file format 1 did neither."""

    def __post_init__(self) -> None:
        require(isinstance(self.as_declared, bool), "a yes or no for how texts are embedded")

    @classmethod
    def fetch(cls, source: str) -> "Embedder":
        """The embedder for a folder, or for a name on the hub, which is downloaded now."""
        if Path(source).is_dir():
            root = Path(source).resolve()
            source = str(root)
            revision = None
        else:
            root = _from_hub(source, None, download=True)
            revision = root.name
        network = _open(root)
        return cls(source, revision, network.digest, network.width, as_declared=True)

    def embed(self, texts: Sequence[str]) -> Array:
        """Vectors of unit length; zeros for an empty text."""
        vectors = np.zeros((len(texts), self.width), np.float32)
        filled_rows = [row for row, text in enumerate(texts) if text]
        order = sorted(filled_rows, key=lambda row: len(texts[row]))  # Texts of like length need little padding.
        if not order:
            return vectors
        network = self._network()
        for start in range(0, len(order), _BATCH_TEXTS):
            progress.step(f"Embedding texts: {start:,} of {len(order):,}")
            rows = order[start : start + _BATCH_TEXTS]
            vectors[rows] = network.embed([texts[row] for row in rows])
        return vectors

    def _network(self) -> Network | Format1Network:
        """Open the sentence model, and refuse one that has changed since training."""
        source = self.asked_for or self.source
        if Path(source).is_dir() and (self.asked_for or self.revision is None):
            root = Path(source).resolve()
        else:
            from_hub = _from_hub if self.as_declared else _format_1_from_hub
            root = from_hub(source, self.revision, download=self.asked_for is not None)
        network = _open(root) if self.as_declared else _open_format_1(root)
        if network.digest != self.digest:
            raise ModelFileError(
                f"{source} is not the embedding model that trained this one: its weights, tokenizer or configuration "
                f"differ. Give {self.source} as it was then, with --embed or load(path, embed=...), or train again."
            )
        return network


def _open(root: Path) -> Network:
    """The network in this folder. It is opened and hashed once, and again whenever one of its files has changed."""
    folder = ModelFolder.read(root)
    stamps = tuple((path, path.stat().st_size, path.stat().st_mtime_ns) for path in folder.files())
    return _open_unchanged(folder, stamps)


@lru_cache(maxsize=2)
def _open_unchanged(folder: ModelFolder, _stamps: tuple[tuple[Path, int, int], ...]) -> Network:
    """The folder's network. `_stamps`, the size and time of each file, serve only as the cache's key."""
    return Network(folder)


_open_format_1 = lru_cache(maxsize=2)(Format1Network)


def _from_hub(name: str, revision: str | None, download: bool) -> Path:
    """The cached folder of a model on the hub, with the files that are used. With `download`, missing ones are fetched.

    Some files name the next ones, so it takes several steps.
    """
    root = _snapshot(name, revision, [MODULES, TOKENIZER], download)
    commit = root.name
    folder = ModelFolder.read(root)
    _snapshot(name, commit, folder.wanted(), download)
    for graph in folder.graph_places():
        _snapshot(name, commit, [TOKENIZER, graph], download)
        if (root / graph).is_file():
            if weights := folder.weights():
                _snapshot(name, commit, weights, download)
            break
    return root


def _format_1_from_hub(name: str, revision: str | None, download: bool) -> Path:
    """As `_from_hub`, but with only the files that a model file of format 1 uses.

    An old cache has no others, and the hub's client would fail if they were asked for.
    """
    for graph in GRAPHS:
        root = _snapshot(name, revision, [graph, TOKENIZER, Format1Network.POOLING], download)
        if (root / graph).is_file():
            break
    return root


def _snapshot(name: str, revision: str | None, files: list[str], download: bool) -> Path:
    """The folder in the hub's cache that has these files of a model. Only with `download` is the hub asked."""
    hub = import_extra("huggingface_hub", "embed", "Embedding texts")
    patterns = [glob.escape(file) for file in files]
    try:
        return Path(
            hub.snapshot_download(name, revision=revision, allow_patterns=patterns, local_files_only=not download)
        )
    except Exception as error:  # The hub's client raises those of its HTTP library too.
        if download:
            cause = str(error).strip().partition("\n")[0]
            message = f"{quoted(name)} is no folder, and the Hugging Face hub did not give it ({cause})."
            raise InputError(f"--embed: {message} Check the name and the connection.") from None
        raise ModelFileError(
            f"This model embeds texts with {quoted(name, 200)}, which is not on this machine, and nothing is "
            "downloaded unasked. Give that name, or a folder with a copy, as --embed or load(path, embed=...)."
        ) from None
