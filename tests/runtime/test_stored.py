import pickle
from dataclasses import dataclass

import pytest
from sklearn.base import BaseEstimator

from labelwise.runtime.stored import KINDS, stored
from labelwise.store.codec import Packer, Unpacker


@dataclass(frozen=True)
class OldPart:
    first: int


@dataclass(frozen=True)
class NewPart:
    second: int


class OldModel(BaseEstimator):
    def __init__(self, first):
        self.first = first


class NewModel(BaseEstimator):
    def __init__(self, second):
        self.second = second


@pytest.mark.parametrize(("old", "new"), [(OldPart, NewPart), (OldModel, NewModel)])
def test_a_renamed_field_is_read_from_older_files_and_pickles(old, new, monkeypatch):
    monkeypatch.setitem(KINDS, "example", old)
    part = old(first=7)
    expected = {"second": 7}
    if isinstance(part, BaseEstimator):
        part.learned_ = expected["learnt_"] = 8
    tree = Packer().pack(part)
    pickled = pickle.dumps(part).replace(old.__name__.encode(), new.__name__.encode())

    stored("example", renamed={"first": "second", "learned_": "learnt_"})(new)
    for read in (Unpacker([], [], {}).unpack(tree), pickle.loads(pickled)):
        assert (type(read), vars(read)) == (new, expected)
