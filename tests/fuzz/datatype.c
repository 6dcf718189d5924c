/* Another process's description of a datatype, as a row of numbers. */
#include <weft/datatype.h>

#include "fuzz.h"

enum { MOST_WORDS = 1024, RUNS = 256 };

/* Whoever checks a range trusts these bounds. */
static void check_runs(const weft_datatype *type, int64_t position)
{
    struct iovec runs[RUNS];
    weft_cursor data = weft_cursor_of(NULL, 1, type);
    REQUIRE(weft_cursor_left(&data) == type->size);
    data.position = position;
    size_t count = weft_cursor_segments(&data, runs, RUNS, 1 << 16);
    REQUIRE(count > 0);
    for (const struct iovec *run = runs; run < runs + count; run++) {
        uint64_t start = (uintptr_t)run->iov_base - (uint64_t)type->true_lb;
        REQUIRE(start < (uint64_t)type->true_extent &&
                run->iov_len <= (uint64_t)type->true_extent - start);
        position += (int64_t)run->iov_len;
    }
    REQUIRE(position == data.position);
}

static void check_round_trip(const weft_datatype *type)
{
    void *description;
    size_t bytes;
    weft_datatype *copy;
    REQUIRE(weft_datatype_encode(type, &description, &bytes) == WEFT_SUCCESS);
    REQUIRE(weft_datatype_decode(description, bytes, &copy) == WEFT_SUCCESS);
    REQUIRE(copy->size == type->size && copy->lb == type->lb && copy->extent == type->extent &&
            copy->true_lb == type->true_lb && copy->true_extent == type->true_extent &&
            copy->element == type->element);
    weft_release(&copy->object);
    free(description);
}

static bool accepts(char *input, size_t bytes)
{
    int64_t words[MOST_WORDS];
    size_t count = 0;
    while (count < MOST_WORDS && has_number(input))
        words[count++] = next_number(&input);
    bytes = count * sizeof *words + (count < MOST_WORDS && strchr(input, '+')); /* a stray byte */
    weft_datatype *type;
    if (!succeeded(weft_datatype_decode(words, bytes, &type)))
        return false;
    REQUIRE(type->committed && type->size >= 0 && type->true_extent >= 0);
    if (type->size > 0) {
        check_runs(type, 0);
        check_runs(type, type->size / 3);
        check_runs(type, type->size - 1);
    }
    check_round_trip(type);
    weft_release(&type->object);
    return true;
}
