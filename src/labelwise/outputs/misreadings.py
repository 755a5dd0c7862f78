"""Signs that labels were not read as they were meant, whatever form they came in."""

import re
from collections import Counter
from collections.abc import Collection

from labelwise.errors import listed, warn
from labelwise.outputs.labels import Labels
from labelwise.outputs.printed import LIST_SEPARATORS

_LEAST_ROWS = 5
"""A label that is known in fewer rows may be on in all of them by chance."""
_MARK_WORDS = {"\n": r"'\n'", "\t": r"'\t'", ",": "comma", ";": "semicolon", "|": "pipe", " ": "space"}
_STRAY = " \t,;|:.\"'[]{}"
_JOINT = re.compile(r"(?<=[^\W_])(?:\s*(?:[^\w\s]|_)+\s*|\t)(?=[^\W_])")
"""What stands between two words of a name, other than a plain space."""
_MOST_JOINTS = 8
_QUOTED_ITEMS = re.compile(r"""[\[{]['"]|['"](?:[\]}]|[,;]? ['"]|\s*=>|:\s*[\d"\[{])|</\w+>""")
"""What is left in a name of a list or an object that was not read as one."""


def warn_of_odd_names(names: Collection[str], *, one_per_row: bool, place: str, in_file: bool) -> None:
    """Warn of names that look like pieces of a list, or like whole lists. `place` says where they are from."""

    def remedy(mark: str) -> str:
        if not in_file:
            return f"split them on {mark!r}"
        return f"use --label-separator {_MARK_WORDS.get(mark, repr(mark))}"

    names = set(names)
    if fragments := _fragments(names):
        mend = "write each cell as a JSON list, or name its mark with --label-separator (none, for one label a cell)"
        warn(
            f"{place} has labels with stray brackets or quotes, such as {listed(fragments, 3)}. If a list was cut in "
            f"the wrong places, {mend if in_file else 'pass a set of names for each row'}."
        )
    elif twins := _with_stray_marks(names):
        written = twins[0]
        mark = next((mark for mark in LIST_SEPARATORS if mark in written), None)
        advice = "Mend the spelling" if mark is None else f"If the mark parts labels, {remedy(mark)}"
        warn(f"{place} has {listed(twins, 3)} beside {listed([written.strip(_STRAY)])}, as separate labels. {advice}.")
    for mark, unsplit in _unsplit(names, one_per_row).items():
        warn(f"{place} has labels made of other labels, such as {listed(unsplit, 3)}. If so, {remedy(mark)}.")


def warn_of_constant_labels(labels: Labels) -> None:
    """Warn of labels that are on wherever they are known. A misread vector gives such labels, and a flattering loss."""
    always = (labels.support == labels.n_known) & (labels.n_known >= _LEAST_ROWS)
    names = [name for name, is_always in zip(labels.names, always, strict=True) if is_always]
    if not names:
        return
    if (labels.n_known[always] < len(labels)).all() and labels.form != "sets":
        advice = "An empty cell means not known. If it means off, write 0 there, or tick the others with x."
    else:
        advice = (
            "If that is not meant, see how the labels are read with inspect, and set --labels or --label-separator."
        )
    warn(f"Labels that are never off teach nothing, and flatter the loss: {listed(names, 5)}. {advice}")


def warn_of_unmatched_descriptions(labels: Labels, described: Collection[str]) -> None:
    """Warn if no label that occurs is described. The descriptions' keys are then likely spelt in another way."""
    occurring = [name for name, support in zip(labels.names, labels.support, strict=True) if support]
    if described and occurring and set(described).isdisjoint(occurring):
        warn(
            f"descriptions is for {listed(list(described), 3)}, but the rows have none of those, so each is taken for "
            f"a new label. If that is not meant, key it by the labels as the rows give them: {listed(occurring, 3)}."
        )


def _fragments(names: set[str]) -> list[str]:
    """The names with a bracket or a quote whose mate is in another name, and those that hold a whole quoted list."""
    worded = [name for name in names if re.search(r"\w", name)]
    opened = [name for name in worded if _balance(name) > 0]
    closed = [name for name in names if _balance(name) < 0]
    quote_opened = [name for name in worded if re.fullmatch(r'"[^"]+', name)]
    quote_closed = [name for name in worded if re.fullmatch(r'[^"]+"', name)]
    found = list(filter(_QUOTED_ITEMS.search, worded))
    for starts, ends in ((opened, closed), (quote_opened, quote_closed)):
        if starts and ends:
            found += starts + ends
    return sorted(set(found))


def _balance(name: str) -> int:
    """How many more brackets the name opens than it closes."""
    return sum(map(name.count, "([{")) - sum(map(name.count, ")]}"))


def _with_stray_marks(names: set[str]) -> list[str]:
    """The names that are another name with stray punctuation. That of .net, or of a title in quotes, is not stray."""
    marked = [name for name in names if name.strip(_STRAY) != name and not re.fullmatch(r"\..*|'.*'", name)]
    return sorted(name for name in marked if name.strip(_STRAY) in names)


def _unsplit(names: set[str], one_per_row: bool) -> dict[str, list[str]]:
    """For each mark that seems to join labels, the names in which it does."""
    joints = Counter(joint.strip() or joint for name in names for joint in set(_JOINT.findall(name)))
    marks = dict.fromkeys([*LIST_SEPARATORS, *(joint for joint, _ in joints.most_common(_MOST_JOINTS))])
    found = {}
    for mark in marks:
        split = {name: [part.strip() for part in name.split(mark)] for name in sorted(names) if mark in name}
        composed = [name for name, parts in split.items() if names.issuperset(parts)]
        are_most = len(composed) > max(1, len(split) / 2)
        are_slips = mark in LIST_SEPARATORS and len(composed) > len(split) / 4
        if are_most or are_slips:
            found[mark] = composed
        elif one_per_row and _recombine(list(split.values()), names):
            found[mark] = composed or list(split)
    return found


def _recombine(lists: list[list[str]], names: set[str]) -> bool:
    """Whether the parts of some names behave as labels do: most are names too, or turn up both first and later."""
    first = {parts[0] for parts in lists}
    later = {part for parts in lists for part in parts[1:]}
    free = (first & later) | (names & (first | later))
    parts = [part for parts in lists for part in parts]
    are_free = sum(part in free for part in parts) >= len(parts) / 2
    return len(lists) > 1 and are_free and not free.isdisjoint(later)
