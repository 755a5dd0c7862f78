"""From a vector per token to a vector per text, in each of sentence-transformers' modes.

`states` is texts x tokens x width. `mask` is texts x tokens, and true for the tokens that count; padding is on the
right, and each text has a token that counts.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from labelwise.errors import quoted
from labelwise.features.sentences.settings import Settings, unsupported
from labelwise.runtime.arrays import Array


def _first(states: Array, mask: Array) -> Array:
    return np.asarray(states[np.arange(len(states)), mask.argmax(axis=1)])


def _last(states: Array, mask: Array) -> Array:
    return _first(states[:, ::-1], mask[:, ::-1])


def _max(states: Array, mask: Array) -> Array:
    return np.asarray(states.max(axis=1, where=mask[..., None], initial=-np.inf))


def _sum(states: Array, mask: Array) -> Array:
    return np.asarray(states.sum(axis=1, where=mask[..., None]))


def _mean(states: Array, mask: Array) -> Array:
    return np.asarray(_sum(states, mask) / mask.sum(axis=1, keepdims=True))


def _sum_over_root_length(states: Array, mask: Array) -> Array:
    return np.asarray(_sum(states, mask) / np.sqrt(mask.sum(axis=1, keepdims=True)))


def _mean_weighted_by_position(states: Array, mask: Array) -> Array:
    positions = np.arange(1, mask.shape[1] + 1, dtype=np.float32)
    return np.asarray(_sum(states * positions[:, None], mask) / (mask * positions).sum(axis=1, keepdims=True))


class _Mode(NamedTuple):
    flag: str
    """Its key in the older spelling of the configuration, which has a true or false for each mode."""
    pool: Callable[[Array, Array], Array]


# The modes of the older spelling are joined in this order.
_MODES = {
    "cls": _Mode("pooling_mode_cls_token", _first),
    "max": _Mode("pooling_mode_max_tokens", _max),
    "mean": _Mode("pooling_mode_mean_tokens", _mean),
    "mean_sqrt_len_tokens": _Mode("pooling_mode_mean_sqrt_len_tokens", _sum_over_root_length),
    "weightedmean": _Mode("pooling_mode_weightedmean_tokens", _mean_weighted_by_position),
    "lasttoken": _Mode("pooling_mode_lasttoken", _last),
}


@dataclass(frozen=True)
class Pooling:
    """How a text's token vectors become one. With several `modes`, their results stand side by side."""

    modes: tuple[str, ...]
    include_prompt: bool = True
    """Whether the prompt's tokens are pooled with the text's."""

    @classmethod
    def read(cls, settings: Settings) -> "Pooling":
        """The pooling that a Pooling module's configuration declares; the mean if it names none."""
        declared = settings.values.get("pooling_mode")
        if declared is None:
            modes = _flagged_modes(settings)
        elif isinstance(declared, list):
            modes = [str(mode) for mode in declared]
        else:
            modes = [str(declared)]
        for mode in modes:
            if mode not in _MODES:
                raise unsupported(settings.path, f"declares the pooling {quoted(mode)}")
        return cls(tuple(modes) or ("mean",), include_prompt=settings.get("include_prompt", bool) is not False)

    @classmethod
    def usual_for(cls, architecture: Settings) -> "Pooling":
        """What sentence-transformers assumes if none is declared: in a decoder, only the last token saw the text."""
        classes = architecture.get("architectures", list) or [""]
        causal = str(classes[0]).endswith("ForCausalLM") and architecture.get("is_causal", bool) is not False
        return cls(("lasttoken" if causal else "mean",))

    def __call__(self, states: Array, mask: Array) -> Array:
        return np.hstack([_MODES[mode].pool(states, mask) for mode in self.modes])


def _flagged_modes(settings: Settings) -> list[str]:
    """The modes that the older spelling sets to true. An unknown flag is passed on as it is, to be refused."""
    flags = [key for key in settings.values if key.startswith("pooling_mode_") and settings.get(key, bool)]
    known = {mode.flag: name for name, mode in _MODES.items()}
    return [name for flag, name in known.items() if flag in flags] + [flag for flag in flags if flag not in known]
