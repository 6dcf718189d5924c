/* This header has moved. */
#include "object/arguments.h"
