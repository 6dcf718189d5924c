/* Where this copy of Weft is. Everything is found from libweft.so, so an installation can move. */
#ifndef WEFT_UTIL_INSTALLATION_H
#define WEFT_UTIL_INSTALLATION_H

#include <limits.h>

/* The absolute name of `relative`, taken from the folder that holds libweft.so. */
int weft_installation_path(const char *relative, char path[PATH_MAX]);

#endif
