"""Reads the text of the man pages in bindings/man. bindings/README.md describes its format."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterator

from table import Parameter, TableError

Item = tuple[str, str]  # a line's sign, and its text with the lines that continue it


@dataclass
class Entry:
    """The text of one page, which describes one or more rows of the table."""

    rows: list[str]
    summary: str
    items: list[Item]
    default_arguments: list[Item] = field(default_factory=list)

    def texts(self, sign: str) -> list[str]:
        return [text for each, text in self.items if each == sign]

    def argument(self, parameter: Parameter) -> str:
        own = [item for item in self.items if item[0] == "@"]
        for _, text in own + self.default_arguments:
            names, meaning = text.split(": ", 1)
            if {parameter.name, f"{parameter.direction} {parameter.name}"} & set(names.split(", ")):
                return meaning
        raise TableError(f"bindings/man: {self.rows[0]} needs a line for {parameter.name}")


def _blocks(path: Path) -> Iterator[tuple[str, list[Item]]]:
    text = re.sub(r"(?m)^#.*\n", "", path.read_text())
    for head, body in re.findall(r"(?m)^(\S.*(?:\n  \S.*)*)((?:\n {4}.*)+)", text):
        parts = re.split(r"(?m)^ {4}([-+@!&$]) ", body)
        items = zip(["-", *parts[1::2]], (" ".join(part.split()) for part in parts[::2]))
        yield " ".join(head.split()), [item for item in items if item[1]]


def read_entries(folder: Path) -> Iterator[Entry]:
    common = dict(_blocks(folder / "common.txt"))
    for path in sorted(folder.glob("*.txt")):
        blocks = dict(_blocks(path))
        defaults = blocks.get("arguments", []) + common["arguments"]
        shared = common | blocks
        for head, items in blocks.items():
            rows, _, summary = head.partition(": ")
            if summary:
                included = (shared[text] if sign == "&" else [(sign, text)] for sign, text in items)
                yield Entry(rows.split(), summary, sum(included, []), defaults)
