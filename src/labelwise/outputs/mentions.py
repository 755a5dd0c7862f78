"""What one row's value says of its labels, be it a list of names, a vector, or a labelling tool's object.

Files, streams and Python's `Y` all come here, once a cell's text has been read as a value.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from labelwise.errors import InputError, quoted
from labelwise.outputs.printed import ELLIPSIS, printed_value, without_surrogates

COLLECTIONS = (set, frozenset, list, tuple, np.ndarray)
_FLOATS = (float, np.floating)

_WORDS = {"true": True, "false": False, "t": True, "f": False}
"""Beside numbers, what the items of a vector may be."""
_ANSWERS = _WORDS | {"yes": True, "no": False, "y": True, "n": False, "accept": True, "reject": False, "ignore": None}
"""Beside numbers, what an object may say of a label."""
_GAPS = ("", "?", "na", "nan", "none", "null", "<na>")

_NAME_KEYS = (
    "name",
    "label",
    "tag",
    "label_name",
    "category",
    "class",
    "title",
    "key",
    "uri",
    "label_id",
    "text",
    "id",
)
"""The keys under which an object may name its label, in order of preference."""
_STATE_KEYS = ("value", "selected", "checked", "present", "applies", "active", "enabled", "on", "answer", "score")
"""The keys under which it may say whether the label is on."""
_LIST_KEYS = ("choices", "taxonomy", "accept", "cats", "annotations", "tags", "subjects", "categories", "classes")
"""The keys under which an object may hold a row's labels. So may any key that ends in "labels"."""


class UnclearValueError(InputError):
    """A value does not say which labels are on. The message is a clause, to follow the place and the value."""


class Mentions(NamedTuple):
    """The labels that a row's value speaks of."""

    on: Sequence[str] = ()
    off: Sequence[str] = ()
    unknown: Sequence[str] = ()
    others_are_off: bool = True
    """A list says so by leaving them out. An object that spells out what is off says nothing of what it omits."""
    disputed: bool = False
    """Whether the row was labelled several times, and not alike."""

    @property
    def names(self) -> Sequence[str]:
        return [*self.on, *self.off, *self.unknown] if self.off or self.unknown else self.on

    def respelt(self, spellings: Mapping[str, str]) -> "Mentions":
        on, off, unknown = ([spellings[name] for name in names] for names in (self.on, self.off, self.unknown))
        return self._replace(on=on, off=off, unknown=unknown)


NOT_KNOWN = Mentions(others_are_off=False)


def is_gap(value: Any) -> bool:
    """Whether a value is None, NaN or pandas' NA."""
    return value is None or (isinstance(value, _FLOATS) and value != value) or type(value).__name__ == "NAType"


def value_of(text: str) -> Any:
    """The list or object that a text spells, among others that do. A plain name is a list of one."""
    value = printed_value(text.strip(), allow_words=True)
    return [text] if value is None else value


def mentions_of(value: Any) -> Mentions:
    """What a row's value says: a name, a collection of names or of objects, an object, or a gap."""
    if is_gap(value):
        return NOT_KNOWN
    if isinstance(value, Mapping):
        return _of_states(value) if _are_states(value) else _of_object(value)
    if not isinstance(value, COLLECTIONS):
        return _of_name(value)
    texts = [str(item) for item in value if isinstance(item, str)]
    if ELLIPSIS in texts:
        raise cut_short_error()
    if len(texts) == len(value):  # By far the commonest row, so its names are not taken one by one.
        return Mentions(list(map(without_surrogates, texts)))
    items = [item for item in value if not is_gap(item)]
    if items and all(isinstance(item, Mapping) and "result" in item for item in items):
        return _by_majority(items)
    return joined(map(_of_item, items))


def joined(parts: Iterable[Mentions]) -> Mentions:
    """All that several parts of one row say. A label that is on in any of them is on."""
    parts = list(parts)
    return Mentions(
        on=[name for part in parts for name in part.on],
        off=[name for part in parts for name in part.off],
        unknown=[name for part in parts for name in part.unknown],
        others_are_off=all(part.others_are_off for part in parts),
        disputed=any(part.disputed for part in parts),
    )


def vector_of(items: Iterable[Any]) -> list[float] | None:
    """The items as 1, 0 and NaN, if each is on, off or a gap, as in ["1", "0", "1"]; or else None."""
    try:
        states = [_state(item, _WORDS) for item in items]
    except ValueError:
        return None
    return [np.nan if state is None else float(state) for state in states]


def cut_short_error() -> UnclearValueError:
    return UnclearValueError(
        f'which was cut short with "{ELLIPSIS}" when it was printed, so labels are lost. Save the rows again, with '
        "each array as a list (array.tolist()), or as Parquet."
    )


def _state(value: Any, words: Mapping[str, bool | None] = _ANSWERS) -> bool | None:
    """Whether a value says on or off; None if it is a gap. Any other value raises a ValueError."""
    text = str(value).strip().lower()
    if text in words or text in _GAPS:
        return words.get(text)
    if float(text) not in (1, 0, -1):
        raise ValueError(text)
    return float(text) == 1


def _is_state(value: Any) -> bool:
    try:
        _state(value)
    except ValueError:
        return False
    return True


def _are_states(members: Mapping[Any, Any]) -> bool:
    return all(map(_is_state, members.values()))


def _of_name(value: Any) -> Mentions:
    return Mentions([without_surrogates(str(value))])


def _of_item(item: Any) -> Mentions:
    """What one item of a list says."""
    if isinstance(item, Mapping):
        return _of_object(item)
    if not isinstance(item, COLLECTIONS):
        return _of_name(item)
    match list(item):
        case [str(name), bool() | np.bool_() as state]:  # As a dictionary's items() are.
            return _of_states({name: state})
        case _ if isinstance(item, tuple | frozenset):  # In Python, any hashable value may be a label.
            return _of_name(item)
        case [str(name), score] if _is_number(score) and not _is_number(name):
            return _of_named(name, {"score": score})
        case [start, end, str(name)] if _is_number(start) and _is_number(end) and not _is_number(name):
            return _of_name(name)  # A span of the text.
    return mentions_of(item)


def _of_states(members: Mapping[Any, Any]) -> Mentions:
    """From an object such as {"billing": 1, "login": 0}."""
    names: dict[bool | None, list[str]] = {True: [], False: [], None: []}
    for name, value in members.items():
        names[_state(value)] += _of_name(name).on
    return Mentions(names[True], names[False], names[None], others_are_off=not names[False])


def _of_object(members: Mapping[Any, Any]) -> Mentions:
    """From an object that holds labels, such as {"choices": [...]}, or that names one, such as {"label": "bug"}."""
    if "result" in members:
        return _by_majority([members])
    holders = {key: value for key, value in members.items() if _holds_labels(str(key), value)}
    names_one = any(members.get(key) is not None for key in ("name", "label"))
    if holders and not names_one:
        return _of_holders(holders)
    for key in _NAME_KEYS:
        if not is_gap(members.get(key)):
            return _of_named(members[key], members)
    if _are_states(members):
        return _of_states(members)
    values = list(members.values())
    if all(isinstance(value, COLLECTIONS) for value in values):  # Such as {"topic": [...], "mood": [...]}.
        return joined(map(mentions_of, values))
    raise _unclear_object_error(members)


def _holds_labels(key: str, value: Any) -> bool:
    last_part = key.rpartition(".")[2]
    is_named_so = last_part in _LIST_KEYS or last_part.endswith("labels")
    return is_named_so and isinstance(value, (*COLLECTIONS, Mapping))


def _of_holders(holders: Mapping[Any, Any]) -> Mentions:
    """A taxonomy has a path for each label, and the label is named as that path: Animals/Birds."""
    return joined(
        mentions_of([_path(steps) for steps in value] if str(key).endswith("taxonomy") else value)
        for key, value in holders.items()
    )


def _path(steps: Any) -> Any:
    return "/".join(map(str, steps)) if isinstance(steps, list | tuple) else steps


def _of_named(name: Any, members: Mapping[Any, Any]) -> Mentions:
    """From an object that names one label. That is on, unless a member says otherwise."""
    if isinstance(name, (*COLLECTIONS, Mapping)):
        return _of_item(name)
    members = {str(key).lower().removeprefix("is_"): value for key, value in members.items()}
    for key in _STATE_KEYS:
        if key in members and _is_state(members[key]):
            return _of_states({name: members[key]})
    if _is_number(members.get("value")) and 0 < float(members["value"]) < 1:
        raise _unclear_object_error({name: members["value"]})
    return _of_name(name)


def _is_number(value: Any) -> bool:
    try:
        float(value)
    except (TypeError, ValueError):
        return False
    return True


def _unclear_object_error(members: Mapping[Any, Any]) -> UnclearValueError:
    key, value = next((key, value) for key, value in members.items() if not _is_state(value))
    return UnclearValueError(
        f"in which {quoted(key)} is {quoted(value, 20)}, neither on nor off. Write 0 or 1 for each label, or list the "
        "names. To predict scores or shares of votes, give each a column and use --targets."
    )


def _by_majority(annotations: list[Mapping[Any, Any]]) -> Mentions:
    """From Label Studio's annotations of one task: those marked as the truth, or else all that were not skipped.

    A label is on if most of them have it, and not known if just half do.
    """
    done = [each for each in annotations if each.get("was_cancelled") is not True]
    counted = [each for each in done if each.get("ground_truth") is True] or done
    if not counted:
        return NOT_KNOWN
    votes = Counter(name for each in counted for name in dict.fromkeys(_chosen_in(each["result"])))
    return Mentions(
        on=[name for name, count in votes.items() if 2 * count > len(counted)],
        unknown=[name for name, count in votes.items() if 2 * count == len(counted)],
        disputed=any(count < len(counted) for count in votes.values()),
    )


def _chosen_in(result: Any) -> Sequence[str]:
    """The labels in one annotation. Its other controls, such as a comment or a rating, hold none."""
    if not isinstance(result, COLLECTIONS) or not all(isinstance(control, Mapping) for control in result):
        return mentions_of(result).on
    by_control: dict[Any, set[str]] = {}
    for control in result:
        if isinstance(control.get("value"), Mapping):
            by_control.setdefault(str(control.get("from_name")), set()).update(_chosen_by(control))
    counts = Counter(name for names in by_control.values() for name in sorted(names))
    if shared := [name for name, count in counts.items() if count > 1]:
        raise UnclearValueError(
            f"in which two controls have the choice {quoted(shared[0])}. Export CSV or JSON-MIN, which give each "
            "control a column, and name one with --labels."
        )
    return list(counts)


def _chosen_by(control: Mapping[Any, Any]) -> Sequence[str]:
    """The labels that one control gives. If it asks yes or no, the label is the control's own name."""
    chosen = _of_holders({key: held for key, held in control["value"].items() if _holds_labels(str(key), held)}).on
    match [name.lower() for name in chosen], control.get("from_name"):
        case ["yes" | "no" as answer], str(name):
            return [name] if answer == "yes" else []
    return chosen
