"""A sentence model, ready to turn a batch of texts into vectors of unit length."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from labelwise.errors import quoted
from labelwise.features.sentences.folder import (
    GRAPHS,
    MODEL_SETTINGS,
    MODULES,
    SETTINGS,
    TOKENIZER,
    USUAL_POOLING,
    ModelFolder,
    file_digest,
    no_model,
)
from labelwise.features.sentences.graph import SENTENCE_OUTPUT, Graph, open_session
from labelwise.features.sentences.layers import Layer, read_layer, unit_length
from labelwise.features.sentences.pooling import Pooling
from labelwise.features.sentences.settings import Settings, unsupported, unusable
from labelwise.features.sentences.tokens import Tokenizer, Tokens
from labelwise.runtime.arrays import Array
from labelwise.runtime.extras import import_extra

_MOST_TOKEN_PAIRS = 16 * 512**2
"""Attention takes memory for each pair of tokens in a text, so long texts are run fewer at a time."""
_FORMAT_1_TOKENS = 256


class Network:
    """A tokenizer, a graph, pooling and further layers, as the model's files declare them. Anything else is refused."""

    def __init__(self, folder: ModelFolder) -> None:
        self.digest = folder.digest()
        settings = Settings.read(folder.root / MODEL_SETTINGS)
        settings.expect("model_type", "SentenceTransformer")
        self._kept_width = settings.size("truncate_dim")
        self._graph = Graph(folder.find(*GRAPHS))
        self._tokenizer = Tokenizer(folder, self._graph.fixed_length)
        declared = _declared_pooling(folder)
        self._n_skipped = 0 if declared is None or declared.include_prompt else self._tokenizer.prompt_length
        """How many tokens at the start of each text are left out of the pooling."""

        sample = self._tokenizer(["a"])
        outputs = self._graph.outputs(sample)
        self._pooling: Pooling | None = None
        """None if the graph pools by itself."""
        self._layers: list[Layer] = []
        if outputs.per_token is not None and (declared is not None or outputs.per_text is None):
            self._output = outputs.per_token
            self._pooling = declared or Pooling.usual_for(Settings.read(folder.find(SETTINGS)))
            self._layers = [read_layer(module.kind, folder.root / module.folder) for module in folder.modules[1:]]
        else:
            assert outputs.per_text is not None
            self._output = outputs.per_text
            self._check_pooled_output(folder)
        self.width = self._embed_tokens(sample, n_skipped=0).shape[1]

    def _check_pooled_output(self, folder: ModelFolder) -> None:
        """For a graph that gives one vector a text: refuse it if that cannot be the vector that is declared."""
        if self._n_skipped:
            raise unsupported(self._graph.path, "pools by itself, though include_prompt is false")
        if self._output != SENTENCE_OUTPUT and any(module.kind == "Dense" for module in folder.modules):
            raise unsupported(self._graph.path, f"gives {quoted(self._output)}, from before or after the Dense module")

    def embed(self, texts: list[str]) -> Array:
        """A vector of unit length for each text; zeros for one in which the tokenizer finds nothing."""
        tokens = self._tokenizer(texts)
        lengths = tokens.attention_mask.sum(axis=1)
        vectors = np.zeros((len(texts), self.width), np.float32)
        for rows in self._batches(lengths):
            part = tokens.part(rows, self._graph.fixed_length or lengths[rows].max())
            vectors[rows] = self._embed_tokens(part, self._n_skipped)
        return vectors

    def _batches(self, lengths: Array) -> Iterator[Array]:
        """Yield the positions of texts that go through the graph together. `lengths` are in tokens."""
        rows = np.flatnonzero(lengths > self._n_skipped)
        # A graph that pools by itself and expects padding on the left may take the last position for the last token.
        padding_misleads = self._pooling is None and self._tokenizer.pads_left
        size = 1
        if self._graph.takes_batches and not padding_misleads:
            size = max(1, _MOST_TOKEN_PAIRS // int(lengths.max(initial=1)) ** 2)
        for start in range(0, len(rows), size):
            yield rows[start : start + size]

    def _embed_tokens(self, tokens: Tokens, n_skipped: int) -> Array:
        """A vector of unit length for each text. Its first `n_skipped` tokens are left out of the pooling."""
        vectors = self._graph.run(self._output, tokens)
        if self._pooling is not None:
            mask = tokens.attention_mask.astype(bool)
            mask[:, :n_skipped] = False
            vectors = self._pooling(vectors, mask)
        for layer in self._layers:
            vectors = layer(vectors)
        if not np.isfinite(vectors).all():
            raise unusable(self._graph.path, "it gives values that are not finite")
        return unit_length(vectors[:, : self._kept_width])


def _declared_pooling(folder: ModelFolder) -> Pooling | None:
    """The pooling that the folder's files declare, or None if they declare none."""
    if not folder.modules:
        return None
    path = folder.root / folder.modules[0].folder / SETTINGS
    if path.is_file():
        return Pooling.read(Settings.read(path))
    if (folder.root / MODULES).is_file():
        raise unusable(path, f"{MODULES} lists it, but it is missing")
    return None


class Format1Network:
    """The vectors that a model of file format 1 was trained on, whatever the sentence model declares.

    They come from the first 256 tokens with no prompt, and from the graph's first output, pooled by its first token
    or its mean. The hash is that of the graph alone. Any change here would change those models' answers.
    """

    POOLING = f"{USUAL_POOLING}/{SETTINGS}"

    def __init__(self, root: Path) -> None:
        library = import_extra("tokenizers", "embed", "Embedding texts")
        path = next((root / name for name in GRAPHS if (root / name).is_file()), None)
        if path is None or not (root / TOKENIZER).is_file():
            raise no_model(root)
        self.digest = file_digest(path)
        self._session = open_session(path)
        try:
            tokenizer = library.Tokenizer.from_file(str(root / TOKENIZER))
        except Exception as error:  # The library raises the bare class too.
            raise unusable(root / TOKENIZER, error) from None
        tokenizer.truncation = library.Truncation(_FORMAT_1_TOKENS)
        tokenizer.padding = library.Padding(pad_id=tokenizer.padding.pad_id if tokenizer.padding else 0)
        self._tokenizer = tokenizer.compile()
        self._first_token_only = bool(Settings.read(root / self.POOLING).values.get("pooling_mode_cls_token"))

    def embed(self, texts: list[str]) -> Array:
        """A vector of unit length for each text."""
        tokens = Tokens.of(self._tokenizer.encode_batch(texts))
        given = tokens._asdict()
        states = self._session.run(None, {slot.name: given[slot.name] for slot in self._session.get_inputs()})[0]
        if states.ndim == 3:
            states = states[:, 0] if self._first_token_only else (states * tokens.attention_mask[..., None]).sum(1)
        return unit_length(states)
