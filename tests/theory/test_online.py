from copy import deepcopy
from itertools import product

import numpy as np
import pytest

from labelwise import online, theory
from labelwise.errors import InputError
from labelwise.online import AgnosticOnline, ExponentialWeights, StandardOptimal
from labelwise.theory import Constants, FiniteClass
from labelwise.theory.experiments.cover import threshold_pairs
from labelwise.theory.experiments.regret import stream

SMALL = FiniteClass([[(x >= a, x >= b) for x in range(2)] for a, b in ((0, 1), (1, 1), (2, 0), (0, 0))])
"""Four hypotheses on two points, each with two labels."""


class Guesser:
    """A randomised learner of the two constants. It guesses until it has seen a label, and then repeats the last."""

    mistake_bound = 1
    labels = (0, 1)

    def __init__(self, seed):
        self.order = np.random.default_rng(seed).permutation(2).tolist()
        self.state = None

    def predict_one(self, x):
        return self.order[0] if self.state is None else self.state

    def learn_one(self, x, y):
        self.state = y


def test_an_exhaustive_adversary_forces_exactly_the_littlestone_dimension():
    def most_mistakes(learner, hypotheses):
        """The most mistakes that any stream with no noise can still force on the learner."""
        best = 0
        for x, y in product(range(hypotheses.n_points), hypotheses.labels):
            after = deepcopy(learner)
            after.learn_one(x, y)
            if after.realizable and after.state != learner.state:
                best = max(best, (learner.predict_one(x) != y) + most_mistakes(after, hypotheses))
        return best

    for hypotheses in (FiniteClass(np.random.default_rng(seed).integers(3, size=(12, 4))) for seed in range(8)):
        assert most_mistakes(StandardOptimal(hypotheses), hypotheses) == theory.littlestone_dimension(hypotheses).value


def test_learners_side_by_side_make_the_mistakes_of_their_separate_runs():
    X, Y = map(np.array, zip(*stream(60), strict=True))
    together = online.progressive(
        online.PerLabelOnline([StandardOptimal(threshold_pairs().restrict(k)) for k in (0, 1)]), X, Y
    )
    apart = [online.progressive(StandardOptimal(threshold_pairs().restrict(k)), X, Y[:, k]) for k in (0, 1)]
    np.testing.assert_array_equal(together, np.hstack(apart))


@pytest.mark.parametrize("target", [0, 1])
def test_the_restriction_learns_either_constant_within_its_bound(target):
    inner = AgnosticOnline(StandardOptimal(Constants([(1, 1, 1), (0, 0, 0)])), 600, labels="class")
    learner = online.OnlineRestriction(inner, n_labels=3, label=2)
    assert (online.progressive(learner, [0] * 600, [target] * 600) != target).sum() <= learner.regret_bound() < 150


def test_exponential_weights_keep_their_bound_where_following_the_leader_loses_every_round():
    master = ExponentialWeights(n_experts=2, horizon=100)
    total = 0
    for t in range(100):
        losses = [1 - t % 2, t % 2]
        total += master.distribution() @ losses
        master.update(losses)
    assert 0 < total - 50 <= master.regret_bound()
    with pytest.raises(InputError, match="Raise horizon"):
        master.update([0, 0])


def test_exp4ix_follows_its_formula_and_a_lone_expert():
    master = online.Exp4IX(3, 2, 50)
    master.update([0, 0, 1], 0, 0.5)
    shrunk = 2 * np.exp(-master.eta * 0.5 / (2 / 3 + master.eta / 2))
    assert master.distribution([0, 0, 1])[0] == pytest.approx(shrunk / (shrunk + 1))
    assert (online.Exp4IX(1, 4, 9).choose([2]), online.Exp4IX(1, 4, 9).regret_bound()) == (2, 0)


def assert_merging_is_exact(learner, rounds, **options):
    """Check that merged and listed experts play alike. Return their number, and the labels' last chances."""
    merged, literal = (AgnosticOnline(learner, len(rounds), merge=merge, **options) for merge in (True, False))
    for x, y in rounds:
        chances = merged.distribution(x)
        np.testing.assert_allclose(chances, literal.distribution(x), rtol=0, atol=1e-12)
        merged.learn_one(x, y)
        literal.learn_one(x, y)
    return merged.n_experts, chances


@pytest.mark.parametrize("feedback", ["full", "bandit"])
def test_merged_and_literal_experts_agree(feedback):
    n_experts, last_chances = assert_merging_is_exact(StandardOptimal(threshold_pairs()), stream(8), feedback=feedback)
    assert n_experts == 79_329
    if feedback == "full":
        assert last_chances == pytest.approx([0.470808, 0.161774, 0.200896, 0.166522], abs=1e-6)


@pytest.mark.parametrize("variant", [{"drop_unrealizable": True}, {"labels": "class", "feedback": "bandit"}])
def test_merged_and_literal_experts_agree_in_the_variants_too(variant):
    rounds = [(x % 2, y) for x, y in stream(6)]
    n_experts, _ = assert_merging_is_exact(StandardOptimal(SMALL), rounds, loss="f1", **variant)
    assert n_experts == 1 + 6 * 4  # No override, or one in any of 6 rounds with any of 4 label vectors.


def test_a_randomised_learner_gets_batches_and_merges_only_with_a_shared_tape():
    rounds = [(0, 1)] * 6
    n_experts, _ = assert_merging_is_exact(Guesser, rounds, shared_tape=True)
    assert n_experts == 8 * (1 + 6 * 2 + 15 * 4)  # 8 batches, of the scripts with no, one or two overrides.
    with pytest.raises(InputError, match="shared_tape"):
        AgnosticOnline(Guesser, 6, merge=True)


class Parrot:
    """It repeats the last label, and declares nothing of itself."""

    last = 0

    def predict_one(self, x):
        return self.last

    def learn_one(self, x, y):
        self.last = y


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mistake_bound": None}, "no mistake_bound"),
        ({"merge": True}, "hashable `state`"),
        ({"drop_unrealizable": True}, "attribute `realizable`"),
    ],
)
def test_learners_side_by_side_have_only_the_abilities_that_all_have(options, message):
    optimal = StandardOptimal(Constants())
    options = {"mistake_bound": 2} | options
    assert AgnosticOnline(online.PerLabelOnline([optimal, optimal]), 3, **options).n_experts == 1 + 3 * 4 + 3 * 16
    with pytest.raises(InputError, match=message):
        AgnosticOnline(online.PerLabelOnline([optimal, Parrot()]), 3, **options)


def test_a_learner_that_declares_nothing_needs_only_its_labels_and_its_bound():
    with pytest.raises(InputError, match="which labels"):
        AgnosticOnline(Parrot(), 4, mistake_bound=1)
    bare = AgnosticOnline(Parrot(), 4, mistake_bound=1, labels=[0, 1])
    assert bare.distribution(0) == pytest.approx([8 / 9, 1 / 9])  # One of nine experts overrides this round with 1.


def test_copies_may_not_share_a_learners_coins():
    tossing = online.OnlineRestriction(StandardOptimal(SMALL), n_labels=2)
    with pytest.raises(InputError, match="share its coins"):
        AgnosticOnline(tossing, 4, mistake_bound=1, labels=[0, 1])


def hamming(Y_true, Y_pred):
    """Subset loss under a misleading name."""
    return (Y_true != Y_pred).any(axis=1)


@pytest.mark.parametrize("options", [{"loss": "subset"}, {"loss": hamming}, {"feedback": "bandit"}])
def test_the_restriction_has_a_bound_only_under_hamming_loss_with_full_feedback(options):
    learner = online.OnlineRestriction(AgnosticOnline(StandardOptimal(SMALL), 9, **options), n_labels=2)
    with pytest.raises(InputError, match="carries over only"):
        learner.regret_bound()


def test_a_learner_with_no_regret_bound_gives_its_reductions_none():
    with pytest.raises(InputError, match="no regret_bound"):
        online.PerLabelOnline(Parrot(), n_labels=2).regret_bound()
    with pytest.raises(InputError, match="no regret_bound"):
        online.OnlineRestriction(StandardOptimal(SMALL), n_labels=2).regret_bound()


def test_play_ends_at_the_horizon():
    learner = AgnosticOnline(StandardOptimal(Constants()), 1)
    learner.learn_one(0, 1)
    with pytest.raises(InputError, match="Raise horizon"):
        learner.predict_one(0)


def test_with_no_learning_the_states_stand_for_every_expert():
    learner = AgnosticOnline(StandardOptimal(threshold_pairs()), 30)
    learner.master.eta = 0
    totals = []
    for t, (x, y) in enumerate(stream(30)):
        step = learner.experts.step(x, t)
        # Just one script has spent no override, so its state's weight is the unit in which scripts are counted.
        has_no_override = [spent == 0 for _, _, spent in learner.experts.states.learners]
        n_scripts = np.exp(learner.log_weights - learner.log_weights[has_no_override])
        totals.append(n_scripts[step.sources] @ np.exp(learner.experts.log_futures(step, t)))
        learner.learn_one(x, y)
    assert totals == pytest.approx([learner.n_experts] * 30)


def test_bandit_play_depends_on_the_losses_alone():
    one, two = (AgnosticOnline(StandardOptimal(threshold_pairs()), 60, feedback="bandit") for _ in range(2))
    for x, y in stream(60):
        played = one.predict_one(x)
        assert played == two.predict_one(x)
        one.learn_one(x, y)
        is_wrong = np.array(played) ^ y
        two.learn_one(x, tuple(np.array(played) ^ is_wrong[::-1]))  # As many wrong, but the other ones.


@pytest.mark.parametrize("feedback", ["full", "bandit"])
@pytest.mark.parametrize("n_labels", [9, 11, 200])
def test_with_the_labels_of_the_class_the_cost_does_not_grow_with_all_vectors(n_labels, feedback):
    rows_scored = []

    def subset(Y_true, Y_pred):
        rows_scored.append(len(Y_true))
        return (Y_true != Y_pred).any(axis=1).astype(float)

    def played(n_labels):
        optimal = StandardOptimal(Constants([[0] * n_labels, [1] * n_labels]))
        learner = AgnosticOnline(optimal, 10, labels="class", loss=subset, feedback=feedback)
        for _ in range(9):
            learner.learn_one(0, [1] * n_labels)
        return learner.n_experts, learner.regret_bound(), learner.distribution(0).tolist()

    with_many = played(n_labels)
    assert max(rows_scored) <= 4
    assert with_many == played(2)


def test_learners_of_single_labels_give_only_the_vectors_of_their_classes():
    parts = [StandardOptimal(Constants(labels)) for labels in [[-1, 1]] + [[1]] * 20]
    learner = AgnosticOnline(online.PerLabelOnline(parts), 10, labels="class")
    assert learner.labels == [(0, *[1] * 20), (1, *[1] * 20)]
    with pytest.raises(InputError, match='labels="class"'):
        AgnosticOnline(online.PerLabelOnline(parts), 10)


@pytest.mark.parametrize("shape", [(), (2,)])
def test_a_loss_of_values_on_signs_has_twice_the_bound(shape):
    def bound(off):
        optimal = StandardOptimal(Constants(np.array([np.full(shape, off), np.full(shape, 1)])))
        return AgnosticOnline(optimal, 10, loss="l1").regret_bound()

    assert bound(off=-1) == pytest.approx(2 * bound(off=0))
