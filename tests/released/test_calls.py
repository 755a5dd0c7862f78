"""Unusual calls that the first release took. A check of the arguments' types must not refuse them."""

import os
from fractions import Fraction
from unittest.mock import MagicMock

import numpy as np
import pytest

import labelwise as lw
from labelwise.theory import sample_sizes
from tests.released import samples


class Delegating:
    """A wrapper with none of the learner's methods in its class."""

    def __init__(self, inner):
        self.inner = inner

    def __getattr__(self, name):
        return getattr(object.__getattribute__(self, "inner"), name)


def optimal():
    return lw.online.StandardOptimal(samples.steps())


def test_a_learner_may_hand_its_methods_on():
    plain = lw.online.AgnosticOnline(optimal(), 8, merge=True)
    wrapped = lw.online.AgnosticOnline(Delegating(optimal()), 8, merge=True)
    assert wrapped.regret_bound() == plain.regret_bound()
    stream = [0, 1, 2], [0, 1, 1]
    assert np.array_equal(
        lw.online.progressive(Delegating(optimal()), *stream), lw.online.progressive(optimal(), *stream)
    )


def test_none_means_off_or_unused():
    unused = dict.fromkeys(["shared_tape", "drop_unrealizable", "max_experts", "delta"])
    learner = lw.online.AgnosticOnline(optimal(), 8, **unused)
    assert learner.regret_bound() == lw.online.AgnosticOnline(optimal(), 8).regret_bound()
    assert sample_sizes.finite_class(9, realizable=None)(0.1, 0.1) == sample_sizes.finite_class(9)(0.1, 0.1)
    regressor = samples.on_targets(lw.MultitargetRegressor(effort="fast", standardize=None))
    assert regressor.units_.tolist() == [1, 1, 1]


def test_a_bound_on_a_size_need_not_be_whole():
    rows = [sample_sizes.vc_class(dimension)(0.1, 0.1) for dimension in (3, 3.5, 4)]
    assert rows == sorted(set(rows))
    assert sample_sizes.finite_class(np.exp(10), realizable=True)(1, np.exp(-2.5)) == 13


@pytest.mark.parametrize("max_nodes", [2000.0, None, np.inf])
def test_a_limit_may_be_a_float_or_none(max_nodes):
    corners, labels = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    learner = lw.theory.ERM(lw.theory.Halfspaces(max_nodes)).fit(corners, labels)
    assert (learner.predict(corners) != labels).sum() == 1


def test_a_sample_may_have_a_shape():
    _, labels = lw.theory.Distribution([0, 1], [0, 1]).sample((2, 3))
    assert labels.shape == (2, 3)


def test_a_number_may_be_a_fraction_or_an_array_of_no_dimensions():
    model = samples.on_targets(lw.MultitargetRegressor(effort="fast"))
    rows = samples.NEW_X, samples.targets_of(samples.NEW_X)
    certificates = [lw.certify(model, *rows, clip=clip) for clip in (2, Fraction(2), np.array(2))]
    assert len(set(certificates)) == 1
    assert len(lw.theory.Distribution([0, 1], [0, 1]).sample(np.array(3))[0]) == 3


def test_a_plot_takes_a_stand_in_for_an_axis_and_may_show_every_label():
    diagnosis = lw.diagnose(samples.on_labels(lw.MultilabelLogistic()), samples.NEW_X, samples.labels_of(samples.NEW_X))
    axis = MagicMock()
    lw.plots.loss_by_label(diagnosis, axis, top=None)
    assert sum(len(call.args[0]) for call in axis.barh.call_args_list) == 3


def test_a_path_may_be_bytes_and_no_kinds_a_list(tickets, tmp_path):
    lw.save(samples.on_labels(lw.MultilabelLogistic()), tmp_path / "model.lw")
    assert lw.load(os.fsencode(tmp_path / "model.lw")).label_names_ == ["0", "1", "2"]
    assert lw.read(tickets, "tags", kinds=[]).label_names == lw.read(tickets, "tags").label_names
