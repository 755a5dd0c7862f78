import numpy as np
import pytest

import labelwise as lw


@pytest.mark.parametrize(
    ("path", "labels", "rows", "features", "n_labels", "positives"),
    [
        ("emotions/emotions-train.arff.gz", None, 391, 72, 6, 709),
        ("scene/scene-train.arff.gz", None, 1211, 294, 6, 1286),
        ("yeast/yeast-train.arff.gz", None, 1500, 103, 14, 6342),
        ("medical/medical-train.arff", None, 333, 1449, 45, 418),
        ("enron/enron-train.arff.gz", None, 1123, 1001, 53, 3803),
        ("bibtex/bibtex-train.arff.gz", None, 4880, 1836, 159, 11_616),
        ("delicious/delicious-train.arff.gz", None, 12_920, 500, 983, 246_088),
        ("flags/flags-train.arff", None, 129, 19, 7, 441),
        ("music/Music.arff.gz", None, 592, 71, 6, 1107),
        ("music/Music_missing_classes.arff.gz", None, 592, 71, 6, 0),
        ("goemotions/train.tsv.gz", "1", 43_410, 1, 28, 51_103),
        ("films/IMDB-Movie-Data.csv.gz", "Genre", 1000, 10, 20, 2555),
    ],
)
def test_published_counts_come_out_exactly(real_data, path, labels, rows, features, n_labels, positives):
    data = lw.read(real_data / path, labels=labels)
    assert (data.X.shape, len(data.label_names), np.nansum(data.Y)) == ((rows, features), n_labels, positives)
