#!/bin/bash
# Applications from Debian's packages, which were built for other MPIs. Each runs on two ranks, both
# directly and behind env.
# shellcheck source=../../harness/common.sh
. "$SOURCE_TREE/tests/harness/common.sh"

export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1

# need_file FILE PACKAGE
need_file() {
    [[ -e $1 ]] || skip "Debian's package $2 is not installed"
}

# Its equations have the solution 1, 2, 3, 4, 5.
test_mumps() {
    local wrapper solution
    need_file /usr/lib/mumps/dsimpletest mumps-test
    for wrapper in "" env; do
        succeeds mpiexec --timeout 100 -n 2 $wrapper /usr/lib/mumps/dsimpletest \
            </usr/lib/mumps/input_simpletest_real
        expect_contains "$(tr -s ' ' <<<"$out")" "#MPI = 2"
        read -ra solution <<<"${out##*Solution is}"
        expect_equal "$(printf '%.9f ' "${solution[@]}")" "$(printf '%.9f ' 1 2 3 4 5)"
    done
}

test_scalapack_built_for_either_mpi() {
    local mpi wrapper folders=(/usr/lib/*/scalapack)
    need_file "${folders[0]}/mpich-tests/xdlu" scalapack-mpi-test
    # Its process grids have 4 ranks, which become 2.
    sed -E '/values of P/s/^[0-9 ]+/1 2 1 2/; /values of Q/s/^[0-9 ]+/1 1 2 1/' \
        /usr/share/scalapack/LU.dat >LU.dat
    for mpi in mpich openmpi; do
        for wrapper in "" env; do
            succeeds mpiexec --timeout 100 -n 2 $wrapper "${folders[0]}/$mpi-tests/xdlu"
            expect_contains "$out" " 0 tests completed and failed" " 0 tests skipped" \
                "240 tests completed and passed"
        done
    done
}

# The energy is what Open MPI 4.1 gives.
test_quantum_espresso() {
    local wrapper
    need_file /usr/bin/pw.x quantum-espresso
    need_file /usr/share/espresso/pseudo/Si.pz-vbc.UPF quantum-espresso-data
    cat >silicon.in <<'END'
&control pseudo_dir = '/usr/share/espresso/pseudo' /
&system ibrav = 2, celldm(1) = 10.2, nat = 2, ntyp = 1, ecutwfc = 16 /
&electrons conv_thr = 1d-10 /
ATOMIC_SPECIES
Si 28.086 Si.pz-vbc.UPF
ATOMIC_POSITIONS alat
Si 0 0 0
Si 0.25 0.25 0.25
K_POINTS automatic
2 2 2 1 1 1
END
    for wrapper in "" env; do
        succeeds mpiexec --timeout 100 -n 2 $wrapper /usr/bin/pw.x -in silicon.in
        expect_contains "$(tr -s ' ' <<<"$out")" "running on 2 processor" "! total energy = -15.826764"
    done
}

run_cases
