#!/bin/bash
# An ordinary user installs Weft from a release tarball and from a clone, and runs a job.
# shellcheck source=../../harness/common.sh
source "$SOURCE_TREE/tests/harness/common.sh"

PATH=${PATH#"$STAGE_BIN":}
unset PKG_CONFIG_PATH
export CFLAGS=-O0 # this tests the packaging, and so need not wait for the optimizer

test_tarball() {
    succeeds make -C "$BUILD_TREE" dist-gzip
    tar -xf "$BUILD_TREE"/weft-*.tar.gz
    as_ordinary_user succeeds bash -ec "cd weft-*
        ./configure --prefix=$HOME/prefix PYTHON=false
        make -j $(nproc)
        make install
        cp examples/pi.c .."
    rm -r weft-*
    as_ordinary_user succeeds prefix/bin/mpicc pi.c -o pi
    as_ordinary_user succeeds prefix/bin/mpiexec -n 4 ./pi
    expect_contains "$out" 3.14159
}

test_clone() {
    need git
    [[ -e $SOURCE_TREE/.git ]] || skip "the source tree is no git checkout"
    git clone --quiet "file://$SOURCE_TREE" clone
    as_ordinary_user succeeds clone/quickstart
    expect_contains "$out" 3.14159
}

run_cases
