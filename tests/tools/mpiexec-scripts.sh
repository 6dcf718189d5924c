#!/bin/bash
# The options, files and settings that job scripts for Open MPI and MPICH use.
# shellcheck source=../harness/common.sh disable=SC2016 # the ranks' shells expand the variables
. "$SOURCE_TREE/tests/harness/common.sh"
# shellcheck source=fixtures/fixtures.sh
. "$SOURCE_TREE/tests/tools/fixtures/fixtures.sh"

talk=(sh -c 'echo out $PMI_RANK; echo error $PMI_RANK >&2')

# expect_lines "LINE,LINE" COMMAND...: the output, in sorted order.
expect_lines() {
    succeeds "${@:2}"
    expect_equal "$(sort <<<"$out" | paste -sd,)" "$1"
}

# Two packages, each with two cores of two hardware threads.
use_synthetic_machine() {
    mpiexec --bind-to core true 2>/dev/null || skip "mpiexec has no hwloc"
    export HWLOC_SYNTHETIC='pack:2 core:2 pu:2'
}

# expect_bindings "PROCESSORS PROCESSORS" OPTION...
expect_bindings() {
    succeeds mpiexec --report-bindings "${@:2}" true
    expect_equal "$(awk '{ print $NF }' <<<"$err" | paste -sd' ')" "$1"
}

test_open_mpi_variables() {
    expect_lines "0 2 0 2,1 2 1 2" mpiexec -n 2 sh -c 'echo $OMPI_COMM_WORLD_RANK \
        $OMPI_COMM_WORLD_SIZE $OMPI_COMM_WORLD_LOCAL_RANK $OMPI_COMM_WORLD_LOCAL_SIZE'
}

test_hydra_variables() {
    KEPT=k expect_lines "1 a=b 3 k" mpiexec -envall -genvall -genv A=1 -genv B a=b -env C=3 \
        --prefix /opt/openmpi sh -c 'echo $A $B $C $KEPT'
}

test_ranking() {
    use_synthetic_machine
    expect_bindings "0-1 4-5 2-3 6-7" -n 4 --map-by socket --bind-to core
    expect_bindings "0-1 2-3 4-5 6-7" -n 4 --map-by socket --bind-to core --rank-by core
    expect_bindings "0-3 0-3 4-7 4-7" -n 4 --map-by package --rank-by fill
    expect_bindings "0-1 4-5 2-3 6-7" --map-by ppr:2:socket --bind-to core --rank-by socket
    expect_bindings "0-3 0-3 4-7 4-7" --npersocket 2
    expect_bindings bound -pernode -H localhost:3
    expect_status 2 mpiexec --rank-by chance true
}

test_cpu_set() {
    use_synthetic_machine
    expect_bindings "2-3 6-7" -n 2 --cpu-set 1,3
    expect_bindings "2-3 6-7" -n 2 --map-by pe-list=1,3
    expect_bindings "2-5 2-5" -n 2 --cpu-set 1-2 --bind-to none
    expect_bindings "1,3" --cpu-set 1,3 --use-hwthread-cpus
    expect_status 2 mpiexec --cpu-set 2-4 true
    expect_contains "$err" '"2-4"' "cores 0 to 3"
}

test_rank_files_as_people_save_them() {
    local text
    use_synthetic_machine
    for text in 'rank 0=localhost slot=1:0-1\nrank 1=localhost slot=0,2\n' \
        '\xef\xbb\xbf# two\r\nRANK 1 = +n0\tslot = 0:0; 1:0 # far\r\n\r\nrank\xc2\xa00="+n0" slot=1:*'; do
        printf %b "$text" >ranks
        expect_bindings "4-7 0-1,4-5" --rankfile ranks
    done
    expect_bindings 4-7 -n 1 --map-by rankfile:file=ranks
    expect_status 2 mpiexec -n 3 -rf ranks true
    expect_contains "$err" "no line for rank 2"
    for text in 'rank 0=localhost' 'rank x=localhost' 'rank 1=+n1' 'rank 1=a;b' 'rank 1=localhost slot='; do
        printf 'rank 0=localhost slot=0\n%s\n' "$text" >ranks
        expect_status 2 mpiexec -rf ranks true
        expect_contains "$err" ranks:2
    done
}

test_binding_settings() {
    use_synthetic_machine
    expect_bindings "bound bound" -n 2 --mca hwloc_base_binding_policy none
    expect_bindings "bound bound" -n 2 --prtemca hwloc_default_binding_policy none
    OMPI_MCA_hwloc_base_binding_policy=none expect_bindings "bound bound" -n 2
    OMPI_MCA_hwloc_base_binding_policy=none expect_bindings "0-1 2-3" -n 2 --bind-to core
    OMPI_MCA_rmaps_base_mapping_policy=ppr:1:socket expect_bindings "0-3 4-7"
}

test_overlapping_ranks_get_a_warning() {
    use_synthetic_machine
    succeeds mpiexec -n 2 --map-by slot:PE=2 --bind-to core true
    expect_equal "$err" ""
    succeeds mpiexec -n 3 --map-by slot:PE=2 --bind-to core true
    expect_contains "$err" "3 ranks with PE=2 overlap on the 4 cores"
}

test_display() {
    succeeds mpiexec -n 2 --display-map true
    expect_contains "$err" "rank 1 runs on $HOSTNAME"
    succeeds mpiexec -H localhost:3 --display allocation,bind true
    expect_contains "$err" "$HOSTNAME has 3 slots" "rank 2 is "
    expect_status 2 mpiexec --display weather true
}

test_output_files() {
    expect_lines "out 0,out 1" mpiexec -n 2 --output-filename 'log%/a' "${talk[@]}"
    expect_equal "$(cat log%/a/1/rank.{0/stdout,1/stderr})" $'out 0\nerror 1'
    expect_lines "" mpiexec -n 10 --output tag,file=run:nocopy "${talk[@]}"
    expect_equal "$(<run.1.03.err)" "[1,3]<stderr>:error 3"
    echo stale >all
    expect_lines "" mpiexec -n 2 -outfile-pattern 'out.%r.%h' -errfile-pattern all "${talk[@]}"
    expect_equal "$(cat "out.1.$HOSTNAME" && sort all)" $'out 1\nerror 0\nerror 1'
    expect_status 2 mpiexec -outfile-pattern 'out.%' true
    expect_status 1 mpiexec -outfile-pattern all/below true
    expect_contains "$err" "all/below: Not a directory"
}

test_merged_and_timestamped_output() {
    expect_lines "error 0,out 0" mpiexec --merge-stderr-to-stdout "${talk[@]}"
    expect_equal "$err" ""
    succeeds mpiexec --timestamp-output --tag-output printf 'a\nb\n'
    expect_equal "$(sed -E 's/^\[[0-9-]{10} [0-9:]{8}\]/T/' <<<"$out")" $'T[1,0]<stdout>:a\nT[1,0]<stdout>:b'
}

test_app_files_as_people_save_them() {
    local text
    echo 'echo "$PMI_RANK $1 $A$B"' >show
    for text in '-np 1 -x A=a sh show "x y"\n-np 2 -x B=b sh show z\n' \
        "\xef\xbb\xbf# all\r\n\r\n-n 1 -env A a \\\\\r\n\tsh show 'x y' :\r\n -n\xc2\xa02 -env B=b sh show z # two"; do
        printf %b "$text" >apps
        expect_lines "0 x y a,1 z b,2 z b" mpiexec --app apps
    done
    printf -- '-genv A g\n-n 1 sh show x : -n 1 sh show y\n' >apps
    expect_lines "0 x g,1 y g" mpiexec -configfile apps
    expect_status 2 mpiexec --app apps true
    echo 'echo "open' >apps
    expect_status 2 mpiexec --app apps
    expect_contains "$err" "apps:1: the quote"
}

test_tune_files() {
    printf '\xef\xbb\xbf# ours\r\n-x A=1 --mca one "a b" -mca two 2\r\nthree = 3 # c\r\n' >first
    echo '-x B=2' >second
    expect_lines "1 2 a b given 3" mpiexec --mca two given --tune first,second sh -c \
        'echo $A $B $WEFT_MPIEXEC_MCA_one $WEFT_MPIEXEC_MCA_two $WEFT_MPIEXEC_MCA_three'
    echo '--mca lonely' >first
    expect_status 2 mpiexec --tune first true
    expect_contains "$err" first:1
}

test_components_that_only_open_mpi_has() {
    use_pi
    OMPI_MCA_coll=basic,tuned,libnbc finds_pi mpiexec -n 3 --mca btl self,vader,openib ./pi
    expect_equal "$(grep -c "which Weft lacks" <<<"$err")" 2
    expect_contains "$err" "Open MPI's basic, tuned, libnbc" "Open MPI's openib"
    fails mpiexec -n 2 --mca coll basic,tunde ./pi
    expect_contains "$err" '"tunde", and there is no such coll'
}

run_cases
