/* The constructors of intracommunicators, and their hints and names. */
// run: -n 1
// run: -n 5
// long: -n 140
#include "members.h"

#include <pthread.h>
#include <sched.h>

static int relation_to_world(MPI_Comm comm)
{
    int relation;
    MPI_Comm_compare(MPI_COMM_WORLD, comm, &relation);
    return relation;
}

static void split_at_random(uint64_t seed)
{
    int colors[MOST_RANKS], keys[MOST_RANKS], wanted[MOST_RANKS], count = 0;
    static const int key_choices[] = {INT32_MIN, -1, 0, INT32_MAX};
    for (int each = 0; each < size; each++) {
        colors[each] = (int[]){MPI_UNDEFINED, 0, INT32_MAX}[random_below(&seed, 3)];
        keys[each] = key_choices[random_below(&seed, 4)];
    }
    for (int choice = 0; choice < LENGTH(key_choices); choice++)
        for (int each = 0; each < size; each++)
            if (colors[each] == colors[rank] && keys[each] == key_choices[choice])
                wanted[count++] = each;
    MPI_Comm part;
    skew_contexts();
    MPI_Comm_split(MPI_COMM_WORLD, colors[rank], keys[rank], &part);
    EXPECT_EQUAL(part == MPI_COMM_NULL, colors[rank] == MPI_UNDEFINED);
    if (part != MPI_COMM_NULL) {
        expect_peers(part, count, wanted);
        MPI_Comm_free(&part);
    }
}

static void compare(void)
{
    MPI_Comm copy, reversed;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    EXPECT_EQUAL(relation_to_world(MPI_COMM_WORLD), MPI_IDENT);
    EXPECT_EQUAL(relation_to_world(copy), MPI_CONGRUENT);
    EXPECT_EQUAL(relation_to_world(reversed), size > 1 ? MPI_SIMILAR : MPI_CONGRUENT);
    EXPECT_EQUAL(relation_to_world(MPI_COMM_SELF), size > 1 ? MPI_UNEQUAL : MPI_CONGRUENT);
    MPI_Comm_free(&copy);
    MPI_Comm_free(&reversed);
}

static void create_from_disjoint_groups(void)
{
    int last = size - 1 - (size - 1 - rank) % 2;
    MPI_Group alike = strided_group(MPI_COMM_WORLD, last, 0, -2);
    MPI_Comm made[3];
    skew_contexts();
    MPI_Comm_create(MPI_COMM_WORLD, alike, &made[0]);
    skew_contexts();
    MPI_Comm_create_group(MPI_COMM_WORLD, alike, 7, &made[1]);
    skew_contexts();
    MPI_Comm_create_from_group(alike, "alike", MPI_INFO_NULL, MPI_ERRORS_ABORT, &made[2]);
    MPI_Group_free(&alike);
    for (int each = 0; each < LENGTH(made); each++) {
        expect_strided(made[each], last, -2);
        MPI_Comm_free(&made[each]);
    }
    MPI_Comm_create(MPI_COMM_WORLD, MPI_GROUP_EMPTY, &made[0]);
    MPI_Comm_create_group(MPI_COMM_WORLD, MPI_GROUP_EMPTY, 0, &made[1]);
    EXPECT(made[0] == MPI_COMM_NULL && made[1] == MPI_COMM_NULL);
}

/* Rank 0 starts only once the others have started theirs, so no start may wait. */
static void dup_without_blocking(void)
{
    MPI_Comm copies[20];
    MPI_Request requests[LENGTH(copies)];
    skew_contexts();
    for (int other = 1; rank == 0 && other < size; other++)
        MPI_Recv(NULL, 0, MPI_INT, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int each = 0; each < LENGTH(copies); each++)
        MPI_Comm_idup(MPI_COMM_WORLD, &copies[each], &requests[each]);
    if (rank > 0)
        MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    for (int each = LENGTH(copies) - 1; each >= 0; each--) {
        MPI_Wait(&requests[each], MPI_STATUS_IGNORE);
        expect_strided(copies[each], 0, 1);
        MPI_Comm_free(&copies[each]);
    }
}

static void outlive_the_handle(void)
{
    MPI_Comm doomed, next;
    MPI_Request requests[2];
    int sender = -1, stray;
    MPI_Comm_dup(MPI_COMM_WORLD, &doomed);
    MPI_Irecv(&sender, 1, MPI_INT, MPI_ANY_SOURCE, 0, doomed, &requests[0]);
    MPI_Issend(&rank, 1, MPI_INT, (rank + 1) % size, 0, doomed, &requests[1]);
    MPI_Comm_free(&doomed);
    MPI_Comm_dup(MPI_COMM_WORLD, &next);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    EXPECT_EQUAL(sender, (rank + size - 1) % size);
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, next, &stray, MPI_STATUS_IGNORE);
    EXPECT(!stray);
    MPI_Comm_free(&next);
}

static void expect_comm_hint(MPI_Comm comm, const char *key, const char *wanted)
{
    MPI_Info used;
    MPI_Comm_get_info(comm, &used);
    expect_hint(used, key, wanted);
}

static void keep_hints_and_names(void)
{
    const char *key = "mpi_assert_no_any_tag";
    MPI_Info info = info_with(key, " True ");
    MPI_Info_set(info, "unheard_of", "1");
    MPI_Comm hinted, plain, later;
    MPI_Request request;
    MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &hinted);
    MPI_Comm_set_name(hinted, "hinted  ");
    MPI_Comm_dup(hinted, &plain);
    MPI_Comm_idup_with_info(plain, info, &later, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect_comm_hint(hinted, key, "true");
    expect_comm_hint(hinted, "unheard_of", NULL);
    expect_comm_hint(later, key, "true");
    expect_comm_hint(plain, key, "false");
    MPI_Comm_set_info(plain, info);
    expect_comm_hint(plain, key, "true");

    char name[MPI_MAX_OBJECT_NAME];
    int length;
    MPI_Comm_get_name(hinted, name, &length);
    EXPECT(length == 6 && strcmp(name, "hinted") == 0);
    MPI_Comm_get_name(plain, name, &length);
    EXPECT_EQUAL(length, 0);
    MPI_Info_free(&info);
    MPI_Comm_free(&hinted);
    MPI_Comm_free(&plain);
    MPI_Comm_free(&later);
}

static MPI_Comm split_by_resource(int type, const char *resource)
{
    MPI_Comm part;
    MPI_Info info = info_with("mpi_hw_resource_type", resource);
    MPI_Comm_split_type(MPI_COMM_WORLD, type, 0, info, &part);
    MPI_Info_free(&info);
    return part;
}

/* Pins the ranks to two processors in turn, where there are two. */
static void split_by_hardware(void)
{
    MPI_Comm part;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, -rank, MPI_INFO_NULL, &part);
    expect_strided(part, size - 1, -1);
    MPI_Comm_free(&part);
    part = split_by_resource(MPI_COMM_TYPE_RESOURCE_GUIDED, "mpi_shared_memory");
    expect_strided(part, 0, 1);
    MPI_Comm_free(&part);
    EXPECT(split_by_resource(MPI_COMM_TYPE_HW_GUIDED, "abacus") == MPI_COMM_NULL);

    cpu_set_t allowed, one;
    int processors[2], count = 0;
    sched_getaffinity(0, sizeof allowed, &allowed);
    for (size_t each = 0; each < CPU_SETSIZE && count < 2; each++)
        if (CPU_ISSET(each, &allowed))
            processors[count++] = (int)each;
    MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    if (count < 2 || size < 2)
        return;
    EXPECT(split_by_resource(MPI_COMM_TYPE_HW_GUIDED, "hwloc://PU") == MPI_COMM_NULL);
    MPI_Bcast(processors, 2, MPI_INT, 0, MPI_COMM_WORLD);
    CPU_ZERO(&one);
    CPU_SET((size_t)processors[rank % 2], &one);
    EXPECT_EQUAL(sched_setaffinity(0, sizeof one, &one), 0);
    MPI_Info resources;
    MPI_Get_hw_resource_info(&resources);
    expect_hint(resources, "hwloc://PU", "true");
    part = split_by_resource(MPI_COMM_TYPE_HW_GUIDED, "pu");
    expect_strided(part, rank % 2, 2);
    MPI_Comm_free(&part);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_HW_UNGUIDED, 0, MPI_INFO_NULL, &part);
    expect_strided(part, rank % 2, 2);
    MPI_Comm_free(&part);
    sched_setaffinity(0, sizeof allowed, &allowed);
}

static void leave_some_out_of_a_split_by_type(void)
{
    static const int types[] = {MPI_COMM_TYPE_SHARED, MPI_COMM_TYPE_HW_UNGUIDED};
    for (int each = 0; each < LENGTH(types); each++) {
        MPI_Comm part;
        int type = rank % 2 ? MPI_UNDEFINED : types[each];
        MPI_Comm_split_type(MPI_COMM_WORLD, type, 0, MPI_INFO_NULL, &part);
        EXPECT_EQUAL(part == MPI_COMM_NULL, rank % 2 || (size == 1 && each == 1));
        if (part != MPI_COMM_NULL) {
            expect_strided(part, 0, 2);
            MPI_Comm_free(&part);
        }
    }
}

static void *construct_in_a_thread(void *tag)
{
    MPI_Group all = strided_group(MPI_COMM_WORLD, 0, size - 1, 1);
    for (int round = 0; round < 10; round++) {
        MPI_Comm made[3];
        MPI_Comm_create_group(MPI_COMM_WORLD, all, *(char *)tag, &made[0]);
        MPI_Comm_create_from_group(all, tag, MPI_INFO_NULL, MPI_ERRORS_ABORT, &made[1]);
        MPI_Comm_dup(made[1], &made[2]);
        for (int each = 0; each < LENGTH(made); each++) {
            char theirs = *(char *)tag;
            MPI_Bcast(&theirs, 1, MPI_CHAR, round % size, made[each]);
            EXPECT_EQUAL(theirs, *(char *)tag);
            MPI_Comm_free(&made[each]);
        }
    }
    MPI_Group_free(&all);
    return NULL;
}

static void construct_in_threads(void)
{
    static char tags[][2] = {"a", "b", "c"};
    pthread_t threads[LENGTH(tags)];
    for (int each = 0; each < LENGTH(tags); each++)
        pthread_create(&threads[each], NULL, construct_in_a_thread, tags[each]);
    for (int each = 0; each < LENGTH(tags); each++)
        pthread_join(threads[each], NULL);
}

int main(void)
{
    start_test(MPI_THREAD_MULTIPLE);
    for (uint64_t seed = 1; seed <= 30; seed++)
        split_at_random(seed);
    compare();
    create_from_disjoint_groups();
    dup_without_blocking();
    outlive_the_handle();
    keep_hints_and_names();
    split_by_hardware();
    leave_some_out_of_a_split_by_type();
    construct_in_threads();
    return MPI_Finalize();
}
