"""Writes the Fortran library of another MPI's ABI: the thunks under that MPI's names, the symbols
of its modules as gfortran compiles them, and an mpif.h for the tests."""

import re
import zlib
from string import Template

import fortran_modules
from c_syntax import NOTICE
from foreign import FAMILIES, Abi
from fortran_syntax import has_choice
from fortran_thunks import Dialect, alias, thunks
from kinds import HANDLES
from table import Constant, Function

HANDLE_NAMES = [kind.object for kind in HANDLES]

# The bytes of each type, by the name that it has in the specific procedures of MPI_Sizeof.
SIZES = {f"int{8 * size}": size for size in (1, 2, 4, 8)}
SIZES |= {f"real{8 * size}": size for size in (4, 8, 16)}
SIZES |= {f"complex{8 * size}": 2 * size for size in (4, 8, 16)}
UNSIZED = {"character": 1, "logical": 4}
# MPICH's module mpi has names of its own, which differ between versions.
MPICH_SIZES = {"ch": 1, "i": 4, "l": 4, "r": 4, "d": 8, "cx": 8}
MPICH_SIZES |= {"ch1": 1, "l4": 4, "r4": 4, "r8": 8, "cx8": 8, "cx16": 16}
MPICH_SIZES |= {f"i{size}": size for size in (1, 2, 4, 8)}


def _derived_types(module: str) -> list[str]:
    lines = []
    for name in [*HANDLE_NAMES, "status"]:
        value = zlib.crc32(f"{module}_{name}".encode())  # SAME_TYPE_AS compares these
        c_type = "MPI_Status" if name == "status" else "int"
        lines.append(f"DERIVED_TYPE({module}, Mpi_{name}, {c_type}, {value % 10**8})")
    return lines


class Foreign(Dialect):
    type_modules: tuple[str, ...] = ()  # those that define the derived types

    def __init__(self, abi: Abi) -> None:
        self.abi = abi

    def value(self, constant: Constant) -> int:
        row = self.abi.rows.get(constant.name, {"value": str(constant.value)})
        if row["value"].startswith("MPI_"):  # another constant stands in for it
            return self.value(next(c for c in self.abi.table.constants if c.name == row["value"]))
        return (int(row.get("fortran") or row["value"], 0) + 2**31) % 2**32 - 2**31

    def procedures(self) -> dict[str, str]:
        """The symbol of each procedure that the table has no row for, and our function for it."""
        raise NotImplementedError

    def handle_symbols(self, name: str) -> list[str]:
        """The variables that hold a predefined handle of mpi_f08."""
        raise NotImplementedError

    def modules(self) -> str:
        lines = ["/* An alias must be in the same file as its target. */"]
        lines += ['#include "predefined.c"', '#include "modules.h"', ""]
        lines += [f"SIZEOF({size})" for size in sorted(set(SIZES.values()))]
        lines += [alias(symbol, target) for symbol, target in self.procedures().items()]
        lines += [line for module in self.type_modules for line in _derived_types(module)]
        for constant in fortran_modules.handles(self.abi.table):
            names = self.handle_symbols(constant.name.lower())
            lines += [f"const int {name} = {self.value(constant)};" for name in names]
        return NOTICE + "\n".join(lines) + "\n"

    def files(self, functions: list[Function]) -> dict[str, str]:
        name, table = self.abi.folder.name, self.abi.table
        declarations = fortran_modules.declarations(table, self.value)
        header = Template((self.abi.folder / "mpif.h.in").read_text())
        return {
            f"{name}/thunks.c": thunks(functions, self),
            f"{name}/modules.c": self.modules(),
            f"{name}/mpif.h": header.substitute(declarations=declarations),
        }


class OpenMpi(Foreign):
    """With gfortran, its mpi_f08 passes a choice buffer's address, and has no large counts."""

    has_descriptors = False
    type_modules = ("mpi_f08_types", "mpi_types")  # up to version 4, and from 5

    def f08_symbols(self, function: Function) -> list[str]:
        return [f"{prefix}{function.name.lower()}_f08_" for prefix in ("", "p")]

    def handle_symbols(self, name: str) -> list[str]:
        return ["__mpi_f08_types_MOD_" + name, "ompi_f08_" + name.removesuffix("_t")]

    def procedures(self) -> dict[str, str]:
        found = {}
        for module in self.type_modules:
            for name in HANDLE_NAMES:
                found[f"__{module}_MOD_ompi_{name}_op_eq"] = "equal"
                found[f"__{module}_MOD_ompi_{name}_op_ne"] = "unequal"
        ranks = ["scalar", *(f"r{rank}" for rank in range(1, 16))]
        for prefix in ("mpi", "pmpi"):
            for name, size in (SIZES | UNSIZED).items():
                found |= {f"{prefix}_sizeof_{name}_{rank}_": f"sizeof_{size}" for rank in ranks}
            found[f"{prefix}_f_sync_reg_f08_"] = "weft_sync_reg"
            for name in ("status_f2f08", "status_f082f"):
                found[f"{prefix}_{name}_f08_"] = f"pmpi_{name}_"
        return found


class Mpich(Foreign):
    """Its mpi_f08 passes gfortran's own descriptors."""

    is_bind_c = False
    callee_prefix = ""  # As in MPICH, a profiler of the C functions also sees Fortran's calls.
    type_modules = ("mpi_f08_types", "mpi_constants")

    def value(self, constant: Constant) -> int:
        is_keyval = re.fullmatch(f"MPI_(?!KEYVAL_INVALID)({FAMILIES['keyval']})", constant.name)
        return super().value(constant) + bool(is_keyval)

    def f08_symbols(self, function: Function) -> list[str]:
        suffix = "_f08ts" if has_choice(function) else "_f08"
        names = [function.name[4:] + suffix]
        names += [function.base + suffix + "_large"] if function.large else []  # in MPICH 4.0
        return [f"{prefix}_{name.lower()}_" for name in names for prefix in ("mpi", "pmpir")]

    def handle_symbols(self, name: str) -> list[str]:
        return ["__mpi_f08_compile_constants_MOD_" + name]

    def procedures(self) -> dict[str, str]:
        found, f08 = {}, "__mpi_f08_types_MOD_mpi_"
        for name in HANDLE_NAMES:
            for word, target in (("eq", "equal"), ("neq", "unequal")):
                found[f"__mpi_constants_MOD_{name}{word}"] = target
                for form in (word, f"f08_{word}_f", f"f_{word}_f08"):
                    found[f"{f08}{name}_{form}"] = target
        for name, size in (SIZES | UNSIZED).items():
            found[f"{f08}sizeof_{'x' * (name in SIZES)}{name}"] = f"sizeof_{size}"
        for name, size in MPICH_SIZES.items():
            for vector in ("", "v"):
                found[f"__mpi_sizeofs_MOD_mpi_sizeof_{name}{vector}"] = f"sizeof_{size}"
        for name in ("status_f2f08", "status_f082f"):
            found[f08 + name] = found[f"__mpi_f08_types_MOD_pmpi_{name}"] = f"pmpi_{name}_"
        return found | {f"{p}_f_sync_reg_f08ts_": "weft_sync_reg" for p in ("mpi", "pmpir")}


def files(abi: Abi, functions: list[Function]) -> dict[str, str]:
    return {"mpich": Mpich, "openmpi": OpenMpi}[abi.folder.name](abi).files(functions)
