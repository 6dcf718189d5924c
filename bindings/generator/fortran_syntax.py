"""How the table's functions are named and declared in Fortran."""

import textwrap

from c_syntax import c_type
from kinds import KINDS, Sort
from table import Function, Parameter

NOTICE = "! Written by bindings/generator from the table in bindings/api.\n"
INTEGERS = {
    "int": "integer",
    "MPI_Aint": "integer(MPI_ADDRESS_KIND)",
    "MPI_Count": "integer(MPI_COUNT_KIND)",
    "MPI_Offset": "integer(MPI_OFFSET_KIND)",
    "double": "double precision",
}
# Sentinels stand for these, or the library leaves them alone.
WITHOUT_INTENT = ("status", "weight")


def is_in_fortran(function: Function) -> bool:
    return not {"c_only", "tool"} & set(function.marks) and not function.row.startswith("T_")


def parameters(function: Function) -> list[Parameter]:
    return [p for p in function.parameters if "c_only" not in p.marks and p.name != "varargs"]


def has_choice(function: Function) -> bool:
    return any(p.kind.sort is Sort.BUFFER for p in function.parameters)


def has_ierror(function: Function) -> bool:
    return "returns" not in function.marks


def result(function: Function) -> str:
    """The C type of a Fortran function's result; empty for a subroutine."""
    kind = function.marks.get("returns", "int")
    return "" if kind in ("int", "nothing") else KINDS[kind].c_type


def is_text(parameter: Parameter) -> bool:
    return parameter.kind.c_type.startswith("char")


def f08_name(function: Function) -> str:
    """The standard's specific name."""
    return function.name + ("_f08ts" if has_choice(function) else "_f08")


def is_asynchronous(function: Function, parameter: Parameter) -> bool:
    starts = any(p.kind.name == "request" and p.direction == "out" for p in function.parameters)
    lasts = parameter.kind.sort is Sort.BUFFER or parameter.is_array
    return "async" in parameter.marks or (starts and lasts)


class Dummy:
    """A dummy argument, in mpi_f08 or else in the module mpi."""

    def __init__(self, function: Function, parameter: Parameter, f08: bool) -> None:
        self.function, self.parameter, self.f08 = function, parameter, f08
        self.name, self.kind = parameter.name, parameter.kind
        self.is_choice = self.kind.sort is Sort.BUFFER or (self.kind.name == "detached" and not f08)

    def pointer_type(self) -> str:
        if self.kind.name == "pointer":
            return "type(c_ptr), value" if "callback" in self.function.marks else "logical"
        if self.kind.name in ("address", "detached") and self.f08:
            return "type(c_ptr)"
        return INTEGERS["int" if self.kind.name.startswith("old_") else "MPI_Aint"]

    def type(self) -> str:
        sort, in_c = self.kind.sort, c_type(self.function, self.parameter)
        if self.is_choice:
            return "type(*)"
        if is_text(self.parameter):
            return "character(len=*)"
        if sort in (Sort.HANDLE, Sort.STATUS):
            return f"type({in_c})" if self.f08 else "integer"
        if sort is Sort.CALLBACK:
            return f"procedure({in_c})" if self.f08 else "external"
        if sort is Sort.POINTER:
            return self.pointer_type()
        return "logical" if sort is Sort.FLAG else INTEGERS[in_c]

    def shape(self) -> str:
        if self.is_choice:
            return "(..)" if self.f08 else "(*)"
        bounds = {"range": ["3"], "string_lists": ["count"]}.get(self.kind.name, [])
        bounds += ["MPI_STATUS_SIZE"] if self.kind.sort is Sort.STATUS and not self.f08 else []
        bounds += ["*"] if self.parameter.is_array or self.kind.name == "strings" else []
        return f"({', '.join(bounds)})" if bounds else ""

    def attributes(self) -> list[str]:
        if "callback" in self.function.marks or self.kind.sort is Sort.CALLBACK:
            return []
        direction = self.parameter.direction
        is_plain = self.f08 and not self.is_choice and self.kind.name not in WITHOUT_INTENT
        is_plain = is_plain and not (self.parameter.is_array and self.kind.name == "error")
        # What MPI_Get_address and MPI_Win_create get may be written later.
        is_input = direction == "in" and not (self.is_choice and self.kind.name != "data")
        words = [f"intent({direction})"] if is_plain or is_input else []
        if is_asynchronous(self.function, self.parameter):
            words += ["asynchronous"] if self.f08 else []
            # Without it, gfortran assumes that no later call can reach the buffer.
            words += ["target"] if self.is_choice else []
        return words

    def declaration(self) -> list[str]:
        lines = [f"{', '.join([self.type(), *self.attributes()])} :: {self.name}{self.shape()}"]
        if self.is_choice and not self.f08:  # To gfortran and flang, the other's is a comment.
            lines += [f"!GCC$ ATTRIBUTES NO_ARG_CHECK :: {self.name}"]
            lines += [f"!DIR$ IGNORE_TKR {self.name}"]
        return lines


def interface_body(function: Function, name: str, f08: bool) -> list[str]:
    """A choice buffer's descriptor must go straight to C: gfortran copies some sections, such as
    p(:)%x, on their way to a procedure that is not BIND(C)."""
    dummies = [Dummy(function, p, f08) for p in parameters(function)]
    names = [dummy.name for dummy in dummies]
    lines = [line for dummy in dummies for line in dummy.declaration()]
    if has_ierror(function):
        is_optional = f08 and "callback" not in function.marks
        names.append("ierror")
        lines.append(f"integer{', optional, intent(out)' if is_optional else ''} :: ierror")
    sort = "function" if result(function) else "subroutine"
    lines += [f"{INTEGERS[result(function)]} :: {name}"] if result(function) else []
    head = f"{sort} {name}({', '.join(names)})"
    head += f' bind(C, name="{name}")' if f08 and has_choice(function) else ""
    lines = [" &\n        ".join(textwrap.wrap(head, 90)), "import", *lines]
    return [lines[0], *("    " + line for line in lines[1:]), f"end {sort}"]
