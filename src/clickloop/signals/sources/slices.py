"""What every source offers: slices that can each be read alone, and read again."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import date
from pathlib import Path


@dataclass(frozen=True)
class Slice:
    """A file, or about a day of a table or index. It is read when its `stamp` changes.

    Rows that an earlier reading of the same `source` stored are not stored again.
    """

    source: str
    name: str
    stamp: object
    fetch: Callable[[], AbstractContextManager[Path]]
    days: tuple[date, date] | None = None
