"""An ONNX graph of a transformer: what it takes, and which of its outputs is which."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from labelwise.errors import InputError, listed, quoted
from labelwise.features.sentences.settings import unsupported, unusable
from labelwise.features.sentences.tokens import Tokens
from labelwise.runtime.arrays import Array
from labelwise.runtime.extras import import_extra

SENTENCE_OUTPUT = "sentence_embedding"
"""An export of the whole model gives this name to the result of its last module."""
_TOKEN_OUTPUTS = ("token_embeddings", "last_hidden_state")
_NOT_EMBEDDINGS = ("logits", "start_logits", "end_logits", "pooler_output")
_INPUT_TYPES = {"tensor(int64)": "int64", "tensor(int32)": "int32", "tensor(float)": "float32", "tensor(bool)": "bool"}


class Outputs(NamedTuple):
    """The names of the outputs that hold embeddings; at least one is there."""

    per_token: str | None
    per_text: str | None


def open_session(path: Path) -> Any:
    """ONNX Runtime's session for the graph, on the CPU."""
    runtime = import_extra("onnxruntime", "embed", "Embedding texts")
    try:
        return runtime.InferenceSession(path, providers=["CPUExecutionProvider"])
    except MemoryError:
        raise
    except Exception as error:  # ONNX Runtime's errors have no other base in common.
        raise unusable(path, error) from None


class Graph:
    """An opened ONNX file whose inputs have been checked to be ones that `Tokens` can give."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._session = open_session(path)
        self._types: dict[str, str] = {}
        """The NumPy type of each input, by its name."""
        self.fixed_length: int | None = None
        """The number of tokens, if the graph was exported for one only."""
        self.takes_batches = True
        """Whether several texts may be run at once."""
        for slot in self._session.get_inputs():
            self._accept(slot)
        if "input_ids" not in self._types:
            raise unsupported(path, "takes no input_ids")
        if "attention_mask" not in self._types:
            self.takes_batches = False  # It would read the padding as text.

    def _accept(self, slot: Any) -> None:
        """Note what one of the graph's inputs asks for, and refuse an input that cannot be given."""
        if slot.name not in Tokens._fields:
            raise unsupported(self.path, f"takes the input {quoted(slot.name)}")
        if slot.type not in _INPUT_TYPES:
            raise unsupported(self.path, f"takes {slot.name} as a {slot.type}")
        shape = slot.shape or [None, None]
        if len(shape) != 2 or (isinstance(shape[0], int) and shape[0] != 1):
            raise unsupported(self.path, f"takes {slot.name} in the shape {shape}")
        self._types[slot.name] = _INPUT_TYPES[slot.type]
        n_texts, n_tokens = shape
        if n_texts == 1:
            self.takes_batches = False
        if isinstance(n_tokens, int):
            self.fixed_length = n_tokens

    def outputs(self, sample: Tokens) -> Outputs:
        """Which outputs hold embeddings, told by their names, or by their shapes when the graph is run on `sample`."""
        every_name = [slot.name for slot in self._session.get_outputs()]
        names = [name for name in every_name if name not in _NOT_EMBEDDINGS]
        results = self._run(names, sample) if names else []
        shapes = {name: np.shape(result) for name, result in zip(names, results, strict=True)}
        per_token = [name for name in names if shapes[name][:-1] == sample.input_ids.shape]
        per_text = [name for name in names if len(shapes[name]) == 2]
        usually_named = [name for name in _TOKEN_OUTPUTS if name in per_token]
        if usually_named:
            per_token = usually_named[:1]
        only_per_token = per_token[0] if len(per_token) == 1 else None
        if SENTENCE_OUTPUT in per_text:
            return Outputs(only_per_token, SENTENCE_OUTPUT)
        if only_per_token is not None:
            return Outputs(only_per_token, None)
        if len(per_text) == 1 and not per_token:
            return Outputs(None, per_text[0])
        raise unsupported(self.path, f"has no one output that is the embedding, but {listed(every_name)}")

    def run(self, output: str, tokens: Tokens) -> Array:
        """The values of the output of this name."""
        return np.asarray(self._run([output], tokens)[0], np.float32)

    def _run(self, outputs: list[str], tokens: Tokens) -> Any:
        given = tokens._asdict()
        inputs = {name: np.ascontiguousarray(given[name], kind) for name, kind in self._types.items()}
        try:
            return self._session.run(outputs, inputs)
        except MemoryError:
            raise
        except Exception as error:
            raise InputError(
                f"--embed: {self.path} failed on a text of {tokens.input_ids.shape[1]:,} tokens ({error}). If it takes "
                "fewer, set max_seq_length in sentence_bert_config.json. Otherwise choose another model."
            ) from None
