#!/bin/bash
# The installed library and header are the standard ABI of MPI-5.0. They add only the MPIX_
# inquiries about GPUs.
# shellcheck source=../../harness/common.sh
. "$SOURCE_TREE/tests/harness/common.sh"

# The ABI is frozen, so SHA-256 sums stand for the standard's two lists, each sorted by byte: the
# names of its functions, and the name, type and value of its constants with tabs between them.
standard_functions=22e459f13e28dcd56b1e5ecbf6d396750947e6d711d9562a71602471d23d78b8
standard_constants=483abe6cbc91bee0b506f35b542e192a409e818780b14977c12d2611df89518a

# exported PREFIX: the name without the prefix, the kind of symbol, and the address.
exported() {
    nm -DP --defined-only "$STAGE_LIB/libmpi_abi.so.1" |
        sed -nE "s/^$1(MPI_\w+ \w \w+).*/\1/p" | sort
}

test_the_functions_are_the_standards() {
    expect_equal "$(exported '' | wc -l)" 664
    expect_equal "$(exported '' | cut -d' ' -f1 | sha256sum)" "$standard_functions  -"
    succeeds nm -DP --defined-only "$STAGE_LIB/libmpi_abi.so.1"
    expect_no_match -vE '^(P?MPI_|MPIX_(GPU_query|Query_[a-z]+)_support )' <<<"$out"
}

test_the_inquiries_about_gpus_answer_no() {
    cat >ask.c <<'EOF'
#include <mpi-ext.h>
#if !defined MPIX_CUDA_AWARE_SUPPORT || MPIX_CUDA_AWARE_SUPPORT || MPIX_ROCM_AWARE_SUPPORT
#error
#endif
int main(int argc, char **argv)
{
    int answer = 1;
    MPIX_GPU_query_support(argc > 1 ? 3 : MPIX_GPU_SUPPORT_HIP, &answer);
    return answer || MPIX_Query_cuda_support() || MPIX_Query_hip_support() ||
           MPIX_Query_rocm_support() || MPIX_Query_ze_support();
}
EOF
    succeeds mpicc -Werror=implicit-function-declaration ask.c
    succeeds ./a.out
    fails ./a.out unknown
    expect_contains "$err" "gpu_type is 3"
}

test_each_is_a_weak_alias_of_its_twin() {
    expect_equal "$(exported '' | sed 's/ W / T /')" "$(exported P)"
    expect_equal "$(exported '' | cut -d' ' -f2 | uniq)" W
}

# A call that a profiling library could catch needs a relocation.
test_the_library_calls_none_of_them() {
    succeeds readelf --wide --relocs "$STAGE_LIB/libmpi_abi.so.1"
    expect_contains "$out" weft_raise
    expect_no_match -E ' P?MPI_' <<<"$out"
}

test_the_constants_have_the_standards_types_and_values() {
    tail -n +2 "$SOURCE_TREE/bindings/api/constants.tsv" | sort >constants
    expect_equal "$(wc -l <constants)" 365
    expect_equal "$(sha256sum <constants)" "$standard_constants  -"
    cat >constants.c <<EOF
#include <mpi.h>
#include <stdio.h>
#define SHOW(name, type) \\
    printf("%s\t%s\t%jd\n", #name, _Generic(name, type: #type, default: "?"), (intmax_t)(intptr_t)name);
int main(void)
{
$(awk -F'\t' '{ print "SHOW(" $1 ", " $2 ")" }' constants)
}
EOF
    succeeds mpicc constants.c -o show
    ./show | diff constants -
}

test_the_types_have_the_standards_layout() {
    succeeds mpicc -fsyntax-only -x c - <<'EOF'
#include <mpi.h>
#define IS(type, wanted) _Static_assert(__builtin_types_compatible_p(type, wanted), #type);
IS(MPI_Aint, intptr_t) IS(MPI_Offset, int64_t) IS(MPI_Count, int64_t)
IS(MPI_Comm, struct MPI_ABI_Comm *) IS(MPI_T_pvar_handle, struct MPI_ABI_T_pvar_handle *)
_Static_assert(sizeof(MPI_Status) == 32 && offsetof(MPI_Status, MPI_SOURCE) == 0 &&
    offsetof(MPI_Status, MPI_TAG) == 4 && offsetof(MPI_Status, MPI_ERROR) == 8, "MPI_Status");
EOF
}

run_cases
