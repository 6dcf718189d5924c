"""Writes mpi.h and <weft/constants.h>."""

from string import Template

from c_syntax import NOTICE, signature
from kinds import HANDLES, KINDS, Sort
from table import Constant, Table

# The constants of these two types are enumerators, so that C++ accepts them as arguments.
ENUMS = {"MPI_T_cb_safety": "MPI_T_CB_REQUIRE_", "MPI_T_source_order": "MPI_T_SOURCE_"}
CORE_SENTINELS = ("MPI_BUFFER_AUTOMATIC", "MPI_UNWEIGHTED", "MPI_WEIGHTS_EMPTY")


def macro(name: str, constant: Constant) -> str:
    if constant.c_type != "int":
        return f"#define {name} (({constant.c_type.replace('*', ' *', 1)}){constant.value})"
    return f"#define {name} {constant.value if constant.value >= 0 else f'({constant.value})'}"


def core_constants(table: Table) -> str:
    lines = ["#ifndef WEFT_CONSTANTS_H", "#define WEFT_CONSTANTS_H", "", "enum {"]
    for name, c_type, value in table.constants:
        short = name.partition("_")[2]
        if c_type in ("int", "MPI_Offset"):
            lines.append(f"    WEFT_{short} = {value},")
        elif c_type in (kind.c_type for kind in HANDLES):
            lines.append(f"    WEFT_ID_{short} = {value},")
    lines += ["};", ""]
    lines += [macro("WEFT" + c.name[3:], c) for c in table.constants if c.name in CORE_SENTINELS]
    return NOTICE + "\n".join([*lines, "", "#endif", ""])


def _types(table: Table) -> list[str]:
    handles = HANDLES + [kind for kind in KINDS.values() if kind.sort is Sort.TOOL_HANDLE]
    lines = [f"typedef struct MPI_ABI_{kind.c_type[4:]} *{kind.c_type};" for kind in handles]
    for name, prefix in ENUMS.items():
        constants = (c for c in table.constants if c.name.startswith(prefix))
        members = [f"    {c.name} = {c.value}" for c in constants]
        lines += ["", f"typedef enum {name} {{", ",\n".join(members), f"}} {name};"]
    return lines


def callback_types(table: Table) -> list[str]:
    return [f"typedef {signature(f, f.name)};" for f in table.callbacks.values()]


def prototypes(table: Table) -> list[str]:
    return [signature(f, prefix + f.name) + ";" for prefix in ("", "P") for f in table.functions]


def _conversions() -> list[str]:
    names = [kind.c_type.replace("Datatype", "Type") for kind in HANDLES]
    return [
        f"#define {prefix}{name}_{old} {prefix}{name}_{new}"
        for prefix in ("", "P")
        for name in names
        for old, new in (("c2f", "toint"), ("f2c", "fromint"))
    ]


def mpi_header(table: Table, template: str) -> str:
    enumerated = tuple(ENUMS.values())
    parts = {
        "types": _types(table),
        "callbacks": callback_types(table),
        "constants": [
            macro(c.name, c) for c in table.constants if not c.name.startswith(enumerated)
        ],
        "functions": prototypes(table),
        "conversions": _conversions(),
    }
    return Template(template).substitute({key: "\n".join(lines) for key, lines in parts.items()})
