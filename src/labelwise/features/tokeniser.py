"""What a word is, for batch models and stream learners alike.

A text is put in one Unicode form (NFKC) and in lower case, and then cut by a pattern. A model's weights belong to the
words of one pattern, so a model stores that pattern's version. Never edit a pattern: add a version.
"""

import re
import unicodedata

import polars as pl
import regex

from labelwise.errors import require

STEM_LETTERS = 5
"""A word's first letters stand in for a stemmer, in any language."""

_UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = "|".join(
    [
        # In a script without spaces each character is a word, so word pairs become character pairs.
        rf"[{_UNSPACED_SCRIPTS}]",
        # In any other, a word is a run of letters, digits and the marks on them, such as the vowels of Hindi.
        rf"[\w&&[^{_UNSPACED_SCRIPTS}]]+",
        # These signs carry meaning, as do emoji and currencies.
        r"[!?\p{So}\p{Sc}]",
    ]
)
"""Polars reads this as the `regex` package does. Polars is fast for a column of texts, and `regex` for a single one."""

_UNSPACED_BLOCKS = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_FIRST_STREAM_WORD = rf"[{_UNSPACED_BLOCKS}]|[^\W{_UNSPACED_BLOCKS}]+|[^\w\s.,;:|'\"()\[\]-]"
"""Only for stream learners of format 1. To Python's `re` a mark is no part of a word, so it cuts words at each mark."""

_PATTERNS: dict[int, "re.Pattern[str] | regex.Pattern[str]"] = {
    1: re.compile(_FIRST_STREAM_WORD),
    2: regex.compile(_WORD, regex.VERSION1),
}
_ASCII_WORD = re.compile(r"[a-z0-9_]+|[!?$]")
"""What version 2 comes to on ASCII in lower case, in a third of the time."""
LATEST_TOKENISER = max(_PATTERNS)
"""The version that new models get."""

WHITE_SPACE = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
"""By Unicode and Polars. Python's own list also has four control characters."""
_SPACES = re.compile(f"[{WHITE_SPACE}]+")
_NEEDLESS_ENDING = r"^(-?\d+)\.0*$|^(\pL+)\.$"


def check_tokeniser(version: int) -> None:
    """Refuse a version, read from a model file, that this release does not have."""
    require(version in _PATTERNS, f"a known version of the tokeniser, not {version!r}")


def normalised(text: str) -> str:
    """The text in lower case, with one spelling for characters that have several, such as é and full-width digits."""
    return unicodedata.normalize("NFKC", text).lower()


def words_of(text: str, version: int) -> list[str]:
    """The words of one text, in order.

    >>> words_of("Café closed, 2 days!", LATEST_TOKENISER)
    ['café', 'closed', '2', 'days', '!']
    """
    if version == 2 and text.isascii():
        return _ASCII_WORD.findall(text.lower())
    return _PATTERNS[version].findall(normalised(text))


def word_spans(text: str, version: int) -> list[tuple[int, int]]:
    """Where each word starts and stops in a text as it was written."""
    return [word.span() for word in _PATTERNS[version].finditer(text)]


def words_of_each(texts: pl.Expr, version: int) -> pl.Expr:
    """For a column of texts, the column of their lists of words. It takes any version from 2 on."""
    not_ascii = pl.when(texts.str.len_bytes() > texts.str.len_chars()).then(texts)  # Normalising is slow.
    return (
        pl.coalesce(not_ascii.str.normalize("NFKC"), texts)
        .str.to_lowercase()
        .str.extract_all(_PATTERNS[version].pattern)
    )


def is_read_alike(text: str) -> bool:
    """Whether the functions for one text give what those for a column do. Polars may know a later Unicode."""
    return text.isascii() or all(unicodedata.category(character) not in ("Cn", "Cs") for character in set(text))


def plain_name(name: pl.Expr) -> pl.Expr:
    """One spelling of a name: 3.0 is 3, and case, spacing and a full stop at the end make no difference."""
    tidy = name.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", " ")
    return tidy.str.replace(_NEEDLESS_ENDING, "${1}${2}")


def plain_name_of(name: str) -> str:
    """As `plain_name`, for a single one."""
    tidy = _SPACES.sub(" ", normalised(name))
    return regex.sub(_NEEDLESS_ENDING, r"\1\2", tidy) if "." in tidy else tidy
