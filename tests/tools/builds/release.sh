#!/bin/bash
# An ordinary user installs Weft from a release tarball and from a clone, and runs a job. So does one
# whose administrator has installed the Debian packages.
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

# The packages hold this build, so they need none of their own.
make_packages() {
    need dh chrpath
    [[ -d $scratch/deb ]] && return
    succeeds make -C "$BUILD_TREE" deb
    mv "$BUILD_TREE/deb" "$scratch"
}

test_lintian_misses_only_the_licence() {
    need lintian
    make_packages
    run lintian --no-cfg --no-override --tag-display-limit 0 "$scratch"/deb/*.changes
    expect_equal "$(grep '^E:' <<<"$out")" "$(printf 'E: %s: no-copyright-file\n' weft{,-dev,-doc})"
}

test_packages() {
    need unshare man pkg-config
    ((EUID == 0)) || skip "installing packages needs root"
    make_packages
    cp "$scratch"/deb/*.deb "$SOURCE_TREE"/{examples/pi.c,tests/tools/builds/packages} .
    succeeds unshare --mount --net bash ./packages
}

test_clone() {
    need git
    [[ -e $SOURCE_TREE/.git ]] || skip "the source tree is no git checkout"
    git clone --quiet "file://$SOURCE_TREE" clone
    as_ordinary_user succeeds clone/quickstart
    expect_contains "$out" 3.14159
}

run_cases
