"""One row can hold many errors, and a bound on a pooled loss must allow for the row that it has not seen."""

import numpy as np
import pytest

import labelwise as lw
from labelwise.errors import GuaranteeError

N_LABELS, RARE = 30, 0.01
TRUE_LOSS = RARE * (N_LABELS - 1) / (2 + RARE * (N_LABELS - 1))


class FirstLabel:
    """It is right, except on the rare rows that have every label."""

    def predict_proba(self, X):
        return np.tile(np.eye(N_LABELS)[0], (len(X), 1))

    def predict(self, X):
        return self.predict_proba(X).astype(int)


def sample(rng):
    X = rng.random((100, 1))
    return X, FirstLabel().predict(X) | (X < RARE)


def test_the_bound_on_micro_f1_holds_when_a_rare_row_has_every_label():
    rng = np.random.default_rng(0)
    uppers = [lw.certify(FirstLabel(), *sample(rng), loss="micro_f1", delta=0.1).upper for _ in range(200)]
    assert np.sum(np.array(uppers) < TRUE_LOSS) <= 30


@pytest.mark.parametrize("demand", ["micro_f1>=0.9", "pooled_recall>=0.9"])
def test_a_false_pooled_demand_is_refused_though_the_rows_show_no_error(demand):
    X = np.random.default_rng(0).random((200, 1))
    with pytest.raises(GuaranteeError):
        lw.guarantee(FirstLabel(), X, FirstLabel().predict(X), demand, delta=0.1)
