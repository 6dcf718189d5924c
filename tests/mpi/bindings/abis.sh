#!/bin/bash
# Binaries made for other MPIs: the libraries with their ABIs, and how mpiexec supplies those.
# shellcheck source=../../harness/common.sh
. "$SOURCE_TREE/tests/harness/common.sh"

export WEFT_MCA_port_address=127.0.0.1
declare -A soname=([mpich]=libmpi.so.12 [openmpi]=libmpi.so.40 [standard]=libmpi_abi.so.1)
generated=$BUILD_TREE/generated
[[ -f $generated/mpich/mpi.h ]] || generated=$SOURCE_TREE/generated

# library NAME [SOURCE-TEXT] [FLAG]...: makes ./other/NAME, as a part of some other MPI.
library() {
    mkdir -p other
    cc -shared -fPIC -Wl,-soname,"$1" -o "other/$1" -x c - -x none -Wl,--no-as-needed "${@:3}" <<<"${2:-}"
}

# Makes a library with the symbols of an ABI, whose functions do nothing but crash.
other_mpi() {
    local ours=$STAGE_LIB/weft-abi/$1/${soname[$1]}
    [[ $1 != standard ]] || ours=$STAGE_LIB/${soname[$1]}
    library "${2:-${soname[$1]}}" "$(nm -DP -td --defined-only "$ours" | awk '
        BEGIN { print "void crash(void) { __builtin_trap(); }" }
        $1 ~ /^__odr_asan/ { next }
        $2 ~ /[TW]/ { print "void " $1 "(void) __attribute__((alias(\"crash\")));" }
        $2 ~ /[BDR]/ { print "char " $1 "[" ($1 ~ /^ompi/ ? 512 : $4 + 0) "];" }')"
}

# build ABI SOURCE [FLAG]...: makes ./program, with the old sort of run path, which nothing in the
# environment overrides.
build() {
    succeeds cc -D_GNU_SOURCE -Werror=implicit-function-declaration -pthread -o program \
        -I"$generated/${1/standard/include}" -I"$SOURCE_TREE/tests" "${@:2}" \
        -Wl,--no-as-needed,--disable-new-dtags,-rpath,"$PWD/other" other/* -lm
}

hello() {
    cat >hello.c <<'END'
#include <mpi.h>
#include <stdio.h>
int main(void)
{
    int size;
    MPI_Init(NULL, NULL);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    printf("%d\n", size);
    return MPI_Finalize();
}
END
    other_mpi "$@"
    build "$1" hello.c
}

# Runs the program as the first "// run:" line of its source says.
run_as_in() {
    local line options arguments=()
    line=$(sed -n 's,^// run: ,,p' "$1" | head -n 1)
    read -ra options <<<"${line%% -- *}"
    [[ $line != *' -- '* ]] || read -ra arguments <<<"${line#* -- }"
    WEFT_MCA_component_path=$BUILD_TREE/tests/components/.libs \
        succeeds mpiexec --timeout 100 "${options[@]}" ./program "${arguments[@]}"
}

run_suite() {
    local source
    other_mpi "$1"
    for source in "${@:2}"; do
        build "$1" "$SOURCE_TREE/tests/$source"
        run_as_in "$SOURCE_TREE/tests/$source"
    done
}

suite=(
    mpi/bindings/numbers.c mpi/messages/requests.c mpi/collectives/corners.c mpi/objects/attributes.c
    mpi/datatypes/constructors.c mpi/windows/accesses.c mpi/files/representations.c
)
# Those that look into the core, or need more of our build, are no programs for another MPI.
mapfile -t whole_suite < <(cd "$SOURCE_TREE/tests" && grep -l '^// run: ' mpi/*/*.c |
    xargs grep -LE '#include ("(util|mca|object|shmem|progress)/|<weft/|<every_function)|profiled_calls|fault_refuse')

test_the_suite_with_mpichs_abi() {
    run_suite mpich "${suite[@]}"
}

test_the_suite_with_open_mpis_abi() {
    run_suite openmpi "${suite[@]}"
    expect_contains "$(readelf -r program)" _COPY
}

test_a_program_of_another_mpi_with_the_standard_abi() {
    run_suite standard mpi/bindings/numbers.c
}

test_both_libraries_have_every_function() {
    local abi
    nm -DP --defined-only "$STAGE_LIB/libmpi_abi.so" | grep -oE '^P?MPIX?_\w+' | sort >native
    for abi in mpich openmpi; do
        nm -DP --defined-only "$STAGE_LIB/weft-abi/$abi/libmpi.so" | cut -d' ' -f1 | sort >"$abi"
        expect_no_output comm -23 native "$abi"
        expect_contains "$(<"$abi")" PMPI_File_c2f PMPI_Status_f2c MPI_F_STATUS_IGNORE
    done
    expect_no_output find "$STAGE_LIB" -maxdepth 1 -name 'libmpi[.c]*'
}

test_only_the_standard_abi_has_a_version() {
    local abi
    local -A version=([mpich]='-1 -1' [openmpi]='-1 -1' [standard]='1 0')
    cat >version.c <<'END'
#include <mpi.h>
#include <stdio.h>
int main(void)
{
    int major, minor;
    MPI_Abi_get_version(&major, &minor);
    printf("%d %d\n", major, minor);
}
END
    for abi in "${!version[@]}"; do
        rm -rf other
        other_mpi "$abi"
        build "$abi" version.c
        succeeds mpiexec ./program
        expect_equal "$out" "${version[$abi]}"
    done
}

# MPICH 5 prints the same.
test_errors_reach_the_handlers_that_mpich_calls() {
    cat >handlers.c <<'END'
#include <mpi.h>
#include <stdio.h>
static void show(MPI_Comm *comm, int *code, ...)
{
    dprintf(1, "%s ", *comm == MPI_COMM_WORLD ? "world" : *comm == MPI_COMM_SELF ? "self" : "?");
}
int main(void)
{
    MPI_Comm copy;
    MPI_Win win;
    MPI_Errhandler handler;
    int number;
    MPI_Init(NULL, NULL);
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Win_create(&number, sizeof number, 1, MPI_INFO_NULL, copy, &win);
    MPI_Comm_create_errhandler(show, &handler);
    for (int round = 0; round < 2; round++) {
        MPI_Comm_set_errhandler(round ? MPI_COMM_SELF : MPI_COMM_WORLD, handler);
        MPI_Type_size(MPI_DATATYPE_NULL, &number);
        MPI_Comm_rank(copy, NULL);
        MPI_Win_unlock(0, win);
    }
    MPI_Comm_set_errhandler(copy, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(copy, NULL);
}
END
    other_mpi mpich
    build mpich handlers.c
    fails mpiexec ./program
    expect_equal "${out% }" "world world world self self self"
    expect_contains "$err" "MPI_Comm_rank: rank is NULL"
    mpicc handlers.c
    fails mpiexec ./a.out
    expect_contains "$err" "MPI_Type_size: datatype is MPI_DATATYPE_NULL"
}

test_debians_name_for_mpich_and_the_explanation() {
    hello mpich libmpich.so.12
    succeeds mpiexec --explain -n 2 ./program
    expect_equal "$out" $'2\n2'
    expect_contains "$err" "./program needs libmpich.so.12, and gets Weft with MPICH's ABI"
}

test_the_other_mpi_need_not_be_installed() {
    hello openmpi
    rm -r other
    succeeds mpiexec -n 2 ./program
    expect_equal "$out" $'2\n2'
}

test_an_mpi_that_only_a_library_needs() {
    hello openmpi
    library libsolver.so "$(sed 's/main/solve/' hello.c)" -I"$generated/openmpi" other/libmpi.so.40
    echo 'int solve(void); int main(void) { return solve(); }' >main.c
    # shellcheck disable=SC2016
    cc main.c other/libsolver.so -Wl,-rpath-link,other,--disable-new-dtags,-rpath,'$ORIGIN/other'
    mkdir bin
    ln -s ../a.out bin/linked
    succeeds mpiexec -n 2 bin/linked
    expect_equal "$out" $'2\n2'
}

test_programs_of_all_three_abis_in_one_job() {
    hello mpich && mv program one && rm -r other
    hello openmpi && mv program two
    mpicc hello.c -o three
    succeeds mpiexec ./one : ./two : ./three
    expect_equal "$out" $'3\n3\n3'
}

test_a_program_behind_any_wrapper() {
    hello openmpi && mv program one && rm -r other
    hello mpich && mv program two
    mpicc hello.c -o three
    printf '#!/bin/sh\nenv "$@"\nexit $?\n' >script && chmod +x script
    succeeds mpiexec --explain env ./one : ./script ./script ./two : ./script ./three
    expect_equal "$out" $'3\n3\n3'
    expect_contains "$err" "env is linked to no MPI, and gets Weft in place of any"
}

test_the_option() {
    hello openmpi
    succeeds mpiexec --abi OpenMPI -n 2 sh -c ./program
    expect_equal "$out" $'2\n2'
    expect_status 2 mpiexec --abi lam sh
    expect_contains "$err" '"lam"' mpich openmpi
    expect_status 126 mpiexec --abi mpich ./program
    expect_contains "$err" "--abi is mpich, but it needs libmpi.so.40"
    succeeds mpiexec --abi none ldd ./program
    expect_contains "$out" "$PWD/other/libmpi.so.40"
}

# ./load NAME... takes the first library that it can open, and without one goes on alone. It only
# looks whether one is loaded whose name starts with "?".
make_loader() {
    cat >load.c <<'END'
#include <dlfcn.h>
#include <stdio.h>
int main(int argc, char **argv)
{
    int size;
    void *mpi = NULL;
    while (!mpi && *++argv)
        mpi = **argv == '?' ? dlopen(*argv + 1, RTLD_NOW | RTLD_NOLOAD) : dlopen(*argv, RTLD_NOW);
    if (!mpi)
        return puts("alone") < 0;
    ((int (*)(void *, void *))dlsym(mpi, "MPI_Init"))(NULL, NULL);
    ((int (*)(int, int *))dlsym(mpi, "MPI_Comm_size"))(0x44000000, &size);
    printf("%d\n", size);
    return ((int (*)(void))dlsym(mpi, "MPI_Finalize"))();
}
END
    cc load.c -o load
}

test_dlopen_gets_ours() {
    make_loader
    other_mpi mpich
    ln -s libmpi.so.12 other/libmpi.so
    succeeds mpiexec ./load /opt/mpich/lib/libmpi.so.12.4.1 : ./load other/libmpi.so : \
        -env LD_LIBRARY_PATH "$PWD/other" ./load libmpi.so : \
        ./load libmpi.so.20 '?libmpi.so.40' libmpich.so : \
        env -u LD_AUDIT -u GLIBC_TUNABLES ./load "$STAGE_LIB/weft-abi/mpich/libmpich.so.12"
    expect_equal "$out$err" $'5\n5\n5\n5\n5'
    succeeds mpiexec --abi mpich -n 2 ./load libmpi.so
    expect_equal "$out" $'2\n2'
}

test_a_dlopen_that_we_cannot_serve_ends_the_job() {
    make_loader
    library libmpi.so.20
    library libplugin.so '' other/libmpi.so.20
    expect_status 126 mpiexec -n 2 ./load other/libplugin.so
    expect_contains "$err" "other/libplugin.so needs libmpi.so.20" "build it again with Weft"
    other_mpi mpich
    cp other/libmpi.so.12 renamed.so
    expect_status 126 mpiexec -n 2 ./load ./renamed.so
    expect_contains "$err" "loads another MPI from ./renamed.so"
}

test_the_installed_files_tell_which_libraries_we_provide() {
    hello mpich
    library libmpichf90.so.12 'int mpi_answer_(void) { return 1; }'
    echo 'int mpi_answer_(void); int main(void) { return mpi_answer_(); }' >answer.c
    build mpich answer.c
    mkdir -p copy/{bin,lib}
    cp "$STAGE_BIN/mpiexec" copy/bin
    cp -a "$STAGE_LIB"/{weft-abi,libweft.so*} copy/lib
    expect_status 126 copy/bin/mpiexec env ./program
    library libmpichf90.so.12 'int mpi_answer_(void) { return 0; }'
    mv other/libmpichf90.so.12 copy/lib/weft-abi/mpich
    succeeds copy/bin/mpiexec ./program : env ./program
    rm -r copy/lib/weft-abi/mpich
    build mpich hello.c
    expect_status 126 copy/bin/mpiexec env ./program
    expect_contains "$err" "other/libmpi.so.12" --disable-compat
}

test_a_program_built_for_weft_starts_without_the_module_and_passes_it_on() {
    hello openmpi
    cat >driver.c <<'END'
#include <mpi.h>
#include <stdlib.h>
int main(void) { return MPI_Aint_diff(1, 1) || system("! grep redirect.so /proc/$PPID/maps && ./program"); }
END
    mpicc driver.c
    succeeds mpiexec --explain -n 2 ./a.out
    expect_equal "$out" $'2\n2'
    expect_contains "$err" "./a.out is linked to Weft"
}

test_a_program_keeps_the_weft_that_it_was_built_with() {
    mkdir lib
    cp -a "$STAGE_LIB"/lib{weft,mpi_abi}.so* lib
    cc -x c - -x none -Wl,--no-as-needed,-rpath,"$PWD/lib" lib/libmpi_abi.so <<<'int main(void) {}'
    succeeds mpiexec ldd ./a.out
    expect_contains "$out" "$PWD/lib/libmpi_abi.so.1"
}

test_a_launcher_that_a_rank_starts_keeps_its_own_mpi() {
    hello openmpi
    cp "$(command -v env)" orterun
    succeeds mpiexec sh -c './orterun ldd ./program' : ./orterun ldd ./program
    expect_equal "$(grep -c "$PWD/other/libmpi.so.40" <<<"$out")" 2
    succeeds mpiexec sh -c 'mpiexec -n 2 env ./program'
    expect_equal "$out" $'2\n2'
}

# A sanitizer's library or an allocator has such storage.
test_static_thread_local_storage_of_any_size_and_small_stacks() {
    library libbig.so '__thread char big[300000]; char *get(void) { return big; }' \
        -ftls-model=initial-exec
    cc -x c - -x none -Wl,-rpath,"$PWD/other" other/libbig.so -o big \
        <<<'char *get(void); int main(int n, char **v) { return *get() + (n != 3) + *v[1]; }'
    succeeds mpiexec ./big '' last : env -u GLIBC_TUNABLES ./big '' last
    cc -pthread -x c - -o small <<'END'
#include <limits.h>
#include <pthread.h>
static void *run(void *result) { return result; }
int main(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
    return pthread_create(&thread, &attributes, run, NULL) || pthread_join(thread, NULL);
}
END
    succeeds mpiexec ./small
}

# refused TEXT...: both directly and behind a script.
refused() {
    expect_status 126 mpiexec -n 2 ./program
    expect_contains "$err" 'mpiexec: cannot run "./program"' "$@"
    expect_status 126 mpiexec -n 2 sh -c ./program
    expect_contains "$err" 'weft: cannot run "./program"' "$@"
    expect_equal "$out" ""
}

test_what_we_cannot_replace_is_refused() {
    local pair name symbol
    hello mpich
    for pair in libmpichf90.so.12:mpi_init_ libmpi_usempif08.so.20:__mpi_f08_types_MOD_x \
        libmpi_cxx.so.20:_ZN3MPI4CommC2Ev libmpi.so.20:anything; do
        name=${pair%:*} symbol=${pair#*:}
        library "$name" "void $symbol(void) {}"
        library libsolver.so "void $symbol(void); void later(void) { $symbol(); }" "other/$name"
        mv "other/$name" .
        build mpich hello.c -Wl,-rpath-link,.
        refused "other/libsolver.so needs $name" "build it again with Weft"
    done
}

test_libraries_of_other_languages_may_be_linked_in_vain() {
    hello mpich
    library libmpifort.so.12 '__attribute__((constructor)) void crash(void) { __builtin_trap(); }'
    library libmpicxx.so.12
    build mpich hello.c
    rm other/libmpicxx.so.12
    succeeds mpiexec ./program : env ./program
    expect_equal "$out" $'2\n2'
}

test_the_library_path_cannot_put_another_mpi_under_weft() {
    hello standard
    succeeds mpicc hello.c -Wl,--no-as-needed,--enable-new-dtags -lweft
    succeeds mpiexec -x LD_LIBRARY_PATH="$PWD/other" -n 2 ./a.out
    expect_equal "$out" $'2\n2'
}

test_two_mpis_are_refused() {
    hello mpich
    library libmpi.so.40
    build mpich hello.c
    refused "MPICH's ABI" "Open MPI's ABI" "cannot be mixed"
}

test_a_program_built_for_weft_with_a_library_for_another_mpi() {
    hello openmpi
    library libfft.so '' -Wl,-rpath,"$PWD/other" other/libmpi.so.40
    mpicc hello.c -o program -Wl,--no-as-needed,-rpath,"$PWD/other" other/libfft.so
    refused "other/libfft.so needs Open MPI's ABI" "the program needs the standard ABI" "same MPI"
    fails ./program
    expect_contains "$err" "MPI_Init: $PWD/other/libfft.so needs a second MPI library" "same MPI"
}

test_a_program_built_for_weft_that_loads_another_mpi_later() {
    library libmpi.so.40 'char ompi_mpi_comm_world[512]; static int is_up;
        void MPI_Init(void) { is_up = 1; } int PMPI_Initialized(int *up) { *up = is_up; return 0; }'
    library libplugin.so '' -Wl,-rpath,"$PWD/other" other/libmpi.so.40
    cat >late.c <<'END'
#include <dlfcn.h>
#include <mpi.h>
int main(int argc, char **argv)
{
    MPI_Init(NULL, NULL);
    void *plugin = dlopen("other/libplugin.so", RTLD_NOW);
    if (*argv[1] == 'h')
        MPI_Barrier(dlsym(plugin, "ompi_mpi_comm_world"));
    if (*argv[1] == 's')
        ((void (*)(void))dlsym(plugin, "MPI_Init"))();
    return MPI_Finalize();
}
END
    mpicc late.c
    succeeds mpiexec -n 2 ./a.out unused
    for use in handle start; do
        fails mpiexec -n 2 ./a.out $use
        expect_contains "$err" "other/libplugin.so needs a second MPI library"
    done
}

test_a_missing_function_is_refused_before_the_start() {
    library libmpi.so.12 'void MPIX_Stream_create(void) {}'
    echo 'void MPIX_Stream_create(void); int main(int n) { if (n > 1) MPIX_Stream_create(); }' >x.c
    build mpich x.c
    expect_status 126 mpiexec ./program
    expect_contains "$err" "program needs MPIX_Stream_create" "build it again with Weft"
}

long_test_sanitizers_and_debuggers_behind_a_wrapper() {
    local sanitizer
    need gdb valgrind
    hello openmpi
    mpicc hello.c
    succeeds mpiexec gdb -batch -ex 'break main' -ex run -ex continue ./program : \
        valgrind -q --error-exitcode=9 ./program : env valgrind -q --error-exitcode=9 ./a.out
    expect_equal "$(grep -cx 3 <<<"$out")" 3
    expect_contains "$out" "Breakpoint 1, "
    for sanitizer in address leak thread; do
        build openmpi hello.c -fsanitize=$sanitizer
        succeeds mpiexec ./program : env ./program
        expect_equal "$out$err" $'2\n2'
    done
}

test_a_job_that_is_handed_over() {
    hello openmpi
    cat >mock.hydra <<'END'
#!/bin/bash
exec mpiexec --abi none -n "${@: -3}"
END
    chmod +x mock.hydra
    WEFT_MCA_btl=self,sm succeeds mpiexec --launcher ./mock.hydra -H a,b env ./program
    expect_equal "$out" $'2\n2'
}

long_test_debians_mpi4py() {
    /usr/bin/python3 -c 'import mpi4py' || skip "python3-mpi4py is not installed"
    succeeds mpiexec -n 2 /usr/bin/python3 -c 'from mpi4py import MPI
assert MPI.COMM_WORLD.allreduce(1) == 2 and "Weft" in MPI.Get_library_version()'
}

long_test_the_whole_suite_with_mpichs_abi() {
    run_suite mpich "${whole_suite[@]}"
}

long_test_the_whole_suite_with_open_mpis_abi() {
    run_suite openmpi "${whole_suite[@]}"
}

# Prints a program that shows the constants that a file names, and the layout of a status.
print_constants() {
    printf '#include <mpi.h>\n#include <stddef.h>\n#include <stdio.h>\nint main(void) {\n'
    sed 's/.*/printf("& %ld\\n", (long)(int)(long)&);/' "$1"
    printf 'printf("%%zu %%zu\\n", sizeof(MPI_Status), offsetof(MPI_Status, MPI_TAG)); }\n'
}

# The other MPI's own header is the judge of our numbers.
compare_with() {
    need "mpicc.$1"
    "mpicc.$1" -E -x c - <<<'#include <mpi.h>' >/dev/null || skip "the header of $1 is not installed"
    succeeds "mpicc.$1" -o program -I"$SOURCE_TREE/tests" "$SOURCE_TREE/tests/mpi/bindings/numbers.c"
    succeeds mpiexec --timeout 60 -n 2 ./program
    echo '#include <mpi.h>' | "mpicc.$1" -E -dD -x c - | grep -oE '\<MPI_[A-Z0-9_]+\>' | sort -u >known
    cut -f1 "$SOURCE_TREE/bindings/api/constants.tsv" | grep -vE "VERSION$|$2" | sort |
        comm -12 - known >names
    (($(wc -l <names) > 250))
    print_constants names >constants.c
    succeeds "mpicc.$1" -w -no-pie -o theirs constants.c
    other_mpi "$1"
    build "$1" constants.c -w -no-pie
    mpiexec ./theirs >their-values
    mpiexec ./program >our-values
    name_addresses theirs <their-values >expected
    name_addresses program <our-values >found
    diff expected found
}

# Replaces each address by the symbol that the program has there.
name_addresses() {
    awk 'NR == FNR { if ($3 + 0) names[$3 + 0] = $1; next } { print $1, $2 in names ? names[$2] : $2 }' \
        <(nm -DP -td "$1") -
}

long_test_against_mpichs_header() {
    compare_with mpich '_FN|INTEGER16' # which is null in some builds of it
}

long_test_against_open_mpis_header() {
    compare_with openmpi '_FN|REAL2|COMPLEX4|INTEGER16'
}

run_cases
