"""Writes the C wrappers. Each decodes and checks, calls one core function, and raises any error.

What they use is in bindings/c, and they name nothing that is particular to one ABI."""

import re
from collections.abc import Iterable

from c_arguments import NEIGHBOR_LENGTHS, Argument, Passage
from c_conditions import checking_order, condition_of, culprits, own_condition
from c_observation import description
from c_syntax import NOTICE, core_parameters, signature
from kinds import KINDS, Sort
from table import Chapter, Function, Parameter

# A core function whose prototype differs from its row's must not compile.
MISMATCHES = "conversion implicit-function-declaration incompatible-pointer-types int-conversion"
FREQUENT_CHAPTERS = ("collectives", "messages", "partitioned", "requests", "windows")
# Buffers with a block of one length for each rank, of which the other buffer is one.
GATHERED = (("Allgather", "recvbuf"), ("Gather", "recvbuf"), ("Scatter", "sendbuf"))


def _own_block(function: Function, buffer: Parameter) -> str:
    """Where the buffer holds this rank's own data, as an address, a count and a type."""
    count, *places, datatype = (name + "_" for name in buffer.related)
    address = buffer.name + "_"
    if buffer.kind.name == "data" and function.row != "Reduce_scatter":
        count = buffer.related[0]
        if (function.row, buffer.name) in GATHERED:
            address = f"block_at({address}, comm_->rank, {count}, {datatype})"
        return f"{address}, {count}, {datatype}"
    count = f"weft_integer_at({count}, comm_->rank)"
    unit = datatype
    if function.row == "Alltoallw":
        datatype, unit = f"{datatype}[comm_->rank]", "WEFT_TYPE(BYTE)"
    for place in places:
        address = f"block_at({address}, weft_integer_at({place}, comm_->rank), 1, {unit})"
    return f"{address}, {count}, {datatype}"


def _alias_check(function: Function) -> list[str]:
    buffers = [p for p in function.parameters if p.kind.name in ("data", "blocks")]
    if len(buffers) != 2 or not (function.row == "Reduce_local" or "collective" in function.marks):
        return []
    names = f'NAMED("{buffers[0].name} and {buffers[1].name}")'

    def check(sides: Iterable[str]) -> list[str]:
        return [f"CHECK(check_distinct({names}, {', '.join(sides)}));"]

    lines = []
    plain = all(p.kind.name == "data" for p in buffers)
    if plain:
        lines = check(f"{p.name}_, {p.related[0]}, {p.related[1]}_" for p in buffers)
    if function.row in dict(GATHERED) or not (plain or function.row.startswith("Neighbor_")):
        lines += _guarded("!comm_->local", check(_own_block(function, p) for p in buffers))
    used = [own_condition(function, p) for p in buffers]
    return _guarded(" && ".join(filter(None, used)), lines)


def _guarded(condition: str, lines: list[str]) -> list[str]:
    if not condition or not lines:
        return lines
    return [f"if ({condition}) {{", *_indented(lines), "}"]


def _indented(lines: list[str]) -> list[str]:
    return ["    " + line for line in lines]


def _checks(function: Function, passages: dict[str, Passage]) -> list[str]:
    lines = [] if {"anytime", "tool"} & set(function.marks) else ["CHECK(check_active(SPEAK));"]
    for parameter in checking_order(function):
        lines += _guarded(condition_of(function, parameter), passages[parameter.name].checks)
        if parameter.name == "comm" and function.row.startswith("Neighbor_"):
            lengths = ", ".join("&" + name for name in NEIGHBOR_LENGTHS)
            lines.append(f"int {', '.join(NEIGHBOR_LENGTHS)};")
            lines.append(f"CHECK(count_neighbors(comm_, {lengths}));")
    return lines + _alias_check(function)


def _shared_failure(function: Function, checks: list[str]) -> list[str]:
    """Sends a check that fails to the core, which fails the call on the other ranks too."""
    if "fails" not in function.marks:
        return checks
    handle = function.parameters[0].name + "_"
    last = max(n for n, line in enumerate(checks) if re.search(rf"CHECK.*\b{handle}\b", line))
    fail = f"weft_fail_{function.marks['fails']}, {handle}"
    later = [line.replace("CHECK(", f"CHECK_FOR_ALL({fail}, ") for line in checks[last + 1:]]
    return checks[: last + 1] + later


def _core_call(function: Function, passages: dict[str, Passage]) -> list[str]:
    arguments = [passages[p.name].argument for p in core_parameters(function)]
    arguments += [str(function.large).lower()] if "sized" in function.marks else []
    if function.form == "blocking":
        arguments += ["NULL"] if "collective" in function.marks else []
        return [f"error = {function.core}({', '.join(arguments)});"]
    return [
        f"weft_call call = {{.persistent = {str(function.form == 'persistent').lower()}}};",
        f"error = {function.core}({', '.join(arguments)}, &call);",
        "request_ = call.request;",
    ]


def _observed(function: Function, call: list[str]) -> list[str]:
    before = ["start_seeing(&seen);", *description(function), "CHECK(observer->before(&seen));"]
    return [
        "const weft_observer *observer = weft_call_observer;",
        "weft_seen_call seen;",
        *_guarded("WEFT_UNLIKELY(observer)", before),
        *call,
        "if (WEFT_UNLIKELY(observer)) error = observer->after(&seen, error);",
    ]


def _ending(function: Function) -> str:
    if "tool" in function.marks:
        return "return end_tool_call(error);"
    culprit, kind = "NULL", function.marks.get("raises", "none")
    for p in culprits(function):
        culprit, kind = f"OBJECT({p.name}_)", p.kind.object
    return f'return end_call(error, "{function.name}", {culprit}, WEFT_KIND_{kind.upper()});'


def _needs_scratch(function: Function) -> bool:
    return any(
        p.is_array
        and (p.kind.sort in (Sort.HANDLE, Sort.STATUS) or (p.kind.family and p.direction == "in"))
        for p in function.parameters
    )


def _body(function: Function, quick: bool) -> list[str]:
    """A quick body says nothing when a check fails, and leaves the call to the careful one."""
    passages = {p.name: Argument(function, p).passage() for p in function.all_parameters}
    lines = ["int error;", *(line for p in passages.values() for line in p.variables)]
    lines += ["START_SCRATCH(scratch);"] if _needs_scratch(function) else []
    lines += [] if quick else ["weft_t_enter();" if "tool" in function.marks else "weft_enter();"]
    lines += _shared_failure(function, _checks(function, passages))
    call = _core_call(function, passages)
    lines += call if quick or "tool" in function.marks else _observed(function, call)
    lines += [line for p in passages.values() for line in p.results]
    lines += ["done:"] if not quick and any("CHECK" in line for line in lines) else []
    lines += ["scratch_free(&scratch);"] if _needs_scratch(function) else []
    text = "\n".join([*lines, _ending(function)])
    text = re.sub(r'NAMED\(("[^"]*")\)', "NULL" if quick else r"\1", text)
    text = text.replace("SPEAK", str(not quick).lower())
    return (text.replace("CHECK(", "QUICK_CHECK(") if quick else text).split("\n")


def _definition(head: str, lines: list[str]) -> list[str]:
    return [head, "{", *_indented(lines), "}", ""]


def _value_function(function: Function) -> list[str]:
    """It returns no error code, so it checks nothing."""
    result, parameters = KINDS[function.marks["returns"]], core_parameters(function)
    arguments = ", ".join(p.name for p in parameters)
    if result.sort is Sort.HANDLE:
        value = f"({result.c_type})abi_from_int(WEFT_KIND_{result.object.upper()}, {arguments})"
    elif parameters and parameters[0].kind.sort is Sort.HANDLE:
        kind = parameters[0].kind.object.upper()
        value = f"abi_to_int(WEFT_KIND_{kind}, (abi_handle){arguments})"
    else:
        value = f"{function.core}({arguments})"
    return [f"return {value};"]


def _lock_free_body(function: Function) -> list[str]:
    """Only a predefined communicator can be looked up without the lock."""
    others = [p.name for p in function.parameters[1:]]
    comm = "is_predefined ? abi_object(WEFT_KIND_COMM, (abi_handle)comm) : NULL"
    return [
        "bool is_predefined = comm == MPI_COMM_WORLD || comm == MPI_COMM_SELF;",
        f"return {function.core}({', '.join([comm, *others])});",
    ]


def _is_frequent(chapter: Chapter, function: Function) -> bool:
    if function.large or function.form != "blocking" or function.row.endswith("_init"):
        return "hot" in function.marks
    return chapter.name in FREQUENT_CHAPTERS


def private_wrapper(function: Function, name: str) -> list[str]:
    """For another language's binding, which has its own trampolines or core function."""
    body = [f'NOTE_CALL("{function.name}");', *_body(function, False)]
    return _definition("static " + signature(function, name), body)


def _wrapper(chapter: Chapter, function: Function) -> list[str]:
    rare = "" if _is_frequent(chapter, function) else "RARE "
    head = (rare or "FREQUENT ") + signature(function, "P" + function.name)
    note = f'NOTE_CALL("{function.name}");'
    if "returns" in function.marks:
        lines = _definition(head, _value_function(function))
    elif "no_lock" in function.marks:
        lines = _definition(head, _lock_free_body(function))
    elif "hot" in function.marks and not _needs_scratch(function) and not function.large:
        careful = "careful_" + function.base.lower()
        arguments = ", ".join(p.name for p in function.parameters)
        lines = _definition("CAREFUL " + signature(function, careful), _body(function, False))
        entry = [note, "if (WEFT_LIKELY(!weft_call_observer) && weft_try_enter()) {"]
        entry += [*_indented(_body(function, True)), "retry:"]
        entry += ["    weft_leave_biased();", "}", f"return {careful}({arguments});"]
        lines += _definition(head, entry)
    else:
        lines = _definition(head, [note, *_body(function, False)])
    alias = f'__attribute__((weak, alias("P{function.name}")))'
    return [*lines, f"{rare}{signature(function, function.name)} {alias};", ""]


def wrappers(chapter: Chapter, functions: list[Function]) -> str:
    lines = [f'#include "{header}"' for header in ("wrapper.h", *chapter.headers)] + [""]
    lines += [f'#pragma GCC diagnostic error "-W{name}"' for name in MISMATCHES.split()] + [""]
    lines += [line for function in functions for line in _wrapper(chapter, function)]
    return NOTICE + "\n".join(lines)
