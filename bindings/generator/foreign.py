"""Writes what is particular to another MPI's ABI: its mpi.h, and numbers.h to translate with.

Its constants.tsv lists those that differ from the standard ABI's. A value is a number, a symbol of
the library, or the constant that stands in for one that the ABI lacks."""

import csv
import re
from pathlib import Path
from string import Template

from c_headers import callback_types, macro, prototypes
from c_syntax import NOTICE
from kinds import HANDLES, KINDS, Sort
from table import Table, TableError

ABIS = ("mpich", "openmpi")

# For each family of kinds.py, a pattern for its constants' names after MPI_.
FAMILIES = {
    "amode": "MODE_(?!NO).*",
    "assert": "MODE_NO.*",
    "bind": "T_BIND_.*",
    "combiner": "COMBINER_.*",
    "comparison": "IDENT|CONGRUENT|SIMILAR|UNEQUAL",
    "darg": "DISTRIBUTE_DFLT_DARG",
    "defined": "UNDEFINED",
    "distribution": "DISTRIBUTE_(NONE|BLOCK|CYCLIC)",
    "error": "(T_)?ERR_(?!LASTCODE).*",
    "flavor": "WIN_FLAVOR_.*",
    "keyval": "KEYVAL_INVALID|TAG_UB|IO|HOST|WTIME_IS_GLOBAL|APPNUM|LASTUSEDCODE|UNIVERSE_SIZE"
    "|WIN_(BASE|DISP_UNIT|SIZE|CREATE_FLAVOR|MODEL)",
    "lock_type": "LOCK_.*",
    "model": "WIN_(UNIFIED|SEPARATE)",
    "order": "ORDER_.*",
    "ordering": "T_SOURCE_.*",
    "rank": "ANY_SOURCE|PROC_NULL|ROOT",
    "safety": "T_CB_REQUIRE_.*",
    "scope": "T_SCOPE_.*",
    "split_type": "COMM_TYPE_.*",
    "tag": "ANY_TAG",
    "thread_level": "THREAD_.*",
    "topology": "CART|GRAPH|DIST_GRAPH",
    "typeclass": "TYPECLASS_.*",
    "var_class": "T_PVAR_CLASS_.*",
    "verbosity": "T_VERBOSITY_.*",
    "view_offset": "DISPLACEMENT_CURRENT",
    "whence": "SEEK_.*",
}
SETS_OF_BITS = ("amode", "assert")


def _completed(pairs: dict[int, int]) -> dict[int, int]:
    """Makes it a permutation, so that what is invalid on one side stays so on the other."""
    unmapped = sorted(set(pairs.values()) - set(pairs))
    unreached = sorted(set(pairs) - set(pairs.values()))
    return {**pairs, **dict(zip(unmapped, unreached))}


def _switch(name: str, c_type: str, pairs: dict[int, int]) -> list[str]:
    cases = [f"    case {given}: return {result};" for given, result in pairs.items()]
    body = ["    switch (value) {", *cases, "    default: return value;", "    }"]
    return [f"static inline {c_type} {name}({c_type} value)", "{", *body, "}", ""]


def _bit_moves(name: str, c_type: str, pairs: dict[int, int]) -> list[str]:
    moves = "".join(f" | (value & {given} ? {result} : 0)" for given, result in pairs.items())
    body = f"    return (value & ~{sum(pairs)}){moves};"
    return [f"static inline {c_type} {name}({c_type} value)", "{", body, "}", ""]


def _conversions() -> list[str]:
    lines = []
    for c_type in (kind.c_type for kind in HANDLES):
        name = c_type.replace("Datatype", "Type")
        lines += [f"MPI_Fint {name}_c2f({c_type});", f"{c_type} {name}_f2c(MPI_Fint);"]
    return lines


class Abi:
    def __init__(self, table: Table, folder: Path) -> None:
        self.table, self.folder = table, folder
        with open(folder / "constants.tsv") as file:
            self.rows = {row["name"]: row for row in csv.DictReader(file, delimiter="\t")}
        self.kinds = {kind.c_type: kind.object.upper() for kind in HANDLES}
        self.symbols = sorted({r["value"] for r in self.rows.values() if r["value"][0].islower()})

    def files(self) -> dict[str, str]:
        name = self.folder.name
        return {f"{name}/mpi.h": self.header(), f"{name}/numbers.h": self.numbers()}

    def definitions(self) -> list[str]:
        lines = [f"extern struct predefined_object {symbol};" for symbol in self.symbols]
        for constant in self.table.constants:
            value = self.rows.get(constant.name, {}).get("value")
            if not value:
                lines.append(macro(constant.name, constant))
            elif value == constant.name:  # a variable, which the template declares
                continue
            elif constant.c_type == "int":
                lines.append(f"#define {constant.name} ({value})")
            else:
                address = "(void *)&" if value in self.symbols else ""
                lines.append(f"#define {constant.name} (({constant.c_type}){address}{value})")
        return lines

    def header(self) -> str:
        tools = [kind.c_type for kind in KINDS.values() if kind.sort is Sort.TOOL_HANDLE]
        lines = [f"typedef struct {name}_object *{name};" for name in tools]
        lines += ["typedef int MPI_T_cb_safety, MPI_T_source_order;", ""]
        lines += [*callback_types(self.table), "", *self.definitions(), ""]
        lines += prototypes(self.table) + _conversions()
        template = Template((self.folder / "mpi.h.in").read_text())
        return template.substitute(declarations="\n".join(lines))

    def translations(self, family: str) -> list[str]:
        to_core, stand_ins = {}, {}
        values = {c.name: str(c.value) for c in self.table.constants}
        values |= {name: row["value"] for name, row in self.rows.items()}
        for name, _, ours in self.table.constants:
            if re.fullmatch(f"MPI_({FAMILIES[family]})", name):
                if values[name] in values:
                    stand_ins[ours] = int(values[values[name]])
                elif int(values[name], 0) in to_core:
                    raise TableError(f"in {self.folder.name}'s ABI, {name} has another's value")
                else:
                    to_core[int(values[name], 0)] = ours
        to_core = {theirs: ours for theirs, ours in _completed(to_core).items() if theirs != ours}
        from_core = {ours: theirs for theirs, ours in to_core.items()} | stand_ins
        write = _bit_moves if family in SETS_OF_BITS else _switch
        c_type = "int64_t" if family == "view_offset" else "int"
        name = "named_" + family if family in ("darg", "error") else family
        return write(name + "_to_core", c_type, to_core) + write(
            name + "_from_core", c_type, from_core
        )

    def numbers(self) -> str:
        """PREDEFINED has the kind, the name, the value and any Fortran value of each handle."""
        handles = {c.value: c for c in self.table.constants if c.c_type in self.kinds}
        lines = ["#define PREDEFINED(EACH) \\"]
        for name, c_type, _ in handles.values():
            facts = ", ".join(list(self.rows[name].values())[1:])
            lines.append(f"    EACH({self.kinds[c_type]}, WEFT_ID_{name[4:]}, {facts}) \\")
        lines += ["", *(line for family in FAMILIES for line in self.translations(family))]
        return NOTICE + "\n".join(lines)
