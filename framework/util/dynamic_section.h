/* Reads the dynamic section of an object that the dynamic loader has mapped. */
#ifndef WEFT_UTIL_DYNAMIC_SECTION_H
#define WEFT_UTIL_DYNAMIC_SECTION_H

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* The first entry with that tag from `entry` on, or NULL. */
static inline const ElfW(Dyn) * weft_dynamic_entry(const ElfW(Dyn) * entry, long tag)
{
    for (; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry;
    return NULL;
}

/* The loader relocates the addresses only in a section that is writable. */
static inline const void *weft_dynamic_table(const struct link_map *object, long tag)
{
    const ElfW(Dyn) *entry = weft_dynamic_entry(object->l_ld, tag);
    if (!entry)
        return NULL;
    ElfW(Addr) address = entry->d_un.d_ptr;
    return (const void *)(address < object->l_addr ? address + object->l_addr : address);
}

static inline const char *weft_dynamic_string(const struct link_map *object, size_t offset)
{
    return (const char *)weft_dynamic_table(object, DT_STRTAB) + offset;
}

/* Gives "" for an object that has none. */
static inline const char *weft_soname(const struct link_map *object)
{
    const ElfW(Dyn) *entry = weft_dynamic_entry(object->l_ld, DT_SONAME);
    return entry ? weft_dynamic_string(object, entry->d_un.d_val) : "";
}

#define WEFT_FOR_EACH_NEEDED(name, object)                                                         \
    for (const ElfW(Dyn) *entry = weft_dynamic_entry((object)->l_ld, DT_NEEDED);                   \
         entry && ((name) = weft_dynamic_string(object, entry->d_un.d_val));                       \
         entry = weft_dynamic_entry(entry + 1, DT_NEEDED))

/* Whether the object is linked to a library whose name starts so. */
static inline bool weft_is_linked_to(const struct link_map *object, const char *start)
{
    const char *name;
    WEFT_FOR_EACH_NEEDED (name, object)
        if (strncmp(name, start, strlen(start)) == 0)
            return true;
    return false;
}

#endif
