# Turns each prototype of mpi.h into a line for the C preprocessor:
#     FUNCTION(type, name, (parameters), (their names), (samples))
# A sample is POINTER for whatever is passed by address, and else VALUE(type, name).
/^[A-Za-z_]+ MPI_[A-Za-z0-9_]+\(.*\);$/ {
    split($0, parts, /[()]/)
    split(parts[1], head, " ")
    count = split(parts[2], parameters, ", ")
    names = samples = ""
    for (each = 1; each <= count && parameters[each] !~ /^(void|\.\.\.)$/; each++) {
        last = split(parameters[each], words, /[ *]+/)
        name = words[last]
        sub(/\[.*/, "", name)
        comma = each > 1 ? ", " : ""
        names = names comma name
        samples = samples comma (parameters[each] ~ /[*[]/ ? "POINTER" : "VALUE(" words[1] ", " name ")")
    }
    printf "FUNCTION(%s, %s, (%s), (%s), (%s))\n", head[1], head[2], parts[2], names, samples
}
