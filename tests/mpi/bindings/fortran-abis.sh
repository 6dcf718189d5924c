#!/bin/bash
# Fortran and C++ binaries made for other MPIs. The long cases use those MPIs' own compiler wrappers.
# shellcheck source=../../harness/common.sh
. "$SOURCE_TREE/tests/harness/common.sh"

export WEFT_MCA_port_address=127.0.0.1
sources=$SOURCE_TREE/tests/mpi/bindings
generated=$BUILD_TREE/generated
[[ -f $generated/mpich/mpif.h ]] || generated=$SOURCE_TREE/generated

FLAGS=(-w -ffree-line-length-none -fallow-argument-mismatch)
OPEN_MPI_LACKS=(-DWITHOUT_AUTOMATIC_BUFFER -DWITHOUT_MPI_4)
MPICH_4_0_LACKS=(-DWITHOUT_AUTOMATIC_BUFFER -DWITHOUT_SOME_EXTERNALS)

# passes COMMAND...: it builds a program, which has no run path to Weft.
passes() {
    succeeds "$@" -o program
    succeeds mpiexec --timeout 60 -n 2 ./program
}

# with_our_header ABI LIBRARY [FLAG]...
with_our_header() {
    local folder=$STAGE_LIB/weft-abi/$1 compile link
    read -ra compile <<<"$(mpifort --showme:command)"
    compile+=("${FLAGS[@]}" -I"$generated/$1" "${@:3}")
    link=("$folder/$2" "$folder/libmpi.so")
    succeeds cc -c -I"$generated/$1" "$sources/mixed.c"
    passes "${compile[@]}" "$sources/interfaces.F90" "${link[@]}"
    passes "${compile[@]}" "$sources/mixed.F90" mixed.o "${link[@]}"
}

test_mpif_h_with_mpichs_abi() {
    with_our_header mpich libmpifort.so.12
}

test_mpif_h_with_open_mpis_abi() {
    with_our_header openmpi libmpi_mpifh.so.40 "${OPEN_MPI_LACKS[@]}"
}

# MPICH's mpi_f08 has such interfaces, which are not BIND(C).
test_array_sections_with_mpichs_abi() {
    cat >main.f90 <<'END'
include 'mpif.h'
interface
    subroutine MPI_Bcast_f08ts(buffer, count, datatype, root, comm, error)
        type(*) :: buffer(..)
        integer :: count, datatype, root, comm
        integer, optional :: error
    end subroutine
end interface
integer :: a(4, 3), rank, error
call MPI_Init(error)
call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
a = rank
call MPI_Bcast_f08ts(a(::2, 3:1:-2), 4, MPI_INTEGER, 1, MPI_COMM_WORLD)
if (any(a(::2, ::2) /= 1) .or. sum(a) /= 4 + 8 * rank) error stop 1
call MPI_Finalize(error)
end
END
    local compile
    read -ra compile <<<"$(mpifort --showme:command)"
    passes "${compile[@]}" -I"$generated/mpich" main.f90 "$STAGE_LIB/weft-abi/mpich/libmpifort.so.12"
}

test_both_libraries_have_every_subroutine_of_mpif_h() {
    local library
    nm -DP --defined-only "$STAGE_LIB/libweft_fortran.so" | grep -oE '^p?mpi_\w+' |
        grep -v _f08_ | sort >native
    (($(wc -l <native) > 800))
    for library in mpich/libmpi{,ch}fort.so.12 \
        openmpi/libmpi_{mpifh,usempi,usempi_ignore_tkr,usempif08}.so.40; do
        nm -DP --defined-only "$STAGE_LIB/weft-abi/$library" | cut -d' ' -f1 | sort >foreign
        expect_no_output comm -23 native foreign
    done
}

test_a_call_of_the_cxx_bindings_ends_the_job() {
    cat >main.c <<'END'
void _ZN3MPI3Win4FreeEv(void);
int main(int argc, char **argv) { if (argc > 1) _ZN3MPI3Win4FreeEv(); }
END
    passes cc main.c -Wl,--no-as-needed "$STAGE_LIB"/weft-abi/openmpi/libmpi{_cxx,}.so.40
    fails mpiexec ./program call
    expect_contains "$err" "uses the C++ bindings"
}

need_modules_of() {
    need "mpifort.$1"
    printf 'use mpi_f08\nend\n' >probe.f90
    "mpifort.$1" probe.f90 || skip "the Fortran modules of $1 are not installed"
}

# with_their_modules MPI [FLAG]...
with_their_modules() {
    local interface compile=("mpifort.$1" "${FLAGS[@]}" "${@:2}")
    need_modules_of "$1"
    succeeds "mpicc.$1" -c "$sources/mixed.c"
    for interface in HEADER MODULE F08; do
        passes "${compile[@]}" "-D$interface" "$sources/interfaces.F90"
        passes "${compile[@]}" "-D$interface" "$sources/mixed.F90" mixed.o
    done
    passes "${compile[@]}" -DF08 -fno-pie -no-pie "$sources/interfaces.F90"
}

long_test_with_mpichs_modules() {
    with_their_modules mpich "${MPICH_4_0_LACKS[@]}"
}

long_test_with_open_mpis_modules() {
    with_their_modules openmpi "${OPEN_MPI_LACKS[@]}"
}

# compare_constants MPI EXCEPTIONS: the other MPI's own mpif.h is the judge of our numbers.
compare_constants() {
    need_modules_of "$1"
    printf "include 'mpif.h'\nend\n" >empty.f90
    local parameters='s/.*symbol: .(mpi_\w+).*/\1/p; s/^ *value: (-?[0-9]+).*/=\1/p'
    values() {
        "$@" -fsyntax-only -fdump-fortran-original empty.f90 | sed -nE "$parameters" |
            awk '/^=/ && name ~ /^mpi/ { print name, substr($0, 2) } { name = $0 }' | sort
    }
    values "mpifort.$1" >theirs
    values gfortran -I"$generated/$1" >ours
    join theirs ours | grep -vE "version |$2" >both
    (($(wc -l <both) > 200))
    # shellcheck disable=SC2016 # awk's variables
    expect_no_output awk '$2 != $3' both
}

long_test_against_mpichs_mpif_h() {
    compare_constants mpich integer16 # which is null in some builds of it
}

long_test_against_open_mpis_mpif_h() {
    compare_constants openmpi 'real2|complex4|integer16'
}

long_test_a_cxx_program_of_open_mpi() {
    need mpicxx.openmpi
    cat >main.cc <<'END'
#include <mpi.h>
int main()
{
    int size;
    MPI_Init(nullptr, nullptr);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    return MPI_Finalize() + (size != 2);
}
END
    mpicxx.openmpi -E main.cc >/dev/null || skip "the header of openmpi is not installed"
    passes mpicxx.openmpi main.cc
    sed -i 's/MPI_Comm_size.*/size = MPI::COMM_WORLD.Get_size();/' main.cc
    succeeds mpicxx.openmpi main.cc
    expect_status 126 mpiexec ./a.out
    expect_contains "$err" COMM_WORLD
}

run_cases
