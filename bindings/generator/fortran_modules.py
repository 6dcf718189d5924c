"""Writes mpif.h and the modules, from the templates in bindings/fortran."""

from pathlib import Path
from string import Template
from typing import Callable

from fortran_syntax import NOTICE, Dummy, f08_name, interface_body, is_in_fortran, parameters
from kinds import HANDLES
from table import Constant, Function, Table

HANDLE_TYPES = [kind.c_type for kind in HANDLES]

# With a large count only in a callback, the two forms cannot share a generic name.
OWN_GENERIC_NAMES = ("MPI_Op_create_c", "MPI_Register_datarep_c")


def _numbers(table: Table) -> list[Constant]:
    """A Fortran string needs no room for a final null."""
    return [
        c._replace(value=c.value - c.name.startswith("MPI_MAX_"))
        for c in table.constants
        if c.c_type == "int" and not c.name.startswith(("MPI_T_", "MPI_F_"))
    ]


def _integers(constants: list[Constant]) -> list[str]:
    """These lines suit both source forms."""
    pairs = [(f"integer {c.name}", f"parameter ({c.name} = {c.value})") for c in constants]
    return ["      " + line for pair in pairs for line in pair]


def handles(table: Table) -> list[Constant]:
    return [c for c in table.constants if c.c_type in HANDLE_TYPES]


def _predefined_callbacks(table: Table) -> dict[str, Function]:
    types = {c.name: c.c_type.removesuffix("*") for c in table.constants}
    return {name: table.callbacks[it] for name, it in types.items() if it in table.callbacks}


def _old_callbacks(table: Table) -> list[str]:
    predefined = _predefined_callbacks(table).items()
    return [f"      external {name}" for name, f in predefined if not f.large]


def _interface(name: str, bodies: list[list[str]]) -> list[str]:
    lines = ["    " + line for body in bodies for line in body]
    return [f"interface {name}".strip(), *lines, "end interface"]


def _old_interfaces(functions: list[Function]) -> list[str]:
    lines = []
    for function in (f for f in functions if not f.large):
        for name in (function.name, "P" + function.name):
            body = interface_body(function, name, False)
            if function.find("baseptr"):
                other = interface_body(function, name + "_cptr", False)
                other = ["    type(c_ptr) :: baseptr" if ":: baseptr" in x else x for x in other]
                lines += _interface(name, [body, other])
            else:
                lines += _interface("", [body])
    return lines


def _signature(function: Function) -> tuple[str, ...]:
    """All three kinds of wide integer are the same one."""
    types = (Dummy(function, p, True).type() for p in parameters(function))
    return tuple("wide" if "_KIND" in name else name for name in types)


def _generic_interfaces(functions: list[Function]) -> list[str]:
    generics: dict[str, dict[tuple[str, ...], Function]] = {}
    for f in functions:
        name = f.name if f.name in OWN_GENERIC_NAMES else "MPI_" + f.base
        generics.setdefault(name, {}).setdefault(_signature(f), f)
    lines = []
    for name, forms in generics.items():
        for prefix in ("", "P"):
            bodies = [interface_body(f, prefix + f08_name(f), True) for f in forms.values()]
            lines += _interface(prefix + name, bodies)
    return lines


def _f08_callbacks(table: Table) -> list[str]:
    kept = [f for f in table.callbacks.values() if is_in_fortran(f) and "no_f08" not in f.marks]
    lines = _interface("", [interface_body(f, f.name, True) for f in kept])
    predefined = _predefined_callbacks(table).items()
    lines += [f"procedure({f.name}) :: {name}" for name, f in predefined if f in kept]
    return ["abstract " + lines[0], *lines[1:]]


def _for_each_handle(template: str) -> str:
    """Repeats what stands between the lines "!each" and "!end" for each type of handle."""
    parts = template.replace("!end\n", "!each\n").split("!each\n")
    for place in range(1, len(parts), 2):
        parts[place] = "".join(parts[place].replace("@", name) for name in HANDLE_TYPES)
    return "".join(parts)


def declarations(table: Table, value: Callable[[Constant], int]) -> str:
    """The part of an mpif.h that comes from the table, with another ABI's values."""
    kept = ("int", *HANDLE_TYPES)
    constants = [c._replace(value=value(c)) for c in table.constants if c.c_type in kept]
    other = Table(constants, table.callbacks, table.chapters)
    lines = _integers(_numbers(other) + handles(other)) + _old_callbacks(table)
    lines += ["      integer, parameter :: MPI_ADDRESS_KIND = 8, MPI_OFFSET_KIND = 8"]
    lines += ["      double precision, external :: MPI_WTIME, MPI_WTICK"]
    return "\n".join([*lines, "      integer(8), external :: MPI_AINT_ADD, MPI_AINT_DIFF"])


def files(table: Table, folder: Path) -> dict[str, str]:
    functions = [f for f in table.functions if is_in_fortran(f)]
    typed = [
        f"type({c.c_type}), parameter :: {c.name} = {c.c_type}({c.value})" for c in handles(table)
    ]
    parts = {
        "numbers": _integers(_numbers(table)),
        "handles": _integers(handles(table)),
        "callbacks": _old_callbacks(table),
        "interfaces": _old_interfaces(functions),
        "f08_handles": typed,
        "f08_callbacks": _f08_callbacks(table),
        "f08_interfaces": _generic_interfaces([f for f in functions if "no_f08" not in f.marks]),
    }
    texts = {name: "\n".join(lines) for name, lines in parts.items()}
    texts |= {path.stem: path.read_text().rstrip() for path in folder.glob("*.part")}
    templates = {p.stem: Template(_for_each_handle(p.read_text())) for p in folder.glob("*.in")}
    return {"fortran/" + name: NOTICE + each.substitute(texts) for name, each in templates.items()}
