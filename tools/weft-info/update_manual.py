"""Rewrites the tables of docs/parameters.md from the output of weft-info --json.

Usage: update_manual.py COMPONENTS-FOLDER PAGE <JSON
The text above the marker stays, and so do the tables of components that this build lacks.
"""

import json
import re
import sys
from pathlib import Path
from typing import Any

MARKER = "<!-- `make update-docs` writes everything below this line. -->\n"
Item = dict[str, Any]


def escape(text: str) -> str:
    return re.sub(r"([\\|<*`\[])", r"\\\1", text)


def row(parameter: Item) -> str:
    kind = ", ".join(parameter.get("choices", [parameter["type"]]))
    default = f"`{parameter['default']}`" if parameter["default"] else ""
    return f"| `{parameter['name']}` | {kind} | {default} | {escape(parameter['help'])} |\n"


def section(title: str, summary: str, parameters: list[Item]) -> str:
    level = "####" if "/" in title else "###"
    head = "| Parameter | Takes | Default | Meaning |\n|---|---|---|---|\n"
    rows = "".join(sorted(map(row, parameters), key=lambda line: line.split("`")[1]))
    return f"\n{level} {title}\n\n{escape(summary)}.\n\n{head}{rows}"


def sections(listing: Item) -> dict[str, str]:
    summaries = {"Core": "These belong to no framework"}
    for framework in listing["frameworks"]:
        summaries[framework["name"]] = framework["summary"]
    for component in listing["components"]:
        aliases = "".join(f". Also called {alias}" for alias in component["aliases"])
        summaries[f"{component['framework']}/{component['name']}"] = component["summary"] + aliases
    owned: dict[str, list[Item]] = {title: [] for title in summaries}
    for parameter in listing["parameters"]:
        title = "/".join(filter(None, (parameter["framework"], parameter["component"])))
        owned[title or "Core"].append(parameter)
    return {title: section(title, summaries[title], owned[title]) for title in summaries}


def main() -> None:
    components, page = map(Path, sys.argv[1:])
    introduction, tables = page.read_text().split(MARKER)
    kept = {
        text.split()[1]: text
        for text in re.split(r"(?=\n###)", tables)
        if text.startswith("\n#### ") and (components / text.split()[1]).is_dir()
    }
    merged = kept | sections(json.load(sys.stdin))
    page.write_text(introduction + MARKER + "".join(merged[title] for title in sorted(merged)))


if __name__ == "__main__":
    main()
