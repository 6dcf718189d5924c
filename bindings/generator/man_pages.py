"""Writes the man pages: declarations and checks from the table, and prose from bindings/man."""

import re
import textwrap
from pathlib import Path
from typing import Iterator

from c_syntax import signature
from fortran_modules import OWN_GENERIC_NAMES
from fortran_syntax import INTEGERS, Dummy, has_ierror, is_in_fortran, parameters, result
from kinds import Sort
from man_errors import argument_faults, either, handling
from man_text import Entry, read_entries
from table import Function, Parameter, Table

NOTICE = '.\\" Written by bindings/generator from bindings/api and bindings/man.'
CONDITIONS = {
    "root": "Used only on the root.",
    "leader": "Used only on the local leader.",
    "operand": "Not used with MPI_NO_OP.",
}


def _roff(text: str) -> str:
    """Sets MPI's names, and whatever stands in backquotes, in bold and without hyphenation."""
    pattern = r"`([^`]+)`|\b(P?MPIX?_\w+)"
    text = re.sub(pattern, lambda m: rf"\%\fB{m[1] or m[2]}\fR".replace("-", r"\-"), text)
    return "\n".join("\\&" + line if line[0] in ".'" else line for line in _wrap(text, "", ""))


def _wrap(text: str, indent: str, ending: str) -> list[str]:
    lines = textwrap.wrap(
        text, 68, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )
    return [line + ending for line in lines[:-1]] + lines[-1:]


def _code(blocks: list[list[str]]) -> list[str]:
    return [".nf", "\n.PP\n".join("\n".join(block) for block in blocks), ".fi"]


def _paragraphs(texts: list[str]) -> list[str]:
    return ["\n.PP\n".join(map(_roff, texts))] if texts else []


def _section(title: str, lines: list[str]) -> list[str]:
    return [".SH " + title, *lines] if lines else []


def _c_declaration(function: Function) -> list[str]:
    """Breaks lines only between parameters."""
    head = "typedef " if "callback" in function.marks else ""
    text = re.sub(r"(?<!,) ", "~", head + signature(function, function.name) + ";")
    text = text.replace("(", "( ", 1) if text.find(",") > 67 else text
    lines = [line.replace("~", " ") for line in _wrap(text, "    ", "")]
    return [lines[0].replace(function.name, rf"\fB{function.name}\fR", 1), *lines[1:]]


def _fortran_declaration(function: Function, f08: bool) -> list[str]:
    name = function.name if function.name in OWN_GENERIC_NAMES else "MPI_" + function.base
    is_callback = "callback" in function.marks
    name = function.name if is_callback else name
    dummies = [Dummy(function, p, f08) for p in parameters(function)]
    names = [dummy.name for dummy in dummies]
    types: dict[str, list[str]] = {}
    for dummy in dummies:
        words = [dummy.type(), *(word for word in dummy.attributes() if f08 and word != "target")]
        types.setdefault(", ".join(words), []).append(dummy.name + dummy.shape())
    if has_ierror(function):
        names.append("ierror")
        is_optional = f08 and not is_callback
        words = ["integer", "optional", "intent(out)"] if is_optional else ["integer"]
        types.setdefault(", ".join(words), []).append("ierror")
    sort = f"{INTEGERS[result(function)]} function" if result(function) else "subroutine"
    lines = _wrap(f"{sort} {name}({', '.join(names)})", " " * 8, " &")
    for words_of_type, declared in types.items():
        lines += _wrap(f"    {words_of_type} :: {', '.join(declared)}", " " * 8, " &")
    return [lines[0].replace(name, rf"\fB{name}\fR", 1), *lines[1:]]


class Page:
    def __init__(self, table: Table, entry: Entry) -> None:
        self.entry = entry
        rows = {row: [f for f in table.functions if f.row == row] for row in entry.rows}
        self.functions = [f for forms in rows.values() for f in forms]
        # A name that is no row belongs to a macro, an extension, or a procedure of Fortran's alone.
        others = [re.sub("^(?!MPIX_)", "MPI_", row) for row in rows if not rows[row]]
        self.names = [f.name for f in self.functions] + others
        callbacks = (
            f.large and p.kind.large_type or p.kind.c_type
            for f in self.functions
            for p in f.parameters
            if p.kind.sort is Sort.CALLBACK
        )
        self.callbacks = [table.callbacks[name] for name in dict.fromkeys(callbacks)]

    def synopsis(self) -> list[str]:
        blocks = [["#include <mpi.h>"]] if self.functions else []
        blocks += [_c_declaration(f) for f in self.functions + self.callbacks]
        return _code(blocks + [_wrap(line, "    ", "") for line in self.entry.texts("$")])

    def forms(self) -> Iterator[str]:
        named = {f.form: "MPI_" + f.base for f in self.functions}
        if "persistent" in named:
            yield (
                f"{named['nonblocking']} starts the same operation and returns a request, and"
                f" {named['persistent']} makes a persistent request for MPI_Start. The buffers and"
                " arrays belong to MPI until the request completes. All ranks must use the same"
                " form, and call a communicator's collectives in the same order."
            )
        if any(f.large for f in self.functions):
            yield "A name that ends in `_c` is the form for large counts."
        anytime = ["MPI_" + f.base for f in self.functions if "anytime" in f.marks]
        if anytime and self.entry.rows[0] != "Init":
            who = ", ".join(anytime) if 0 < len(anytime) < len(self.functions) else ""
            who = who or ("This function" if len(anytime) == 1 else "These functions")
            yield f"{who} may be called before MPI_Init and after MPI_Finalize."

    def meaning(self, parameter: Parameter) -> str:
        notes = [self.entry.argument(parameter), CONDITIONS.get(parameter.condition, "")]
        if parameter.kind.name == "info" and parameter.optional:
            notes.append("May be MPI_INFO_NULL.")
        if parameter.kind.sort is Sort.STATUS and parameter.direction == "out":
            notes.append(f"May be MPI_STATUS{'ES' if parameter.is_array else ''}_IGNORE.")
        if parameter.length.startswith("MAX_") and parameter.direction == "out":
            notes.append(f"It needs room for MPI_{parameter.length} characters.")
        return " ".join(filter(None, notes))

    def arguments(self) -> Iterator[str]:
        """Arguments with one meaning share an item."""
        items: dict[str, dict[str, set[str]]] = {}
        every = (p for f in self.functions for p in f.parameters if p.name != "varargs")
        for p in every:
            items.setdefault(self.meaning(p), {}).setdefault(p.name, set()).add(p.direction)
        for meaning, named in items.items():
            names = (rf"\fI{name}\fR ({either(sorted(ways))})" for name, ways in named.items())
            yield from (".TP", ", ".join(names), _roff(meaning))

    def fortran(self) -> Iterator[str]:
        functions = [f for f in self.functions + self.callbacks if is_in_fortran(f)]
        if not any(map(is_in_fortran, self.functions)):
            return
        modern = [_fortran_declaration(f, True) for f in functions if "no_f08" not in f.marks]
        if modern:
            yield ".SS use mpi_f08"
            yield from _code([each for at, each in enumerate(modern) if each not in modern[:at]])
        yield ".SS use mpi, or include \\(aqmpif.h\\(aq"
        yield from _code([_fortran_declaration(f, False) for f in functions if not f.large])

    def errors(self) -> Iterator[str]:
        checked = [f for f in self.functions if not {"returns", "no_lock"} & set(f.marks)]
        faults = argument_faults(checked)
        for line in self.entry.texts("!"):
            error, cause = line.split(": ", 1)
            faults.setdefault(error, []).append(cause)
        if checked:
            yield _roff(handling(checked))
        prefix = "MPI_T_ERR_" if self.entry.rows[0].startswith("T_") else "MPI_ERR_"
        for error in sorted(faults):
            yield from (".TP", f".B {prefix}{error}", _roff(" ".join(faults[error])))

    def see_also(self, page_of: dict[str, str]) -> list[str]:
        """One name for each other page that the text mentions."""
        names = re.findall(r"\bMPI_\w+", " ".join(text for _, text in self.entry.items))
        others = {page_of[n]: n for n in reversed(names) if n in page_of and n not in self.names}
        lines = [f".BR {name} (3)," for name in sorted(others.values())]
        return [*lines, ".BR mpiexec (1)"]

    def text(self, page_of: dict[str, str]) -> str:
        lines = [NOTICE, f'.TH {self.names[0]} 3 "" Weft "Weft manual"', ".nh", ".ad l"]
        lines += _section("NAME", [f"{', '.join(self.names)} \\- {self.entry.summary}"])
        lines += _section("SYNOPSIS", self.synopsis())
        lines += _section("DESCRIPTION", _paragraphs([*self.entry.texts("-"), *self.forms()]))
        lines += _section("ARGUMENTS", list(self.arguments()))
        lines += _section("IN WEFT", _paragraphs(self.entry.texts("+")))
        lines += _section("ERRORS", list(self.errors()))
        lines += _section("FORTRAN", list(self.fortran()))
        lines += _section("SEE ALSO", self.see_also(page_of))
        return "\n".join([*lines, ""])


def files(table: Table, folder: Path) -> dict[str, str]:
    """A page is filed under its first name, and the other names refer to it."""
    pages = [Page(table, entry) for entry in read_entries(folder)]
    page_of = {name: page.names[0] for page in pages for name in page.names}
    texts = {name: f".so man3/{first}.3\n" for name, first in page_of.items()}
    texts |= {page.names[0]: page.text(page_of) for page in pages}
    return {f"man/{name}.3": text for name, text in texts.items()}
