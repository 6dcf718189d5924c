#!/bin/bash
# The three Fortran interfaces, through mpifort.
# shellcheck source=../tools/common.sh
. "$SOURCE_TREE/tests/tools/common.sh"

export WEFT_MCA_port_address=127.0.0.1

# passes COMPILER SOURCE [FLAG]...
passes() {
    succeeds "$1" -ffree-line-length-none -o program "$SOURCE_TREE/tests/bindings/$2" "${@:3}"
    succeeds mpiexec --timeout 60 -n 2 ./program
}

test_mpi_f08() {
    passes mpifort interfaces.F90 -DF08
}

test_the_module_mpi() {
    passes mpif90 interfaces.F90 -DMODULE
}

test_mpif_h() {
    passes mpif77 interfaces.F90
}

test_array_sections() {
    passes mpifort sections.F90 -O1
}

test_a_profiler_sees_mpi_f08() {
    passes mpifort profiler.F90
}

test_fixed_form_shares_handles_and_attributes_with_c() {
    cat >main.f <<'END'
      program main
      implicit none
      include 'mpif.h'
      integer comm, keyval, error
      call mpi_init(error)
      call mpi_comm_dup(mpi_comm_world, comm, error)
      call mpi_keyval_create(mpi_dup_fn, mpi_null_delete_fn, keyval,
     &                       0, error)
      call mpi_attr_put(comm, keyval, 42, error)
      call show(comm, keyval)
      call mpi_finalize(error)
      end
END
    cat >show.c <<'END'
#include <mpi.h>
#include <stdio.h>
void show_(MPI_Fint *comm, int *keyval)
{
    int *value, found;
    MPI_Comm copy;
    MPI_Comm_dup(MPI_Comm_f2c(*comm), &copy);
    MPI_Comm_get_attr(copy, *keyval, &value, &found);
    printf("%d\n", *value);
}
END
    succeeds mpicc -c show.c
    succeeds mpifort -std=f2008 -Wall -Werror main.f show.o
    expect_equal "$err" ""
    succeeds mpiexec --timeout 60 -n 1 ./a.out
    expect_equal "$out" 42
}

test_the_modules_refuse_a_wrong_call() {
    printf 'use mpi\ncall MPI_Barrier(MPI_COMM_WORLD)\nend\n' >old.f90
    fails mpifort -c old.f90
    expect_contains "$err" ierror
    printf 'use mpi_f08\ncall MPI_Barrier(MPI_INTEGER)\nend\n' >new.f90
    fails mpifort -c new.f90
    expect_contains "$err" mpi_barrier
}

test_every_procedure_of_the_modules_is_in_the_library() {
    local sources=$BUILD_TREE/generated/fortran
    [[ -f $sources/mpi.f90 ]] || sources=$SOURCE_TREE/generated/fortran
    sed -nE 's/^ *(subroutine|function) (P?MPI_\w+).*/\2/p' "$sources"/mpi{,_f08}.f90 |
        sed -E '/_function(_c)?$/d; /_f08ts$/!s/.*/\L&_/' | sort -u >declared
    (($(wc -l <declared) > 2000))
    nm -DP --defined-only "$STAGE_LIB/libweft_fortran.so" | cut -d' ' -f1 | sort >defined
    expect_equal "$(comm -23 declared defined)" ""
}

run_cases
