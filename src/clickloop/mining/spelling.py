"""Whether one query's text could be a slip for another, or short for it. Behaviour decides whether it is."""

import re
import unicodedata
from itertools import groupby

from rapidfuzz.distance import OSA

MOST_EDITS = 3
_ROMAN = re.compile(r"x{0,3}(ix|iv|v?i{0,3})")
# Expansions may leave out words up to this long, such as "of" and "the".
_SMALL_WORD = 3


def could_be_typo(query: str, correction: str) -> bool:
    if _joined(query) == _joined(correction):
        return True
    typed, meant = _difference(_words(query), _words(correction))
    pairs = (
        zip(typed, meant, strict=True) if len(typed) == len(meant) else [(" ".join(typed), " ".join(meant))]
    )
    edits = [_edits(*pair) for pair in pairs if pair[0] != pair[1]]
    return sum(edits) <= MOST_EDITS


def is_plural(query: str, other: str) -> bool:
    """Either way round, by the commonest ending in English, French, Spanish and Portuguese."""
    short, long = sorted((" ".join(words) for words in _difference(query.split(), other.split())), key=len)
    return long in (short + "s", short + "es")


def abbreviation(query: str, longer: str) -> tuple[str, str] | None:
    """The acronym and its expansion, where that is all that the two queries differ in."""
    short, words = _difference(query.split(), longer.split())
    if len(short) != 1 or not words:
        return None
    letters, parts = _letters(short[0]), re.findall(r"[^\s/-]+", " ".join(words))
    spelt_out = "".join(map(_letters, parts))
    # A plain beginning is a word cut short, or a word of its own.
    if not 2 <= len(letters) <= min(10, 0.7 * len(spelt_out)) or letters in spelt_out:
        return None
    if _wide(letters[0]):
        inner = len(letters)  # Without spaces, any character may begin a word.
    elif len(parts) == 1:
        inner = 2 * (len(spelt_out) >= 3 * len(letters))
    else:
        inner = 2
    return (short[0], " ".join(words)) if _spells(letters, list(map(_letters, parts)), inner) else None


def _spells(letters: str, words: list[str], inner: int) -> bool:
    """Each word gives its initial, and `inner` letters in all may come from inside words, as in "hdtv"."""
    if not words:
        return not letters
    word, rest = words[0], words[1:]
    if len(word) <= _SMALL_WORD and _spells(letters, rest, inner):
        return True
    if not letters or word[:1] != letters[0]:
        return False
    remaining = iter(word[1:])
    for taken in range(1, len(letters) + 1):
        if _spells(letters[taken:], rest, inner):
            return True
        inner -= not letters[taken : taken + 1].isdigit()
        if inner < 0 or taken == len(letters) or letters[taken] not in remaining:
            break
    return False


def _edits(typed: str, meant: str) -> float:
    """Infinite where a slip is no likely explanation: model numbers, sequels, and words too short to tell."""
    both = typed + meant
    if not typed or not meant or any(map(str.isdigit, both)) or all(map(_ROMAN.fullmatch, (typed, meant))):
        return float("inf")
    length = max(len(typed), len(meant))
    if length < (2 if _wide(typed[0]) else 3):
        return float("inf")
    edits = OSA.distance(typed, meant)
    if _unaccented(typed) == _unaccented(meant):
        return 1
    return edits if edits <= (1 if length <= 4 else 2 if length <= 8 else 3) else float("inf")


def _difference(words: list[str], others: list[str]) -> tuple[list[str], list[str]]:
    """What is left of each without the words that both start and end with."""
    while words and others and words[0] == others[0]:
        words, others = words[1:], others[1:]
    while words and others and words[-1] == others[-1]:
        words, others = words[:-1], others[:-1]
    return words, others


def _words(query: str) -> list[str]:
    """A change of script ends a word too, since Chinese and Japanese put no space before a model number."""
    if query.isascii():
        return query.split()
    return ["".join(run) for word in query.split() for _, run in groupby(word, _wide)]


def _wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) == "W"


def _joined(query: str) -> str:
    return re.sub(r"[\s'-]", "", query)


def _letters(word: str) -> str:
    return "".join(filter(str.isalnum, _unaccented(word)))


def _unaccented(word: str) -> str:
    if word.isascii():
        return word
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word)))
