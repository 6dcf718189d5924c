/* The common blocks of the sentinels, which the library knows by their addresses. */
#ifndef WEFT_FORTRAN_SENTINELS_H
#define WEFT_FORTRAN_SENTINELS_H

#define FOR_EACH_COMMON_BLOCK(DO)                                                                  \
    DO(weft_sentinels_) DO(weft_no_status_) DO(weft_no_f08_status_) DO(weft_no_arguments_)

/* Where the copies lie that libweft_fortran was bound to. */
#define ADDRESS_FIELD(block) void *block;
typedef struct common_blocks {
    FOR_EACH_COMMON_BLOCK(ADDRESS_FIELD)
} common_blocks;

#endif
