"""The three rules that the search application and the pipeline must agree on."""

import struct
import unicodedata
from collections.abc import Container, Iterable, Sequence

_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff"))


def normalize(query: str) -> str:
    """One key for case, spacing and Unicode forms. Punctuation stays, so `c++` is not `c`."""
    if not query.isascii():
        # Case folding can undo a composition, so compose again after it.
        folded = unicodedata.normalize("NFKC", query.translate(_INVISIBLE)).casefold()
        query = unicodedata.normalize("NFKC", folded)
    return " ".join(query.casefold().replace("\0", " ").split())


def bucket(salt: str, user_id: str) -> float:
    """A user's place in [0, 1), by GrowthBook's hash v2, so that its SDKs in any language agree."""
    text = (salt + user_id).encode("utf-16-le", "surrogatepass")
    inner = _fnv1a(struct.unpack(f"<{len(text) // 2}H", text))
    return _fnv1a(str(inner).encode()) % 10_000 / 10_000


def apply_pins(candidates: Sequence[str], pins: Sequence[str], fixed: Container[str] = ()) -> list[str]:
    """Put the pinned candidates first, around any `fixed` ones, which keep their places.

    A pin that the engine did not return is never added.
    """
    first = [doc for doc in pins if doc in candidates and doc not in fixed]
    if not first:
        return list(candidates)
    unique = dict.fromkeys(candidates)
    rest = [doc for doc in unique if doc not in first and doc not in fixed]
    moved = iter(first + rest)
    if not fixed:
        return list(moved)
    return [doc if doc in fixed else next(moved) for doc in unique]


def _fnv1a(units: Iterable[int]) -> int:
    state = 0x811C9DC5
    for unit in units:
        state = (state ^ unit) * 0x01000193 & 0xFFFFFFFF
    return state
