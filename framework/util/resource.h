/* The hardware resources, such as packages, caches and cores, to which this process is bound. */
#ifndef WEFT_UTIL_RESOURCE_H
#define WEFT_UTIL_RESOURCE_H

/* Types of resource are numbered from the whole node down to one hardware thread. */
enum { WEFT_RESOURCE_NODE = 0, WEFT_RESOURCE_TYPES = 8 };

/* As in "hwloc://Core". */
const char *weft_resource_name(int type);

/* The type of that name, with or without "hwloc://", or -1. */
int weft_resource_find(const char *name);

enum { WEFT_RESOURCE_SEVERAL = -1, WEFT_RESOURCE_ABSENT = -2 };

/* The lowest processor of the one resource of this type that we may run on, or one of the above. */
int weft_resource_instance(int type);

#endif
