#!/bin/bash
# What an installation has besides programs and libraries, and the packages that quickstart asks for.
# shellcheck source=../harness/common.sh
. "$SOURCE_TREE/tests/harness/common.sh"

# The names by which links refer to a page's headings.
anchors_of() {
    sed -nE 's/^#+ //p' "$1" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-'
}

test_every_link_in_the_installed_manual_leads_somewhere() {
    local page file anchor
    expect_no_output diff -r "$SOURCE_TREE/docs" "$STAGE_DOC/docs"
    expect_no_output diff -r "$SOURCE_TREE/examples" "$STAGE_DOC/examples" --exclude=Makefile.inc \
        --exclude='.*' --exclude='*.l?' --exclude='*.o'
    for page in "$STAGE_DOC"/{README,docs/*}.md; do
        while IFS='#' read -r file anchor; do
            file=${page%/*}/${file:-${page##*/}}
            [[ -e $file ]] || fail "$page has a link to $file"
            [[ ! $anchor ]] || grep -qxF "$anchor" <(anchors_of "$file") ||
                fail "$page has a link to $file#$anchor"
        done < <(grep -oP '\]\(\K[^):]+(?=\))' "$page")
    done
}

# load_module FOLDER: in a shell that knows nothing of Weft.
load_module() {
    need modulecmd man
    PATH=${PATH#"$STAGE_BIN":}
    unset PKG_CONFIG_PATH MANPATH LOADEDMODULES _LMFILES_
    export MODULEPATH=$1
    eval "$(modulecmd bash load weft)"
}

test_the_module_file_sets_up_a_moved_installation() {
    load_module "$STAGE_DATA/modulefiles"
    expect_equal "$(command -v mpiexec)" "$(realpath "$STAGE_BIN")/mpiexec"
    expect_equal "$(man -w MPI_Send)" "$(realpath "$STAGE_MAN")/man3/MPI_Send.3"
    expect_contains ":$(manpath 2>/dev/null):" :/usr/share/man:
    succeeds pkg-config --exists weft
    eval "$(modulecmd bash unload weft)"
    expect_lacks "$PATH" "$(realpath "$STAGE_BIN")"
}

test_a_link_to_the_module_file_works() {
    mkdir -p site/weft
    ln -s "$STAGE_DATA"/modulefiles/weft/* site/weft
    load_module "$HOME/site"
    expect_equal "$(command -v mpiexec)" "$(realpath "$STAGE_BIN")/mpiexec"
}

# quickstart_without PACKAGE: on a mock of a system with no library, whose apt lacks this package.
# It ends where the build would start.
quickstart_without() {
    mkdir mocks checkout
    cp "$SOURCE_TREE/quickstart" checkout
    printf '#!/bin/sh\nexec "$@"\n' >mocks/sudo
    cat >mocks/apt-get <<END
#!/bin/bash
[[ \$1 != install ]] || { [[ " \$* " != *" $1 "* ]] && printf '%s\n' "\$@" >>~/installed; }
END
    cat >mocks/pkg-config <<'END'
#!/bin/sh
grep -qsE -- "^(lib)?${2#lib}(-dev)?$" ~/installed
END
    chmod +x mocks/*
    PATH=$HOME/mocks:$PATH fails checkout/quickstart
    expect_contains "$out" Configuring
}

test_quickstart_installs_the_libraries_of_all_components() {
    quickstart_without nothing
    expect_contains "$(<installed)" libfabric-dev libucx-dev libpmix-dev libhwloc-dev
    expect_lacks "$out" Missing
}

test_quickstart_does_without_an_optional_package_that_is_not_offered() {
    quickstart_without libucx-dev
    expect_contains "$(<installed)" libfabric-dev libpmix-dev
    expect_contains "$out" $'optional (Debian\'s names): libucx-dev\n'
}

run_cases
