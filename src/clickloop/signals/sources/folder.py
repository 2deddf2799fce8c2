"""Files in folders, or matching globs."""

import glob
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from clickloop.errors import BadInput
from clickloop.signals.sources.slices import Slice
from clickloop.store import files

_UNFINISHED = (
    ".tmp",
    ".temp",
    ".part",
    ".partial",
    ".filepart",
    ".crdownload",
    ".inprogress",
    "._copying_",
    "~",
)


def slices(pattern: Path, settle_seconds: int, scratch: Path) -> Iterator[Slice]:
    """A file waits while its name marks it as unfinished, or until it has been left alone for a while."""
    root = next(folder for folder in (pattern, *pattern.parents) if folder.exists())
    rest = pattern.relative_to(root).parts
    if rest and not glob.has_magic(rest[0]):
        raise BadInput(f"signals.files names {pattern}, and {root / rest[0]} does not exist.")
    for path in [root] if root.is_file() else sorted(root.glob("/".join(rest) or "**/*")):
        hidden = any(part.startswith((".", "_")) for part in path.relative_to(root).parts)
        if hidden or path.name.lower().endswith(_UNFINISHED):
            continue
        with suppress(FileNotFoundError):  # Its writer may move it at any moment.
            if path.is_file() and _settled(path, settle_seconds):
                yield Slice(str(path.resolve()), "", files.stamp(path), partial(files.fetched, path, scratch))


def _settled(path: Path, seconds: int) -> bool:
    """Text that stops in mid-line waits far longer, since its writer has probably only paused."""
    status = path.stat()
    if not status.st_size or files.bucket(path):  # An object appears only once it is whole.
        return bool(status.st_size)
    with path.open("rb") as file:
        binary = file.read(4).startswith((b"PAR1", b"\x1f\x8b"))
        file.seek(-1, 2)
        whole = binary or file.read(1) in b"\r\n]}"
    return not seconds or abs(time.time() - status.st_mtime) >= seconds * (1 if whole else 60)
