import numpy as np
from scipy import special
from sklearn.metrics import log_loss

import labelwise as lw
from labelwise.features.encoder import Features
from labelwise.losses.label_sets import Hamming
from labelwise.models.search.calibrating import calibrated
from labelwise.models.search.folds import in_folds
from labelwise.models.search.options import Effort, SearchOptions
from labelwise.outputs.labels import as_labels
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


def test_on_noise_with_rare_labels_the_judged_rows_do_no_better_than_new_ones():
    rng = np.random.default_rng(0)
    rates = np.geomspace(0.003, 0.03, 100)
    Y = (rng.random((200, 100)) < rates).astype(int)
    training = in_folds(
        Features(np.zeros((200, 0)), 0),
        as_labels(Y),
        Hamming(),
        SearchOptions(effort=Effort.named("fast"), estimators=[], seed=0, n_jobs=1),
    )
    rates_without_own_row = (Y.sum(0) - training.truth) / 199
    calibration, judged = calibrated(training, rates_without_own_row)
    assert log_loss(training.truth.ravel(), judged.values.ravel()) > 0.95 * log_loss(Y.ravel(), np.tile(rates, 200))
    assert calibration.coefficients[0] > -0.3
