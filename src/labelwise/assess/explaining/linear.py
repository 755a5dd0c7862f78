"""The exact effects in a model that adds up its features, shared out among the parts that the user wrote."""

import numpy as np
from scipy import sparse

from labelwise.assess.explaining.leaving_out import Asked, Effects
from labelwise.assess.explaining.parts import Part
from labelwise.features.encoder import Source
from labelwise.features.terms import stem_of
from labelwise.models.contract import LinearForm
from labelwise.runtime.arrays import Matrix


def exact_effects(form: LinearForm, features: Matrix, asked: Asked) -> Effects:
    """Each part's share of the sum. `features` is the one row's.

    A pair's term is halved between its words, and a stem's is divided among the row's words that have it.
    """
    parts = list(asked.row.parts)
    owners = _owners(parts)
    row = sparse.csr_array(features)
    terms = row.data[:, None] * form.weights[row.indices][:, asked.outputs]
    shares: list[tuple[int, int, float]] = []
    for entry, feature in enumerate(row.indices.tolist()):
        source = form.sources[feature]
        sharing = _sharing(source, owners)
        if not sharing:  # Such as an empty category, or a 0 that is not the column's mean.
            sharing = owners[_key(source)] = [len(parts)]
            parts.append(Part(source.column))
        shares += [(owner, entry, 1 / len(sharing)) for owner in sharing]
    sizes = np.zeros((len(parts), len(asked.outputs)))
    for owner, entry, share in shares:
        sizes[owner] += share * terms[entry]
    return Effects(parts, sizes)


def _owners(parts: list[Part]) -> dict[object, list[int]]:
    """By a number's position, or by a column and a term: the parts that give it."""
    owners: dict[object, list[int]] = {}
    for number, part in enumerate(parts):
        if part.term is None:
            keys: list[object] = list(part.places)
        else:
            keys = [(part.column, term) for word in part.keys for term in (word, stem_of(word)) if term is not None]
        for key in keys:
            owners.setdefault(key, []).append(number)
    return owners


def _key(source: Source) -> object:
    return (source.column, source.term) if source.position is None else source.position


def _sharing(source: Source, owners: dict[object, list[int]]) -> list[int]:
    if _key(source) in owners or source.term is None:
        return owners.get(_key(source), [])
    return [owner for word in source.term.split(" ") for owner in owners.get((source.column, word), [])]
