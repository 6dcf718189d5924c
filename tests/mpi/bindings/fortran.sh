#!/bin/bash
# The three Fortran interfaces, through mpifort.
# shellcheck source=../../harness/common.sh
. "$SOURCE_TREE/tests/harness/common.sh"

export WEFT_MCA_port_address=127.0.0.1

flags=(-ffree-line-length-none)

# passes COMPILER SOURCE [FLAG]...
passes() {
    succeeds "$1" "${flags[@]}" -o program "$SOURCE_TREE/tests/mpi/bindings/$2" "${@:3}"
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

use_flang() {
    [[ -d $(mpifort --showme:incdirs)/weft/flang ]] || skip "Weft was built without flang"
    [[ $BUILD_CC != *-fsanitize* ]] || skip "flang cannot link a sanitizer"
    export WEFT_FC=$BUILD_FLANG
    flags=()
}

test_flang_with_mpi_f08() {
    use_flang
    passes mpifort interfaces.F90 -DF08
    passes mpifort sections.F90
}

# flang 19 cannot compile a procedure with an assumed-rank argument, so this profiler is in C.
test_a_profiler_gets_flangs_own_descriptor() {
    use_flang
    cat >profiler.c <<'END'
#include <stdio.h>
void PMPI_Bcast_f08ts(void *, int *, int *, int *, int *, int *);
void mpi_bcast_f08ts_(void *buffer, int *count, int *type, int *root, int *comm, int *error)
{
    puts("seen");
    PMPI_Bcast_f08ts(buffer, count, type, root, comm, error);
}
END
    cat >main.f90 <<'END'
use mpi_f08
integer :: a(3), rank
call MPI_Init()
call MPI_Comm_rank(MPI_COMM_WORLD, rank)
a = rank
call MPI_Bcast(a(::2), 2, MPI_INTEGER, 1, MPI_COMM_WORLD)
if (any(a /= [1, rank, 1])) error stop 1
call MPI_Finalize()
end
END
    succeeds cc -c profiler.c
    succeeds mpifort main.f90 profiler.o
    succeeds mpiexec --timeout 60 -n 2 ./a.out
    expect_equal "$out" $'seen\nseen'
}

test_flang_with_the_module_mpi() {
    use_flang
    passes mpif90 interfaces.F90 -DMODULE
}

test_flang_with_mpif_h_and_plugins() {
    use_flang
    test_plugins_share_the_sentinels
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

INTEGER_OPTIONS=(-fdefault-integer-8 -finteger-4-integer-8)
REAL_OPTIONS=(-fdefault-real-{8,16} -freal-4-real-8 -freal-8-real-{4,16})

test_mpifort_refuses_other_default_kinds() {
    local option
    printf 'use mpi\nend\n' >main.f90
    for option in "${INTEGER_OPTIONS[@]}" "${REAL_OPTIONS[@]}"; do
        fails mpifort -c "$option" -fdefault-double-8 main.f90
        expect_contains "$err" "$option is not supported"
    done
    succeeds mpifort -c -fdefault-real-8 -fno-default-real-8 -fdefault-double-8 main.f90
}

test_the_compiler_alone_refuses_other_default_kinds() {
    local interface option compile
    read -ra compile <<<"$(mpif77 --showme:command) $(mpif77 --showme:compile) -fsyntax-only"
    for interface in "use mpi" "use mpi_f08" "use mpi_f08, only: MPI_Barrier"; do
        printf '%s\nend\n' "$interface" >main.f90
        succeeds "${compile[@]}" -Wall -Wextra -Werror main.f90
        for option in "${INTEGER_OPTIONS[@]}"; do
            fails "${compile[@]}" "$option" main.f90
            expect_contains "$err" "must be of KIND = 8"
        done
    done
    printf "include 'mpif.h'\ninteger kind, abs\nend\n" >main.f90
    succeeds "${compile[@]}" main.f90
    for option in "${INTEGER_OPTIONS[@]}" "${REAL_OPTIONS[@]}"; do
        fails "${compile[@]}" "$option" main.f90
        expect_contains "$err" weft_needs_usual_default_kinds
    done
}

# As Python loads extension modules. One of them hides all its symbols but one.
test_plugins_share_the_sentinels() {
    cat >host.c <<'END'
#include <dlfcn.h>
int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        void *plugin = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
        if (!plugin || ((int (*)(int))dlsym(plugin, "work"))(i + 1 == argc))
            return i;
    }
    return 0;
}
END
    echo '{ global: work; local: *; };' >hidden.map
    succeeds cc -o host host.c -ldl
    local interface linker
    for interface in "include 'mpif.h'" "use mpi" "use mpi_f08"; do
        cat >plugin.f90 <<END
integer function work(is_last) bind(C)
  $interface
  integer, value :: is_last
  integer :: total, error, before(1)
  logical :: started
  call MPI_Initialized(started, error)
  if (.not. started) call MPI_Init(error)
  total = 21
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  before = transfer(MPI_STATUS_IGNORE, before, 1)
  call MPI_Recv(total, 1, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
  work = merge(0, 1, total == 42 .and. all(before == 0) .and. &
               all(transfer(MPI_STATUS_IGNORE, before, 1) == 0))
  if (is_last /= 0) call MPI_Finalize(error)
end function
END
        succeeds mpifort -w -fPIC -c plugin.f90
        succeeds mpifort -shared -o one.so plugin.o
        succeeds mpifort -shared -o hidden.so plugin.o -Wl,--version-script=hidden.map
        cp one.so two.so
        succeeds mpiexec --timeout 60 -n 2 ./host ./one.so ./two.so ./hidden.so
        for linker in gold lld; do
            command -v "ld.$linker" >/dev/null || continue
            succeeds mpifort -shared "-fuse-ld=$linker" -o own.so plugin.o
            cp own.so own2.so
            succeeds mpiexec --timeout 60 -n 2 ./host ./own.so ./own2.so ./one.so
            succeeds mpiexec --timeout 60 -n 2 ./host ./one.so ./own.so
        done
    done
}

test_every_procedure_of_the_modules_is_in_the_library() {
    local sources=$BUILD_TREE/generated/fortran
    [[ -f $sources/mpi.f90 ]] || sources=$SOURCE_TREE/generated/fortran
    sed -nE 's/^ *(subroutine|function) (P?MPI_\w+).*/\2/p' "$sources"/mpi{,_f08}.f90 |
        sed -E '/_function(_c)?$/d; /_f08ts$/!s/.*/\L&_/' | sort -u >declared
    (($(wc -l <declared) > 2000))
    nm -DP --defined-only "$STAGE_LIB/libweft_fortran.so" | cut -d' ' -f1 | sort >defined
    expect_no_output comm -23 declared defined
}

run_cases
