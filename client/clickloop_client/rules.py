"""The rules that the search application and the pipeline must agree on. `vectors.json` has cases of each."""

import unicodedata
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import lru_cache

_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff"))
# With no scores to multiply, boosts take a result's score to be 1 / (rank + this).
_RANK_OFFSET = 10


def normalize(query: str) -> str:
    """One key for case, spacing and Unicode forms. Punctuation stays, so `c++` is not `c`."""
    if not query.isascii():
        # Case folding can undo a composition, so compose again after it.
        folded = unicodedata.normalize("NFKC", query.translate(_INVISIBLE)).casefold()
        query = unicodedata.normalize("NFKC", folded)
    return " ".join(query.casefold().replace("\0", " ").split())


def pins_key(pins: Container[str], query: str, segment: str | None) -> str:
    """A segment's own pins take the place of its query's. No normalised query holds a tab."""
    return own if segment and (own := f"{query}\t{segment}") in pins else query


def query_of(key: str) -> str:
    return key.partition("\t")[0]


@lru_cache(maxsize=2**14)  # A visit has several searches, and this is the slowest part of each.
def bucket(salt: str, user_id: str) -> float:
    """A user's place in [0, 1), by GrowthBook's hash v2, so that its SDKs in any language agree."""
    inner = _fnv1a(user_id.encode() if user_id.isascii() else _units(user_id), _salted(salt))
    return _fnv1a(b"%d" % inner) % 10_000 / 10_000


def apply_pins(
    candidates: Sequence[str], pins: Sequence[str], fixed: Container[str] = (), depth: int | None = None
) -> list[str]:
    """Put the pinned candidates first, around any `fixed` ones, which keep their places.

    A pin that the engine did not return is never added. With a `depth`, only that many places are worked out.
    """
    first, top = [doc for doc in pins if doc in candidates], list(candidates[:depth])
    return around(fixed, top, list(dict.fromkeys(first + top))) if first else top


def apply_boosts(order: Sequence[str], boosts: Mapping[str, float]) -> list[str]:
    """Multiply each result's score by its boost. Ties keep their order."""
    costs = [rank / boosts.get(doc, 1.0) for rank, doc in enumerate(order, _RANK_OFFSET + 1)]
    return [order[at] for at in sorted(range(len(order)), key=costs.__getitem__)]


def around(fixed: Container[str], candidates: Sequence[str], order: list[str]) -> list[str]:
    """`order`, but with the `fixed` documents where the engine put them."""
    if not fixed:
        return order
    moved = (doc for doc in dict.fromkeys(order) if doc not in fixed)
    return [doc if doc in fixed else next(moved) for doc in dict.fromkeys(candidates)]


@lru_cache(maxsize=16)
def _salted(salt: str) -> int:
    return _fnv1a(_units(salt))


def _units(text: str) -> Iterable[int]:
    """UTF-16 code units, as JavaScript has them."""
    return memoryview(text.encode("utf-16", "surrogatepass")).cast("H")[1:]


def _fnv1a(units: Iterable[int], state: int = 0x811C9DC5) -> int:
    for unit in units:
        state = (state ^ unit) * 0x01000193 & 0xFFFFFFFF
    return state
