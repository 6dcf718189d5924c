#!/bin/bash
# What weft-bench measures, prints and refuses. No case looks at how fast anything is.
# shellcheck source=../harness/common.sh
. "$SOURCE_TREE/tests/harness/common.sh"

quick=(--time 1 --sizes 8)

# Prints the distinct values of some fields of a CSV file, in order.
fields() {
    tail -n +2 "$1" | cut -d, -f"$2" | uniq | paste -sd' '
}

# A launcher that notes its settings, and has the job report the figures in $FIGURES.
make_launcher() {
    cat >launch <<'END'
#!/bin/sh
env | grep ^WEFT_MCA_ | sort | paste -sd' ' >>settings
printf 'weft-bench started\n%b' "${FIGURES:-figure latency 8 1e-6\n}"
END
    chmod +x launch
}

test_one_job_runs_every_benchmark() {
    succeeds mpiexec -n 3 weft-bench --time 1 --sizes 4k:64k --csv all.csv
    expect_contains "$err" "job: latency" "job: write-ordered"
    expect_contains "$out" "alltoall: MPI_Alltoall (us)"
    expect_equal "$(fields all.csv 1)" \
        "$(weft-bench --help | sed -n '/^The family/,$s/^  \([^ ]*\).*/\1/p' | grep -vx start-up |
            paste -sd' ')"
    # shellcheck disable=SC2016
    expect_no_output awk -F, 'NR > 1 && !($5 == "%" ? $4 >= 0 : $4 > 0)' all.csv
    expect_equal "$(ls)" all.csv
}

test_start_up_is_timed_from_outside() {
    succeeds weft-bench --quiet --csv out.csv start-up memory
    expect_equal "$(fields out.csv 1,2,5)" "memory,default,MiB start-up,default,us"
    succeeds weft-bench --csv slow.csv --column 'slow=sleep 0.1; mpiexec -n 2 weft-bench' start-up
    (($(fields slow.csv 4 | xargs printf %.0f) >= 100000))
    expect_status 2 mpiexec -n 2 weft-bench start-up
    expect_contains "$err" "start-up is timed from outside"
}

# The fixture replaces the clock, so that the figures are exact.
test_overlap_is_the_share_of_a_transfer_that_runs_in_the_background() {
    local share
    mpicc -D_GNU_SOURCE -shared -fPIC -o mock.so "$SOURCE_TREE/tests/tools/fixtures/slow_transfers.c"
    for share in 0 75 100; do
        succeeds mpiexec -n 2 env LD_PRELOAD="$PWD/mock.so" BACKGROUND_PERCENT=$share \
            ASAN_OPTIONS=verify_asan_link_order=0 weft-bench --sizes 64k --csv out.csv \
            --svg out.svg overlap-send overlap-receive overlap-allreduce
        # shellcheck disable=SC2016
        succeeds awk -F, 'NR > 1 { printf "%.0f%s ", $4, $5 }' out.csv
        expect_equal "$out" "$share% $share% $share% "
        expect_no_match -iwE 'nan|inf' out.svg
    done
}

test_components_stand_side_by_side() {
    succeeds weft-bench "${quick[@]}" --quiet --csv out.csv allreduce fetch-add write-shared
    expect_equal "$err" ""
    expect_equal "$(fields out.csv 1,2 | tr ' ' '\n' | sort | paste -sd' ')" \
        "$(echo allreduce,coll/{p2p,sm} fetch-add,osc/{p2p,rdma,sm} \
            write-shared,sharedfp/{lockedfile,p2p,sm,window})"
    grep -qE '^ +bytes( +osc/(sm|p2p|rdma)){3}$' <<<"$out"
}

test_each_job_gets_its_component() {
    make_launcher
    succeeds weft-bench --launcher ./launch --components btl/tcp,coll/p2p,osc/sm,default
    expect_equal "$(<settings)" "WEFT_MCA_btl=self,tcp WEFT_MCA_pml=match
WEFT_MCA_coll_p2p_priority=1000
WEFT_MCA_osc=sm"
}

test_sizes_follow_the_options() {
    succeeds mpiexec -n 2 weft-bench --time 1 --sizes 3:100 --csv a.csv latency
    expect_equal "$(fields a.csv 3)" "3 4 16 64 100"
    succeeds weft-bench --components default --time 1 --sizes 1:16 --steps 2 --csv b.csv reduce
    expect_equal "$(fields b.csv 3)" "4 8 12 16"
    expect_status 1 mpiexec -n 2 weft-bench --sizes 1M rate
    expect_contains "$err" "nothing was measured"
}

test_figures_become_units_and_labels_stay_text() {
    need python3
    make_launcher
    label=$'<a "x">, & \xff'
    FIGURES='figure latency 1 2e-6\nfigure bandwidth 1024 4e-6\nfigure rate 8 1e-7\n' \
        succeeds weft-bench --column "$label=./launch" --csv out.csv --svg out.svg messages
    expect_equal "$(sed 's/,".*",/ /' out.csv)" "benchmark,column,bytes,value,unit
latency 1,2,us
bandwidth 1024,256,MB/s
rate 8,10,million/s"
    expect_contains "$(<out.csv)" '"<a ""x"">, & '
    succeeds python3 -c 'from xml.etree.ElementTree import parse
print(ascii([each.text for each in parse("out.svg").findall(".//{*}text")]))'
    expect_contains "$out" "'<a \"x\">, & \\ufffd'" "bandwidth: Bursts" "'1k'"
}

test_a_job_that_fails_is_reported_and_the_others_are_kept() {
    make_launcher
    expect_status 1 weft-bench --column good=./launch --column absent=false \
        --column 'broken=./launch; false'
    expect_contains "$err" "absent is left out" "the job of broken failed"
    expect_contains "$out" good
}

test_bad_options_are_named() {
    local line words
    while IFS='|' read -r line words; do
        # shellcheck disable=SC2086 # several arguments
        expect_status 2 weft-bench $line
        expect_contains "$err" "$words"
    done <<'END'
--sizes 2g|--sizes takes
--sizes 8:4|--sizes takes
--sizes 1:x|--sizes takes
--steps 0|from 1 to 16
-n 1|--ranks takes
--column x|LABEL=COMMAND
--components btl/tpc|"btl/tpc" is no available
--raw|at least 2 ranks
latncy|"latncy" is no benchmark
END
    expect_status 2 mpiexec -n 2 weft-bench --components default
    expect_contains "$err" "without mpiexec"
    expect_status 1 weft-bench --csv absent/out.csv
    expect_equal "$err" "weft-bench: cannot write absent/out.csv: No such file or directory"
}

# Every transport, where only loopback can be reached; and the examples of the manual page.
long_test_every_transport_and_the_examples() {
    need unshare ip man
    unshare --map-root-user --net true || skip "cannot make a network namespace"
    succeeds unshare --map-root-user --net sh -c \
        'ip link set lo up && weft-bench --time 1 --sizes 8 --csv out.csv messages'
    expect_contains "$(fields out.csv 2)" btl/sm btl/tcp
    MANPATH=$STAGE_MAN MANWIDTH=200 man weft-bench | sed -n '/^EXAMPLES/,/^EXIT/p' |
        grep -E '^ +(weft-bench|--)' >examples
    succeeds sh -e examples
    expect_contains "$out" 64m ring
    [[ -s sweep.svg ]]
}

run_cases
