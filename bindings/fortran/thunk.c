/* Fortran's handles, indexes and strings. */
#include "thunk.h"

int fail_thunk(int error, const char *function, weft_kind kind, int culprit)
{
    weft_enter();
    return fail_call(error, function, object_of(kind, culprit), kind);
}

static void *take(thunk_space *space, int64_t count, size_t item_bytes)
{
    void *memory = space->is_exhausted ? NULL : scratch_take(&space->scratch, count, item_bytes);
    space->is_exhausted = !memory;
    return memory;
}

abi_handle find_handle(weft_kind kind, int index)
{
    weft_enter();
    weft_object *object = weft_pooled_object_at(kind, index);
    weft_leave();
    return (abi_handle)object;
}

void *handles_of(thunk_space *space, weft_kind kind, const int *indexes, int64_t count)
{
    abi_stored_handle *handles = take(space, count, sizeof *handles);
    for (int64_t place = 0; handles && place < count; place++)
        handles[place] = indexes ? (abi_stored_handle)handle_of(kind, indexes[place]) : 0;
    return handles;
}

void give_handles(weft_kind kind, int *indexes, const void *handles, int64_t count)
{
    for (int64_t place = 0; handles && place < count; place++)
        give_handle(kind, &indexes[place], ((const abi_stored_handle *)handles)[place]);
}

/* What these functions read of it never changes. */
static const weft_comm *comm_of(int index)
{
    weft_enter();
    const weft_comm *comm = object_of(WEFT_KIND_COMM, index);
    weft_leave();
    return comm;
}

int count_of_peers(int index)
{
    const weft_comm *comm = comm_of(index);
    return comm ? comm->peer_count : 0;
}

int count_of_sources(int index)
{
    const weft_comm *comm = comm_of(index);
    return comm && comm->topology ? comm->topology->source_count : 0;
}

int count_of_destinations(int index)
{
    const weft_comm *comm = comm_of(index);
    return comm && comm->topology ? comm->topology->destination_count : 0;
}

bool is_rank(int rank, int index)
{
    const weft_comm *comm = comm_of(index);
    return comm && comm->rank == rank;
}

void count_from_one(int *indexes, int count)
{
    for (int place = 0; place < count; place++)
        indexes[place] += indexes[place] != MPI_UNDEFINED;
}

static size_t without_final_blanks(const char *text, size_t length)
{
    while (length > 0 && text[length - 1] == ' ')
        length--;
    return length;
}

char *string_of(thunk_space *space, const char *text, size_t length)
{
    length = without_final_blanks(text, length);
    char *string = take(space, (int64_t)length + 1, 1);
    if (string)
        *(char *)mempcpy(string, text, length) = '\0';
    return string;
}

char *word_of(thunk_space *space, const char *text, size_t length)
{
    char *string = string_of(space, text, length);
    return string ? string + strspn(string, " ") : NULL;
}

static char **words_of(thunk_space *space, const char *texts, size_t length, size_t step, int count)
{
    char **words = take(space, count + 1L, sizeof *words);
    for (int place = 0; words && place <= count; place++)
        words[place] = place < count ? word_of(space, texts + (size_t)place * step, length) : NULL;
    return words;
}

char **strings_of(thunk_space *space, const char *texts, size_t length, int count)
{
    return words_of(space, texts, length, length, count);
}

char **arguments_of(thunk_space *space, const char *texts, size_t length, int stride)
{
    if (is_no_arguments(texts))
        return MPI_ARGV_NULL;
    size_t step = (size_t)stride * length;
    int count = 0;
    while (without_final_blanks(texts + (size_t)count * step, length) > 0)
        count++;
    return words_of(space, texts, length, step, count);
}

char ***argument_lists_of(thunk_space *space, const char *texts, size_t length, int count)
{
    if (is_no_arguments(texts))
        return MPI_ARGVS_NULL;
    char ***lists = take(space, count, sizeof *lists);
    for (int place = 0; lists && place < count; place++)
        lists[place] = arguments_of(space, texts + (size_t)place * length, length, count);
    return lists;
}

char *text_buffer(thunk_space *space, int bytes)
{
    return take(space, bytes, 1);
}

void give_text(char *text, size_t length, const char *string)
{
    size_t used = strnlen(string, length);
    memset(mempcpy(text, string, used), ' ', length - used);
}
