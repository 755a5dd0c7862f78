"""A text for each label, such as its name where the label itself is an id."""

from collections.abc import Mapping
from typing import Any

from labelwise.errors import InputError, check_type, quoted
from labelwise.outputs.labels import class_name


def as_descriptions(given: Any) -> dict[str, str]:
    """What a user gave as `descriptions`, by the labels' names. Labels whose text is blank are left out."""
    check_type("descriptions", given, Mapping | None, 'a dictionary such as {"p10": "environmental awareness"}')
    descriptions = {}
    for label, text in (given or {}).items():
        if not isinstance(text, str):
            raise InputError(f"descriptions has {text!r} for the label {quoted(label)}. Give a text, or leave it out.")
        if text.strip():
            descriptions[class_name(label)] = text
    return descriptions
