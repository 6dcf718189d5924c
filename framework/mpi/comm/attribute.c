/* Keyvals and attributes. Callbacks run without the lock and may change any list, so every look-up
 * is repeated after a callback. */
#include "mpi/comm/attribute.h"

#include "mpi/comm/metadata.h"
#include "mpi/init/environment.h"
#include "util/array.h"

#include <stdlib.h>
#include <string.h>
#include <weft/table.h>

typedef struct key {
    int keyval;
    int references; /* the program's, and one for each attribute */
    bool freed;
    weft_kind kind;
    weft_attribute_form form;
    weft_copy_closure copy;
    weft_delete_closure erase;
    void *state;
    SLIST_ENTRY(key) link; /* in the list of unused keyvals */
} key;

typedef struct weft_attribute {
    LIST_ENTRY(weft_attribute) link; /* in its object, the newest first */
    weft_table_entry entry;
    int keyval;
    weft_attribute_form form;
    bool dying; /* its delete callback is running */
    int as_int;
    void *value;
} attribute;

static key **keys; /* by keyval, from WEFT_FIRST_INDEX */
static int key_count;
static SLIST_HEAD(, key) spare_keys;
static weft_table attributes = WEFT_TABLE_INIT(attributes); /* by object and keyval */

static bool is_predefined(weft_kind kind, int keyval)
{
    if (kind == WEFT_KIND_WIN)
        return keyval >= WEFT_WIN_BASE && keyval <= WEFT_WIN_MODEL;
    return kind == WEFT_KIND_COMM && keyval >= WEFT_TAG_UB && keyval <= WEFT_UNIVERSE_SIZE;
}

static key *key_at(int keyval)
{
    bool exists = keyval >= WEFT_FIRST_INDEX && keyval - WEFT_FIRST_INDEX < key_count;
    return exists ? keys[keyval - WEFT_FIRST_INDEX] : NULL;
}

static int check_keyval(weft_kind kind, int keyval)
{
    const key *found = key_at(keyval);
    if (is_predefined(kind, keyval))
        return weft_error(WEFT_ERR_KEYVAL, "keyval %d is predefined, and can only be read", keyval);
    if (keyval == WEFT_KEYVAL_INVALID)
        return weft_error(WEFT_ERR_KEYVAL, "the keyval is MPI_KEYVAL_INVALID");
    if (!found || found->references == 0)
        return weft_error(WEFT_ERR_KEYVAL, "%d is not a keyval for a %s, or has been freed", keyval,
                          weft_kind_name(kind));
    if (found->kind != kind)
        return weft_error(WEFT_ERR_KEYVAL, "keyval %d was made for a %s, not for a %s", keyval,
                          weft_kind_name(found->kind), weft_kind_name(kind));
    return WEFT_SUCCESS;
}

static void retain_key(int keyval)
{
    key *found = key_at(keyval);
    if (found)
        found->references++;
}

static void release_key(int keyval)
{
    key *found = key_at(keyval);
    if (found && --found->references == 0)
        SLIST_INSERT_HEAD(&spare_keys, found, link);
}

static int add_spare_key(void)
{
    key **grown = weft_array_grow(keys, key_count, sizeof(key *));
    if (grown)
        keys = grown;
    key *added = grown ? calloc(1, sizeof *added) : NULL;
    if (!added)
        return weft_out_of_memory();
    added->keyval = WEFT_FIRST_INDEX + key_count;
    keys[key_count++] = added;
    SLIST_INSERT_HEAD(&spare_keys, added, link);
    return WEFT_SUCCESS;
}

int weft_keyval_new(weft_kind kind, weft_attribute_form form, weft_copy_closure copy,
                    weft_delete_closure erase, void *state, int *keyval)
{
    if (SLIST_EMPTY(&spare_keys))
        WEFT_TRY(add_spare_key());
    key *made = SLIST_FIRST(&spare_keys);
    SLIST_REMOVE_HEAD(&spare_keys, link);
    *keyval = made->keyval;
    *made = (key){*keyval, 1, false, kind, form, copy, erase, state, {NULL}};
    return WEFT_SUCCESS;
}

int weft_keyval_release(weft_kind kind, int *keyval)
{
    WEFT_TRY(check_keyval(kind, *keyval));
    key *found = key_at(*keyval);
    if (!found->freed) /* delete callbacks may each free a keyval that is still in use */
        release_key(*keyval);
    found->freed = true;
    *keyval = WEFT_KEYVAL_INVALID;
    return WEFT_SUCCESS;
}

static attribute *newest_of(const weft_object *object)
{
    return object->metadata ? LIST_FIRST(&weft_metadata_if_any(object)->attributes) : NULL;
}

/* The newest, since a delete callback may set the keyval whose attribute is being deleted. */
static attribute *find(const weft_object *object, int keyval)
{
    weft_table_entry *oldest = weft_table_find(&attributes, (uintptr_t)object, keyval);
    return oldest ? WEFT_CONTAINER(oldest->previous, attribute, entry) : NULL;
}

static void drop(attribute *doomed)
{
    LIST_REMOVE(doomed, link);
    weft_table_remove(&attributes, &doomed->entry);
    release_key(doomed->keyval);
    free(doomed);
}

static void *value_in_form(attribute *found, weft_attribute_form form)
{
    if (form != WEFT_ATTRIBUTE_POINTER || found->form == WEFT_ATTRIBUTE_POINTER)
        return found->value;
    return found->form == WEFT_ATTRIBUTE_INT ? (void *)&found->as_int : (void *)&found->value;
}

int weft_attribute_preset(weft_object *object, int keyval, intptr_t value, weft_attribute_form form)
{
    weft_full_metadata *metadata = weft_metadata_of(object);
    attribute *made = metadata ? malloc(sizeof *made) : NULL;
    if (!made)
        return weft_out_of_memory();
    *made =
        (attribute){.keyval = keyval, .form = form, .as_int = (int)value, .value = (void *)value};
    LIST_INSERT_HEAD(&metadata->attributes, made, link);
    weft_table_add(&attributes, &made->entry, (uintptr_t)object, keyval);
    retain_key(keyval);
    return WEFT_SUCCESS;
}

static int callback_error(int code, const char *role, const weft_object *object, int keyval)
{
    return weft_error(code, "the %s callback of keyval %d on %s returned %d", role, keyval,
                      weft_object_label(object), code);
}

static int erase(weft_object *object, attribute *doomed)
{
    const key *owner = key_at(doomed->keyval);
    if (owner->erase.call) {
        doomed->dying = true;
        int code = owner->erase.call(owner->erase.function, object, owner->keyval,
                                     value_in_form(doomed, owner->form), owner->state);
        doomed->dying = false;
        if (code != WEFT_SUCCESS)
            return callback_error(code, "delete", object, owner->keyval);
    }
    drop(doomed);
    return WEFT_SUCCESS;
}

int weft_object_delete_attr(void *object, int keyval)
{
    WEFT_TRY(check_keyval(((weft_object *)object)->kind, keyval));
    attribute *found = find(object, keyval);
    return found && !found->dying ? erase(object, found) : WEFT_SUCCESS;
}

int weft_attribute_store(weft_object *object, int keyval, void *value, weft_attribute_form form)
{
    WEFT_TRY(check_keyval(object->kind, keyval));
    retain_key(keyval);
    int result = WEFT_SUCCESS;
    for (attribute *old; result == WEFT_SUCCESS && (old = find(object, keyval)) && !old->dying;)
        result = erase(object, old);
    if (result == WEFT_SUCCESS)
        result = weft_attribute_preset(object, keyval, (intptr_t)value, form);
    release_key(keyval);
    return result;
}

int weft_attribute_load(weft_object *object, int keyval, void **value, bool *flag,
                        weft_attribute_form form)
{
    if (!is_predefined(object->kind, keyval)) {
        WEFT_TRY(check_keyval(object->kind, keyval));
    } else if (object->kind == WEFT_KIND_COMM) {
        int *fact = weft_environment_attribute(keyval);
        *flag = fact != NULL;
        if (fact)
            *value = form == WEFT_ATTRIBUTE_POINTER ? fact : (void *)(intptr_t)*fact;
        return WEFT_SUCCESS;
    }
    attribute *found = find(object, keyval);
    *flag = found != NULL;
    if (found)
        *value = value_in_form(found, form);
    return WEFT_SUCCESS;
}

int weft_object_set_attr(void *object, int keyval, void *value)
{
    return weft_attribute_store(object, keyval, value, WEFT_ATTRIBUTE_POINTER);
}

int weft_object_get_attr(void *object, int keyval, void **value, bool *flag)
{
    return weft_attribute_load(object, keyval, value, flag, WEFT_ATTRIBUTE_POINTER);
}

static int copy_one(weft_object *from, weft_object *to, int keyval)
{
    const key *owner = key_at(keyval);
    attribute *found = find(from, keyval);
    if (!found || !owner || !owner->copy.call)
        return WEFT_SUCCESS;
    attribute original = *found;
    void *given = value_in_form(found, owner->form), *copy = NULL;
    bool keep = false;
    int code =
        owner->copy.call(owner->copy.function, from, keyval, owner->state, given, &copy, &keep);
    if (code != WEFT_SUCCESS)
        return callback_error(code, "copy", from, keyval);
    if (!keep)
        return WEFT_SUCCESS;
    /* An unchanged value may be a pointer into the original, which need not outlive the copy. */
    if (copy == given)
        return weft_attribute_preset(to, keyval, (intptr_t)original.value, original.form);
    return weft_attribute_preset(to, keyval, (intptr_t)copy, owner->form);
}

void weft_attributes_undo_copy(weft_object *to)
{
    char *message = strdup(weft_message());
    if (weft_attributes_clear(to) != WEFT_SUCCESS)
        weft_attributes_drop(&weft_metadata_if_any(to)->attributes);
    if (message)
        weft_set_message("%s", message);
    free(message);
}

int weft_attributes_copy(weft_object *from, weft_object *to)
{
    size_t count = 0;
    for (const attribute *each = newest_of(from); each; each = LIST_NEXT(each, link))
        count++;
    if (count == 0)
        return WEFT_SUCCESS;
    int *keyvals = malloc(count * sizeof *keyvals), result = WEFT_SUCCESS;
    if (!keyvals)
        return weft_out_of_memory();
    count = 0;
    for (const attribute *each = newest_of(from); each; each = LIST_NEXT(each, link))
        retain_key(keyvals[count++] = each->keyval);
    while (count-- > 0) {
        if (result == WEFT_SUCCESS)
            result = copy_one(from, to, keyvals[count]);
        release_key(keyvals[count]);
    }
    free(keyvals);
    if (result != WEFT_SUCCESS)
        weft_attributes_undo_copy(to);
    return result;
}

int weft_attributes_clear(weft_object *object)
{
    for (attribute *each = newest_of(object); each;) {
        if (each->dying || !key_at(each->keyval)) {
            each = LIST_NEXT(each, link);
        } else {
            WEFT_TRY(erase(object, each));
            each = newest_of(object);
        }
    }
    return WEFT_SUCCESS;
}

void weft_attributes_drop(struct weft_attribute_list *list)
{
    for (attribute *each = LIST_FIRST(list), *older; each; each = older) {
        older = LIST_NEXT(each, link);
        drop(each);
    }
}
