"""Cells of a workbook that hold errors."""

import io
import re
import zipfile
from datetime import date, datetime

import numpy as np
import pytest

import labelwise as lw
from labelwise.errors import LabelwiseWarning
from labelwise.tables.formats.detect import read_table
from labelwise.tables.formats.options import ReadOptions

ERROR = 987654
"""Stands in a row for a cell with an error."""


@pytest.fixture
def sheet(workbook, write):
    def path(rows, error="#N/A", formula="<f>NA()</f>"):
        cell = f' t="e">{formula}<v>{error}</v>'.encode()
        with zipfile.ZipFile(io.BytesIO(workbook(Data=rows))) as sound:
            parts = {name: sound.read(name).replace(b"><v>%d</v>" % ERROR, cell) for name in sound.namelist()}
        with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
            for name, part in parts.items():
                archive.writestr(name, part)
        return write("a.xlsx", file.getvalue())

    return path


@pytest.mark.parametrize("error", ["#N/A", "#DIV/0!", "#SPILL!", "#CALC!", "#GETTING_DATA"])
@pytest.mark.parametrize("formula", ["", '<f t="shared" si="0"/>', '<f t="array" ref="B3">IF(A1&gt;0,"e")</f>'])
def test_an_error_among_texts_is_the_text_for_not_known(error, formula, sheet):
    path = sheet([["x", "tags"], [1, "#a"], [2, ERROR], [3, None]], error, formula)
    with pytest.warns(LabelwiseWarning, match=re.escape(f"such as {error} in B3")):
        assert read_table(path, ReadOptions()).frame["tags"].to_list() == ["#a", "#N/A", ""]


@pytest.mark.filterwarnings("ignore:.*cells with errors")
def test_an_error_among_numbers_dates_or_indicators_is_a_gap(sheet):
    rows = [["x", "day", "a", "b"], [1 / 3, date(2024, 1, 2), 1, True], [ERROR, ERROR, 0, ERROR], [5, None, ERROR, 0]]
    data = lw.read(sheet(rows, "#SPILL!"), "a,b")
    assert data.X.rows() == [(1 / 3, datetime(2024, 1, 2)), (None, None), (5, None)]
    np.testing.assert_array_equal(data.Y, [[1, 1], [0, np.nan], [np.nan, 0]])


@pytest.mark.filterwarnings("ignore:.*cells with errors", "ignore:.*a total")
def test_errors_make_no_header_and_no_row_of_a_total_or_of_spare_formulas(sheet):
    rows = [[1, 5, 7], [ERROR, 6, 8], [3, ERROR, ERROR], [None, ERROR, ERROR], ["Total", ERROR, 15]]
    assert lw.read(sheet(rows)).X.rows() == [(1, 5, 7), (None, 6, 8), (3, None, None)]
