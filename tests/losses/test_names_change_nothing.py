import numpy as np
import pytest

import labelwise as lw


@pytest.mark.parametrize("name", ["loss", "l2", "linf", "hamming"])
def test_a_functions_name_does_not_change_its_figures(name):
    def figures(called):
        def function(Y_true, Y_pred):
            return np.minimum(np.abs(Y_true - Y_pred).mean(axis=1) / 50, 1)

        function.__name__ = called
        model = lw.MultitargetRegressor(function, effort="fast").fit(X[:100], Y[:100])
        shares = [record.loss_share for record in lw.diagnose(model, X[100:], Y[100:])]
        return model.score(X[100:], Y[100:]), lw.certify(model, X[100:], Y[100:]).upper, shares

    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 2))
    Y = 100 * X + rng.normal(scale=10, size=X.shape)
    assert figures(name) == figures("cost")
