"""What `OnlineClassifier` and `BanditClassifier` have in common."""

from abc import abstractmethod

from sklearn.base import BaseEstimator

from labelwise.errors import require
from labelwise.features.schema import Schema
from labelwise.features.tokeniser import LATEST_TOKENISER, check_tokeniser
from labelwise.losses.base import RowLoss
from labelwise.models.contract import StoredModel
from labelwise.online.history import History
from labelwise.online.inputs import as_rows
from labelwise.online.linear import Linear
from labelwise.online.rows import Rows
from labelwise.tables.layout import Layout
from labelwise.tables.table import Table


class StreamLearner(StoredModel, BaseEstimator):  # type: ignore[misc]
    """A model that needs no `fit`: it makes its parts when it is first used.

    One that the command `stream` runs also carries how that stream is read and how far it has got, so that its model
    file is a checkpoint.
    """

    loss_: RowLoss
    linear_: Linear
    tokeniser_: int = 1
    """The version that cuts its texts into words. Files of format 1 name none, and were all made with this one."""
    history_: History | None = None
    """How far its stream has got."""

    @abstractmethod
    def _make_parts(self) -> None:
        """Check the settings, and then set the parts of a model that has learned nothing, `linear_` among them."""

    def _begin(self) -> None:
        """Make its parts, unless it has them."""
        if "linear_" not in vars(self):
            self._make_parts()
            self.tokeniser_ = LATEST_TOKENISER

    def _begin_stream(self, layout: Layout, schema: Schema, history: History) -> None:
        """Start on a new file or pipe, keeping all that it has learned."""
        self._begin()
        self._remember_layout(layout)
        self.schema_ = schema
        self._remember_history(history)

    def _remember_history(self, history: History) -> None:
        self.history_ = history

    def _rows_of_file(self, table: Table) -> Rows:
        """The feature columns of a file, read as its stream's were, if it had one."""
        self._begin()
        return as_rows(table, lambda _: self.schema_ or Schema.fit(table), self.tokeniser_)

    def _check_parts(self) -> None:
        require(isinstance(self.linear_, Linear), "an online model")
        require(isinstance(self.loss_, RowLoss), "a loss")
        check_tokeniser(self.tokeniser_)
        self.linear_.check()
