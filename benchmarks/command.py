"""The command line of a benchmark that has several parts."""

import argparse
from collections.abc import Callable
from pathlib import Path


def run(description: str, *parts: Callable[[Path], None]) -> None:
    named = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, metavar="FOLDER")
    parser.add_argument("--parts", nargs="+", choices=named, default=list(named))
    options = parser.parse_args()
    for name in options.parts:
        named[name](options.data.absolute())
