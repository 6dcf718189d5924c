"""How the table's functions are declared in C, for programs and in the core."""

from kinds import KINDS, Sort
from table import Function, Parameter

NOTICE = "/* Written by bindings/generator from the table in bindings/api. */\n"


def c_type(function: Function, parameter: Parameter) -> str:
    """The type of the value, or of an array's elements."""
    return function.large and parameter.kind.large_type or parameter.kind.c_type


def by_pointer(parameter: Parameter) -> bool:
    return parameter.direction != "in" or "reference" in parameter.marks


def _const(parameter: Parameter) -> str:
    return "const " if parameter.direction == "in" and parameter.kind.name != "memory" else ""


def declaration(function: Function, parameter: Parameter) -> str:
    name, kind, base = parameter.name, parameter.kind, c_type(function, parameter)
    if kind.name == "varargs":
        return base
    if kind.name == "range":
        return f"int {name}[][3]"
    if kind.sort is Sort.VERBATIM:
        return f"{base}**{name}" if by_pointer(parameter) else f"{base}{name}[]"
    if kind.sort in (Sort.POINTER, Sort.CALLBACK):
        return f"{base} *{name}"
    # With brackets, compilers warn of sentinels such as MPI_UNWEIGHTED as too short an array.
    if kind.sort in (Sort.BUFFER, Sort.STRING, Sort.STATUS) or kind.name == "weight":
        return f"{_const(parameter)}{base} *{name}"
    if parameter.is_array:
        return f"{_const(parameter)}{base} {name}[]"
    return f"{base} {'*' if by_pointer(parameter) else ''}{name}"


def result_type(function: Function) -> str:
    return KINDS[function.marks.get("returns", "int")].c_type


def signature(function: Function, name: str) -> str:
    parameters = ", ".join(declaration(function, p) for p in function.parameters)
    return f"{result_type(function)} {name}({parameters or 'void'})"


def core_type(parameter: Parameter) -> str:
    """The core's type for one value of the parameter's kind."""
    kind = parameter.kind
    if kind.sort in (Sort.HANDLE, Sort.TOOL_HANDLE):
        return f"struct weft_{kind.object} *"
    if kind.sort is Sort.CALLBACK:
        return f"weft_{kind.object}_closure " if kind.object else "weft_any_function *"
    if kind.sort is Sort.FLAG and not parameter.is_array:
        return "bool "
    return {Sort.WIDE: "int64_t ", Sort.STATUS: "weft_status "}.get(kind.sort, "int ")


def _core_declaration(function: Function, parameter: Parameter) -> str:
    name, sort, is_input = parameter.name, parameter.kind.sort, parameter.direction == "in"
    if sort is Sort.STRING and not is_input:
        return f"weft_text {name}"
    if sort is Sort.POINTER and not is_input and parameter.kind.name != "pointer":
        return f"void **{name}"
    if sort in (Sort.BUFFER, Sort.POINTER, Sort.STRING, Sort.VERBATIM):
        return declaration(function, parameter)
    if parameter.kind.name == "error" and parameter.is_array:
        return f"weft_codes *{name}"
    base = core_type(parameter).removeprefix("struct ")
    if not is_input and "freed" not in parameter.marks:
        return f"{base}*{name}"
    if parameter.is_array and sort is Sort.WIDE:
        return f"weft_integers {name}"
    if parameter.is_array and sort is Sort.HANDLE:
        return f"{base}const *{name}"
    return f"const {base}*{name}" if parameter.is_array or sort is Sort.STATUS else base + name


def core_parameters(function: Function) -> list[Parameter]:
    """A collective's request, and its hints, are not among them."""
    dropped = {"blocking": 0, "nonblocking": 1, "persistent": 2}[function.form]
    kept = function.all_parameters[: len(function.all_parameters) - dropped]
    return [p for p in kept if p.kind.name != "varargs"]


def core_prototype(function: Function) -> str:
    parameters = [_core_declaration(function, p) for p in core_parameters(function)]
    parameters += ["weft_call *call"] if "collective" in function.marks else []
    parameters += ["bool large"] if "sized" in function.marks else []
    return f"{result_type(function)} {function.core}({', '.join(parameters) or 'void'});"
