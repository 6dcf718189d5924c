/* The registry of parameters, and the settings that give them their values. */
#ifndef WEFT_BASE_PARAM_H
#define WEFT_BASE_PARAM_H

#include <weft/component.h>

void weft_params_register(const weft_param *table);

/* Registers a table of the core's own, whose rows have their full names. */
#define WEFT_CORE_PARAMS(...)                                                                      \
    __attribute__((constructor)) static void register_params(void)                                 \
    {                                                                                              \
        static const weft_param table[] = {__VA_ARGS__, {0}};                                      \
        weft_params_register(table);                                                               \
    }

/* Reads the environment and the parameter files, and fills the core's parameters. Later calls do
   nothing. */
int weft_params_load(void);

#endif
