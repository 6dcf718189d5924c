"""How a wrapper describes its call to an observer: the fields of a weft_seen_call."""

from c_arguments import Argument
from c_conditions import culprits, own_condition
from kinds import Sort
from table import Function, Parameter


def _envelope(function: Function, side: str) -> list[str]:
    """The peer and the tag of the message that goes out or comes in."""
    peer, tag = ("dest", "sendtag") if side == "in" else ("source", "recvtag")
    if function.find("target_rank"):
        return [".peer = target_rank_"]
    if not function.find(peer):
        return []
    return [f".peer = {peer}_", f".tag = {tag if function.find(tag) else 'tag'}_"]


def _contents(function: Function, buffer: Parameter) -> list[str]:
    count, *middle, datatype = buffer.related[: 2 if buffer.kind.name == "data" else None]
    counts, types = function.find(count), function.find(datatype)
    assert types
    fields = [f".type{'s' if types.is_array else ''} = {datatype}_"]
    if not counts or not counts.is_array:
        partitions = "partitions * " if function.find("partitions") else ""
        return [*fields, f".count = {partitions}{count}"]
    if buffer.kind.name == "data":
        return [*fields, f".count = weft_integer_at({count}_, comm_->rank)"]
    fields += [f".blocks = {Argument(function, counts).length(counts)}", f".counts = {count}_"]
    return fields + [f".displacements = {name}_" for name in middle]


def _buffer(function: Function, side: str) -> list[str]:
    envelope = _envelope(function, side)
    for p in function.parameters:
        if p.kind.name in ("data", "blocks") and p.direction in (side, "inout"):
            fields = [f".address = {p.name}_", *_contents(function, p), *envelope]
            fill = f"seen.{side} = (weft_seen_buffer){{{', '.join(fields)}}};"
            condition = own_condition(function, p)
            lines = [f"if ({condition}) {fill}" if condition else fill]
            if "in_place" in p.marks:
                note = f"seen.{side}.address = {p.name}_;"
                lines.append(f"else if ({p.name}_ == WEFT_IN_PLACE) {note}")
            return lines
    is_probe = "probe" in function.row.lower()
    return [f"seen.{side}{field};" for field in envelope] if is_probe else []


def _requests(function: Function) -> list[str]:
    for p in function.parameters:
        if p.kind.name == "request" and p.is_array:
            return [f".requests = {p.name}_", f".request_count = {p.length}"]
        if p.kind.name == "request":
            fields = [f".requests = &{p.name}_", ".request_count = 1"]
            form = "PERSISTENT" if function.base.endswith("_init") else "NONBLOCKING"
            return fields + ([f".form = WEFT_{form}"] if p.direction == "out" else [])
    return []


def description(function: Function) -> list[str]:
    """Statements that fill the variable `seen`, which starts as zero."""
    fields = _requests(function)
    fields += [f'.collective = "MPI_{function.row}"'] if "collective" in function.marks else []
    fields += [f".object = OBJECT({p.name}_)" for p in culprits(function) if p.name != "request"]
    for p in function.parameters:
        if p.name in ("root", "op") and p.direction == "in":
            fields.append(f".{p.name} = {p.name}_")
        elif p.kind.name == "status" and p.direction == "out" and not p.is_array:
            fields.append(f".status = &{p.name}_")
        elif p.kind.sort is Sort.HANDLE and p.direction == "out" and not p.is_array:
            fields += [f".made = &{p.name}_"] if p.kind.name != "request" else []
    lines = [f"seen{field};" for field in fields]
    return lines + _buffer(function, "in") + _buffer(function, "out")
