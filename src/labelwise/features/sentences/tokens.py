"""Texts to tokens, with the prompt, the case and the limit that a sentence model declares."""

from typing import Any, NamedTuple

import numpy as np

from labelwise.errors import quoted
from labelwise.features.sentences.folder import (
    MODEL_SETTINGS,
    SETTINGS,
    TEXT_SETTINGS,
    TOKENIZER,
    TOKENIZER_SETTINGS,
    ModelFolder,
)
from labelwise.features.sentences.settings import Settings, unsupported, unusable
from labelwise.runtime.arrays import Array
from labelwise.runtime.extras import import_extra

_UNDECLARED_LIMIT = 256
"""The most tokens in a text, if no file says how many the model takes."""
_ROBERTA_FAMILY = frozenset(
    {"camembert", "data2vec-text", "ibert", "longformer", "luke", "mpnet", "roberta", "roberta-prelayernorm"}
    | {"xlm-roberta", "xlm-roberta-xl", "xmod"}
)
"""These number their positions from one past the id of the padding token."""


class Tokens(NamedTuple):
    """Texts x tokens, padded on the right. The fields have the names that a graph gives its inputs."""

    input_ids: Array
    attention_mask: Array
    token_type_ids: Array
    position_ids: Array

    @classmethod
    def of(cls, encodings: list[Any], first_position: int = 0) -> "Tokens":
        """The tokens from the tokenizer library's encodings, which must be padded to one length."""
        ids = np.array([encoding.ids for encoding in encodings], np.int64)
        return cls(
            input_ids=ids,
            attention_mask=np.array([encoding.attention_mask for encoding in encodings], np.int64),
            token_type_ids=np.array([encoding.type_ids for encoding in encodings], np.int64),
            position_ids=np.broadcast_to(first_position + np.arange(ids.shape[1]), ids.shape),
        )

    def part(self, rows: Array, length: int) -> "Tokens":
        """The first `length` tokens of some of the texts."""
        return Tokens(*(values[rows, :length] for values in self))


class Tokenizer:
    """A sentence model's tokenizer. Calling it on texts puts the prompt before each, and cuts and pads them."""

    def __init__(self, folder: ModelFolder, fixed_length: int | None) -> None:
        """`fixed_length` is the number of tokens that the graph takes, if it was exported for one length only."""
        library = import_extra("tokenizers", "embed", "Embedding texts")
        text_settings = _text_settings(folder)
        declared = _tokenizer_settings(folder, text_settings)
        architecture = Settings.read(folder.find(SETTINGS))
        self.first_position = _first_position(architecture)
        self.prompt = _default_prompt(Settings.read(folder.root / MODEL_SETTINGS))
        path = folder.find(TOKENIZER)
        try:
            tokenizer = library.Tokenizer.from_file(str(path))
        except Exception as error:  # The library raises the bare class too.
            raise unusable(path, error) from None

        _set_case(tokenizer, library.normalizers, text_settings, declared)
        truncation = tokenizer.truncation or library.Truncation(_UNDECLARED_LIMIT)
        limit = _token_limit(declared, architecture) or fixed_length or truncation.max_length
        limit = min(limit, fixed_length or limit)
        padding = tokenizer.padding or library.Padding(pad_id=architecture.size("pad_token_id") or 0)
        self.pads_left = (declared.get("padding_side", str) or padding.direction) == "left"
        side = declared.get("truncation_side", str) or truncation.direction
        try:
            tokenizer.truncation = library.Truncation(limit, direction=side)
            tokenizer.padding = library.Padding(pad_id=padding.pad_id, length=fixed_length)
            self._compiled = tokenizer.compile()
            prompt_ids = self._compiled.encode(self.prompt, padding=None, truncation=None).ids
        except Exception as error:
            raise unusable(path, error) from None

        if len(prompt_ids) >= limit:
            raise unsupported(folder.root, f"has a limit of {limit} tokens that leaves no room for a text")
        self.prompt_length = self._length_before_text(prompt_ids) if self.prompt else 0
        """How many tokens stand before each text's first."""

    def __call__(self, texts: list[str]) -> Tokens:
        return Tokens.of(self._compiled.encode_batch([self.prompt + text for text in texts]), self.first_position)

    def _length_before_text(self, prompt_ids: list[int]) -> int:
        """The number of the prompt's tokens, less a closing one such as [SEP], which will come after the text."""
        special = {number for number, token in self._compiled.added_tokens.items() if token.special}
        return len(prompt_ids) - 1 if prompt_ids and prompt_ids[-1] in special else len(prompt_ids)


def _text_settings(folder: ModelFolder) -> Settings:
    """The sentence model's settings for its transformer, if they ask for nothing that cannot be followed."""
    settings = Settings.read(folder.find(*TEXT_SETTINGS))
    settings.expect("transformer_task", "feature-extraction")
    settings.expect("module_output_name", "token_embeddings")
    settings.expect("processing_kwargs", {})
    modalities = settings.section("modality_config")
    modalities.section("text").expect("method_output_name", "last_hidden_state")
    if "message" in modalities.values:
        raise unsupported(settings.path, "puts each text into a chat template")
    return settings


def _tokenizer_settings(folder: ModelFolder, text_settings: Settings) -> Settings:
    """The tokenizer's configuration, with what the sentence model overrides in it."""
    settings = Settings.read(folder.find(TOKENIZER_SETTINGS))
    values = dict(settings.values)
    if limit := text_settings.size("max_seq_length"):
        values["model_max_length"] = limit
    values |= text_settings.section("tokenizer_args").values
    values |= text_settings.section("processor_kwargs").values
    return Settings(settings.path, values)


def _default_prompt(settings: Settings) -> str:
    """The text that the model wants before each input, such as "query: "; or ""."""
    name = settings.get("default_prompt_name", str)
    if name is None:
        return ""
    prompts = settings.section("prompts")
    if name not in prompts.values:
        raise unusable(settings.path, f"its default prompt {quoted(name)} is not among its prompts")
    return prompts.get(name, str) or ""


def _first_position(architecture: Settings) -> int:
    """The number that the network gives the position of a text's first token."""
    if architecture.get("model_type", str) not in _ROBERTA_FAMILY:
        return 0
    pad_id = architecture.get("pad_token_id", int)
    return 2 if pad_id is None else pad_id + 1


def _token_limit(declared: Settings, architecture: Settings) -> int | None:
    """The declared limit, but no more tokens than the network has positions for."""
    limit = declared.size("model_max_length")
    positions = architecture.size("max_position_embeddings") or architecture.size("n_positions")
    if positions is None:
        return limit
    usable = positions - _first_position(architecture)
    return min(limit or usable, usable)


def _set_case(tokenizer: Any, normalizers: Any, text_settings: Settings, declared: Settings) -> None:
    """Make the tokenizer fold case as the tokenizer's configuration and the sentence model's declare."""
    lowercase = declared.get("do_lower_case", bool)
    if lowercase is not None and isinstance(tokenizer.normalizer, normalizers.BertNormalizer):
        tokenizer.normalizer.lowercase = lowercase
    if text_settings.get("do_lower_case", bool):
        others = [] if tokenizer.normalizer is None else [tokenizer.normalizer]
        tokenizer.normalizer = normalizers.Sequence([normalizers.Lowercase(), *others])
