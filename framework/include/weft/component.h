/* What every component exports: one descriptor, with its parameters and operations. */
#ifndef WEFT_COMPONENT_H
#define WEFT_COMPONENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <weft/error.h>

enum { WEFT_COMPONENT_ABI = 2 };

typedef enum weft_param_type {
    WEFT_PARAM_BOOL,   /* bool */
    WEFT_PARAM_INT,    /* int64_t */
    WEFT_PARAM_SIZE,   /* int64_t; the text may end in k, m or g */
    WEFT_PARAM_STRING, /* const char *, which lasts until exit */
    WEFT_PARAM_CHOICE, /* int: the position of the word in `choices` */
} weft_param_type;

/* One row of a parameter table. A row with no name ends the table. */
typedef struct weft_param {
    const char *name; /* without the FRAMEWORK_NAME_ that the loader puts in front */
    weft_param_type type;
    const char *initial; /* the default, as a user would write it */
    void *value;         /* filled before any operation is called */
    const char *help;
    int64_t least, most; /* of a number; a `most` of 0 sets no upper limit */
    const char *choices; /* words, separated by commas */
    bool live;           /* it is read at each use, so a tool may change it on one running rank */
} weft_param;

typedef struct weft_component {
    uint32_t abi_version, size;
    const char *framework;
    uint32_t framework_version, ops_size;
    const char *name;
    const char *aliases; /* other names, separated by commas */
    const char *summary;
    int priority; /* the highest is asked first */
    const weft_param *params;
    const void *ops; /* a weft_FRAMEWORK_ops */
} weft_component;

/* The descriptor of the component that is being compiled. */
extern const weft_component weft_this_component __attribute__((visibility("default")));

#define WEFT_COMPONENT(framework_, name_, ...)                                                     \
    const weft_component weft_this_component = {.abi_version = WEFT_COMPONENT_ABI,                 \
                                                .size = sizeof(weft_component),                    \
                                                .framework = #framework_,                          \
                                                .framework_version = weft_##framework_##_version,  \
                                                .ops_size = sizeof(weft_##framework_##_ops),       \
                                                .name = #name_,                                    \
                                                __VA_ARGS__}

/* Whether the user's include list names this component. */
bool weft_component_requested(const weft_component *component);

/* Writes a line to standard error where FRAMEWORK_base_verbose is at least `level`. */
void weft_log(const weft_component *component, int level, const char *format, ...)
    WEFT_PRINTF(3, 4);

#endif
