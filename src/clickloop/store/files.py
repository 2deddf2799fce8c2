"""Writing files so that a crash leaves the old one or the new one, never half of either."""

import hashlib
import json
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from clickloop.errors import BadInput


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()[:32]


def stamp(path: Path) -> list[int]:
    """Changes when a user's file does."""
    if not path.is_file() or not os.access(path, os.R_OK):
        raise BadInput(f"{path} {'is not a file that can be read' if path.exists() else 'does not exist'}.")
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]


def content_digest(path: Path, size: int | None = None) -> str:
    """Of the whole file, or of its first `size` bytes."""
    left, found = stamp(path)[0] if size is None else size, hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(min(left, 1 << 20)):
            found.update(block)
            left -= len(block)
    return found.hexdigest()


@contextmanager
def fresh_folder(parent: Path) -> Iterator[Path]:
    """A folder under a new name: on disk when the block ends, or gone if it fails."""
    folder = parent / uuid.uuid4().hex
    folder.mkdir(parents=True)
    try:
        yield folder
        for path in [*folder.rglob("*"), folder, parent]:
            _sync(path)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


@contextmanager
def unnamed(folder: Path) -> Iterator[tuple[TextIO, Path]]:
    """A scratch file and a path to it. It has no name on disk, so a crash cannot leave raw records behind."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace", newline="", dir=folder) as file:
        yield file, Path(f"/dev/fd/{file.fileno()}")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft that takes the place of `path`, atomically, when the block ends."""
    if path.exists() and not path.is_file():
        raise BadInput(f"{path} is not a file. Name the file to write.")
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        yield draft
        _sync(draft)
        draft.replace(path)
        _sync(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
