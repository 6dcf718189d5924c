"""Reads the table in bindings/api. bindings/README.md describes its format."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Iterator, NamedTuple, Optional

from kinds import KINDS, Kind, Sort

ROW_MARKS = set("anytime c_only callback closure collective core hot no_f08".split()) | set(
    "fails no_lock raises returns sized tool twin".split()
)
PARAMETER_MARKS = set("async c_only freed in_place large_only reference unchecked".split())
CONDITIONS = set("involved leader leaf operand root".split())

PARAMETER = re.compile(
    r"(?:(?P<direction>out|inout) )?(?P<name>\w+)(?::(?P<kind>\w+))?(?P<optional>\?)?"
    r"(?:\[(?P<length>[^]]+)\])?(?:\((?P<related>[^)]+)\))?(?P<marks>(?: @?\w+)*)"
)


class TableError(Exception):
    pass


class Constant(NamedTuple):
    name: str
    c_type: str
    value: int


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: Kind
    direction: str = "in"
    optional: bool = False
    length: str = ""
    related: tuple[str, ...] = ()
    condition: str = ""
    marks: frozenset[str] = frozenset()

    @property
    def is_array(self) -> bool:
        return bool(self.length) and self.kind.sort not in (Sort.STRING, Sort.BUFFER)


@dataclass(frozen=True)
class Function:
    """One form of a row: blocking, nonblocking or persistent, with small or large counts."""

    row: str
    base: str  # the name without MPI_ and _c
    marks: dict[str, str]
    all_parameters: tuple[Parameter, ...]
    large: bool = False
    form: str = "blocking"
    trampolines: str = "call"  # how the names of those for its callbacks start

    @property
    def name(self) -> str:
        return f"MPI_{self.base}{'_c' if self.large else ''}"

    @property
    def core(self) -> str:
        return "weft_" + self.marks.get("core", self.row.lower())

    @property
    def converts_handle(self) -> bool:
        return self.row.endswith(("_fromint", "_toint"))

    @property
    def parameters(self) -> list[Parameter]:
        return [p for p in self.all_parameters if self.large or "large_only" not in p.marks]

    def find(self, name: str) -> Optional[Parameter]:
        return next((p for p in self.all_parameters if p.name == name), None)


@dataclass
class Chapter:
    name: str
    headers: list[str] = field(default_factory=list)
    functions: list[Function] = field(default_factory=list)


@dataclass
class Table:
    constants: list[Constant]
    callbacks: dict[str, Function]  # by name, with MPI_
    chapters: list[Chapter]

    @property
    def functions(self) -> list[Function]:
        return [function for chapter in self.chapters for function in chapter.functions]


def _parameter(text: str, callbacks: dict[str, Function]) -> Parameter:
    found = PARAMETER.fullmatch(text)
    if not found:
        raise TableError(f'"{text}" is not a parameter')
    kind_name = found["kind"] or found["name"]
    if "MPI_" + kind_name in callbacks:
        c_type = "MPI_" + kind_name
        large_type = c_type + "_c" if c_type + "_c" in callbacks else ""
        closure = callbacks[c_type].marks.get("closure", "")
        kind = Kind(kind_name, Sort.CALLBACK, c_type, large_type, object=closure)
    elif kind_name in KINDS:
        kind = KINDS[kind_name]
    else:
        raise TableError(f'there is no kind "{kind_name}"')
    words = set(found["marks"].split())
    condition = next((name for name in CONDITIONS if "@" + name in words), "")
    marks = frozenset(words - {"@" + condition})
    if marks - PARAMETER_MARKS:
        raise TableError(f'"{text}" has an unknown mark')
    return Parameter(
        found["name"],
        kind,
        found["direction"] or "in",
        bool(found["optional"]),
        found["length"] or "",
        tuple((found["related"] or "").split()),
        condition,
        marks,
    )


def _forms(head: str, body: str, callbacks: dict[str, Function]) -> Iterator[Function]:
    name, *words = head.split()
    marks = {word.partition(":")[0]: word.partition(":")[2] for word in words}
    if set(marks) - ROW_MARKS:
        raise TableError("it has an unknown mark")
    parameters = tuple(_parameter(text.strip(), callbacks) for text in body.split(",") if text)
    forms = [Function(name, name, marks, parameters)]
    if "collective" in marks:
        info, request = _parameter("info?", {}), _parameter("out request", {})
        started, persistent = (*parameters, request), (*parameters, info, request)
        forms.append(Function(name, "I" + name.lower(), marks, started, form="nonblocking"))
        forms.append(Function(name, name + "_init", marks, persistent, form="persistent"))
    for form in forms:
        yield form
        if "twin" in marks or any(p.kind.large_type for p in parameters):
            yield replace(form, large=True)


def _chapter(path: Path, callbacks: dict[str, Function]) -> Chapter:
    chapter = Chapter(path.stem)
    text = re.sub(r"(?m)^#.*", "", path.read_text())
    for head, body in re.findall(r"(?m)^(\S.*)((?:\n +\S.*)*)", text):
        if head.startswith("uses "):
            chapter.headers += head.split()[1:]
            continue
        try:
            for function in _forms(head, " ".join(body.split()), callbacks):
                if "callback" in function.marks:
                    callbacks[function.name] = function
                else:
                    chapter.functions.append(function)
        except TableError as error:
            raise TableError(f"{path}: {head.split()[0]}: {error}") from None
    return chapter


def read_table(folder: Path) -> Table:
    rows = [line.split("\t") for line in (folder / "constants.tsv").read_text().splitlines()[1:]]
    constants = [Constant(name, c_type, int(value)) for name, c_type, value in rows]
    callbacks: dict[str, Function] = {}
    chapters = [_chapter(path, callbacks) for path in sorted(folder.glob("*.api"))]
    return Table(constants, callbacks, chapters)
