/* Costs that must not grow with the number of objects or with history. At these sizes, each part
   would take minutes if its cost did. */
// run: -n 1
#include "members.h"

enum { MANY = 300000, PRIME = 7919 };

/* Visits 0 to MANY - 1 in a scattered order. */
static int scattered(int step)
{
    return (int)((int64_t)step * PRIME % MANY);
}

static void use_attributes(void)
{
    static int keyvals[MANY];
    MPI_Comm comm, copy;
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    for (int each = 0; each < MANY; each++) {
        MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &keyvals[each], NULL);
        MPI_Comm_set_attr(comm, keyvals[each], &keyvals[each]);
    }
    MPI_Comm_dup(comm, &copy);
    for (int step = 0; step < MANY; step++) {
        int *keyval = &keyvals[scattered(step)], *value, found;
        MPI_Comm_delete_attr(comm, *keyval);
        MPI_Comm_get_attr(comm, *keyval, &value, &found);
        EXPECT(!found);
        MPI_Comm_get_attr(copy, *keyval, &value, &found);
        EXPECT(found && value == keyval);
        MPI_Comm_free_keyval(keyval);
    }
    MPI_Comm_free(&copy);
    MPI_Comm_free(&comm);
}

static void use_info(void)
{
    char key[MPI_MAX_INFO_KEY], value[MPI_MAX_INFO_KEY];
    MPI_Info info, copy;
    int left, found;
    MPI_Info_create(&info);
    for (int each = 0; each < MANY; each++) {
        snprintf(key, sizeof key, "%d", each);
        MPI_Info_set(info, key, key);
    }
    MPI_Info_dup(info, &copy);
    for (int step = 0; step < MANY; step++) {
        MPI_Info_get_nthkey(copy, scattered(step), key);
        EXPECT_EQUAL(strtol(key, NULL, 10), scattered(step));
        MPI_Info_get_nthkey(info, scattered(step) % (MANY - step), key);
        MPI_Info_get_string(info, key, &(int){sizeof value}, value, &found);
        EXPECT(found && strcmp(value, key) == 0);
        MPI_Info_delete(info, key);
        MPI_Info_get_string(info, key, &(int){sizeof value}, value, &found);
        EXPECT(!found);
    }
    MPI_Info_get_nkeys(info, &left);
    EXPECT_EQUAL(left, 0);
    MPI_Info_free(&info);
    MPI_Info_free(&copy);
}

static int last_used_code(void)
{
    int *code, found;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_LASTUSEDCODE, &code, &found);
    return *code;
}

static void use_error_classes(void)
{
    static int classes[2 * MANY];
    int before = last_used_code();
    for (int each = 0; each < LENGTH(classes); each++)
        MPI_Add_error_class(&classes[each]);
    EXPECT_EQUAL(last_used_code(), classes[LENGTH(classes) - 1]);
    for (int each = 0; each < LENGTH(classes); each++)
        MPI_Remove_error_class(classes[each]);
    EXPECT_EQUAL(last_used_code(), before);
}

static void flush_often(void)
{
    static MPI_Request flushes[MANY];
    static char message[1 << 20];
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    MPI_Bsend(message, sizeof message, MPI_CHAR, 0, 0, MPI_COMM_SELF);
    for (int each = 0; each < MANY; each++)
        MPI_Buffer_iflush(&flushes[each]);
    MPI_Recv(message, sizeof message, MPI_CHAR, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    EXPECT_EQUAL(MPI_Waitall(MANY, flushes, MPI_STATUSES_IGNORE), MPI_SUCCESS);
}

/* One communicator is left for MPI_Session_finalize to find. */
static void use_a_session(void)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm, freed;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://SELF", &group);
    MPI_Comm_create_from_group(group, "costs", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    MPI_Comm_dup(comm, &freed);
    MPI_Comm_free(&freed);
    EXPECT_EQUAL(MPI_Session_finalize(&session), MPI_SUCCESS);
}

/* Each turn must complete its own freed receive, and no other. */
static void end_often_beside_many_objects(void)
{
    enum { TURNS = 100000 };
    static MPI_Comm comms[MANY / 2];
    static int unmatched[MANY / 2];
    MPI_Request request;
    for (int each = 0; each < LENGTH(comms); each++) {
        MPI_Comm_dup(MPI_COMM_SELF, &comms[each]);
        MPI_Irecv(&unmatched[each], 1, MPI_INT, 0, 0, comms[each], &request);
        MPI_Request_free(&request);
    }
    for (int turn = 0; turn < TURNS; turn++) {
        MPI_Comm comm;
        int received = -1;
        MPI_Comm_dup(MPI_COMM_SELF, &comm);
        MPI_Irecv(&received, 1, MPI_INT, 0, 0, comm, &request);
        MPI_Request_free(&request);
        MPI_Send(&turn, 1, MPI_INT, 0, 0, comm);
        MPI_Comm_disconnect(&comm);
        EXPECT_EQUAL(received, turn);
        use_a_session();
    }
    for (int each = 0; each < LENGTH(comms); each++) {
        MPI_Send(&each, 1, MPI_INT, 0, 0, comms[each]);
        MPI_Comm_disconnect(&comms[each]);
        EXPECT_EQUAL(unmatched[each], each);
    }
}

int main(void)
{
    if (is_checked())
        return 77; /* which reports the freed receives */
    start_test(MPI_THREAD_SINGLE);
    use_attributes();
    use_info();
    use_error_classes();
    flush_often();
    end_often_beside_many_objects();
    return MPI_Finalize();
}
