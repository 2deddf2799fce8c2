"""Where the sidecar's batches wait for the next pull. Any number of processes may share it."""

import fcntl
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from clickloop.store import files

Kind = Literal["signals", "ubi"]
# It keeps a file's first line whole, and its columns known, even if the first batch is cut short.
_OPENING = {
    "signals": b'{"query_id":null,"timestamp":null,"user_id":null,"type":null,"target":null}\n',
    "ubi": b'{"index":{},"action_name":null}\n',
}


def append(home: Path, kind: Kind, lines: bytes) -> None:
    """Returns once the lines are on disk. A write that was cut short spoils only its own last line."""
    with _locked(home) as folder:
        path = folder / f"{kind}.open"
        if not path.exists():
            with files.replacing(path) as draft:
                draft.write_bytes(_OPENING[kind])
        with path.open("ab") as file:
            file.write(b"\n" + lines)
            file.flush()
            os.fdatasync(file.fileno())


def seal(home: Path) -> list[Path]:
    """The files that nothing will write to again, with those that an earlier pull left."""
    if not (home / "collected").is_dir():
        return []
    with _locked(home) as folder:
        for path in folder.glob("[!.]*.open"):
            path.rename(folder / f"{path.stem}-{uuid.uuid4().hex[:12]}.jsonl")
    return sorted(folder.glob("*.jsonl"))


def hand_over(home: Path, root: Path) -> None:
    """Move the batches to an object store, for a pull on any machine. One sent twice counts once."""
    for path in seal(home):
        files.bucket(root).put_file(str(path), str(root / "collected" / path.name))
        path.unlink(missing_ok=True)


def waiting(home: Path, root: Path) -> list[Path]:
    """What a pull should store, with the home's files at `root`."""
    if root == home:
        return seal(home)
    hand_over(home, root)
    return sorted(root.glob("collected/*.jsonl"))


@contextmanager
def _locked(home: Path) -> Iterator[Path]:
    (folder := home / "collected").mkdir(mode=0o700, exist_ok=True)
    with (folder / ".lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield folder
