"""How often the bounds fail in 2,000 samples of known risk at delta = 0.05, and their margins beside Hoeffding's."""

import numpy as np

from labelwise.bounds.binomial import clopper_pearson_upper
from labelwise.bounds.terms import Terms

BOUNDS = {
    "clopper-pearson": lambda values: clopper_pearson_upper(round(values.sum()), len(values), 0.05),
    "betting": lambda values: Terms.of_mean(values).upper_bound(0.05),
}

if __name__ == "__main__":
    rng = np.random.default_rng(0)
    for n in (10, 100, 1000):
        for risk in (0.01, 0.1, 0.5, 0.99):
            coins = rng.binomial(1, risk, (2000, n))
            settings = [
                ("0/1", "clopper-pearson", coins),
                ("0/1", "betting", coins),
                ("skewed", "betting", rng.beta(risk, 1 - risk, (2000, n))),
                ("20 labels", "betting", rng.binomial(20, risk, (2000, n)) / 20),
            ]
            for shape, method, samples in settings:
                uppers = np.array([BOUNDS[method](sample) for sample in samples])
                share = (uppers - samples.mean(1)).mean() / np.sqrt(np.log(20) / (2 * n))
                fails = (uppers < risk).sum()
                print(f"n={n:<5} risk={risk:<5} {shape:10} {method:16} fails {fails:3}  margin {share:.2f}")
