"""Columns are read many at a time. Each must come out as it does alone, and cost no queries of its own."""

import csv
import io
from itertools import cycle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import labelwise as lw
from labelwise.errors import InputError, warned
from labelwise.features.schema import Schema
from labelwise.tables import layout as layouts
from labelwise.tables import stacks
from labelwise.tables.formats.detect import read_chunks, read_table
from labelwise.tables.formats.options import ReadOptions
from labelwise.tables.layout import Roles, find_layout

N_ROWS = 24
GAPS = ["", "NA", "n/a", " NULL ", "?", "nan", "#N/A", "-"]
NUMBERS = {
    "point": (lambda n: f"{n / 100:.2f}", lambda n: n / 100),
    "comma": (lambda n: f"{n / 100:.2f}".replace(".", ","), lambda n: n / 100),
    "whole": (str, float),
    "padded": (lambda n: f" {n} ", float),
    "exponent": (lambda n: f"{n}e-2", lambda n: n / 100),
    "grouped": (lambda n: f"{n:,}.5", lambda n: n + 0.5),
    "dotted": (lambda n: f"{n:,}".replace(",", ".") + ",5", lambda n: n + 0.5),
    "percent": (lambda n: f"{n}%", lambda n: n / 100),
    "kilos": (lambda n: f"{n} kg", float),
    "metres": (lambda n: f"{n}m", float),
    "flag": (lambda n: ["no", "True"][n % 2], lambda n: n % 2),
}
"""For each spelling of a number: the cell that a whole number becomes, and that cell's value."""
OTHERS = {
    "day": ("date", lambda row: f"{row + 1:02}/03/2024"),
    "zip": ("category", lambda row: f"00{row % 3}"),
    "colour": ("category", lambda row: ["red", "NA"][row % 2]),
    "note": ("text", lambda row: f"the parcel number {row} came late"),
    "cast": ("list", lambda row: ["ann|bob", "bob"][row % 2]),
    "ticket": ("id", lambda row: f"T-{row}"),
}


def awkward_columns():
    """Cells by the column's name, and the true values of the columns of numbers."""
    rng = np.random.default_rng(0)
    gaps = cycle(GAPS)
    cells, values = {}, {}
    for gap_share in (0, 0.2, 0.7):
        for spelling, (write, value_of) in NUMBERS.items():
            drawn = [None if rng.random() < gap_share else int(n) for n in rng.integers(1000, 99_999, N_ROWS)]
            name = f"{spelling} {gap_share}"
            cells[name] = [next(gaps) if n is None else write(n) for n in drawn]
            values[name] = [np.nan if n is None else value_of(n) for n in drawn]
    cells["blank"], values["blank"] = [""] * N_ROWS, [np.nan] * N_ROWS
    cells |= {name: list(map(write, range(N_ROWS))) for name, (_, write) in OTHERS.items()}
    return {name: cells[name] for name in rng.permutation(list(cells)).tolist()}, values


def as_csv(columns, separator=","):
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows([columns, *zip(*columns.values(), strict=True)])
    return file.getvalue()


def table_of(columns, separator=","):
    return read_table(io.StringIO(as_csv(columns, separator)), ReadOptions())


@pytest.fixture(params=[1, 7, 1000], ids="{} columns a stack".format)
def _any_stack_size(request, monkeypatch):
    monkeypatch.setattr(stacks, "_STACK_CELLS", request.param * N_ROWS)


@pytest.mark.usefixtures("_any_stack_size")
@pytest.mark.parametrize("separator", [",", ";"])
def test_every_column_has_its_own_kind_and_values_whatever_stands_beside_it(separator):
    cells, values = awkward_columns()
    table = table_of(cells, separator)
    layout = find_layout(table, Roles())
    schema = Schema.fit(table.select(layout.features))
    kinds = {column.name: column.kind for column in schema.columns} | dict.fromkeys(layout.ids, "id")
    assert kinds == dict.fromkeys(values, "number") | {name: kind for name, (kind, _) in OTHERS.items()}

    numbers, messages = warned(schema.numbers, table)
    assert messages == ()
    by_name = dict(zip([column.name for column in schema.numeric], numbers.T, strict=True))
    for name, expected in values.items():
        np.testing.assert_array_equal(by_name[name], expected, err_msg=name)


@pytest.mark.usefixtures("_any_stack_size")
@pytest.mark.parametrize(
    ("first", "second", "complaint"),
    [
        ("oops", "inf", 'line 12: column "x3" holds "oops", but it is read as a column of numbers'),
        ("inf", "oops", 'line 12: column "x3" holds "inf", which is infinite'),
        ("NA", "5 kg", 'line 4: column "x9" holds "5 kg", but'),
    ],
)
def test_the_first_column_with_a_bad_cell_in_a_later_file_is_named_with_its_line(first, second, complaint):
    cells = {f"x{column}": [f"{row}.5" for row in range(N_ROWS)] for column in range(12)}
    schema = Schema.fit(table_of(cells))
    cells["x3"][10], cells["x9"][2] = first, second
    with pytest.raises(InputError, match=complaint):
        schema.numbers(table_of(cells))


@pytest.mark.usefixtures("_any_stack_size")
def test_doubts_about_the_decimal_mark_name_a_few_columns_and_count_the_rest():
    cells = {f"x{column}": ["7", f"1,{column:03}" if column % 2 else "8"] * (N_ROWS // 2) for column in range(40)}
    table = table_of(cells)
    _, messages = warned(Schema.fit(table).numbers, table)
    named = [f'In column "x{column}", 1,00{column} is read with a thousands comma' for column in (1, 3, 5, 7, 9)]
    assert [message.partition(".")[0] for message in messages] == [
        *named,
        "The decimal mark is also in doubt in 15 columns",
    ]


def test_numbered_columns_are_found_below_comments():
    cells = {f"gene{column}": [f"{row}.5" for row in range(N_ROWS)] for column in range(5)}
    with pytest.warns(lw.errors.LabelwiseWarning, match="start on line 3"):
        X = lw.read(io.StringIO("# Exported today\n# From the array\n" + as_csv(cells))).X
    assert X.columns == list(cells)


def test_a_chunk_gets_from_later_rows_the_spelling_of_each_column(write):
    cells = {
        "a": ["1,234", "1,5"],
        "b": ["1,234", "1,234.5"],
        "c": ["1.234", "1.234,5"],
        "d": ["1/2/2024", "1/13/2024"],
    }
    path = write("later.tsv", as_csv(cells, "\t"))
    schema = Schema.fit(read_table(path, ReadOptions()))
    first, _ = read_chunks(path, ReadOptions(chunk_rows=1))
    assert first.guesses.items() >= {"number in a": ",", "number in b": ".", "date in d": "mdy"}.items()
    assert schema.numbers(first)[0].tolist() == [1.234, 1234, 1234, pd.Timestamp("2024-01-02").timestamp()]


@pytest.mark.usefixtures("_any_stack_size")
def test_each_of_many_label_columns_is_read_by_its_own_cells():
    forms = [(["1", "0", ""], [1, 0, np.nan]), (["X", "", ""], [1, 0, 0]), (["", "", ""], [0, 0, 0])] * 4
    cells = {"size": range(N_ROWS)} | {f"y{at}": written * (N_ROWS // 3) for at, (written, _) in enumerate(forms)}
    Y = lw.read(io.StringIO(as_csv(cells)), "y*").Y
    np.testing.assert_array_equal(Y[:3].T, [values for _, values in forms])
    cells["y9"][4] = "maybe"
    with pytest.raises(InputError, match='line 6: column "y9" holds "maybe"'):
        lw.read(io.StringIO(as_csv(cells)), "y*")


@pytest.mark.parametrize("form", ["csv", "decimal commas", "parquet", "polars", "pandas"])
def test_more_columns_take_no_more_queries(form, tmp_path, monkeypatch):
    queries = []
    select = pl.DataFrame.select_seq  # Polars runs a method of a series through this.
    monkeypatch.setattr(pl.DataFrame, "select_seq", lambda *given: queries.append(1) or select(*given))

    def count_queries(width):
        X = np.random.default_rng(0).normal(size=(N_ROWS, width)).round(2)
        X[3] = np.nan
        frame = pd.concat([pd.DataFrame(X).add_prefix("x"), pd.DataFrame(X > 0).add_prefix("y")], axis=1)
        data = {"polars": pl.from_pandas(frame), "pandas": frame}.get(form, tmp_path / "rows")
        if form == "parquet":
            frame.to_parquet(data)
        elif form in ("csv", "decimal commas"):
            frame.to_csv(data, index=False, na_rep="NA", **({} if form == "csv" else {"sep": ";", "decimal": ","}))
        queries.clear()
        read = lw.read(data, "y*")
        np.testing.assert_array_equal(read.X.to_numpy(), X)
        np.testing.assert_array_equal(read.Y, X > 0)
        return len(queries)

    assert 0 < count_queries(100) == count_queries(5)


@pytest.mark.parametrize(("last_cell", "is_parsed"), [("b", False), ("#N/A", True), ("[]", True)])
def test_lists_of_labels_are_searched_for_unlabelled_rows_only_if_they_may_hold_one(last_cell, is_parsed, monkeypatch):
    table = table_of({"size": [5, 2, 9], "tags": ["a|b", "", last_cell]})
    layout = find_layout(table, Roles(labels="tags"))
    parsed = []
    monkeypatch.setattr(layouts, "listed_rows", lambda *given, **how: parsed.append(1) or [])
    assert layout.sized_for([table]) == layout
    assert bool(parsed) == is_parsed
