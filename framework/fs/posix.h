/* The helpers for POSIX files that only the core uses. */
#ifndef WEFT_FS_POSIX_H
#define WEFT_FS_POSIX_H

#include <weft/fs.h>

bool weft_posix_type_may_be_stale(uint32_t type);

/* The part of weft_posix_refresh that concerns the size. */
void weft_posix_refresh_size(int descriptor);

/* For messages: the path in quotes, shortened if it is long. */
const char *weft_path_label(const char *path);

#endif
