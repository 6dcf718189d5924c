#!/bin/bash
# mpiexec --profile: the table, the data and the page.
# shellcheck source=../harness/common.sh
. "$SOURCE_TREE/tests/harness/common.sh"
# shellcheck source=fixtures/fixtures.sh
. "$SOURCE_TREE/tests/tools/fixtures/fixtures.sh"

# Prints a Python expression on p.json, in which `row` has the functions and objects by name.
query() {
    PYTHONIOENCODING=utf-8 python3 -c 'import json, sys
it = json.load(open("p.json", encoding="utf-8"))
row = {each["name"]: each for each in it["functions"] + it["objects"]}
def flows(kind): return [(f["from"], f["to"], f["bytes"]) for f in it["traffic"] if f["kind"] == kind]
print(eval(sys.argv[1]))' "$1"
}

test_the_table() {
    use_program traffic
    succeeds mpiexec -n 3 --profile ./traffic uneven
    expect_contains "$err" "profile of 3 ranks" "imbalance:" "transports: btl/sm pml/match"
    [[ $err =~ MPI_Barrier\ +[0-9.]+\ m?s\ +6\ +0\ B ]] || fail "expected the barrier's row"
    succeeds mpiexec -n 3 --profile --mca btl self,tcp ./traffic uneven
    expect_contains "$err" "transports: btl/tcp pml/match"
    succeeds mpiexec -n 3 ./traffic uneven
    expect_equal "$err" ""
}

test_the_counts() {
    need python3
    use_program traffic
    mkdir elsewhere
    succeeds mpiexec -n 3 --check --profile=p.json --wdir elsewhere ./traffic known
    expect_equal "$(query '[(row[name]["calls"], row[name]["bytes"]) for name in
        "MPI_Start MPI_Irecv MPI_Send_init MPI_Send MPI_Bcast MPI_Gather MPI_Put".split()]')" \
        "[(9, 1800), (9, 1800), (3, 0), (3, 0), (3, 120), (3, 24), (1, 7)]"
    expect_equal "$(query 'row["ring"]["bytes"]')" 3600
    expect_equal "$(query 'flows("messages")')" "[(0, 1, 300), (1, 2, 600), (2, 0, 900)]"
    expect_equal "$(query 'flows("collectives")')" "[(1, 0, 48), (1, 2, 40), (2, 0, 8)]"
    expect_equal "$(query 'flows("windows")')" "[(2, 0, 7)]"
    expect_equal "$(query '[tuple(each.values()) for each in it["message_sizes"]]')" \
        "[(64, 127, 3), (128, 255, 3), (256, 511, 3)]"
}

test_time_outside_mpi_makes_the_imbalance() {
    need python3
    use_program traffic
    succeeds mpiexec -n 3 --profile=p.json ./traffic uneven
    expect_equal "$(query '[it["ranks"][1]["seconds"] - it["ranks"][1]["mpi_seconds"] >= 0.2,
        0 < it["imbalance"] <= 2]')" "[True, True]"
}

test_call_sites() {
    need python3
    needs_source_lines
    use_program traffic
    local late start
    late="MPI_Barrier at $(line_of traffic late)" start="MPI_Start at $(line_of traffic start)"
    succeeds mpiexec -n 3 --profile=p.json ./traffic uneven
    expect_contains "$err" "call site" "$late "
    expect_equal "$(query "[(site['calls'], site['rank_max'] >= 0.1) for site in it['call_sites']
        if site['name'] == '$late'], row['MPI_Barrier']['calls']")" "([(3, True)], 6)"
    expect_equal "$(query '(it["call_sites"] ==
        sorted(it["call_sites"], key=lambda site: -site["seconds"]))')" True
    succeeds mpiexec -n 3 --profile=p.json ./traffic known
    expect_equal "$(query "[(site['calls'], site['bytes']) for site in it['call_sites']
        if site['name'] == '$start']")" "[(9, 1800)]"
    succeeds mpiexec -n 3 --profile=p.html ./traffic known
    expect_contains "$(<p.html)" "<td>$start<td>"
}

test_names_stay_text() {
    need python3
    use_program traffic
    local name=$'</table><script>"\\&\'%s\n\xc3\xa9'
    mv traffic '<b>"x'
    NAME=$name$'\xff' succeeds mpiexec -n 3 --profile=p.json './<b>"x' known
    expect_contains "$(query '"|".join(row).replace("\ufffd", "?")')" "$name?"
    expect_equal "$(query 'it["ranks"][0]["program"]')" '<b>"x'
    NAME=$name succeeds mpiexec -n 3 --profile=p.html './<b>"x' known
    expect_contains "$(<p.html)" '&#60;/table&#62;&#60;script&#62;&#34;\&#38;&#39;%s' \
        'profile of &#60;b&#62;&#34;x</h1>' "rank 2 to rank 0: 900 B" "256 B to under 512 B"
    expect_no_match -E '<script|src=|href=|url\(' p.html
}

test_a_program_of_sessions() {
    use_program session
    use_program traffic
    succeeds mpiexec -n 3 --profile --check ./session
    expect_contains "$err" "profile of 3 ranks" MPI_Group_free
    succeeds mpiexec -n 2 --profile ./traffic session_too
    expect_equal "$(grep -c 'profile of' <<<"$err")" 1
}

test_a_bad_file_is_refused_at_the_start() {
    use_pi
    expect_status 2 mpiexec --profile=p.txt ./pi
    expect_contains "$err" ".html or .json"
    WEFT_MCA_profile=p.txt fails ./pi
    expect_contains "$err" 'profile is "p.txt"'
    fails mpiexec -n 2 --profile=nowhere/p.html ./pi
    expect_contains "$out$err" "nowhere/p.html\": No such file"
    expect_equal "$out" ""
    ln -s /dev/full full.json
    expect_status 1 mpiexec --profile=full.json ./pi
    expect_contains "$err" "profile of 1 rank:" "No space left"
}

run_cases
