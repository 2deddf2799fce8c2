"""A RAG retriever behind clickloop's client, which logs thumbs and copies.

    python examples/rag/retriever.py docs --release .clickloop/release.json --log signals.jsonl

It answers with the passages themselves. Hand them to your language model instead.
"""

import argparse
import getpass
import json
import re
import sqlite3
from datetime import UTC, datetime
from pathlib import Path

from clickloop_client import Client, Page

CANDIDATES, USED = 20, 3
FEEDBACK = {"+": "thumbs_up", "-": "thumbs_down", "c": "copy"}


class Retriever:
    def __init__(self, passages: dict[str, str], client: Client, log: Path) -> None:
        self.passages, self._client, self._log = passages, client, log
        self._index = sqlite3.connect(":memory:")
        self._index.execute("create virtual table passages using fts5(id unindexed, text)")
        self._index.executemany("insert into passages values (?, ?)", passages.items())

    def retrieve(self, question: str, user_id: str, now: datetime | None = None) -> Page:
        """`results` are the passages that the answer may use."""
        words = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question)) or '""'
        search = "select id from passages where passages match ? order by rank, id limit ?"
        candidates = [id for (id,) in self._index.execute(search, (words, CANDIDATES))]
        page = self._client.rank(question, candidates, user_id, USED, now=now)
        self._write(page.signals)
        return page

    def feedback(self, page: Page, type: str, passage: str = "", now: datetime | None = None) -> None:
        """With no passage, it is about the whole answer."""
        at = (now or datetime.now(UTC)).isoformat()
        self._write([page.signals[0] | {"timestamp": at, "type": type, "target": passage}])

    def _write(self, signals: list[dict]) -> None:
        with self._log.open("a") as log:
            log.writelines(json.dumps(signal) + "\n" for signal in signals)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="of Markdown files, whose paragraphs are the passages")
    parser.add_argument("--release", default=".clickloop/release.json")
    parser.add_argument("--log", type=Path, default="signals.jsonl")
    options = parser.parse_args()
    passages = {
        f"{path.name}#{number}": text
        for path in sorted(options.folder.glob("*.md"))
        for number, text in enumerate(path.read_text("utf-8").split("\n\n"), 1)
    }
    retriever = Retriever(passages, Client(options.release), options.log)
    while question := input("Question, or nothing to stop: "):
        page = retriever.retrieve(question, getpass.getuser())
        for number, id in enumerate(page.results, 1):
            print(f"[{number}] {id}\n{passages[id]}\n")
        for sign, number in re.findall(
            r"([-+c])(\d?)", input("+ or - for the answer, c2 to copy passage 2: ")
        ):
            chosen = dict(enumerate(page.results, 1)).get(int(number or 0), "")
            retriever.feedback(page, FEEDBACK[sign], chosen)


if __name__ == "__main__":
    main()
