/* Makes and uses every kind of object, and checks all data, under the fault of fault.h: workload
   [ROUNDS]. Errors return. A call that concerns this rank alone is tried once more; any other
   failure is printed, and aborts the job with status 3. Wrong data exits with 1. */
#include "fault.h"
#include "harness/expect.h"

enum { SHORT = 2, LONG = 40000 };

static int next, previous, given[LONG], taken[LONG];

static void must(int code)
{
    char text[MPI_MAX_ERROR_STRING];
    if (code == MPI_SUCCESS)
        return;
    MPI_Error_string(code, text, &(int){0});
    fprintf(stderr, "an error returned: %s\n", text);
    MPI_Abort(MPI_COMM_WORLD, 3);
}

#define TWICE(call) must((call) == MPI_SUCCESS ? MPI_SUCCESS : (call))

static int word_of(int owner, int place)
{
    return owner * LONG + place + 1;
}

/* Also clears them. */
static void expect_words(int *words, int count, int owner)
{
    for (int place = 0; place < count; place++)
        EXPECT_EQUAL(words[place], word_of(owner, place));
    memset(words, 0, (size_t)count * sizeof *words);
}

static void expect_sum(MPI_Comm comm)
{
    int members, sum;
    must(MPI_Comm_size(comm, &members));
    must(MPI_Allreduce(&(int){1}, &sum, 1, MPI_INT, MPI_SUM, comm));
    EXPECT_EQUAL(sum, members);
}

static void use_messages(void)
{
    MPI_Request requests[2];
    for (int count = SHORT; count <= LONG; count = count == SHORT ? LONG / 100 : 10 * count) {
        must(MPI_Isend(given, count, MPI_INT, next, 0, MPI_COMM_WORLD, &requests[0]));
        must(MPI_Probe(previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
        must(MPI_Recv_init(taken, count, MPI_INT, previous, 0, MPI_COMM_WORLD, &requests[1]));
        must(MPI_Start(&requests[1]));
        must(MPI_Wait(&requests[1], MPI_STATUS_IGNORE));
        must(MPI_Wait(&requests[0], MPI_STATUS_IGNORE));
        must(MPI_Request_free(&requests[1]));
        expect_words(taken, count, previous);
    }
}

static void use_collectives(void)
{
    MPI_Request request;
    expect_sum(MPI_COMM_WORLD);
    memcpy(taken, given, sizeof taken);
    must(MPI_Bcast(taken, LONG, MPI_INT, size - 1, MPI_COMM_WORLD));
    expect_words(taken, LONG, size - 1);
    must(MPI_Iallreduce(given, taken, LONG, MPI_INT, MPI_MIN, MPI_COMM_WORLD, &request));
    must(MPI_Wait(&request, MPI_STATUS_IGNORE));
    expect_words(taken, LONG, 0);
    must(MPI_Alltoall(given, LONG / size, MPI_INT, taken, LONG / size, MPI_INT, MPI_COMM_WORLD));
    EXPECT_EQUAL(taken[LONG / size * next], word_of(next, LONG / size * rank));
}

static void use_types(void)
{
    MPI_Datatype listed, array;
    TWICE(MPI_Type_indexed(3, (int[]){1, 2, 1}, (int[]){0, 2, 7}, MPI_INT, &listed));
    TWICE(MPI_Type_create_darray(2, 0, 1, (int[]){5}, (int[]){MPI_DISTRIBUTE_CYCLIC}, (int[]){2},
                                 (int[]){2}, MPI_ORDER_C, listed, &array));
    TWICE(MPI_Type_commit(&array));
    TWICE(MPI_Type_set_name(array, "array"));
    must(MPI_Sendrecv(given, 1, array, next, 0, taken, 12, MPI_INT, previous, 0, MPI_COMM_WORLD,
                      MPI_STATUS_IGNORE));
    EXPECT_EQUAL(taken[11], word_of(previous, 4 * 8 + 7));
    must(MPI_Type_free(&array));
    must(MPI_Type_free(&listed));
}

static void use_local_objects(void)
{
    MPI_Info info, copy;
    MPI_Group all, reversed;
    char value[8];
    int key, found, place, *kept;
    TWICE(MPI_Info_create(&info));
    TWICE(MPI_Info_set(info, "key", "value"));
    TWICE(MPI_Info_dup(info, &copy));
    must(MPI_Info_get_string(copy, "key", &(int){sizeof value}, value, &found));
    EXPECT(found && strcmp(value, "value") == 0);
    TWICE(MPI_Comm_group(MPI_COMM_WORLD, &all));
    TWICE(MPI_Group_range_incl(all, 1, (int[][3]){{size - 1, 0, -1}}, &reversed));
    must(MPI_Group_rank(reversed, &place));
    EXPECT_EQUAL(place, size - 1 - rank);
    TWICE(MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &key, NULL));
    TWICE(MPI_Comm_set_attr(MPI_COMM_WORLD, key, given));
    must(MPI_Comm_get_attr(MPI_COMM_WORLD, key, &kept, &found));
    EXPECT(found && kept == given);
    must(MPI_Comm_free_keyval(&key));
    must(MPI_Group_free(&reversed));
    must(MPI_Group_free(&all));
    must(MPI_Info_free(&copy));
    must(MPI_Info_free(&info));
}

static void use_communicators(void)
{
    MPI_Comm comms[6], inter;
    MPI_Request request;
    must(MPI_Comm_dup(MPI_COMM_WORLD, &comms[0]));
    must(MPI_Comm_split(comms[0], rank % 2, -rank, &comms[1]));
    must(MPI_Comm_split_type(comms[0], MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comms[2]));
    must(MPI_Cart_create(comms[0], 1, &size, (int[]){1}, 0, &comms[3]));
    must(MPI_Comm_idup(comms[3], &comms[4], &request));
    must(MPI_Wait(&request, MPI_STATUS_IGNORE));
    must(MPI_Comm_split(comms[0], rank == 0, 0, &comms[5]));
    must(MPI_Intercomm_create(comms[5], 0, comms[0], rank == 0, 0, &inter));
    must(MPI_Comm_free(&comms[5]));
    must(MPI_Intercomm_merge(inter, rank != 0, &comms[5]));
    must(MPI_Comm_free(&inter));
    for (int each = 0; each < LENGTH(comms); each++) {
        expect_sum(comms[each]);
        must(MPI_Comm_free(&comms[each]));
    }
}

static void use_session(void)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    TWICE(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session));
    TWICE(MPI_Group_from_session_pset(session, "mpi://WORLD", &group));
    must(MPI_Comm_create_from_group(group, "tag", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm));
    expect_sum(comm);
    must(MPI_Comm_free(&comm));
    must(MPI_Group_free(&group));
    must(MPI_Session_finalize(&session));
}

static void use_window(MPI_Win win, int *exposed)
{
    MPI_Datatype spaced;
    TWICE(MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN));
    TWICE(MPI_Type_vector(2, 1, 2, MPI_INT, &spaced));
    TWICE(MPI_Type_commit(&spaced));
    must(MPI_Win_fence(0, win));
    must(MPI_Put(given, LONG, MPI_INT, next, 0, LONG, MPI_INT, win));
    must(MPI_Win_fence(MPI_MODE_NOSUCCEED, win));
    must(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, win));
    must(
        MPI_Get_accumulate(given, 2, MPI_INT, taken, 2, MPI_INT, next, 0, 1, spaced, MPI_MIN, win));
    must(MPI_Win_unlock(next, win));
    EXPECT_EQUAL(taken[1], word_of(rank, 2));
    must(MPI_Win_fence(0, win));
    EXPECT_EQUAL(exposed[2]++, word_of(previous, 1));
    expect_words(exposed, LONG, previous);
    must(MPI_Type_free(&spaced));
    must(MPI_Win_free(&win));
}

static void use_windows(void)
{
    static int own[LONG];
    MPI_Win win;
    int *exposed;
    must(MPI_Win_allocate(sizeof own, sizeof *own, MPI_INFO_NULL, MPI_COMM_WORLD, &exposed, &win));
    use_window(win, exposed);
    must(MPI_Win_create(own, sizeof own, sizeof *own, MPI_INFO_NULL, MPI_COMM_WORLD, &win));
    use_window(win, own);
}

static void use_file(void)
{
    MPI_File file;
    MPI_Datatype tile;
    MPI_Request request;
    MPI_Offset position;
    must(MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL,
                       &file));
    must(MPI_File_write_ordered(file, given, SHORT, MPI_INT, MPI_STATUS_IGNORE));
    must(MPI_File_get_position_shared(file, &position));
    EXPECT_EQUAL(position, size * SHORT * sizeof(int));
    TWICE(MPI_Type_create_resized(MPI_INT, 0, size * (MPI_Aint)sizeof(int), &tile));
    TWICE(MPI_Type_commit(&tile));
    must(MPI_File_set_view(file, 4 * rank, MPI_INT, tile, "external32", MPI_INFO_NULL));
    must(MPI_File_write_at_all(file, 0, given, LONG / 20, MPI_INT, MPI_STATUS_IGNORE));
    must(MPI_File_iread_at_all(file, 0, taken, LONG / 20, MPI_INT, &request));
    must(MPI_Wait(&request, MPI_STATUS_IGNORE));
    expect_words(taken, LONG / 20, rank);
    must(MPI_Type_free(&tile));
    must(MPI_File_close(&file));
}

int main(int argc, char **argv)
{
    static void (*const steps[])(void) = {use_messages,      use_collectives,   use_types,
                                          use_local_objects, use_communicators, use_session,
                                          use_windows,       use_file};
    int rounds = argc > 1 ? atoi(argv[1]) : 1;
    fault_before_step(0);
    start_test(MPI_THREAD_SINGLE);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    for (int place = 0; place < LONG; place++)
        given[place] = word_of(rank, place);
    for (int step = 0; step < rounds * LENGTH(steps); step++) {
        fault_before_step(step + 1);
        steps[step % LENGTH(steps)]();
    }
    must(MPI_Finalize());
    long allocations = fault_end();
    printf("right after %ld allocations\n", allocations);
    return 0;
}
