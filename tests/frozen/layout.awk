# From `readelf --debug-dump=info`: a line for the size of each of Weft's structs, for the place of
# each member, and for the value of each enumerator.
/Abbrev Number/ {
    tag = $NF
    name = ""
}
/DW_AT_name/ {
    name = $NF
}
/DW_AT_byte_size/ && tag == "(DW_TAG_structure_type)" {
    owner = name
    if (owner ~ /^weft_/)
        print owner, "has the size", $NF
}
/DW_AT_data_member_location/ && owner ~ /^weft_/ {
    print owner "." name, "is at", $NF
}
/DW_AT_const_value/ && name ~ /^(WEFT|weft)_/ {
    print name, "is", $NF
}
