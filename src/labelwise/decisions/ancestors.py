"""Answers that have all their labels' ancestors."""

from dataclasses import dataclass, replace

from labelwise.decisions.recipes import Recipe
from labelwise.decisions.rules import Rule
from labelwise.errors import require
from labelwise.outputs.ancestry import Ancestry
from labelwise.outputs.scores import Scores
from labelwise.runtime.arrays import Array
from labelwise.runtime.stored import stored


@stored("rule.with_ancestors")
@dataclass(frozen=True)
class WithAncestors:
    """Another rule's labels, and their ancestors. A shortlist has places for those once `Ancestry.raised` made it."""

    rule: Rule
    ancestry: Ancestry

    def __post_init__(self) -> None:
        require(isinstance(self.ancestry, Ancestry), "a hierarchy over the labels")

    def decide(self, scores: Scores) -> Array:
        chosen = scores.spread(self.rule.decide(scores))
        return scores.cells_of(self.ancestry.closed(chosen))

    def describe(self) -> str:
        return f"{self.rule.describe()}, with ancestors"


def adding_ancestors(recipe: Recipe, ancestry: Ancestry) -> Recipe:
    return replace(recipe, make=lambda evidence: WithAncestors(recipe.make(evidence), ancestry))
