"""Writes corrections and acronyms in the synonym format that Solr and OpenSearch both take from Lucene."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from clickloop.store import files

HEADER = "# Mined by clickloop from what users typed. Review it before an engine loads it.\n"


def write(entries: Iterable[Mapping[str, Any]], out: Path) -> int:
    """Returns the number of rules. A correction replaces its typo. An acronym equals its expansion."""
    rules = [
        (" => " if entry["kind"] == "misspellings" else ", ").join(map(_escaped, sides)) + "\n"
        for entry in entries
        if all(map(_loadable, sides := (entry["term"], entry["target"])))
    ]
    with files.replacing(out) as draft:
        draft.write_text(HEADER + "".join(rules), encoding="utf-8")
    return len(rules)


def _loadable(text: str) -> bool:
    """An engine refuses a whole file over one entry of which its tokenizer leaves nothing.

    Lucene's drops punctuation, and letters newer than its Unicode tables. Of the old, it drops one.
    """
    kinds = {unicodedata.ucd_3_2_0.category(letter) for letter in text.replace("\u3006", "")}
    return "Cc" not in kinds and not kinds.isdisjoint(("Lu", "Ll", "Lo", "Nd"))


def _escaped(text: str) -> str:
    return re.sub(r"[\\,=>#]", r"\\\g<0>", text)
