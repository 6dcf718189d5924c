# shellcheck shell=bash
# For tests that build Weft again in another way. Those builds stay in variants/ of the build tree.
# shellcheck source=common.sh
source "$SOURCE_TREE/tests/harness/common.sh"

# configure_variant NAME CONFIGURE-ARGUMENT...: sets $variant to its folder.
configure_variant() {
    [[ ! -f $SOURCE_TREE/config.status ]] || skip "a second build needs a source tree without one"
    variant=$BUILD_TREE/variants/$1
    mkdir -p "$variant"
    [[ -f $variant/Makefile ]] ||
        succeeds env -C "$variant" "$SOURCE_TREE/configure" --prefix="$variant/prefix" "${@:2}"
}

make_variant() {
    succeeds env -u LONG make -C "$variant" -j "$(nproc)" WERROR=-Werror "$@"
}

# Builds and runs only these tests of the variant, of which none may be skipped.
check_variant() {
    make_variant
    make_variant check-prepare "$@"
    make_variant check-TESTS check_PROGRAMS= TESTS="$*"
    expect_contains "$out" "# PASS:  $#" "# SKIP:  0"
}
