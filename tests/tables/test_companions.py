"""What comes with a table and is none of its features: Mulan's XML, and a frame's index."""

import os

import dask.dataframe as dd
import pandas as pd
import pytest

import labelwise as lw
from labelwise.tables.formats import detect
from labelwise.tables.formats.options import ReadOptions


def test_mulans_xml_is_a_companion_of_the_files_that_it_serves(write, tmp_path):
    xml = write("birds.xml", "<labels/>")
    assert detect.companion_files(write("birds-train.arff.gz", "")) == [xml]
    for other in (write("bees.arff", ""), xml, "-", "", tmp_path / ("long" * 100)):
        assert detect.companion_files(other) == []


@pytest.mark.skipif(os.name != "posix", reason="needs a named pipe")
def test_companions_are_found_without_opening_a_pipe(write, tmp_path):
    xml = write("birds.xml", "<labels/>")
    os.mkfifo(tmp_path / "birds.arff")
    assert detect.companion_files(tmp_path / "birds.arff") == [xml]


def test_dasks_index_is_read_only_for_a_model_that_was_trained_with_it(tmp_path):
    dd.from_pandas(pd.DataFrame({"x": [5.0, 2.0, 9.0], "tags": list("aba")}), npartitions=1).to_parquet(tmp_path)
    path, trained_with = tmp_path / "part.0.parquet", ("x", "__null_dask_index__")
    assert lw.read(path, "tags").X.columns == ["x"]
    assert set(trained_with) < set(detect.read_table(path, ReadOptions(names=trained_with)).names)
