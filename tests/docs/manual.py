"""The README and the pages, as blocks, commands and inline code."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = sorted(
    str(path.relative_to(ROOT))
    for pattern in ("*.md", "docs/*.md", "examples/*/README.md")
    for path in ROOT.glob(pattern)
)
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Block:
    heading: str
    language: str
    text: str

    @property
    def commands(self):
        """A shell block's commands, each with its continued lines. A Python block is one command."""
        if self.language == "sh":
            return re.split(r"\n+(?=\S)(?!done\b)", self.text.strip())
        return [self.text] if self.language == "python" else []


def read(page):
    return (ROOT / page).read_text("utf-8")


def headings(text):
    return re.findall(r"^#+ (.*)", FENCE.sub("", text), re.MULTILINE)


def blocks(page):
    text = read(page)
    return [Block(headings(text[: found.start()])[-1], *found.groups()) for found in FENCE.finditer(text)]


def prose(page):
    return FENCE.sub("", read(page))


def code(page):
    """Each span of inline code, and each shell command without its comment."""
    commands = [command for block in blocks(page) if block.language == "sh" for command in block.commands]
    spans = re.findall(r"`([^`]+)`", prose(page)) + [re.sub(r" +# .*", "", command) for command in commands]
    return [" ".join(span.split()) for span in spans]
