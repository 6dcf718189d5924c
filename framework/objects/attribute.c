/* Keyvals and attributes. Callbacks run without the lock and may change any list, so nothing found
   before one is trusted after it. */
#include "objects/attribute.h"

#include "objects/annex.h"
#include "objects/environment.h"

#include <stdlib.h>
#include <string.h>

typedef struct key {
    int keyval;
    int references; /* the program's, and one for each attribute */
    bool freed;
    weft_kind kind;
    weft_attribute_form form;
    weft_copy_closure copy;
    weft_delete_closure erase;
    void *state;
    struct key *next_spare;
} key;

typedef struct weft_attribute {
    struct weft_attribute *older;
    int keyval;
    weft_attribute_form form;
    bool dying; /* its delete callback is running */
    int as_int;
    void *value;
} attribute;

static key **keys; /* by keyval, from WEFT_FIRST_INDEX */
static int key_count;
static key *spare_keys;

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
    if (found && --found->references == 0) {
        found->next_spare = spare_keys;
        spare_keys = found;
    }
}

static int add_spare_key(void)
{
    key **grown = reallocarray(keys, (size_t)key_count + 1, sizeof(key *));
    if (grown)
        keys = grown;
    spare_keys = grown ? calloc(1, sizeof *spare_keys) : NULL;
    if (!spare_keys)
        return weft_out_of_memory();
    spare_keys->keyval = WEFT_FIRST_INDEX + key_count;
    keys[key_count++] = spare_keys;
    return WEFT_SUCCESS;
}

int weft_keyval_new(weft_kind kind, weft_attribute_form form, weft_copy_closure copy,
                    weft_delete_closure erase, void *state, int *keyval)
{
    if (!spare_keys)
        WEFT_TRY(add_spare_key());
    key *made = spare_keys;
    spare_keys = made->next_spare;
    *keyval = made->keyval;
    *made = (key){*keyval, 1, false, kind, form, copy, erase, state, NULL};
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
    return object->annex ? weft_annex_if_any(object)->attributes : NULL;
}

static attribute *find(const weft_object *object, int keyval)
{
    attribute *each = newest_of(object);
    while (each && each->keyval != keyval)
        each = each->older;
    return each;
}

static void *value_in_form(attribute *found, weft_attribute_form form)
{
    if (form != WEFT_ATTRIBUTE_POINTER || found->form == WEFT_ATTRIBUTE_POINTER)
        return found->value;
    return found->form == WEFT_ATTRIBUTE_INT ? (void *)&found->as_int : (void *)&found->value;
}

int weft_attribute_preset(weft_object *object, int keyval, intptr_t value, weft_attribute_form form)
{
    weft_full_annex *annex = weft_annex_of(object);
    attribute *made = annex ? malloc(sizeof *made) : NULL;
    if (!made)
        return weft_out_of_memory();
    *made = (attribute){annex->attributes, keyval, form, false, (int)value, (void *)value};
    annex->attributes = made;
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
    attribute **link = &weft_annex_if_any(object)->attributes;
    while (*link != doomed)
        link = &(*link)->older;
    *link = doomed->older;
    doomed->older = NULL;
    weft_attributes_drop(doomed);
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

/* Keeps this thread's message, which says why the dup failed. */
static void undo_copies(weft_object *to)
{
    char *message = strdup(weft_message());
    if (weft_attributes_clear(to) != WEFT_SUCCESS) {
        weft_attributes_drop(newest_of(to));
        weft_annex_if_any(to)->attributes = NULL;
    }
    if (message)
        weft_set_message("%s", message);
    free(message);
}

int weft_attributes_copy(weft_object *from, weft_object *to)
{
    size_t count = 0;
    for (const attribute *each = newest_of(from); each; each = each->older)
        count++;
    if (count == 0)
        return WEFT_SUCCESS;
    int *keyvals = malloc(count * sizeof *keyvals), result = WEFT_SUCCESS;
    if (!keyvals)
        return weft_out_of_memory();
    count = 0;
    for (const attribute *each = newest_of(from); each; each = each->older)
        retain_key(keyvals[count++] = each->keyval);
    while (count-- > 0) {
        if (result == WEFT_SUCCESS)
            result = copy_one(from, to, keyvals[count]);
        release_key(keyvals[count]);
    }
    free(keyvals);
    if (result != WEFT_SUCCESS)
        undo_copies(to);
    return result;
}

int weft_attributes_clear(weft_object *object)
{
    for (attribute *each = newest_of(object); each;) {
        if (each->dying || !key_at(each->keyval)) {
            each = each->older;
        } else {
            WEFT_TRY(erase(object, each));
            each = newest_of(object);
        }
    }
    return WEFT_SUCCESS;
}

void weft_attributes_drop(attribute *newest)
{
    while (newest) {
        attribute *older = newest->older;
        release_key(newest->keyval);
        free(newest);
        newest = older;
    }
}
