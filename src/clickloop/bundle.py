"""Finds the folders that ship beside the code: `dags`, `plugins`, `include` and `sql`."""

from pathlib import Path


def folder(name: str) -> Path:
    package = Path(__file__).resolve().parent
    installed = package / "_bundle"
    return (installed if installed.is_dir() else package.parents[1]) / name
