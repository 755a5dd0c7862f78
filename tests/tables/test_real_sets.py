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


@pytest.mark.parametrize(
    ("path", "shape"),
    [
        ("emotions/emotions-test.arff", (202, 72)),
        ("scene/scene-test.arff.gz", (1196, 294)),
        ("yeast/yeast-test.arff.gz", (917, 103)),
        ("medical/medical-test.arff", (645, 1449)),
        ("enron/enron-test.arff.gz", (579, 1001)),
        ("bibtex/bibtex-test.arff.gz", (2515, 1836)),
        ("delicious/delicious-test.arff.gz", (3185, 500)),
        ("flags/flags-test.arff", (65, 19)),
        ("enb/enb.arff", (768, 8 + 2)),
        ("jura/jura.arff", (359, 15 + 3)),
        ("wq/wq.arff.gz", (1060, 16 + 14)),
        ("atp1d/atp1d.arff.gz", (337, 411 + 6)),
        ("edm/edm.arff", (154, 16 + 2)),
        ("goemotions/dev.tsv.gz", (5426, 2)),
        ("goemotions/test.tsv.gz", (5427, 2)),
    ],
)
def test_the_other_files_have_their_published_shapes(real_data, path, shape):
    assert lw.read(real_data / path).X.shape == shape


def test_letter_has_one_of_26_classes_a_row(real_data):
    data = lw.read(real_data / "letter/letter.arff.gz", classes="class")
    assert (data.X.shape, len(data.Y), len(set(data.Y))) == ((20_000, 16), 20_000, 26)


def test_yeast_is_the_same_in_arff_and_libsvm(real_data):
    arff, libsvm = (
        lw.read(real_data / path) for path in ("yeast/yeast-train.arff.gz", "yeast-libsvm/yeast_train.svm.gz")
    )
    np.testing.assert_array_equal(libsvm.X.toarray(), arff.X)
    np.testing.assert_array_equal(libsvm.Y, arff.Y)
