"""Texts as vectors from a pretrained sentence model in ONNX form."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from labelwise.arrays import Array
from labelwise.errors import InputError, ModelFileError, quoted
from labelwise.runtime import progress
from labelwise.runtime.extras import import_extra

_NETWORKS = ("onnx/model.onnx", "model.onnx")
_POOLING = "1_Pooling/config.json"
_MOST_TOKENS, _BATCH = 256, 16


@dataclass(frozen=True)
class Embedder:
    source: str
    """A name on the Hugging Face hub, or a folder."""
    revision: str | None
    """The hub's commit; None for a folder."""
    digest: str
    width: int
    asked_for: str | None = field(default=None, metadata={"stored": False})
    """Where the user has said, on loading, that the model may be fetched from."""

    @classmethod
    def fetch(cls, source: str) -> "Embedder":
        local = Path(source).is_dir()
        folder = Path(source).resolve() if local else _from_hub(source, None, download=True)
        network = _open(folder)
        width = network.embed(["a"]).shape[1]
        return cls(str(folder) if local else source, None if local else folder.name, network.digest, width)

    def embed(self, texts: Sequence[str]) -> Array:
        """Vectors of unit length; zeros for an empty text."""
        vectors = np.zeros((len(texts), self.width), np.float32)
        order = sorted((row for row, text in enumerate(texts) if text), key=lambda row: len(texts[row]))
        network = self._network() if order else None
        for start in range(0, len(order), _BATCH):
            assert network is not None
            progress.step(f"Embedding texts: {start:,} of {len(order):,}")
            vectors[order[start : start + _BATCH]] = network.embed([texts[r] for r in order[start : start + _BATCH]])
        return vectors

    def _network(self) -> "_Network":
        source = self.asked_for or self.source
        if Path(source).is_dir() and (self.asked_for or self.revision is None):
            network = _open(Path(source).resolve())
        else:
            network = _open(_from_hub(source, self.revision, download=self.asked_for is not None))
        if network.digest != self.digest:
            raise ModelFileError(f"{source} is not the embedding model that trained this one. Give {self.source}.")
        return network


def _from_hub(name: str, revision: str | None, download: bool) -> Path:
    hub = import_extra("huggingface_hub", "embed", "Embedding texts")
    for files in ([network, "tokenizer.json", _POOLING] for network in _NETWORKS):
        try:
            folder = Path(
                hub.snapshot_download(name, revision=revision, allow_patterns=files, local_files_only=not download)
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
        if (folder / files[0]).is_file():
            break
    return folder


class _Network:
    def __init__(self, folder: Path) -> None:
        runtime, tokenizers = (import_extra(name, "embed", "Embedding texts") for name in ("onnxruntime", "tokenizers"))
        path = next((folder / name for name in _NETWORKS if (folder / name).is_file()), None)
        if path is None or not (folder / "tokenizer.json").is_file():
            raise InputError(
                f"--embed: {folder} needs tokenizer.json and one of {' or '.join(_NETWORKS)}. "
                "Choose a model in ONNX form, such as Xenova/all-MiniLM-L6-v2."
            )
        with path.open("rb") as file:
            self.digest = hashlib.file_digest(file, "sha256").hexdigest()
        try:
            self.session = runtime.InferenceSession(path, providers=["CPUExecutionProvider"])
            tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
            pooling = json.loads((folder / _POOLING).read_text()) if (folder / _POOLING).is_file() else {}
        except Exception as error:  # Both libraries raise the bare class.
            raise InputError(f"--embed: the files in {folder} cannot be used ({error}). Fetch them again.") from None
        tokenizer.truncation = tokenizers.Truncation(_MOST_TOKENS)
        tokenizer.padding = tokenizers.Padding(pad_id=tokenizer.padding.pad_id if tokenizer.padding else 0)
        self.tokenizer = tokenizer.compile()
        self.first_token_only = bool(pooling.get("pooling_mode_cls_token"))

    def embed(self, texts: list[str]) -> Array:
        tokens = self.tokenizer.encode_batch(texts)
        fields = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
        inputs = {name: np.array([getattr(each, own) for each in tokens], np.int64) for name, own in fields.items()}
        states: Any = self.session.run(None, {slot.name: inputs[slot.name] for slot in self.session.get_inputs()})[0]
        if states.ndim == 3:
            states = states[:, 0] if self.first_token_only else (states * inputs["attention_mask"][..., None]).sum(1)
        return np.asarray(states / np.maximum(np.linalg.norm(states, axis=1, keepdims=True), 1e-12))


_open = lru_cache(maxsize=2)(_Network)
