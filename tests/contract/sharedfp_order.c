/* The rules of the sharedfp contract about ordered and nonblocking accesses. */
#include "sharedfp.h"

static void access_in_order(MPI_File file, bool writing, bool split, int *data, int count,
                            MPI_Status *status)
{
    if (writing && split) {
        MPI_File_write_ordered_begin(file, data, count, MPI_INT);
        MPI_File_write_ordered_end(file, data, status);
    } else if (writing) {
        MPI_File_write_ordered(file, data, count, MPI_INT, status);
    } else if (split) {
        MPI_File_read_ordered_begin(file, data, count, MPI_INT);
        MPI_File_read_ordered_end(file, data, status);
    } else {
        MPI_File_read_ordered(file, data, count, MPI_INT, status);
    }
}

/* Each integer in the file is its own offset. */
static void pass_in_order(MPI_File file, bool writing)
{
    enum { LONG_UNIT = 500 };
    int data[2 * LONG_UNIT], position = 0;
    for (int round = 0; round < 6; round++) {
        int unit = round < 3 ? 2 : LONG_UNIT, first = 0, count = (rank + round) % 3 * unit;
        for (int other = 0; other < size; other++) {
            first = other == rank ? position : first;
            position += (other + round) % 3 * unit;
        }
        for (int word = 0; word < count; word++)
            data[word] = writing ? first + word : -1;
        MPI_Status status;
        access_in_order(file, writing, round % 2, data, count, &status);
        require_equal(count_of(&status), count, "an ordered access's count");
        for (int word = 0; word < count; word++)
            require_equal(data[word], first + word, "an integer read in order");
        require_position(file, position);
    }
    publish(file);
    for (int offset = rank; offset < position; offset += 7 * size) {
        MPI_File_read_at(file, offset, data, 1, MPI_INT, MPI_STATUS_IGNORE);
        require_equal(data[0], offset, "an integer written in order");
    }
}

void orders_by_rank(void)
{
    MPI_File file = open_ints("data", SCRATCH);
    pass_in_order(file, true);
    MPI_File_seek_shared(file, 0, MPI_SEEK_SET);
    pass_in_order(file, false);
    MPI_File_close(&file);
}

/* Each integer is its rank plus `size` times its number among that rank's. */
static void require_each_rank_in_order(const int *words, int count)
{
    int *next = (int *)new_zeroes(size * (int64_t)sizeof *next);
    for (int at = 0; at < count; at++)
        require_equal(words[at] / size, next[words[at] % size]++, "the number of a rank's write");
    free(next);
}

/* Runs of nonblocking calls, each followed by a blocking or an ordered one, and one wait for all.
 */
static void access_in_runs(MPI_File file, bool writing, int *words, int count)
{
    MPI_Request *requests = (MPI_Request *)new_zeroes(count * (int64_t)sizeof(MPI_Request));
    for (int at = 0; at < count; at++) {
        note_progress();
        requests[at] = MPI_REQUEST_NULL;
        if (at % 50 == 49)
            access_in_order(file, writing, false, &words[at], 1, MPI_STATUS_IGNORE);
        else if (at % 20 == 19 && writing)
            MPI_File_write_shared(file, &words[at], 1, MPI_INT, MPI_STATUS_IGNORE);
        else if (at % 20 == 19)
            MPI_File_read_shared(file, &words[at], 1, MPI_INT, MPI_STATUS_IGNORE);
        else if (writing)
            MPI_File_iwrite_shared(file, &words[at], 1, MPI_INT, &requests[at]);
        else
            MPI_File_iread_shared(file, &words[at], 1, MPI_INT, &requests[at]);
    }
    MPI_Offset own = position_of(file);
    require(own >= count, "the pointer is at %lld after %d calls", (long long)own, count);
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    free(requests);
}

void keeps_the_order_of_calls(void)
{
    enum { COUNT = 215 };
    int words[COUNT], *all = (int *)new_zeroes(sizeof words * (size_t)size);
    MPI_File file = open_ints("data", SCRATCH);
    for (int at = 0; at < COUNT; at++)
        words[at] = at * size + rank;
    access_in_runs(file, true, words, COUNT);
    publish(file);
    MPI_File_read_at(file, 0, all, COUNT * size, MPI_INT, MPI_STATUS_IGNORE);
    require_each_rank_in_order(all, COUNT * size);

    MPI_File_seek_shared(file, 0, MPI_SEEK_SET);
    access_in_runs(file, false, words, COUNT);
    int found = 0;
    for (int at = 0; at < COUNT * size && found < COUNT; at++)
        found += all[at] == words[found];
    require_equal(found, COUNT, "the number of reads that follow the file's order");
    MPI_File_close(&file);
    free(all);
}

/* Copies of this filetype overlap, so only a write within one copy is allowed. */
void stays_after_a_refusal(void)
{
    MPI_Datatype pair, tile;
    MPI_Type_contiguous(2, MPI_INT, &pair);
    MPI_Type_create_resized(pair, 0, sizeof(int), &tile);
    MPI_Type_commit(&tile);
    MPI_File file = open_ints("data", SCRATCH);
    MPI_File_set_view(file, 0, MPI_INT, tile, "native", MPI_INFO_NULL);
    MPI_File_set_errhandler(file, MPI_ERRORS_RETURN);
    const int counts[] = {1, 2, 1, 3, 2}, words[3] = {0};
    MPI_Request requests[5];
    int codes[5];
    if (rank == size - 1) {
        for (int each = 0; each < 5; each++)
            codes[each] =
                MPI_File_iwrite_shared(file, words, counts[each], MPI_INT, &requests[each]);
        for (int each = 0; each < 5; each++) {
            int code = codes[each] ? codes[each] : MPI_Wait(&requests[each], MPI_STATUS_IGNORE);
            require_equal(code != MPI_SUCCESS, each % 2, "whether a write was refused");
        }
    }
    require_position(file, 4);
    MPI_File_close(&file);
    MPI_Type_free(&pair);
    MPI_Type_free(&tile);
}

void counts_to_the_end(void)
{
    int data[4], held = 2 * size + 1;
    MPI_File file = open_ints("data", SCRATCH);
    MPI_File_set_size(file, held * (MPI_Offset)sizeof(int));
    for (int form = 0; form < 4; form++) {
        MPI_File_seek_shared(file, 0, MPI_SEEK_SET);
        for (int wanted = held, again = 0; again < 2; again++, wanted = 0) {
            MPI_Status status;
            MPI_Request request;
            if (form == 0) {
                MPI_File_read_shared(file, data, 4, MPI_INT, &status);
            } else if (form == 1) {
                MPI_File_iread_shared(file, data, 4, MPI_INT, &request);
                MPI_Wait(&request, &status);
            } else {
                access_in_order(file, false, form == 3, data, 4, &status);
            }
            require_equal(sum_of(count_of(&status)), wanted, "the sum of the counts");
        }
    }
    MPI_File_close(&file);
}
