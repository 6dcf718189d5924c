/* This header has moved. */
#include "object/pool.h"
