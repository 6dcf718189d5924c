/* Info objects: keys with values, numbered in the order in which they were first set. When a key
   is deleted, the last one takes its number. */
#ifndef WEFT_MPI_INFO_INFO_H
#define WEFT_MPI_INFO_INFO_H

#include "object/arguments.h"

typedef struct weft_info weft_info;

/* These three read hints, and take NULL for an empty info. The text lasts until the key changes. */
const char *weft_info_find(const weft_info *info, const char *key);

/* Each leaves `value` alone, and returns false, unless the key holds a value of that type. Blanks
   around it and letter case do not matter. */
bool weft_info_flag(const weft_info *info, const char *key, bool *value);
bool weft_info_number(const weft_info *info, const char *key, int64_t *value);

/* Whether the key holds this word, ignoring blanks and letter case. */
bool weft_info_says(const weft_info *info, const char *key, const char *word);

/* Returns `result`, and releases the new info object unless that is success. */
int weft_info_keep_if(int result, weft_info **info);

int weft_info_setf(weft_info *info, const char *key, const char *format, ...) WEFT_PRINTF(3, 4);

/* Sets in `to` every key of `from`, which may be NULL. */
int weft_info_merge(weft_info *to, const weft_info *from);

/* Sets the keys of MPI_INFO_ENV. Without `argv`, the command line is the kernel's. */
int weft_info_describe_launch(weft_info *info, int argc, char **argv);

/* Invalidates MPI_INFO_ENV, so that the next read fills it again. */
void weft_info_env_changed(void);

int weft_info_create(weft_info **info);
int weft_info_create_env(int argc, char **argv, weft_info **info);
int weft_info_dup(const weft_info *info, weft_info **copy); /* also of NULL */
int weft_info_free(weft_info **info);
int weft_info_set(weft_info *info, const char *key, const char *value);
int weft_info_delete(weft_info *info, const char *key);
int weft_info_get(const weft_info *info, const char *key, int valuelen, weft_text value,
                  bool *flag);
int weft_info_get_string(const weft_info *info, const char *key, int *buflen, weft_text value,
                         bool *flag);
int weft_info_get_valuelen(const weft_info *info, const char *key, int *valuelen, bool *flag);
int weft_info_get_nkeys(const weft_info *info, int *nkeys);
int weft_info_get_nthkey(const weft_info *info, int n, weft_text key);

struct weft_info {
    weft_object object;
    int count;
    struct weft_info_entry **entries; /* by MPI_Info_get_nthkey's numbers */
};

#endif
