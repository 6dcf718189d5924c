/* Cards: the named addresses that each process publishes, checked on first contact. */
#include "proc/private.h"

#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 8, MAX_CARD_BYTES = 1 << 20 };

/* A card is a sequence of entries: this header, the name with its zero, then the address. Both are
   padded to ALIGNMENT. */
typedef struct entry {
    uint32_t name_bytes, address_bytes;
} entry;

typedef struct card {
    char *entries;
    size_t bytes;
} card;

static card ours;

static uint64_t padded(uint64_t bytes)
{
    return (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

int weft_card_add(const char *name, const void *address, size_t bytes)
{
    entry header = {.name_bytes = (uint32_t)strlen(name) + 1, .address_bytes = (uint32_t)bytes};
    size_t address_offset = sizeof header + padded(header.name_bytes);
    size_t added = address_offset + padded(bytes);
    if (bytes > MAX_CARD_BYTES || ours.bytes + added > MAX_CARD_BYTES)
        return weft_error(WEFT_ERR_OTHER, "the address \"%s\" has %zu bytes, and a card holds %d",
                          name, bytes, MAX_CARD_BYTES);
    char *grown = realloc(ours.entries, ours.bytes + added);
    if (!grown)
        return weft_out_of_memory();
    char *start = memset(grown + ours.bytes, 0, added);
    memcpy(start, &header, sizeof header);
    memcpy(start + sizeof header, name, header.name_bytes);
    if (bytes > 0)
        memcpy(start + address_offset, address, bytes);
    ours = (card){.entries = grown, .bytes = ours.bytes + added};
    return WEFT_SUCCESS;
}

/* The card may come from another job, so every length is checked. */
static const void *find_address(card card, const char *name, size_t *bytes)
{
    size_t name_bytes = strlen(name) + 1;
    for (uint64_t offset = 0; offset + sizeof(entry) <= card.bytes;) {
        entry header;
        memcpy(&header, card.entries + offset, sizeof header);
        uint64_t name_offset = offset + sizeof header;
        uint64_t address_offset = name_offset + padded(header.name_bytes);
        offset = address_offset + padded(header.address_bytes);
        if (offset <= card.bytes && header.name_bytes == name_bytes &&
            memcmp(card.entries + name_offset, name, name_bytes) == 0) {
            *bytes = header.address_bytes;
            return card.entries + address_offset;
        }
    }
    return NULL;
}

static const char *find_text(card card, const char *name)
{
    size_t bytes;
    const char *text = find_address(card, name, &bytes);
    return text && bytes > 0 && text[bytes - 1] == '\0' ? text : NULL;
}

static const uint32_t *find_wire_version(card card)
{
    size_t bytes;
    const uint32_t *version = find_address(card, ".wire", &bytes);
    return version && bytes == sizeof *version ? version : NULL;
}

int weft_card_publish(const char *pml, uint32_t wire_version)
{
    const char *host = weft_our_job->host;
    WEFT_TRY(weft_card_add(".host", host, strlen(host) + 1));
    WEFT_TRY(weft_card_add(".pml", pml, strlen(pml) + 1));
    WEFT_TRY(weft_card_add(".wire", &wire_version, sizeof wire_version));
    weft_local_card_publish(ours.entries, ours.bytes);
    return weft_store_publish("card", ours.entries, ours.bytes);
}

static int check_agreement(weft_proc proc, card theirs)
{
    const weft_job *job = weft_our_job;
    int rank = weft_proc_identify(proc).rank;
    const char *host = find_text(theirs, ".host");
    const char *pml = find_text(theirs, ".pml");
    const char *our_pml = find_text(ours, ".pml");
    const uint32_t *version = find_wire_version(theirs);
    const uint32_t *our_version = find_wire_version(ours);
    if (!our_pml || !our_version)
        return weft_error(WEFT_ERR_INTERN, "a card was fetched before our own was published");
    if (!host || !pml || !version)
        return weft_error(WEFT_ERR_OTHER,
                          "cannot read the card of rank %d: does it run another version of Weft?",
                          rank);
    if (strcmp(pml, our_pml) != 0)
        return weft_error(WEFT_ERR_OTHER,
                          "rank %d on %s uses pml \"%s\", but rank %d on %s uses \"%s\": set "
                          "WEFT_MCA_pml to one that both have",
                          job->rank, job->host, our_pml, rank, host, pml);
    if (*version != *our_version)
        return weft_error(WEFT_ERR_OTHER,
                          "pml \"%s\" has wire version %u in rank %d on %s, but %u in rank %d on "
                          "%s: install one Weft on both, and check WEFT_MCA_component_path",
                          pml, *our_version, job->rank, job->host, *version, rank, host);
    return WEFT_SUCCESS;
}

static card card_of(weft_proc proc)
{
    if (proc == weft_our_job->rank)
        return ours;
    const weft_peer *peer = weft_peer_find(proc);
    return peer ? (card){peer->card, peer->card_bytes} : (card){0};
}

int weft_card_export(weft_proc proc, const void **entries, size_t *bytes)
{
    WEFT_TRY(weft_card_fetch(proc));
    *entries = card_of(proc).entries;
    *bytes = card_of(proc).bytes;
    return WEFT_SUCCESS;
}

int weft_card_adopt(weft_proc proc, const void *entries, size_t bytes)
{
    if (card_of(proc).entries)
        return WEFT_SUCCESS;
    if (bytes == 0 || bytes > MAX_CARD_BYTES)
        return weft_error(WEFT_ERR_OTHER, "the card of %s has %zu bytes, and one holds 1 to %d",
                          weft_proc_label(proc), bytes, MAX_CARD_BYTES);
    weft_peer *peer = weft_peer_get(proc);
    char *copy = peer ? malloc(bytes) : NULL;
    if (!copy)
        return weft_out_of_memory();
    int result = check_agreement(proc, (card){memcpy(copy, entries, bytes), bytes});
    if (result == WEFT_SUCCESS && proc >= weft_our_job->size)
        result = weft_relative_meet(peer);
    if (result == WEFT_SUCCESS) {
        peer->card = copy;
        peer->card_bytes = bytes;
    } else {
        free(copy);
    }
    return result;
}

/* In a packed list, each card follows one of these. */
typedef struct member {
    weft_proc_id id;
    uint64_t card_bytes;
} member;

int weft_cards_pack(const weft_group *group, int first, int end, bool with_cards, void **packed,
                    size_t *bytes)
{
    int result = WEFT_SUCCESS;
    FILE *stream = open_memstream((char **)packed, bytes);
    for (int rank = first; stream && rank < end; rank++) {
        weft_proc proc = weft_group_proc(group, rank);
        const void *entries = "";
        size_t card_bytes = 0;
        int exported = with_cards ? weft_card_export(proc, &entries, &card_bytes) : WEFT_SUCCESS;
        if (exported != WEFT_SUCCESS) {
            result = exported;
            continue;
        }
        fwrite(&(member){weft_proc_identify(proc), card_bytes}, sizeof(member), 1, stream);
        fwrite(entries, 1, card_bytes, stream);
    }
    bool is_whole = stream && !ferror(stream);
    if (stream && fclose(stream) == 0 && is_whole && *packed)
        return result;
    *bytes = 0;
    return weft_out_of_memory();
}

int weft_card_unpack(const char **next, const char *end, bool with_card, weft_proc *proc)
{
    size_t left = (size_t)(end - *next);
    member head;
    if (left >= sizeof head)
        memcpy(&head, *next, sizeof head);
    if (left < sizeof head || head.card_bytes > left - sizeof head) {
        *next = end;
        return weft_error(WEFT_ERR_OTHER, "another process sent too few addresses");
    }
    const char *entries = *next + sizeof head;
    *next = entries + head.card_bytes;
    WEFT_TRY(weft_proc_find(head.id, proc));
    return with_card ? weft_card_adopt(*proc, entries, head.card_bytes) : WEFT_SUCCESS;
}

const void *weft_card_address(weft_proc proc, const char *name, size_t *bytes)
{
    size_t ignored;
    return find_address(card_of(proc), name, bytes ? bytes : &ignored);
}

const char *weft_card_host(weft_proc proc)
{
    return find_text(card_of(proc), ".host");
}
