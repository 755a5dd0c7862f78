"""An argument of the wrong type gets our error, and never a raw one from deep inside."""

import inspect
import re
import subprocess
import sys

import pytest
from sklearn.base import clone

import labelwise as lw
from labelwise import online, theory
from labelwise.errors import InputError
from labelwise.theory import ERM, Constants, FiniteClass, Thresholds, sample_sizes

STEPS = FiniteClass([[0, 0, 0], [0, 0, 1], [0, 1, 1], [1, 1, 1]])
PAIRS = STEPS.product(STEPS)
HEIGHTS = Constants([(0.0, 1.0), (0.5, 0.25)])
HARD = theory.HardClass(2)
X = [[0], [1], [2], [2]]
Y = [0, 1, 1, 1]
NOISY = theory.Distribution([0, 1], [0, 1])
ROWS = sample_sizes.finite_class(9)
OPTIMAL = online.StandardOptimal(STEPS)
THING = object()

# Each NO_X lists values that are no X.
NO_COUNT = (None, "3", 2.5, [3], -3)
NO_NUMBER = (None, "0.1", [0.1], float("nan"), -1)
NO_CLASS = (None, "steps", [[0, 1]], Thresholds)
NO_TABLE = (None, "steps.csv", 3, [0, 1], Thresholds, theory.Product([Thresholds(), STEPS]))
NO_LIST = (None, 3, THING)
NO_POINTS = (None, "abc", 3, THING, [[0], [1, 2]])
NO_FUNCTION = (None, "f", 3, [3])
NO_ESTIMATOR = (None, "tree", [3], ERM)
NO_LEARNER = (None, "optimal", 3, STEPS)
NO_LOSS = (3, ["f1"], "", lw.losses.FBeta)
NO_SEED = ("0", 2.5, [0])
NO_FLAG = ("no", [True])


def unless_none(values):
    """For an argument that may be None."""
    return tuple(value for value in values if value is not None)


WRONG = {
    **dict.fromkeys(["n", "n_points", "n_labels", "n_values", "d", "dimension", "feature", "horizon"], NO_COUNT),
    **dict.fromkeys(["max_size", "block"], NO_COUNT),
    **dict.fromkeys(["epsilon", "delta", "gamma", "alpha", "c", "largest", "p"], NO_NUMBER),
    **dict.fromkeys(["most", "max_cover"], NO_NUMBER),
    **dict.fromkeys(["budget", "mistake_bound", "max_nodes", "max_experts"], unless_none(NO_NUMBER)),
    **dict.fromkeys(["realizable", "merge", "shared_tape", "drop_unrealizable"], NO_FLAG),
    **dict.fromkeys(["y", "f", "labels", "members", "classes"], NO_LIST),
    **dict.fromkeys(["rows", "size", "predict", "result", "feedback"], NO_FUNCTION),
    **dict.fromkeys(["hypotheses", "other"], NO_CLASS),
    **dict.fromkeys(["H", "table"], NO_TABLE),
    **dict.fromkeys(["X", "points"], NO_POINTS),
    **dict.fromkeys(["learner", "estimator"], NO_ESTIMATOR),
    "x": (None, "a", 2.5, THING, [[0], [1, 2]]),
    "label": (None, "0", 0.5, -1, 9),
    "learners": (*NO_LEARNER, []),
    "probabilities": ("even", 0.5, THING),
    "sample_weight": ("even", 0.5, THING, [-1]),
    "n_features": unless_none(NO_COUNT),
    "n_cover": unless_none(NO_COUNT),
    "n_jobs": ("2", 2.5, [2]),
    "loss": NO_LOSS,
    "random_state": NO_SEED,
}
"""The wrong values for an argument, by its name."""


class Call:
    """A call that works. Each of the function's arguments is then replaced in turn by wrong values.

    `fit` is the rows to fit the result on, if it is an estimator. `wrong` overrides some of the values in `WRONG`.
    """

    def __init__(self, function, *arguments, fit=None, wrong=None, **options):
        self.function = function
        self.arguments = inspect.signature(function).bind(*arguments, **options).arguments
        self.fit = fit
        self.wrong = WRONG | (wrong or {})

    def __call__(self, **changes):
        result = self.function(**(self.arguments | changes))
        if self.fit:  # An estimator checks its arguments only then.
            result.fit(*self.fit)

    def __str__(self):
        return self.function.__qualname__.replace("<locals>.", "")


def agnostic(**options):
    return online.AgnosticOnline(OPTIMAL, 10**4, **options)


def per_label():
    return online.PerLabelOnline(agnostic(), n_labels=2)


def restriction():
    return online.OnlineRestriction(per_label(), n_labels=2)


def hard_class(size):
    """`HardClass` with a named argument, so that `Call` can replace it."""
    return theory.HardClass(2, size)


def per_label_regret_bound(delta):
    """`regret_bound` with a named argument, so that `Call` can replace it."""
    return per_label().regret_bound(delta)


def observe(loss):
    """Play one round with bandit feedback, and report this loss."""
    learner = agnostic(feedback="bandit")
    learner.predict_one(0)
    learner.observe(loss)


def fit_and_predict(estimator, y=Y):
    """The calls of an estimator's `fit` and `predict`."""
    return [Call(estimator.fit, X, y), Call(clone(estimator).fit(X, y).predict, X)]


ANY_LABEL_BUT = {"y": ({}, [[0], [1, 2]])}
"""Almost anything can be a label, but not these."""
NO_BINARY_LABEL = {"y": ("yes", 2, THING, [0, 1, 1])}
CALLS = [
    Call(FiniteClass, [[0]]),
    Call(Constants, [0, 1]),
    Call(theory.Product, [Thresholds()], wrong={"classes": (*NO_LIST, "ab", [], [None], Thresholds(), STEPS)}),
    Call(Thresholds),
    Call(theory.Intervals),
    Call(theory.Halfspaces),
    Call(theory.Stumps),
    Call(theory.Rectangles),
    Call(theory.dual_helly_number, STEPS),
    Call(theory.CantorClass, 4, 2),
    Call(hard_class, 3, wrong={"size": NO_COUNT}),
    *(Call(H.realises, X, Y) for H in (STEPS, Thresholds(), HARD)),
    *(Call(H.labelings, X) for H in (STEPS, Thresholds(), HARD)),
    Call(Constants().realises, X, Y, wrong={"X": NO_LIST}),
    Call(STEPS.project, [0]),
    Call(STEPS.product, STEPS),
    Call(STEPS.beside, STEPS),
    Call(STEPS.discretise, 0.5),
    Call(PAIRS.restrict, 0),
    Call(theory.Product([STEPS, STEPS]).restrict, 0),
    Call(HARD.hypothesis, [0, 1]),
    Call(HARD.hard_distribution),
    Call(theory.Distribution, [0, 1], [0, 1], wrong={"points": (*NO_POINTS, [])}),
    Call(NOISY.sample, 3, wrong={"n": unless_none(NO_COUNT)}),
    Call(NOISY.risk, ERM(STEPS).fit(X, Y).predict),
    Call(ERM, STEPS, fit=(X, Y)),
    Call(theory.OneInclusion, STEPS, fit=(X, Y)),
    Call(theory.ImproperRule, HARD, fit=(X, ["*"] * 4), wrong={"hypotheses": (*NO_CLASS, STEPS)}),
    Call(lw.CoverAndSelect, ERM(STEPS), STEPS, fit=(X, Y), wrong={"alpha": unless_none(NO_NUMBER)}),
    Call(lw.Restriction, ERM(PAIRS), n_labels=2, fit=(X, Y)),
    Call(lw.RegressionRestriction, ERM(HEIGHTS), HEIGHTS, fit=(X, [0.5] * 4)),
    *fit_and_predict(ERM(Thresholds())),
    *fit_and_predict(theory.OneInclusion(STEPS)),
    *fit_and_predict(theory.ImproperRule(HARD), ["*"] * 4),
    *fit_and_predict(lw.CoverAndSelect(ERM(STEPS), STEPS)),
    *fit_and_predict(lw.Restriction(ERM(PAIRS), n_labels=2)),
    *fit_and_predict(lw.RegressionRestriction(ERM(HEIGHTS), HEIGHTS), [0.5] * 4),
    Call(ERM(STEPS).fit(X, Y).score, X, Y, wrong={"y": (*NO_LIST, [0])}),
    Call(theory.OneInclusion(STEPS).out_degree, X),
    Call(theory.vc_dimension, STEPS),
    Call(theory.natarajan_dimension, STEPS),
    Call(theory.graph_dimension, STEPS),
    Call(theory.ds_dimension, STEPS),
    Call(theory.littlestone_dimension, STEPS),
    Call(theory.fat_shattering_dimension, STEPS, 0.5),
    Call(theory.properness_number, STEPS, [1, 0, 1]),
    Call(theory.learner_properness_number, STEPS, ERM(STEPS), 1),
    Call(theory.verify, STEPS, theory.vc_dimension(STEPS)),
    Call(theory.loss_constants, "f1", 2, wrong={"loss": (None, *NO_LOSS)}),
    Call(sample_sizes.finite_class, 9, wrong={"size": NO_NUMBER}),
    Call(sample_sizes.vc_class, 3, wrong={"dimension": NO_NUMBER}),
    Call(ROWS, 0.1, 0.1),
    Call(sample_sizes.vc_class(3), 0.1, 0.1),
    Call(sample_sizes.sauer, 9, 3),
    Call(sample_sizes.per_label, ROWS, 0.1, 0.1, 3),
    Call(sample_sizes.cover, ROWS, lambda m: 9, 0.1, 0.1),
    Call(sample_sizes.regression_restriction, ROWS, lambda m: 9, 0.1, 0.1, 3),
    Call(sample_sizes.linf_cover, ROWS, lambda m: 9, 0.1, 0.1, 3),
    Call(online.StandardOptimal, STEPS, wrong={"hypotheses": NO_TABLE}),
    Call(
        online.AgnosticOnline,
        OPTIMAL,
        10,
        wrong={"delta": unless_none(NO_NUMBER), "learner": NO_LEARNER, "labels": (*NO_LIST, "any", [], [{}])},
    ),
    Call(online.PerLabelOnline, OPTIMAL, n_labels=2),
    Call(online.OnlineRestriction, per_label(), n_labels=2, wrong={"learner": NO_LEARNER}),
    *(Call(learner.predict_one, 0) for learner in (OPTIMAL, agnostic(), per_label(), restriction())),
    Call(online.StandardOptimal(STEPS).learn_one, 0, 1, wrong=ANY_LABEL_BUT),
    Call(agnostic().learn_one, 0, 1, wrong=ANY_LABEL_BUT),
    Call(per_label().learn_one, 0, [0, 1], wrong=NO_BINARY_LABEL),
    Call(restriction().learn_one, 0, 1, wrong=NO_BINARY_LABEL),
    Call(agnostic().distribution, 0),
    Call(agnostic().losses, 1, wrong=ANY_LABEL_BUT),
    Call(agnostic().regret_bound, wrong={"delta": unless_none(NO_NUMBER)}),
    Call(per_label_regret_bound, 0.1),
    Call(observe, 0.5, wrong={"loss": NO_NUMBER}),
]


@pytest.mark.parametrize("call", CALLS, ids=str)
def test_each_wrong_argument_gets_our_error(call):
    failures = []
    for argument in inspect.signature(call.function).parameters:
        for value in call.wrong[argument]:
            try:
                call(**{argument: value})
            except InputError:
                continue
            except Exception as error:
                failures.append(f"{argument}={value!r} raised {error!r}")
            else:
                failures.append(f"{argument}={value!r} was accepted")
    assert failures == []
    call()


EXPORTED = [
    *(getattr(theory, name) for name in theory.__all__ if name != "sample_sizes"),
    *(getattr(sample_sizes, name) for name in sample_sizes.__all__),
    lw.CoverAndSelect,
    lw.Restriction,
    lw.RegressionRestriction,
    online.AgnosticOnline,
    online.OnlineRestriction,
    online.PerLabelOnline,
    online.StandardOptimal,
]


def test_everything_exported_that_takes_arguments_is_tried():
    with_arguments = {exported for exported in EXPORTED if inspect.signature(exported).parameters}
    assert with_arguments - {call.function for call in CALLS} == {theory.HardClass}  # hard_class stands for it.


@pytest.mark.parametrize("exported", EXPORTED, ids=lambda exported: exported.__name__)
def test_its_docstring_has_every_argument_and_an_example_with_its_imports(exported):
    text = inspect.getdoc(exported)
    parameters_section = text.partition("Parameters\n---")[2].partition("\n\n")[0]
    described = re.findall(r"^\*?(\w+) : ", parameters_section, re.MULTILINE)
    assert described == list(inspect.signature(exported).parameters)
    assert ">>> from labelwise" in text.partition("Examples\n---")[2]


def test_a_limit_or_a_size_in_a_formula_may_be_written_as_a_float():
    assert len(lw.CoverAndSelect(ERM(STEPS), STEPS, max_cover=1e4).fit(X, Y).cover_) == 3
    assert len(Thresholds().labelings(X, most=float("inf")).table) == 4
    assert sample_sizes.finite_class(1e6)(0.1, 0.1) == sample_sizes.finite_class(10**6)(0.1, 0.1)


def test_loss_constants_is_the_function_even_if_its_module_is_imported_first():
    # The module cannot be renamed, as a pickle of the function's result names it.
    script = """
import labelwise.theory.loss_constants
import pickle
import labelwise as lw
constants = lw.theory.loss_constants("subset", 2)
assert pickle.loads(pickle.dumps(constants)) == constants == lw.theory.loss_constants("subset", 2)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
