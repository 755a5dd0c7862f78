"""Every loss of label sets, and every rule, gives on the sparse form what it gives on arrays."""

import numpy as np
import pytest
from scipy import sparse

from labelwise.decisions.doubt import doubt
from labelwise.decisions.recipes import class_recipes, recipes
from labelwise.decisions.tuning import Evidence
from labelwise.errors import InputError
from labelwise.losses import Costs
from labelwise.losses.names import as_loss
from labelwise.outputs.scores import Scores, Shortlist
from labelwise.runtime.arrays import dense

RNG = np.random.default_rng(0)
P = RNG.beta(0.5, 1, (50, 6))
TRUTH = RNG.random(P.shape) < P
CHOSEN = P > 0.4
OUTSIDE = RNG.poisson(0.2, len(P))
WEIGHTS = RNG.random(len(P))


def weighted_errors(truth, chosen):
    return np.abs(truth - chosen) @ np.arange(6, 0, -1) / 21


NAMES = ["hamming", "subset", "jaccard", "f1", "f2", "micro_f1", "macro_f1", weighted_errors]
LOSSES = [*map(as_loss, NAMES), Costs([1, 2, 3, 4, 5, 6], 2)]
every_loss = pytest.mark.parametrize("loss", LOSSES, ids=lambda loss: loss.name)


@every_loss
def test_a_loss_is_the_same_in_both_forms(loss):
    matrices = sparse.csr_array(TRUTH), sparse.csr_array(CHOSEN)
    assert loss.tally(*matrices, OUTSIDE) == pytest.approx(loss.tally(TRUTH, CHOSEN, OUTSIDE))
    expected = loss.weighted_risk(TRUTH, CHOSEN, OUTSIDE, WEIGHTS)
    assert loss.weighted_risk(*matrices, OUTSIDE, WEIGHTS) == pytest.approx(expected)
    if loss.traits.by_row:
        assert loss(*matrices) == pytest.approx(loss(TRUTH, CHOSEN))


@every_loss
def test_the_tally_of_a_constant_is_that_of_giving_it_to_every_row(loss):
    answer = np.array([True, False, True, True, False, False])
    expected = loss.tally(TRUTH, np.tile(answer, (len(TRUTH), 1)), OUTSIDE)
    assert loss.constant_tally(sparse.csr_array(TRUTH), answer, OUTSIDE) == pytest.approx(expected)


@pytest.mark.parametrize("loss", [*LOSSES, as_loss("ndcg@2")], ids=lambda loss: loss.name)
def test_doubt_is_the_same_in_both_forms(loss):
    some = P * (P > 0.1)
    assert doubt(loss, sparse.csr_array(some), sparse.csr_array(CHOSEN)) == pytest.approx(doubt(loss, some, CHOSEN))


@pytest.mark.parametrize("loss", [*LOSSES, as_loss("recall@2")], ids=lambda loss: loss.name)
def test_a_rule_decides_alike_on_a_shortlist_of_all_labels_in_any_order(loss):
    labels = np.random.default_rng(1).random(P.shape).argsort(1)
    shuffled = Scores(np.take_along_axis(P, labels, axis=1), shortlist=Shortlist(labels, P.shape[1]))
    known = np.ones(P.shape, bool)
    for recipe in (*recipes(loss, 6, None, on_shortlist=True), *class_recipes(loss, 6, on_shortlist=True)):
        expected = recipe.make(Evidence(Scores(P), TRUTH, known)).decide(Scores(P))
        chosen = recipe.make(Evidence(shuffled, sparse.csr_array(TRUTH), known)).decide(shuffled)
        np.testing.assert_array_equal(dense(shuffled.spread(chosen)), expected)


def test_sparse_matrices_too_large_to_write_out_have_a_loss_unless_it_is_a_function():
    marks = sparse.eye_array(100_000, 1_000_000, format="csr")
    assert not as_loss("f1")(marks, marks).any()
    with pytest.raises(InputError, match=r"over the limit of 5,000,000,000 cells.*at most 5,000 rows"):
        as_loss(weighted_errors)(marks, marks)


def test_a_function_gets_sparse_rows_a_few_at_a_time():
    shapes = []

    def recording(truth, chosen):
        shapes.append(truth.shape)
        return truth[:, 2]

    marks = sparse.eye_array(3, 2_000_000, format="csr")
    assert as_loss(recording)(marks, marks).tolist() == [0, 0, 1]
    assert shapes == [(2, 2_000_000), (1, 2_000_000)]
