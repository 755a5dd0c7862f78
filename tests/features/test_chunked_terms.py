import numpy as np
import polars as pl

from labelwise.features import terms
from labelwise.features.encoder import Encoder
from labelwise.features.schema import Schema
from labelwise.runtime.parts import Whole
from labelwise.tables.inputs import as_table


def test_texts_that_are_encoded_in_chunks_give_the_features_of_the_whole(monkeypatch):
    words = np.random.default_rng(0).choice(["refund", "my", "card", "was", "declined", "today", "again"], (90, 6))
    table = as_table(pl.DataFrame({"text": [" ".join(row) for row in words]}))

    def encoded():
        encoder = Encoder.fit(Whole(table), Schema.fit(table))
        return encoder.feature_names, encoder.transform(table).matrix.toarray()

    names, whole = encoded()
    monkeypatch.setattr(terms, "_CHUNK_BYTES", 300)
    chunked_names, chunked = encoded()
    assert chunked_names == names
    np.testing.assert_array_equal(chunked, whole)
