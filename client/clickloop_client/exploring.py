"""Changes a small share of pages in order to learn: an unshown candidate, or a shuffle of the top."""

import zlib
from dataclasses import dataclass
from datetime import date


@dataclass(frozen=True)
class Pool:
    """A query's candidates, most promising first. A search gets one of the first `width` that it can."""

    docs: tuple[str, ...]
    width: int


@dataclass(frozen=True)
class Exploration:
    """`share` of searches explore, and `shuffled` is the part of those that shuffle the `top`."""

    salt: str
    ends: date
    share: float
    shuffled: float
    slot: int
    top: int
    pools: dict[str, Pool]

    def draw(self, user_id: str, query: str, day: date) -> int | None:
        """This search's random number, if it explores. It holds for the day, so that pages fit together."""
        text = f"{self.salt}\t{day.toordinal()}\t{user_id}\t{query}"
        number = zlib.crc32(text.encode(errors="surrogatepass"))
        return number // 10_000 if number % 10_000 < self.share * 10_000 and day < self.ends else None

    def apply(self, order: list[str], query: str, size: int, draw: int) -> tuple[list[str], str]:
        """The changed order, and what to log. Only what the engine returned can be shown."""
        pick, kind = divmod(draw, 100)
        unshown = [doc for doc in order[size:] if doc not in order[:size]]
        if pool := self.pools.get(query):
            unshown = [doc for doc in pool.docs if doc in unshown][: pool.width]
        if unshown and kind >= self.shuffled * 100:
            doc = unshown[pick % len(unshown)]
            changed = [other for other in order if other != doc]
            changed.insert(min(self.slot, size) - 1, doc)
            return changed, f"candidate:{doc}"
        top, shuffled = order[: min(self.top, size)], []
        while top:
            pick, at = divmod(pick, len(top))
            shuffled.append(top.pop(at))
        return shuffled + order[len(shuffled) :], "shuffle"
