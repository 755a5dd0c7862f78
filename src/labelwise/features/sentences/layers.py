"""The steps of a sentence model that may follow pooling: sentence-transformers' Dense and Normalize modules."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
from scipy import special

from labelwise.errors import InputError, quoted
from labelwise.features.sentences.folder import DENSE_WEIGHTS, SETTINGS
from labelwise.features.sentences.settings import Settings, unsupported, unusable
from labelwise.runtime.arrays import Array

Layer: TypeAlias = Callable[[Array], Array]

_ACTIVATIONS: dict[str, Layer] = {
    "Identity": lambda x: x,
    "Tanh": np.tanh,
    "ReLU": lambda x: np.maximum(x, 0),
    "GELU": lambda x: x * special.ndtr(x),
    "Sigmoid": special.expit,
    "SiLU": lambda x: x * special.expit(x),
}
_FLOATS = {"F16": "<f2", "F32": "<f4", "F64": "<f8"}


def unit_length(vectors: Array) -> Array:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12))


def read_layer(kind: str, folder: Path) -> Layer:
    """The function that the module in this folder applies to vectors. `kind` is "Dense" or "Normalize"."""
    settings = Settings.read(folder / SETTINGS)
    settings.expect("module_input_name", "sentence_embedding")
    settings.expect("module_output_name", "sentence_embedding")
    return Dense.read(settings, folder / DENSE_WEIGHTS) if kind == "Dense" else unit_length


@dataclass(frozen=True)
class Dense:
    """A linear layer with an activation. `path` is its file of weights, for messages."""

    path: Path
    weight: Array
    """Outputs x inputs."""
    bias: Array
    activation: Layer
    residual: Array | None
    """Outputs x inputs: if given, this times the input is added after the activation."""

    @classmethod
    def read(cls, settings: Settings, path: Path) -> "Dense":
        if not settings.path.is_file():
            raise unusable(settings.path, "it is missing")
        name = settings.get("activation_function", str) or "torch.nn.Tanh"
        activation = _ACTIVATIONS.get(name.rpartition(".")[2])
        if activation is None or not name.startswith("torch."):
            raise unsupported(settings.path, f"declares the activation {quoted(name, 200)}")
        tensors = _read_safetensors(path)
        weight = tensors.get("linear.weight")
        if weight is None or weight.ndim != 2:
            raise unusable(path, "it has no matrix linear.weight")
        n_outputs, n_inputs = weight.shape
        bias = np.zeros(n_outputs, np.float32)
        if settings.get("bias", bool) is not False:
            bias = _tensor_of_shape(tensors, "linear.bias", (n_outputs,), path)
        if not settings.get("use_residual", bool):
            residual = None
        elif n_outputs == n_inputs:
            residual = np.eye(n_outputs, dtype=np.float32)
        else:
            residual = _tensor_of_shape(tensors, "residual.weight", weight.shape, path)
        return cls(path, weight, bias, activation, residual)

    def __call__(self, vectors: Array) -> Array:
        if vectors.shape[1] != self.weight.shape[1]:
            raise unusable(self.path, f"it takes {self.weight.shape[1]} numbers, and is given {vectors.shape[1]}")
        outputs = self.activation(vectors @ self.weight.T + self.bias)
        return outputs if self.residual is None else outputs + vectors @ self.residual.T


def _tensor_of_shape(tensors: dict[str, Array], name: str, shape: tuple[int, ...], path: Path) -> Array:
    if name not in tensors or tensors[name].shape != shape:
        raise unusable(path, f"it has no {name} of shape {shape}")
    return tensors[name]


def _read_safetensors(path: Path) -> dict[str, Array]:
    """A safetensors file's tensors by name. It holds the size of its header, the header as JSON, and their bytes."""
    if not path.is_file():
        raise InputError(
            f"--embed: the Dense module needs {path}, which is missing. A pytorch_model.bin is a pickle, and is not "
            "read. Save the model again with sentence-transformers, which writes safetensors, and give that folder."
        )
    tensors = {}
    try:
        content = path.read_bytes()
        start = 8 + int.from_bytes(content[:8], "little")
        for name, entry in json.loads(content[8:start]).items():
            if name != "__metadata__":
                begin, end = entry["data_offsets"]
                tensors[name] = _floats(content[start + begin : start + end], entry["dtype"]).reshape(entry["shape"])
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise unusable(path, error) from None
    return tensors


def _floats(content: bytes, kind: str) -> Array:
    """A flat float32 array from the bytes of a tensor whose safetensors type is `kind`."""
    if kind == "BF16":  # The upper half of a float32.
        return (np.frombuffer(content, "<u2").astype(np.uint32) << 16).view(np.float32)
    if kind not in _FLOATS:
        raise ValueError(f"its weights are of the type {kind}")
    return np.frombuffer(content, _FLOATS[kind]).astype(np.float32)
