TOOL_TESTS += %D%/compatibility.sh
EXTRA_DIST += %D%/layout.awk %D%/weft
