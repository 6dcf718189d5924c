"""Writes the bindings from the table, or shows the core function that a row's wrapper calls."""

import argparse
import fnmatch
import re
import sys
from pathlib import Path

import c_headers
import c_wrappers
import foreign
import foreign_fortran
import fortran_modules
import fortran_thunks
import man_pages
from c_syntax import core_prototype
from fortran_syntax import is_in_fortran
from table import Chapter, Function, Table, TableError, read_table

BINDINGS = Path(__file__).resolve().parent.parent


def implemented(chapter: Chapter) -> list[Function]:
    """Those whose core function is declared in a header that the chapter uses."""
    folders = (BINDINGS / "c", BINDINGS.parent / "framework", BINDINGS.parent / "framework/include")
    declared: set[str] = set()
    for header in chapter.headers:
        found = [folder / header for folder in folders if (folder / header).exists()]
        if not found:
            raise TableError(f"{chapter.name}.api uses {header}, and there is no such header")
        declared.update(re.findall(r"\b(weft_\w+)[(,;]", found[0].read_text()))
    return [f for f in chapter.functions if f.core in declared or f.converts_handle]


def outputs(table: Table) -> dict[str, str]:
    files = {
        "include/weft/constants.h": c_headers.core_constants(table),
        "include/mpi.h": c_headers.mpi_header(table, (BINDINGS / "c/mpi.h.in").read_text()),
    }
    files |= man_pages.files(table, BINDINGS / "man")
    in_fortran: list[Function] = []
    for chapter in table.chapters:
        functions = implemented(chapter)
        files[f"c/{chapter.name}.c"] = c_wrappers.wrappers(chapter, functions)
        in_fortran += filter(is_in_fortran, functions)
    files["fortran/thunks.c"] = fortran_thunks.thunks(in_fortran, fortran_thunks.Dialect())
    for abi in (foreign.Abi(table, BINDINGS / "compat" / name) for name in foreign.ABIS):
        files |= abi.files() | foreign_fortran.files(abi, in_fortran)
    return files | fortran_modules.files(table, BINDINGS / "fortran")


def write(table: Table, folder: Path) -> None:
    """Leaves a file alone if its text is right, so that make has less to do."""
    for name, text in outputs(table).items():
        path = folder / name
        if not path.exists() or path.read_text() != text:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)


def show_prototypes(table: Table, patterns: list[str]) -> None:
    for pattern in patterns:
        found = dict.fromkeys(
            core_prototype(function)
            for chapter in table.chapters
            for function in chapter.functions
            if pattern == chapter.name or fnmatch.fnmatch(function.name, "MPI_" + pattern)
        )
        if not found:
            raise TableError(f'no row or chapter is called "{pattern}"')
        print("\n".join(found))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--into", type=Path, metavar="FOLDER", help="where to write the bindings")
    action.add_argument("--core", nargs="+", metavar="ROW", help="a row, a pattern or a chapter")
    options = parser.parse_args()
    try:
        table = read_table(BINDINGS / "api")
        if options.into:
            write(table, options.into)
        else:
            show_prototypes(table, [name.removeprefix("MPI_") for name in options.core])
    except TableError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
