"""Scorers that read the texts' embeddings in place of their words."""

from abc import abstractmethod
from dataclasses import dataclass, replace

from labelwise.errors import require
from labelwise.features.encoder import Features
from labelwise.outputs.scores import Scores
from labelwise.runtime.stored import stored
from labelwise.scorers.base import Cost, Method, Scorer, Trial
from labelwise.scorers.kernel import GaussianKernel
from labelwise.scorers.linear import Logistic
from labelwise.scorers.ridge import Ridge
from labelwise.scorers.training import Training


@stored("scorer.on_embedding")
@dataclass(frozen=True)
class OnEmbedding:
    scorer: Scorer

    def scores(self, features: Features) -> Scores:
        require(features.embedded is not None, "an embedding model")
        assert features.embedded is not None
        return self.scorer.scores(features.embedded)


class _OnEmbeddings(Method):
    """The main trial of another method, which is given the embeddings as its features."""

    @abstractmethod
    def inner_method(self, training: Training) -> Method: ...

    def applies(self, training: Training) -> bool:
        return training.features.embedded is not None

    def cost(self, training: Training) -> Cost:
        return self.inner_method(training).cost(_with_embeddings(training))

    def trials(self, training: Training) -> list[Trial]:
        trial = self.inner_method(training).trials(_with_embeddings(training))[0]
        return [replace(trial.wrapped(OnEmbedding), name=f"embedded {trial.name}")]


class LinearOnEmbeddings(_OnEmbeddings):
    name = "linear scorer on embeddings"
    tried_when_fast = True

    def inner_method(self, training: Training) -> Method:
        return Logistic() if training.has_labels else Ridge()


class KernelOnEmbeddings(_OnEmbeddings):
    name = "kernel on embeddings"
    single_task = True

    def inner_method(self, training: Training) -> Method:
        return GaussianKernel()


def _with_embeddings(training: Training) -> Training:
    assert training.features.embedded is not None
    return replace(training, features=training.features.embedded)
