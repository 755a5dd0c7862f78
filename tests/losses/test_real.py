import numpy as np
import pytest

from labelwise.losses.names import as_loss

TRUTH, CHOSEN = [[1, 2, 7], [np.nan, 3, 5], [np.nan] * 3], [[2, 0, 4], [9, 1, 1], [1, 1, 1]]


@pytest.mark.parametrize(("name", "expected"), [("l1", [2, 3, 0]), ("l2", [14 / 3, 10, 0]), ("linf", [3, 4, 0])])
def test_a_row_is_measured_on_its_known_targets(name, expected):
    assert as_loss(name)(TRUTH, CHOSEN) == pytest.approx(expected)


def test_a_users_function_gets_targets_as_they_are_and_no_gap():
    loss = as_loss(lambda truth, chosen: np.abs(truth - chosen).sum(axis=1))
    assert loss.per_row(np.array([[0.5, np.nan]]), np.array([[0.25, 7.0]])).tolist() == [0.25]


def test_a_power_is_read_from_the_name_and_one_target_is_its_own_mean():
    assert as_loss("l3")([[1.0]], [[3.0]]).tolist() == [8]
