import numpy as np
import polars as pl
import pytest

WARNING = "gives an output away"


@pytest.fixture
def inspected(cli, tmp_path):
    """What `inspect` warns of, for a file with these columns whose output is y."""

    def warnings(role, **columns):
        pl.DataFrame(columns).fill_nan(None).write_csv(tmp_path / "rows.csv")
        return " ".join(cli("inspect", tmp_path / "rows.csv", role, "y").stderr.split())

    return warnings


@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-8, 0), (1e200, 0), (1, 1e9)])
@pytest.mark.parametrize("n_gaps", [0, 1, 100])
def test_a_copy_of_a_target_is_found_whatever_its_unit_and_gaps(inspected, unit, offset, n_gaps):
    copy, other = np.random.default_rng(0).normal(50, 1, size=(2, 200))
    y = copy * unit + offset
    y[:n_gaps] = np.nan
    assert f'{WARNING}: "copy" for "y"' in inspected("--targets", other=other, copy=copy, y=y)
    assert WARNING not in inspected("--targets", other=other, y=y)


def test_a_copy_of_a_label_is_found_though_many_rows_are_not_labelled(inspected):
    copy, other = np.random.default_rng(0).integers(2, size=(2, 200)).astype(float)
    y = np.where(np.arange(200) < 80, np.nan, copy)
    assert f'{WARNING}: "copy" for "y"' in inspected("--labels", other=other, copy=copy, y=y)


@pytest.mark.parametrize("known", [[], [1.0, 2.0], [3.0] * 50], ids=["none", "two", "constant"])
def test_a_target_whose_known_values_show_nothing_is_not_given_away(inspected, known):
    y = np.full(200, np.nan)
    y[: len(known)] = known
    assert WARNING not in inspected("--targets", x=np.random.default_rng(0).normal(size=200), y=y)
