"""In which order a wrapper checks its arguments, and when MPI ignores one."""

from c_arguments import communicator, users
from kinds import Sort
from table import Function, Parameter

CONDITIONS = {
    "root": "is_root({comm}, root_)",
    "leaf": "is_leaf({comm}, root_)",
    "involved": "root_ != WEFT_PROC_NULL",
    "leader": "{comm}->rank == local_leader_",
    "operand": "op_ != WEFT_OP(NO_OP)",
}


def culprits(function: Function) -> list[Parameter]:
    """The handle, if any, whose error handler gets the call's errors."""
    if "raises" in function.marks:
        return []
    for kinds in (("comm", "win", "file", "session"), ("request", "errhandler")):
        for p in function.parameters:
            if p.kind.name in kinds and p.direction != "out" and not p.is_array:
                return [] if p.kind.name == "errhandler" and p.direction == "inout" else [p]
    return []


def checking_order(function: Function) -> list[Parameter]:
    """Each comes after those that its check needs."""

    def stage(p: Parameter) -> int:
        if p in culprits(function):
            return 0
        if p.name in ("root", "local_leader") or (p.kind.name == "comm" and not p.condition):
            return 1
        if p.kind.name == "op":
            return 2
        if p.kind.sort is Sort.STATUS and p.direction == "out":
            return 8
        if p.kind.sort is Sort.BUFFER:
            return 7
        if p.length:
            return 6 if p.kind.sort is Sort.HANDLE else 5
        return 4 if p.related else 3

    return sorted(function.all_parameters, key=stage)


def own_condition(function: Function, parameter: Parameter) -> str:
    comm = communicator(function)
    terms = [CONDITIONS[parameter.condition].format(comm=comm)] if parameter.condition else []
    if "in_place" in parameter.marks:
        allowed = f"{comm}->rank == root_" if function.find("root") else "true"
        terms.append(f"!is_in_place({parameter.name}_, {comm}, {allowed})")
    return " && ".join(terms)


def condition_of(function: Function, parameter: Parameter) -> str:
    """When MPI reads the argument; empty if it always does."""
    if parameter.condition or parameter.kind.sort is Sort.BUFFER:
        return own_condition(function, parameter)
    each = [own_condition(function, user) for user in users(function, parameter)]
    if not all(each):
        return ""
    return each[0] if len(each) == 1 else " || ".join(f"({term})" for term in each)
