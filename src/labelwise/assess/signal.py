"""Which features a model's scores go with."""

from typing import Any

import numpy as np
from scipy import sparse

from labelwise.assess.scraps import Usage
from labelwise.errors import InputError
from labelwise.features.encoder import Encoder
from labelwise.features.schema import Schema
from labelwise.models.contract import Predictor
from labelwise.models.estimator import TableEstimator
from labelwise.runtime.arrays import Array, Matrix, dense, row_chunks, with_values
from labelwise.runtime.parts import Whole
from labelwise.tables.cells import as_text
from labelwise.tables.inputs import as_table
from labelwise.tables.table import Table

_SAMPLE_ROWS = 3000
_SHOWN_FEATURES = 5
_LEAST_ROWS = 4
"""A feature that fewer rows have is not shown."""


def strongest_features(
    model: Predictor, X: Any, scores: Matrix, outputs: Array | slice = slice(None)
) -> list[tuple[str, ...]]:
    """For each of `outputs`, the features most correlated with its scores. That needs nothing of a model's insides."""
    sample = dense(scores[:_SAMPLE_ROWS][:, outputs])
    n_outputs = sample.shape[1]
    try:
        table = as_table(X).rows(slice(_SAMPLE_ROWS))
        encoder = _encoder_for(model, table)
    except InputError:  # Another library's model may take rows of any form.
        return [()] * n_outputs
    table = encoder.schema.matched(table)
    features = encoder.transform(table)
    centred = sample - sample.mean(0)
    common = np.flatnonzero((features.presence != 0).sum(0) >= _LEAST_ROWS)
    readable = _readable_names(encoder, table, common)
    shown = np.array(list(readable), int)
    names = list(readable.values())
    presence = features.presence[:, shown].astype(float)
    is_measurement = shown < features.n_plain
    spreads = _spreads(presence)
    found = []
    for block in row_chunks(n_outputs, len(shown)):
        strengths = dense(presence.T @ centred[:, block]) / spreads[:, None]
        found += [_strongest(strength, names, is_measurement) for strength in strengths.T]
    return found


def _encoder_for(model: Predictor, table: Table) -> Encoder:
    """The model's encoder, or else one fitted to these rows."""
    if isinstance(model, TableEstimator) and model.encoder_ is not None:
        return model.encoder_
    return Encoder.fit(Whole(table), Schema.fit(table))


def _readable_names(encoder: Encoder, table: Table, features: Array) -> dict[int, str]:
    """By position, the names of those of the `features` that are no scraps of a text."""
    all_names = encoder.feature_names
    names = {feature: all_names[feature] for feature in features.tolist()}
    for vocabulary in encoder.vocabularies:
        if vocabulary.column.kind != "text":
            continue
        usage = Usage(as_text(vocabulary.column.raw(table)).drop_nulls(), vocabulary.tokeniser)
        prefix = f"{vocabulary.column.name}: "
        terms = {prefix + term: term for term in vocabulary.terms}
        for feature in [feature for feature, name in names.items() if name in terms]:
            term = usage.readable(terms[names[feature]])
            if term is None:
                del names[feature]
            else:
                names[feature] = prefix + term
    return names


def _spreads(matrix: Matrix) -> Array:
    """The length of each column, once its mean is taken off."""
    squares = with_values(matrix, matrix.data**2) if sparse.issparse(matrix) else matrix**2
    variation = squares.sum(0) - matrix.sum(0) ** 2 / matrix.shape[0]
    return np.asarray(np.sqrt(np.maximum(variation, 1e-9)))


def _strongest(strengths: Array, names: list[str], is_measurement: Array) -> tuple[str, ...]:
    """The names of the few features of greatest strength."""
    # A low measurement can be a strong sign; the absence of a word seldom is.
    sizes = np.where(is_measurement, np.abs(strengths), strengths)
    best = [at for at in np.argsort(-sizes, kind="stable")[:_SHOWN_FEATURES].tolist() if sizes[at] > 1e-9]
    return tuple(f"{names[at]} (low)" if strengths[at] < 0 else names[at] for at in best)
