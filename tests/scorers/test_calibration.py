import numpy as np
from scipy import special
from sklearn.metrics import log_loss

import labelwise as lw
from labelwise.scorers.calibration import Calibration
from labelwise.tables.inputs import as_table


def test_distorted_scores_are_brought_back_to_the_true_chances():
    rng = np.random.default_rng(0)
    logits = rng.normal(-1, 1.5, size=(4000, 5))
    chances, distorted = special.expit(logits), special.expit(logits / 2 + 1)
    truth = (rng.random(chances.shape) < chances).astype(float)
    truth[rng.random(truth.shape) < 0.1] = np.nan
    calibration = Calibration.fit(distorted, truth, chances.mean(0), 0)
    assert np.abs(calibration(distorted) - chances).mean() < 0.01 < 0.2 < np.abs(distorted - chances).mean()


def test_a_models_probabilities_gain_from_labels_that_compete():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 8))
    Y = np.eye(8)[X.argmax(1)]
    model = lw.MultilabelClassifier(effort="fast").fit(X[:2000], Y[:2000])
    raw = model.scorer_.scores(model.encoder_.transform(as_table(X[2000:]))).values
    truth = Y[2000:].ravel()
    assert log_loss(truth, model.predict_proba(X[2000:]).ravel()) < 0.7 * log_loss(truth, raw.ravel())
