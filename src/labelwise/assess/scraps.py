"""Which of a text's terms mean something to a reader. A model also uses stems, halves of words and words like "of"."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import pairwise

from labelwise.features.tokeniser import normalised, words_of

_ENGLISH_GRAMMAR = """
    a an the this that these those some any each such there
    about as at by for from in into of off on onto out over than to up upon via with within
    and but or if so then also just very too because while which
    i me my he him his she her it its we us our you your they them their
    am is are was were be been being do does did has have had can could may might must shall should will would
"""
"""Articles, prepositions, conjunctions, pronouns and auxiliaries. Negations and question words say more."""
_FUNCTION_WORDS = frozenset(_ENGLISH_GRAMMAR.split())
_CLAUSE_END = re.compile(r"[.,;:!?()\n]")
_CONTRACTION = re.compile(r"(\w+)['\u2019](\w+)")
_SHORT_LETTERS = 3
_COMMON_SHARE = 0.03
_LEAST_USES = 20
_SELDOM = 0.02
_NEARLY_ALWAYS = 0.8


class Usage:
    """How the words of some texts are used."""

    def __init__(self, texts: Iterable[str], tokeniser: int) -> None:
        self.n_texts = 0
        self.uses = Counter[str]()
        self.followers = defaultdict[str, Counter[str]](Counter)
        """For each word, the words that come next in the same clause."""
        self.contractions = Counter[tuple[str, str]]()
        """The two sides of each apostrophe within a word."""
        for text in texts:
            self.n_texts += 1
            self.contractions.update(_CONTRACTION.findall(normalised(text)))
            self.uses.update(words_of(text, tokeniser))
            for clause in _CLAUSE_END.split(text):
                for word, following in pairwise(words_of(clause, tokeniser)):
                    self.followers[word][following] += 1
        self.as_half = Counter[str]()
        """How often each word is only a half of a contraction. The "amour" of "l'amour" is a word by itself."""
        for (first, second), count in self.contractions.items():
            self.as_half[first] += count
            if len(second) < _SHORT_LETTERS:
                self.as_half[second] += count

    def readable(self, term: str) -> str | None:
        """The word or the pair of words as a reader knows it; None if it is a scrap."""
        if term.endswith("*"):  # A stem.
            return None
        first, _, second = term.partition(" ")
        if not second:
            return None if self._is_scrap(first) or self._starts_a_fixed_phrase(first) else first
        if not self.followers[first][second]:  # The two are in different clauses.
            return None
        is_contraction = 2 * self.contractions[first, second] > self.followers[first][second]
        if is_contraction and self._is_half(first):
            return f"{first}'{second}"
        if second.isdecimal() and not self._is_scrap(first):
            return term
        return None if self._is_scrap(first) or self._is_scrap(second) else term

    def _is_scrap(self, word: str) -> bool:
        is_lone_letter = len(word) == 1 and word.islower()
        is_small_number = word.isdecimal() and len(word) < _SHORT_LETTERS
        return is_lone_letter or is_small_number or self._is_half(word) or self._is_function_word(word)

    def _is_half(self, word: str) -> bool:
        return 2 * self.as_half[word] > self.uses[word]

    def _is_function_word(self, word: str) -> bool:
        """In any language with spaces, it is short and common, stands before many words, and seldom ends a clause."""
        if word in _FUNCTION_WORDS:
            return True
        uses = self.uses[word]
        if len(word) > _SHORT_LETTERS or not word.islower() or uses < max(_COMMON_SHARE * self.n_texts, _LEAST_USES):
            return False
        followers = self.followers[word]
        return followers.total() >= (1 - _SELDOM) * uses and 2 * max(followers.values()) < uses

    def _starts_a_fixed_phrase(self, word: str) -> bool:
        """Whether it is nearly always the start of one pair, which is shown in its place."""
        return any(
            count >= _NEARLY_ALWAYS * self.uses[word] and not self._is_scrap(following)
            for following, count in self.followers[word].most_common(1)
        )
