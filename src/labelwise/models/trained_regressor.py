"""The part of `MultitargetRegressor` that answers."""

from dataclasses import replace
from functools import partial

import numpy as np

from labelwise.decisions.centres import Centre
from labelwise.errors import require
from labelwise.features.encoder import Features
from labelwise.features.plain_rows import PlainRows
from labelwise.models.contract import LinearForm
from labelwise.models.search.targets import asked_level
from labelwise.models.trained import SearchedModel
from labelwise.outputs.prediction import Prediction
from labelwise.runtime.arrays import Array
from labelwise.scorers.blend import linear_weights
from labelwise.scorers.spread.model import Spread, moved_to
from labelwise.tables.table import Table


class TrainedRegressor(SearchedModel):
    errors_: Array
    means_: Array
    scales_: Array
    """The scorers are trained on (targets - means_) / scales_."""
    rule_: Centre
    floors_: Array | None = None
    """The least answer for each target, in the user's units: 0 or minus infinity. Models of format 1 have none."""
    spread_: Spread | None = None
    """On the scorers' scale. Models of format 1 have none, and give every row the spread of `errors_`."""

    @property
    def _gives_values(self) -> bool:
        return True

    @property
    def _linear_form(self) -> LinearForm | None:
        weights = linear_weights(self.scorer_)
        rule = self.rule_
        encoder = self.encoder_
        if weights is None or rule.from_spread or rule.points is not None or not encoder.sources:
            return None
        factors = self.scales_ if rule.stretch is None else self.scales_ * (1 + rule.stretch)
        return LinearForm(
            features=lambda table: encoder.transform(table).matrix,
            sources=encoder.sources,
            weights=weights * factors,
            units="in the target's units, with each number taken from its mean",
            floors=self.floors_,
        )

    def _predict(self, table: Table | PlainRows) -> Prediction:
        features = self.encoder_.transform(table)
        scores = self.scorer_.scores(features)
        means = scores.values
        if self.rule_.from_spread:
            (asked,) = self._spread_quantiles(features, means, np.array([asked_level(self.loss_)]))
            scores = replace(scores, values=asked)
        values = self._floored(self._in_user_units(self.rule_.decide(scores)))
        return Prediction.of_values(values, partial(self._quantiles, features, means, values))

    def _quantiles(self, features: Features, means: Array, values: Array, levels: Array) -> Array:
        """Levels x rows x targets, in the user's units, for rows with these standardised `means` and these answers."""
        if self.spread_ is None:
            return np.asarray(values - np.nanquantile(self.errors_, 1 - levels, axis=0)[:, None])
        asked = asked_level(self.loss_)
        wanted = levels if asked is None else np.append(levels, asked)
        quantiles = self._floored(self._in_user_units(self._spread_quantiles(features, means, wanted)))
        if asked is None:
            return quantiles
        return self._floored(moved_to(values, quantiles[:-1], levels, asked=asked, estimates=quantiles[-1]))

    def _spread_quantiles(self, features: Features, means: Array, levels: Array) -> Array:
        """Levels x rows x targets, standardised. The spread was learned around means that keep to the floors."""
        assert self.spread_ is not None
        assert self.floors_ is not None
        return self.spread_.quantiles(features.matrix, np.maximum(means, self._standardised(self.floors_)), levels)

    def _check_parts(self) -> None:
        if self.floors_ is not None:
            require(self.floors_.shape == self.means_.shape, "a floor for each target")
            require(np.isin(self.floors_, (0, -np.inf)).all(), "floors of 0, or none")
        require((self.spread_ is None) == (self.floors_ is None), "a spread and floors, or neither")
        if self.rule_.from_spread:
            require(self.spread_ is not None and asked_level(self.loss_) is not None, "a quantile for its rule")
        super()._check_parts()
        if self.spread_ is not None:
            self._predict(self.schema_.blank_row()).quantiles(np.array([0.5]))

    def _floored(self, values: Array) -> Array:
        return values if self.floors_ is None else np.maximum(values, self.floors_)

    def _standardised(self, values: Array) -> Array:
        return np.asarray((values - self.means_) / self.scales_)

    def _in_user_units(self, standardised: Array) -> Array:
        return np.asarray(standardised * self.scales_ + self.means_)
