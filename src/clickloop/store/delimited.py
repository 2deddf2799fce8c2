"""Delimited text: where its header is, and which of its lines are broken."""

import csv
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import IO

MAX_LINE_BYTES = 1_000_000
HEADER_WITHIN_LINES = 50
_LONGEST = MAX_LINE_BYTES - 2


def key(name: str) -> str:
    """`Query Id`, `query_id` and `queryId` are one name."""
    return re.sub(r"[\W_]", "", name.lower())


@dataclass(frozen=True)
class Dialect:
    """`start` is the byte at which the rows begin."""

    names: list[str]
    separator: str
    quote: str
    start: int


# A line of JSON is read as one cell.
WHOLE_LINES = Dialect(["json"], "\x01", "", 0)


def find_header(head: str, expected: Collection[str]) -> Dialect:
    """The early line, and the separator, that give most of the `expected` names."""
    wanted, lines = set(map(key, expected)), head.split("\n")[:HEADER_WITHIN_LINES]
    guesses = [
        Dialect(
            [name.strip() for name in next(csv.reader([line], delimiter=separator), [])],
            separator,
            '"',
            len("\n".join(lines[: number + 1]).encode()),
        )
        for number, line in enumerate(lines)
        for separator in ",;\t|"
    ]
    return max(
        guesses,
        key=lambda guess: (len(wanted & set(map(key, guess.names))), min(sum(map(bool, guess.names)), 3)),
    )


def mend(file: IO[bytes], out: IO[bytes], dialect: Dialect) -> list[dict[str, str]]:
    """Copy the rows, padding short ones, and return each line that starts no valid row.

    Taking such a line out alone keeps an unclosed quote from swallowing the rows after it.
    """
    sep, last = re.escape(dialect.separator), len(dialect.names) - 1
    cell = f"[^{sep}\n]*+"
    if dialect.quote:
        cell = f'(?: ?"[^"]{{0,{MAX_LINE_BYTES // 2}}}+(?:""[^"]*+)*+"|(?! ?"){cell})'
    fits = f"(?=[^\n]{{0,{_LONGEST}}}+\n)"
    whole_rows = re.compile(f"(?:\n|{fits}{cell}(?:{sep}{cell}){{{last}}}{sep}?\n)++".encode())
    short_row = re.compile(f"{fits}{cell}(?:{sep}{cell}){{0,{last}}}(?=\n)".encode())
    cells = re.compile(f"{cell}{sep}".encode())
    file.seek(0)
    broken, text, at, more = [], b"", 0, True
    while more or at < len(text):
        if more and len(text) - at < 2 * MAX_LINE_BYTES:
            block = file.read(8 * MAX_LINE_BYTES)
            text, at, more = text[at:] + (block or b"\n"), 0, bool(block)
        elif rows := whole_rows.match(text, at):
            out.write(rows[0])
            at = rows.end()
        elif row := short_row.match(text, at):
            separator = dialect.separator.encode()
            out.write(row[0] + separator * (last + 1 - len(cells.findall(row[0] + separator))))
            at = row.end()
        else:
            reason = "malformed" if text.find(b"\n", at, at + _LONGEST + 1) >= 0 else "line_too_long"
            line = text[at : at + 1000].split(b"\n")[0]
            broken.append({"text": line.decode(errors="ignore"), "reason": reason})
            while (at := text.find(b"\n", at)) < 0:
                text, at = file.read(MAX_LINE_BYTES) or b"\n", 0
    out.flush()
    return broken
