"""The kinds of parameter. A kind implies the C types, the argument check and the Fortran type."""

from dataclasses import dataclass
from enum import Enum, auto


class Sort(Enum):
    """Kinds of one sort are passed to the core in the same way."""

    INT = auto()
    WIDE = auto()  # 64 bits in the core
    FLAG = auto()
    HANDLE = auto()
    TOOL_HANDLE = auto()
    BUFFER = auto()  # a choice buffer in Fortran
    POINTER = auto()
    STRING = auto()
    STATUS = auto()
    CALLBACK = auto()
    VERBATIM = auto()  # the core takes the C argument as it is


@dataclass(frozen=True)
class Kind:
    name: str
    sort: Sort
    c_type: str
    large_type: str = ""  # in the _c form, if that differs
    negative: str = ""  # the error class of a negative value, if that is wrong
    family: str = ""  # the named values that an ABI may number otherwise
    object: str = ""  # of a handle, as in weft_comm


def _enumerated(names: str) -> list[Kind]:
    return [Kind(name, Sort.INT, "int", family=name) for name in names.split()]


def _handle(name: str, c_type: str, core: str = "") -> Kind:
    return Kind(name, Sort.HANDLE, c_type, object=core or name)


_ALL = [
    Kind("int", Sort.INT, "int"),
    Kind("level", Sort.INT, "int"),
    Kind("contents", Sort.INT, "int"),  # a datatype constructor's arguments
    Kind("weight", Sort.INT, "int"),
    Kind("length", Sort.INT, "int", negative="ARG"),
    Kind("number", Sort.INT, "int", negative="COUNT"),
    *(Kind(name, Sort.INT, "int", family="rank") for name in ("rank", "dest", "source", "member")),
    *(Kind(name, Sort.INT, "int", family="tag") for name in ("tag", "any_tag")),
    *(Kind(name, Sort.INT, "int", family="defined") for name in ("defined", "index")),
    *_enumerated("amode assert bind combiner comparison darg distribution error keyval lock_type"),
    *_enumerated("order scope split_type thread_level topology typeclass var_class verbosity"),
    *_enumerated("whence"),
    Kind("safety", Sort.INT, "MPI_T_cb_safety", family="safety"),
    Kind("ordering", Sort.INT, "MPI_T_source_order", family="ordering"),
    Kind("count", Sort.WIDE, "int", "MPI_Count", negative="COUNT"),
    Kind("size", Sort.WIDE, "int", "MPI_Count", negative="ARG"),
    Kind("integer", Sort.WIDE, "int", "MPI_Count"),
    Kind("displacement", Sort.WIDE, "int", "MPI_Aint"),
    Kind("span", Sort.WIDE, "MPI_Aint", "MPI_Count"),
    Kind("large", Sort.WIDE, "MPI_Count"),
    Kind("large_count", Sort.WIDE, "MPI_Count", negative="COUNT"),
    Kind("aint", Sort.WIDE, "MPI_Aint"),
    Kind("offset", Sort.WIDE, "MPI_Offset"),
    Kind("view_offset", Sort.WIDE, "MPI_Offset", family="view_offset"),
    Kind("flag", Sort.FLAG, "int"),
    *(_handle(name, "MPI_" + name.title()) for name in ("comm", "datatype", "errhandler", "file")),
    *(_handle(name, "MPI_" + name.title()) for name in ("group", "info", "message", "op")),
    *(_handle(name, "MPI_" + name.title()) for name in ("request", "session", "win")),
    _handle("committed", "MPI_Datatype", "datatype"),
    Kind("t_enum", Sort.TOOL_HANDLE, "MPI_T_enum", object="t_enum"),
    Kind("cvar", Sort.TOOL_HANDLE, "MPI_T_cvar_handle", object="t_cvar"),
    Kind("pvar", Sort.TOOL_HANDLE, "MPI_T_pvar_handle", object="t_pvar"),
    Kind("pvar_session", Sort.TOOL_HANDLE, "MPI_T_pvar_session", object="t_session"),
    Kind("registration", Sort.TOOL_HANDLE, "MPI_T_event_registration", object="t_registration"),
    Kind("instance", Sort.TOOL_HANDLE, "MPI_T_event_instance", object="t_instance"),
    *(Kind(name, Sort.BUFFER, "void") for name in ("data", "blocks", "buffer", "memory")),
    *(Kind(name, Sort.POINTER, "void") for name in ("pointer", "address", "state", "old_state")),
    *(Kind(name, Sort.POINTER, "void") for name in ("attribute", "old_attribute", "detached")),
    *(Kind(name, Sort.STRING, "char") for name in ("string", "key", "value")),
    Kind("status", Sort.STATUS, "MPI_Status"),
    Kind("strings", Sort.VERBATIM, "char *"),
    Kind("string_lists", Sort.VERBATIM, "char **"),
    Kind("range", Sort.VERBATIM, "int"),
    Kind("varargs", Sort.VERBATIM, "..."),
    Kind("seconds", Sort.VERBATIM, "double"),
    Kind("nothing", Sort.VERBATIM, "void"),
]

KINDS = {kind.name: kind for kind in _ALL}
HANDLES = [kind for kind in _ALL if kind.sort is Sort.HANDLE and kind.name == kind.object]
