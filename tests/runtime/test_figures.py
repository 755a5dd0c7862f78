import numpy as np
import pytest

from labelwise.runtime.figures import figure, figure_above, figure_below, setting


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0, "0.0000"),
        (0.25, "0.2500"),
        (0.000532, "0.000532"),
        (0.00002, "2.000e-05"),
        (12.34567, "12.3457"),
        (1234.567, "1,234.57"),
        (123456.7, "123,457"),
        (3e200, "3.000e+200"),
        (np.inf, "inf"),
    ],
)
def test_a_figure_of_any_size_keeps_its_leading_digits(value, text):
    assert figure(value) == text


def test_a_setting_has_no_zeros_to_fill_it_up():
    assert list(map(setting, [0, 2.5, 100, 250_000, 2e-10])) == ["0", "2.5", "100", "250,000", "2e-10"]


def test_bounds_are_rounded_outwards_and_by_little():
    rng = np.random.default_rng(0)
    for value in rng.normal(size=500) * 10.0 ** rng.integers(-12, 16, 500):
        below, above = (float(text(value).replace(",", "")) for text in (figure_below, figure_above))
        assert below <= value <= above < below + 0.011 * abs(value)
