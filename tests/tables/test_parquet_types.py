"""Maps, periods and other types that pandas and Arrow write to Parquet."""

import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import labelwise as lw
from labelwise.tables.formats.detect import read_chunks
from labelwise.tables.formats.options import ReadOptions


def test_a_map_is_json_text_at_any_depth(tmp_path):
    flags = pa.array([[("café", True), ("bug", False)], [], None], pa.map_(pa.string(), pa.bool_()))
    shares = pa.array([[(3, 0.5)]] * 3, pa.map_(pa.int32(), pa.float64()))
    nested = pa.StructArray.from_arrays([shares], ["votes"])
    pq.write_table(pa.table({"tags": flags, "user": nested}), tmp_path / "a.parquet")
    (table,) = read_chunks(tmp_path / "a.parquet", ReadOptions(chunk_rows=10))
    assert table.frame["tags"].to_list() == ['{"café": true, "bug": false}', "{}", None]
    assert json.loads(table.frame["user.votes"][0]) == {"3": 0.5}


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_period_is_the_time_at_which_pandas_starts_it(tmp_path):
    frequencies = [
        "Y",
        "Y-JUN",
        "Q",
        "Q-MAR",
        "M",
        "2M",
        "W",
        "W-WED",
        "W-SAT",
        "B",
        "D",
        "h",
        "15min",
        "s",
        "ms",
        "ns",
    ]
    times = pd.Series(pd.to_datetime(["2024-02-29 13:45:10", None, "1965-11-03 00:00:00"]))
    periods = pd.DataFrame({f"{at} {unit}": times.dt.to_period(unit) for at, unit in enumerate(frequencies)})
    periods.to_parquet(tmp_path / "a.parquet")
    X = lw.read(tmp_path / "a.parquet").X
    for name, column in periods.items():
        assert X[name].to_list() == [column[0].start_time, None, column[2].start_time], name


def test_another_extension_type_is_read_as_what_it_stores(tmp_path):
    pd.DataFrame({"age": pd.interval_range(10, 30, freq=10)}).to_parquet(tmp_path / "a.parquet")
    assert lw.read(tmp_path / "a.parquet").X.to_dicts()[1] == {"age.left": 20, "age.right": 30}
