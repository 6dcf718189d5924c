#!/bin/bash
# Weft builds without a warning, and works: with clang, with no optional library, and for aarch64.
# shellcheck source=../../harness/variant.sh
source "$SOURCE_TREE/tests/harness/variant.sh"

sample=(tests/mpi/messages/modes tests/mpi/collectives/random tests/mpi/datatypes/operators
    tests/mpi/windows/accesses tests/mpi/files/views)

test_clang() {
    need clang
    configure_variant clang CC=clang CFLAGS=-O2
    check_variant "${sample[@]}"
}

test_no_optional_library() {
    configure_variant bare --without-{hwloc,libfabric,ucx,pmix,libdw,check} \
        --disable-{fortran,compat} CFLAGS=-O1
    check_variant "${sample[@]}"
}

# Debian's packages: gcc-aarch64-linux-gnu, qemu-user, libltdl-dev:arm64 and check:arm64.
test_aarch64() {
    need aarch64-linux-gnu-gcc qemu-aarch64
    export PKG_CONFIG_PATH='' PKG_CONFIG_LIBDIR=/usr/lib/aarch64-linux-gnu/pkgconfig
    pkg-config --exists check || skip "Check is not installed for aarch64"
    configure_variant aarch64 --host=aarch64-linux-gnu --disable-fortran
    local program alone=(tests/unit/values tests/unit/coll/plans tests/mpi/datatypes/{operators,random})
    make_variant
    make_variant "${alone[@]}"
    for program in "${alone[@]}"; do
        # shellcheck disable=SC2046 # the arguments of its "// run:" line, if any
        succeeds env -u LONG WEFT_MCA_component_path="$variant/components/.libs" qemu-aarch64 \
            "$variant/$program" $(sed -n 's,^// run: .* -- ,,p' "$SOURCE_TREE/$program.c")
    done
}

run_cases
