"""Writes the C functions that Fortran calls. Each converts its arguments and calls the C binding.

A function with choice buffers has a second one for mpi_f08, which gets their descriptors."""

from dataclasses import dataclass, field, replace

from c_arguments import described_by
from c_conditions import culprits
from c_syntax import NOTICE, by_pointer, c_type
from c_wrappers import private_wrapper
from fortran_syntax import f08_name, has_choice, has_ierror, is_text, parameters, result
from kinds import Sort
from table import Function, Parameter

SENTINELS = {"weight": "weights_of", "status": "status_of", "error": "codes_of"}
OWN_KINDS = ("state", "attribute", "old_state", "old_attribute")


class Dialect:
    """How an ABI's Fortran calls the library. This is our own; foreign_fortran.py has others."""

    has_descriptors = True  # mpi_f08 passes them for choice buffers, and has large counts
    is_bind_c = True  # they are the standard's, and not gfortran's own
    callee_prefix = "P"

    def f08_symbols(self, function: Function) -> list[str]:
        return [f"{prefix}{f08_name(function).lower()}_" for prefix in ("", "p")]


@dataclass
class Conversion:
    argument: str
    before: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)


def _c_parameter(function: Function, parameter: Parameter) -> str:
    kind = parameter.kind
    if kind.sort is Sort.HANDLE:
        base = "int"
    else:
        base = "char" if is_text(parameter) else c_type(function, parameter)
    return f"{base} *{parameter.name}"


def _head(function: Function, name: str, buffer_type: str = "void") -> str:
    """The lengths of the strings follow all the other arguments."""
    listed = [
        f"{buffer_type} *{p.name}" if p.kind.sort is Sort.BUFFER else _c_parameter(function, p)
        for p in parameters(function)
    ]
    listed += ["int *ierror"] if has_ierror(function) else []
    listed += [f"text_length {p.name}_length" for p in parameters(function) if is_text(p)]
    return f"{result(function) or 'void'} {name}({', '.join(listed) or 'void'})"


def _definition(head: str, lines: list[str]) -> list[str]:
    return [head, "{", *("    " + line for line in lines), "}"]


def _failure(function: Function, error: str) -> str:
    kind, handle = function.marks.get("raises", "none"), "0"
    for p in culprits(function):
        kind, handle = p.kind.object, "*" + p.name
    return f'fail_thunk({error}, "{function.name}", WEFT_KIND_{kind.upper()}, {handle})'


class Converter:
    """Turns a Fortran argument into the C binding's. The variable for `x` is `x_`."""

    def __init__(self, function: Function, parameter: Parameter, f08: bool) -> None:
        self.function, self.parameter, self.f08 = function, parameter, f08
        self.name, self.ours, self.kind = parameter.name, parameter.name + "_", parameter.kind
        self.found = "!error && *flag" if function.find("flag") else "!error"

    def convert(self) -> Conversion:
        p, kind, name = self.parameter, self.kind, self.name
        if "c_only" in p.marks:
            return Conversion("0")
        if is_text(p):
            return self.text_input() if p.direction == "in" else self.text_output()
        if kind.sort is Sort.HANDLE:
            return self.handles() if p.is_array else self.handle()
        if kind.sort is Sort.BUFFER:
            return Conversion(f"buffer_of({name})")
        if kind.name == "detached":
            return self.detached()
        if kind.name == "index":
            count = "*outcount" if p.is_array else "1"
            return Conversion(name, [f"{'*outcount' if p.is_array else '*index'} = MPI_UNDEFINED;"],
                              [f"count_from_one({name}, {count});"])
        if kind.name in SENTINELS and (p.is_array or kind.sort is Sort.STATUS):
            return Conversion(f"{SENTINELS[kind.name]}({name})")
        if p.direction == "inout" and name in (each.length for each in self.function.parameters):
            return self.text_length()
        if kind.name == "keyval" and p.direction == "in":
            return Conversion(f"keyval_of(*{name})")
        if kind.name == "range":
            return Conversion(f"(int(*)[3]){name}")
        by_value = kind.sort in (Sort.INT, Sort.WIDE, Sort.FLAG) and not p.is_array
        return Conversion(("*" if by_value and not by_pointer(p) else "") + name)

    def where_read(self, value: str) -> str:
        """Where MPI ignores an array, it may be too short to convert."""
        if self.parameter.condition == "root":
            return f"is_rank(*root, *comm) ? {value} : NULL"
        if self.name == "sendtypes":
            return f"buffer_of(sendbuf) != MPI_IN_PLACE ? {value} : NULL"
        return value

    def handle(self) -> Conversion:
        c_name, kind = self.kind.c_type, "WEFT_KIND_" + self.kind.object.upper()
        value = f"({c_name})handle_of({kind}, *{self.name})"
        if "no_lock" in self.function.marks:
            direct = f"is_pooled(*{self.name}) ? 0 : direct_handle({kind}, *{self.name})"
            return Conversion(f"({c_name})({direct})")
        if not by_pointer(self.parameter):
            return Conversion(value)
        start = "0" if self.parameter.direction == "out" else value
        back = [f"give_handle({kind}, {self.name}, (abi_handle){self.ours});"]
        after = [] if self.parameter.direction == "in" else back
        return Conversion("&" + self.ours, [f"{c_name} {self.ours} = {start};"], after)

    def handles(self) -> Conversion:
        length, direction = self.parameter.length, self.parameter.direction
        length = "*" + length if self.function.find(length) else f"count_of_{length}(*comm)"
        given = "NULL" if direction == "out" else self.name
        kind = "WEFT_KIND_" + self.kind.object.upper()
        value = f"handles_of(&space, {kind}, {given}, {length})"
        before = [f"{self.kind.c_type} *{self.ours} = {self.where_read(value)};"]
        back = f"give_handles({kind}, {self.name}, {self.ours}, {length});"
        return Conversion(self.ours, before, [] if direction == "in" else [back])

    def detached(self) -> Conversion:
        """The older bindings' argument is any variable, and cannot take an address."""
        give = f"if (!error) give_buffer({self.name}, {self.ours});"
        after = give if self.f08 else f"(void){self.name};"
        return Conversion("&" + self.ours, [f"void *{self.ours} = NULL;"], [after])

    def text_input(self) -> Conversion:
        start = f"&space, {self.name}, {self.name}_length"
        if self.kind.name == "string_lists":
            c_name, value = "char ***", f"argument_lists_of({start}, *count)"
        elif self.kind.name == "strings" and self.parameter.length:
            c_name, value = "char **", f"strings_of({start}, *{self.parameter.length})"
        elif self.kind.name == "strings":
            c_name, value = "char **", f"arguments_of({start}, 1)"
        else:
            is_verbatim = self.function.row.endswith(("_set_name", "_error_string"))
            c_name, value = "char *", f"{'string' if is_verbatim else 'word'}_of({start})"
        return Conversion(self.ours, [f"{c_name}{self.ours} = {self.where_read(value)};"])

    def text_output(self) -> Conversion:
        length, wanted = self.parameter.length.removesuffix("+1"), self.found
        room = f"room_for(*{length})" if self.function.find(length) else "MPI_" + length
        before = [f"int {self.name}_room = {room};"]
        before.append(f"char *{self.ours} = text_buffer(&space, {self.name}_room);")
        if length == self.parameter.length and self.function.find(length):
            wanted += f" && {self.name}_room > 1"  # or else the call only asks for the length
        after = f"if ({wanted}) give_text({self.name}, {self.name}_length, {self.ours});"
        return Conversion(self.ours, before, [after])

    def text_length(self) -> Conversion:
        """C's counts the final null."""
        before = f"int {self.ours} = *{self.name} > 0 ? room_for(*{self.name}) : *{self.name};"
        after = f"if ({self.found}) *{self.name} = {self.ours} - 1;"
        return Conversion("&" + self.ours, [before], [after])


def _own_wrapper(function: Function) -> list[str]:
    """Callbacks and attributes differ by language, so the C binding cannot serve."""
    kinds = {p.kind.name for p in function.parameters} & set(OWN_KINDS)
    if not kinds and not any(p.kind.sort is Sort.CALLBACK for p in function.parameters):
        return []
    marks = dict(function.marks)
    if kinds:
        prefix = "old_fortran_" if kinds.pop().startswith("old_") else "fortran_"
        marks["core"] = prefix + function.core.removeprefix("weft_")
    own = replace(function, marks=marks, trampolines="fortran")
    return private_wrapper(own, "own_" + function.name)


def _thunk(function: Function, name: str, f08: bool, dialect: Dialect) -> list[str]:
    kept = [p for p in function.parameters if p.name != "varargs"]
    conversions = [Converter(function, p, f08).convert() for p in kept]
    callee = ("own_" if _own_wrapper(function) else dialect.callee_prefix) + function.name
    call = f"{callee}({', '.join(each.argument for each in conversions)})"
    if not has_ierror(function):
        statement = f"return {call};" if result(function) else f"{call};"
        return _definition(_head(function, name), [statement])
    before = [line for each in conversions for line in each.before]
    after = [line for each in conversions for line in each.after]
    if any("&space" in line for line in before):
        before.insert(0, "START_SPACE(space);")
        call = f"space.is_exhausted ? {_failure(function, 'WEFT_ERR_NO_MEM')} : {call}"
        after.append("scratch_free(&space.scratch);")
    lines = ["NOTE_CALLER();", *before, f"int error = {call};", *after, "end_thunk(ierror, error);"]
    return _definition(_head(function, name), lines)


def _blocks(function: Function, buffer: Parameter) -> tuple[list[str], dict[str, str]]:
    """As _section, for a buffer that may hold more than one message, or is packed into."""
    name = buffer.name
    stage = f"stage_section(&sections, {name}, {str(buffer.direction != 'in').lower()})"
    relations = described_by(function, buffer)
    types = function.find(relations[-1]) if relations else None
    if not types or types.is_array or function.find("op"):
        return [f"void *{name}_ = {stage};"], {name: name + "_"}
    lines = [f"int {types.name}_ = *{types.name};"]
    replaced = {name: name + "_", types.name: f"&{types.name}_"}
    count = buffer.related[0]
    unit = "*" + count if buffer.kind.name == "data" else "1"
    arguments = f'&sections, "{name}", {name}, {unit}, &{types.name}_'
    lines.append(f"bool {name}_fits = describe_blocks({arguments});")
    lines.append(f"void *{name}_ = {name}_fits ? {name}->base_addr : {stage};")
    if buffer.kind.name == "data":
        lines.append(f"__auto_type {count}_ = {name}_fits ? 1 : *{count};")
        replaced[count] = f"&{count}_"
    return lines, replaced


def _section(function: Function, buffer: Parameter) -> tuple[list[str], dict[str, str]]:
    """What makes a section fit for the call, and the arguments that it replaces."""
    start = f'&sections, "{buffer.name}", {buffer.name}'
    is_one_message = function.row == "Bcast" or not (
        "collective" in function.marks or function.row == "Reduce_local"
    )
    if buffer.kind.name == "memory":
        return [f"refuse_section({start});"], {}
    if buffer.kind.name == "buffer" and not buffer.length:  # only its address counts
        return [], {}
    if buffer.kind.name != "data" or not is_one_message:
        return _blocks(function, buffer)
    count, datatype = buffer.related[:2]
    counts = function.find(count)
    if not counts:
        return [f"check_single_item({start}, *{datatype});"], {}
    partitions = "*partitions" if function.find("partitions") else "1"
    lines = [f"{c_type(function, counts)} {count}_ = *{count};", f"int {datatype}_ = *{datatype};"]
    describe = f"describe_section({start}, {partitions}, {count}_, &{datatype}_)"
    lines.append(f"if ({describe}) {count}_ = 1;")
    return lines, {count: f"&{count}_", datatype: f"&{datatype}_"}


def _call(function: Function, callee: str, replaced: dict[str, str]) -> str:
    listed = parameters(function)
    names = [*(p.name for p in listed), "ierror"]
    names += [p.name + "_length" for p in listed if is_text(p)]
    return f"{callee}({', '.join(replaced.get(name, name) for name in names)});"


def _buffers(function: Function) -> list[Parameter]:
    return [p for p in parameters(function) if p.kind.sort is Sort.BUFFER]


def _with_sections(function: Function, plain: str, given: dict[str, str]) -> list[str]:
    """A body whose buffers are the standard's descriptors. `given` replaces other arguments."""
    buffers = _buffers(function)
    given = given | {p.name: p.name + "->base_addr" for p in buffers}
    contiguous = " && ".join(f"is_contiguous({p.name})" for p in buffers)
    lines = [f"if (WEFT_LIKELY({contiguous})) {{", "    " + _call(function, plain, given)]
    lines += ["    return;", "}", "section_list sections = {0};"]
    replaced = given | {"ierror": "&error"}
    for buffer in buffers:
        preparation, changes = _section(function, buffer)
        lines += preparation
        replaced |= changes
    request = "error ? NULL : request" if function.find("request") else "NULL"
    lines += [f"int error = sections.error ? {_failure(function, 'sections.error')} : 0;"]
    lines += ["if (!error) " + _call(function, plain, replaced)]
    return lines + [f"end_sections(&sections, {request});", "end_thunk(ierror, error);"]


def _bind_c_thunks(function: Function, plain: str) -> list[str]:
    """BIND(C) passes descriptors for strings too."""
    name, listed, buffers = f08_name(function), parameters(function), _buffers(function)
    declared = [
        f"CFI_cdesc_t *{p.name}" if p in buffers or is_text(p) else _c_parameter(function, p)
        for p in listed
    ]
    signature = f"({', '.join(declared)}, int *ierror)"
    texts = {p.name: p.name + "->base_addr" for p in listed if is_text(p)}
    texts |= {text + "_length": text + "->elem_len" for text in texts}

    profiler = name.lower() + "_"
    native = {p.name: f"native_descriptor({p.name}, &(gfortran_array){{0}})" for p in buffers}
    divert = f"if (WEFT_UNLIKELY({profiler})) {_call(function, profiler, texts | native)}"
    forward = f"else P{name}({', '.join(p.name for p in listed)}, ierror);"
    body = _with_sections(function, plain, texts)
    return [
        *_definition(f"OUT_OF_LINE void P{name}{signature}", body),
        f"WEAK {_head(function, profiler)};",
        *_definition(f"WEAK void {name}{signature}", [divert, forward]),
    ]


def _gfortran_thunk(function: Function, plain: str, name: str) -> list[str]:
    """It gets gfortran's own descriptors, and converts them first."""
    lines = []
    for buffer in (p.name for p in _buffers(function)):
        lines.append(f"descriptor_space {buffer}_space;")
        lines.append(f"{buffer} = standard_descriptor((void *){buffer}, &{buffer}_space);")
    head = "static " + _head(function, name, "CFI_cdesc_t")
    return _definition(head, lines + _with_sections(function, plain, {}))


def alias(symbol: str, target: str) -> str:
    return f"ALIAS({symbol}, {target});"


def _thunks(function: Function, dialect: Dialect) -> list[str]:
    """One thunk serves all three interfaces, unless an argument is passed differently."""
    plain = f"p{function.name.lower()}_"
    for_f08 = f08_name(function).lower()
    lines = _own_wrapper(function)
    if not (function.large and function.find("buffer_addr")):
        head, *body = _thunk(function, plain, False, dialect)
        lines += [("static " if function.large else "") + "OUT_OF_LINE " + head, *body]
    if not function.large:
        lines.append(alias(plain[1:], plain))
    if not function.large and function.find("baseptr"):
        lines += [alias(name + "cptr_", plain) for name in (plain, plain[1:])]

    if "no_f08" in function.marks:
        return lines
    if function.find("buffer_addr"):
        head, *body = _thunk(function, for_f08, True, dialect)
        lines += ["static " + head, *body]
    elif not (has_choice(function) and dialect.has_descriptors):
        for_f08 = plain
    elif dialect.is_bind_c:
        return lines + _bind_c_thunks(function, plain)
    else:
        lines += _gfortran_thunk(function, plain, for_f08)
    return lines + [alias(symbol, for_f08) for symbol in dialect.f08_symbols(function)]


def thunks(functions: list[Function], dialect: Dialect) -> str:
    lines = [f'#include "{name}.h"' for name in ("own", "sections", "thunk")]
    for function in (f for f in functions if dialect.has_descriptors or not f.large):
        lines += ["", *_thunks(function, dialect)]
    return NOTICE + "\n".join(lines) + "\n"
