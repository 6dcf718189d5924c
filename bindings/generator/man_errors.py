"""The error classes on a man page. Those of the arguments are read from the wrappers' checks."""

import re

from c_arguments import Argument
from c_conditions import culprits
from table import Function

HANDLE_CLASSES = {"datatype": "TYPE", "message": "REQUEST"}
HANDLE_FAULT = ("", "is no valid handle")
# A check's class, unless it takes one as an argument, and what it finds.
FAULTS = {
    "check_any_tag": ("TAG", "is neither MPI_ANY_TAG nor from 0 to MPI_TAG_UB"),
    "check_array": ("ARG", "is NULL"),
    "check_blocks": ("BUFFER", "is NULL or MPI_IN_PLACE where it must hold data"),
    "check_committed": ("TYPE", "has not been committed"),
    "check_data": ("BUFFER", "is NULL or MPI_IN_PLACE where it must hold data"),
    "check_dest": ("RANK", "is no rank of the communicator"),
    "check_function": ("ARG", "is NULL"),
    "check_handle": HANDLE_FAULT,
    "check_handle_or_null": HANDLE_FAULT,
    "check_member": ("RANK", "is no rank of the communicator"),
    "check_own_root": ("ROOT", "is no rank of the communicator"),
    "check_pointer": ("", "is NULL"),
    "check_root": ("ROOT", "is no rank of the communicator"),
    "check_sign": ("", "is negative"),
    "check_signs": ("", "has a negative element"),
    "check_source": ("RANK", "is no rank of the communicator"),
    "check_space": ("BUFFER", "is NULL"),
    "check_status": ("ARG", "is NULL or MPI_STATUS_IGNORE"),
    "check_string": ("", "is NULL or too long"),
    "check_tag": ("TAG", "is not from 0 to MPI_TAG_UB"),
    "decode_block_types": ("TYPE", "holds an invalid or uncommitted datatype"),
    "decode_handles": ("", "holds an invalid handle"),
}
HANDLER_OWNERS = {
    "comm": "the communicator",
    "errhandler": "`errhandler` itself",
    "file": "the file",
    "request": "the request's communicator, window or file",
    "session": "the session",
    "win": "the window",
}


def argument_faults(functions: list[Function]) -> dict[str, list[str]]:
    """For each error class, without its prefix, sentences on the arguments that give it."""
    found: dict[tuple[str, str], dict[str, None]] = {}
    for function in (f for f in functions if "returns" not in f.marks):
        for parameter in function.parameters:
            checks = "\n".join(Argument(function, parameter).passage().checks)
            for check, rest in re.findall(r"CHECK\((\w+)\((.*)", checks):
                if check not in FAULTS:
                    continue
                error, fault = FAULTS[check]
                handle = parameter.kind.object
                error = error or "".join(re.findall(r"WEFT_ERR_(\w+)", rest))
                error = error or HANDLE_CLASSES.get(handle, handle.upper())
                error = "INVALID" if "tool" in function.marks else error
                found.setdefault((error, fault), {})[f"`{parameter.name}`"] = None
    sentences: dict[str, list[str]] = {}
    for (error, fault), names in found.items():
        sentences.setdefault(error, []).append(f"{either(list(names))} {fault}.")
    return sentences


def either(words: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def handling(functions: list[Function]) -> str:
    """Where the errors go."""
    if all("tool" in function.marks for function in functions):
        return "The result is MPI_SUCCESS or one of these codes. No error handler is called."
    owners: dict[str, None] = {}
    for function in functions:
        default = "MPI_FILE_NULL" if "raises" in function.marks else "MPI_COMM_SELF"
        owners[next((HANDLER_OWNERS[p.kind.name] for p in culprits(function)), default)] = None
    handler = f"the error handler of {either(list(owners))}".replace("the error handler of `", "`")
    return (
        f"The result is MPI_SUCCESS or an error code. An error goes first to {handler}; see"
        " MPI_Comm_set_errhandler. MPI_Error_string gives the message for a code."
    )
