"""Writing files so that a crash leaves the old one or the new one, never half of either."""

import hashlib
import json
import os
import shutil
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

from clickloop.errors import BadInput


def bucket(path: Path) -> Any:
    """The fsspec file system of a path in an object store, or None for a local path."""
    return getattr(path, "fs", None)


def failures() -> tuple[type[Exception], ...]:
    """What reading or writing a file can raise. s3fs lets some of botocore's errors through."""
    return OSError, getattr(sys.modules.get("botocore.exceptions"), "BotoCoreError", OSError)


def pieces(path: Path) -> list[Path]:
    """A table's files: `name.parquet`, and each `name.N.parquet` that Spark wrote beside it."""
    return [path, *sorted(path.parent.glob(f"{path.stem}.*.parquet"))]


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()[:32]


def stamp(path: Path) -> list[int]:
    """Changes when a user's file does."""
    if store := bucket(path):
        return [store.size(str(path)), store.checksum(str(path))]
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
def fresh_folder(parent: Path, *, keep: bool = True) -> Iterator[Path]:
    """A folder under a new name: on disk when the block ends, or gone if it fails."""
    folder, kept = parent / uuid.uuid4().hex, False
    store = bucket(folder)  # It has no folders to make, and nothing to sync.
    if not store:
        folder.mkdir(parents=True)
    try:
        yield folder
        for path in [] if store else [*folder.rglob("*"), folder, parent]:
            _sync(path)
        kept = keep
    finally:
        with suppress(*failures()):  # Upkeep removes what is left.
            if not kept:
                store.rm(str(folder), recursive=True) if store else shutil.rmtree(folder)


@contextmanager
def fetched(path: Path, scratch: Path) -> Iterator[Path]:
    """The file itself, or a local copy of one in an object store."""
    if not bucket(path):
        yield path
        return
    with unnamed(scratch) as (file, copy), path.open("rb") as original:
        shutil.copyfileobj(original, file.buffer)
        file.flush()
        try:
            yield copy
        except BadInput as error:
            raise type(error)(str(error).replace(str(copy), str(path))) from error


@contextmanager
def parquet(path: Path, schema: Any) -> Iterator[Any]:
    """A Parquet writer, for rows that Python makes piece by piece."""
    from pyarrow.parquet import ParquetWriter

    with (
        path.open("wb") as file,
        ParquetWriter(file, schema, compression="zstd", use_dictionary=False) as out,
    ):
        yield out


@contextmanager
def unnamed(folder: Path) -> Iterator[tuple[TextIO, Path]]:
    """A scratch file and a path to it. It has no name on disk, so a crash cannot leave raw records behind."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace", newline="", dir=folder) as file:
        yield file, Path(f"/dev/fd/{file.fileno()}")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A local draft that takes the place of `path`, atomically, when the block ends."""
    if store := bucket(path):
        with tempfile.NamedTemporaryFile() as file:
            yield Path(file.name)
            store.put_file(file.name, str(path))
        return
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
