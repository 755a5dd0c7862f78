"""The interval is too cautious for a simulation to see a wrong delta, so it is also computed from its definition."""

import math

import numpy as np
import polars as pl
import pytest

from labelwise.bounds.sequence import _RATES, _SHARES, RunningLoss

LOSSES = np.random.default_rng(0).beta(2, 3, 500)


def wealth_against(mean):
    """Of the mixture of gamblers who bet that the losses' expectations are on one side of `mean`."""
    variation = sum((loss - (LOSSES[:at].sum() + 0.5) / (at + 1)) ** 2 for at, loss in enumerate(LOSSES))
    surplus = abs(LOSSES.sum() - len(LOSSES) * mean)
    wealths = [math.exp(rate * surplus + (math.log(1 - rate) + rate) * variation) for rate in _RATES]
    return np.average(wealths, weights=_SHARES)


@pytest.mark.parametrize("delta", [0.2, 0.05, 1e-4])
def test_each_end_is_where_the_wealth_reaches_two_over_delta(delta):
    low, high = RunningLoss().after(LOSSES[:77]).after(LOSSES[77:]).interval(delta)
    assert low < LOSSES.mean() < high
    assert [wealth_against(low), wealth_against(high)] == pytest.approx([2 / delta] * 2, rel=1e-6)


def test_the_interval_stays_within_the_range_of_a_loss():
    assert RunningLoss().interval(0.05) == RunningLoss().after(np.array([0.5])).interval(0.05) == (0, 1)


def test_the_command_gives_the_interval_of_its_own_answers_at_its_delta(cli, write, tmp_path):
    tags = np.random.default_rng(0).choice(["a", "b"], 300)
    path = write("rows.csv", "x,tags\n" + "".join(f"{at % 5},{tag}\n" for at, tag in enumerate(tags)))
    options = "--labels", "tags", "--loss", "subset", "--delta", 0.01, "--out", tmp_path / "out.csv"
    found = cli.json("stream", path, *options)
    answers = pl.read_csv(tmp_path / "out.csv")["labels"].fill_null("").to_list()
    expected = RunningLoss().after((tags != answers) * 1.0).interval(0.01)
    assert (found["lower"], found["upper"]) == pytest.approx(expected)


def test_the_mean_is_that_of_the_losses():
    assert (RunningLoss().mean, RunningLoss().after(LOSSES).mean) == (None, pytest.approx(LOSSES.mean()))
