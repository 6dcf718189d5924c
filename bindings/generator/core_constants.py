"""Writes <weft/constants.h>: the standard ABI's numbers, under the core's names."""

import sys
from pathlib import Path

rows = [line.split("\t") for line in Path(sys.argv[1]).read_text().splitlines()[1:]]
print("#ifndef WEFT_CONSTANTS_H\n#define WEFT_CONSTANTS_H\n\nenum {")
for name, c_type, value in rows:
    short = name.partition("_")[2]
    if c_type in ("int", "MPI_Offset"):
        print(f"    WEFT_{short} = {value},")
    elif "*" not in c_type and not short.startswith("T_"):
        print(f"    WEFT_ID_{short} = {value},")
print("};\n\n#endif")
