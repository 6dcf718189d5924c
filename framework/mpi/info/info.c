/* Info objects. */
#include "mpi/info/info.h"

#include "mpi/comm/metadata.h"
#include "proc/runtime.h"
#include "util/array.h"
#include "util/hash.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <weft/process.h>
#include <weft/table.h>

typedef struct weft_info_entry {
    weft_table_entry hashed;
    int index;
    char key[]; /* the value follows its null */
} entry;

static weft_table entries = WEFT_TABLE_INIT(entries); /* by the key's hash and the info's index */
static weft_info environment;
static bool environment_is_filled;

__attribute__((constructor)) static void predefine(void)
{
    weft_object_predefine(&environment.object, WEFT_KIND_INFO, WEFT_ID_INFO_ENV);
}

static void drop(entry *doomed)
{
    weft_table_remove(&entries, &doomed->hashed);
    free(doomed);
}

static void destroy(weft_object *object)
{
    weft_info *info = (weft_info *)object;
    for (int index = 0; index < info->count; index++)
        drop(info->entries[index]);
    free(info->entries);
}

static weft_pool pool = {
    .kind = WEFT_KIND_INFO, .object_bytes = sizeof(weft_info), .destroy = destroy};

void weft_info_env_changed(void)
{
    environment_is_filled = false;
}

/* How many ranks run our program. Only our mpiexec tells that, where a job has several. A singleton
 * may have inherited the variable from a rank. */
static long ranks_of_our_program(void)
{
    const char *told = getenv("WEFT_MPIEXEC_MAXPROCS");
    return told && weft_runtime_appnum() >= 0 ? strtol(told, NULL, 10) : weft_our_job->size;
}

/* The job's size is known only once MPI has started, so MPI_Info_create_env leaves it out. */
static int fill_environment(void)
{
    if (weft_our_job->size > 0)
        WEFT_TRY(weft_info_setf(&environment, "maxprocs", "%ld", ranks_of_our_program()));
    return weft_info_describe_launch(&environment, 0, NULL);
}

/* MPI_INFO_ENV is filled on its first read, since few programs use it. */
static int count_keys(const weft_info *info)
{
    if (info == &environment && !environment_is_filled) {
        environment_is_filled = true;
        if (fill_environment() != WEFT_SUCCESS)
            environment_is_filled = false;
    }
    return info ? info->count : 0;
}

static entry *find(const weft_info *info, const char *key)
{
    if (count_keys(info) == 0)
        return NULL;
    weft_table_entry *first =
        weft_table_find(&entries, weft_hash_text(WEFT_HASH_SEED, key), info->object.index);
    for (weft_table_entry *each = first; each; each = each->next == first ? NULL : each->next) {
        entry *found = WEFT_CONTAINER(each, entry, hashed);
        if (strcmp(found->key, key) == 0)
            return found;
    }
    return NULL;
}

static const char *value_of(const entry *found)
{
    return strchr(found->key, '\0') + 1;
}

const char *weft_info_find(const weft_info *info, const char *key)
{
    const entry *found = find(info, key);
    return found ? value_of(found) : NULL;
}

static const char *past_blanks(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

bool weft_info_says(const weft_info *info, const char *key, const char *word)
{
    const char *text = weft_info_find(info, key);
    if (!text)
        return false;
    text = past_blanks(text);
    return strncasecmp(text, word, strlen(word)) == 0 && !*past_blanks(text + strlen(word));
}

bool weft_info_flag(const weft_info *info, const char *key, bool *value)
{
    bool is_true = weft_info_says(info, key, "true");
    if (!is_true && !weft_info_says(info, key, "false"))
        return false;
    *value = is_true;
    return true;
}

bool weft_info_number(const weft_info *info, const char *key, int64_t *value)
{
    const char *text = weft_info_find(info, key);
    if (!text)
        return false;
    char *end;
    errno = 0;
    int64_t number = strtoll(text, &end, 10);
    if (errno || end == text || *past_blanks(end))
        return false;
    *value = number;
    return true;
}

int weft_info_create(weft_info **info)
{
    *info = weft_object_new(&pool);
    return *info ? WEFT_SUCCESS : WEFT_ERR_NO_MEM;
}

int weft_info_free(weft_info **info)
{
    if (*info == &environment)
        return weft_error(WEFT_ERR_INFO, "info is MPI_INFO_ENV, which cannot be freed");
    weft_object_free(&(*info)->object);
    *info = NULL;
    return WEFT_SUCCESS;
}

int weft_info_set(weft_info *info, const char *key, const char *value)
{
    if (!*key)
        return weft_error(WEFT_ERR_INFO_KEY, "key is empty");
    entry *old = find(info, key);
    if (!old) {
        entry **grown = weft_array_grow(info->entries, info->count, sizeof(entry *));
        if (!grown)
            return weft_out_of_memory();
        info->entries = grown;
    }
    entry *added = malloc(sizeof *added + strlen(key) + strlen(value) + 2);
    if (!added)
        return weft_out_of_memory();
    stpcpy(stpcpy(added->key, key) + 1, value);
    added->index = old ? old->index : info->count++;
    info->entries[added->index] = added;
    weft_table_add(&entries, &added->hashed, weft_hash_text(WEFT_HASH_SEED, key),
                   info->object.index);
    if (old)
        drop(old);
    return WEFT_SUCCESS;
}

int weft_info_setf(weft_info *info, const char *key, const char *format, ...)
{
    char value[WEFT_MAX_INFO_VAL];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(value, sizeof value, format, arguments);
    va_end(arguments);
    return weft_info_set(info, key, value);
}

int weft_info_merge(weft_info *to, const weft_info *from)
{
    for (int index = 0; index < count_keys(from); index++)
        WEFT_TRY(weft_info_set(to, from->entries[index]->key, value_of(from->entries[index])));
    return WEFT_SUCCESS;
}

int weft_info_keep_if(int result, weft_info **info)
{
    if (result != WEFT_SUCCESS) {
        weft_release(&(*info)->object);
        *info = NULL;
    }
    return result;
}

int weft_info_dup(const weft_info *info, weft_info **copy)
{
    WEFT_TRY(weft_info_create(copy));
    return weft_info_keep_if(weft_info_merge(*copy, info), copy);
}

int weft_info_create_env(int argc, char **argv, weft_info **info)
{
    WEFT_TRY(weft_info_create(info));
    return weft_info_keep_if(weft_info_describe_launch(*info, argc, argv), info);
}

int weft_info_delete(weft_info *info, const char *key)
{
    entry *found = find(info, key);
    if (!found)
        return weft_error(WEFT_ERR_INFO_NOKEY, "info has no key \"%s\"", key);
    entry *last = info->entries[--info->count];
    last->index = found->index;
    info->entries[last->index] = last;
    drop(found);
    return WEFT_SUCCESS;
}

int weft_info_get_string(const weft_info *info, const char *key, int *buflen, weft_text value,
                         bool *flag)
{
    const char *text = weft_info_find(info, key);
    *flag = text != NULL;
    if (text) {
        weft_text_fill(value, text);
        *buflen = (int)strlen(text) + 1;
    }
    return WEFT_SUCCESS;
}

int weft_info_get(const weft_info *info, const char *key, int valuelen, weft_text value, bool *flag)
{
    return weft_info_get_string(info, key, &valuelen, value, flag);
}

int weft_info_get_valuelen(const weft_info *info, const char *key, int *valuelen, bool *flag)
{
    const char *text = weft_info_find(info, key);
    *flag = text != NULL;
    if (text)
        *valuelen = (int)strlen(text);
    return WEFT_SUCCESS;
}

int weft_info_get_nkeys(const weft_info *info, int *nkeys)
{
    *nkeys = count_keys(info);
    return WEFT_SUCCESS;
}

int weft_info_get_nthkey(const weft_info *info, int n, weft_text key)
{
    int count = count_keys(info);
    if (n < 0 || n >= count)
        return weft_error(WEFT_ERR_ARG, "n is %d, but info has %d keys", n, count);
    weft_text_fill(key, info->entries[n]->key);
    return WEFT_SUCCESS;
}
