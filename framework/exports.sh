#!/bin/bash
# Prints the linker's version script for libweft.so. Of the symbols that the core defines, it
# exports those that the installed headers declare, and those that the users' objects need.
#
# Usage: exports.sh PREPROCESSED-HEADERS CORE-OBJECT... -- USER-OBJECT...
set -euo pipefail
export LC_ALL=C

# symbols NM-OPTION OBJECT...: libtool keeps the real object of dir/name.lo in dir/.libs/name.o.
symbols() {
    printf '%s\n' "${@:2}" | sed -E 's|([^/]*)\.lo$|.libs/\1.o|' | xargs "${nm[@]}" -gP "$1" |
        grep -oE '^weft_\w+'
}

read -ra nm <<<"${NM:-nm}"
headers=$1 core=()
while shift && [[ $1 != -- ]]; do
    core+=("$1")
done
shift

defined=$(symbols --defined-only "${core[@]}")
declared=$(grep -oE '\<weft_\w+' "$headers")
needed=$(symbols --undefined-only "$@")

echo '{ global:'
comm -12 <(sort -u <<<"$defined") <(sort -u <<<"$declared"$'\n'"$needed") | sed 's/$/;/'
echo 'local: *; };'
