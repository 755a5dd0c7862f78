"""What the check for near copies costs at a million texts, beside scikit-learn's hashing of the same texts."""

import numpy as np
from sets import timed
from sklearn.feature_extraction.text import HashingVectorizer

from labelwise.features.schema import Schema
from labelwise.features.sketch import RowSketch
from labelwise.tables.inputs import as_table

N_ROWS, N_WORDS = 1_000_000, 20

if __name__ == "__main__":
    vocabulary = np.array([f"word{number}" for number in range(50_000)], dtype=object)
    words = np.random.default_rng(0).choice(vocabulary, (N_ROWS + N_ROWS // 10, N_WORDS))
    texts = [" ".join(row) for row in words]
    replies = [f"RE: {text.upper()}" for text in texts[: N_ROWS // 10]]
    training, later = as_table(texts[:N_ROWS]), as_table(replies + texts[N_ROWS:])
    schema = Schema.fit(training)

    sketch, sketching = timed(lambda: RowSketch.of(training, schema))
    overlap, checking = timed(lambda: sketch.overlap(sketch.hashes_of(later, schema)))
    hashing = timed(lambda: HashingVectorizer().transform(texts[:N_ROWS]))[1]
    megabytes = (sketch.hashes.nbytes + sketch.counts.nbytes) / 1e6
    print(f"the sketch: {sketching:.1f} s, {sketching / hashing:.2f} of HashingVectorizer's time; {megabytes:.0f} MB")
    print(f"{overlap.n_copies:,} copies found among {len(later):,} rows, half of them replies, in {checking:.1f} s")
