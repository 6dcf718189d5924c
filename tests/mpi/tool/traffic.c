/* The performance variables and the event of real messages: queue lengths, and each transport's
   traffic. The argument names the transport between the two ranks. */
// check: --mca check_buffering off
// run: -n 2 -- sm
// run: -n 2 --mca btl self,tcp -- tcp
#include "mpi/outcome.h"

#define WORLD MPI_COMM_WORLD

enum { SHORT = 24, MEDIUM = 2000, LARGE = 1 << 20, TAG = 7 };

static MPI_T_pvar_session session;
static char data[LARGE];

static MPI_T_pvar_handle watch(const char *prefix, const char *suffix, int class)
{
    char name[64];
    int index, count, is_continuous;
    MPI_T_pvar_handle handle;
    snprintf(name, sizeof name, "%s_%s", prefix, suffix);
    OK(MPI_T_pvar_get_index(name, class, &index));
    OK(MPI_T_pvar_get_info(index, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL,
                           &is_continuous, NULL));
    OK(MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count));
    if (!is_continuous)
        OK(MPI_T_pvar_start(session, handle));
    return handle;
}

static unsigned long long reading(MPI_T_pvar_handle handle)
{
    unsigned long long value;
    OK(MPI_T_pvar_read(session, handle, &value));
    return value;
}

/* Under check, each message also carries a label. */
static bool amounts_to(unsigned long long counted, unsigned long long bytes)
{
    return is_checked() ? counted > bytes : counted == bytes;
}

static void count_traffic(const char *btl, int peer)
{
    static const int lengths[] = {SHORT, MEDIUM, LARGE};
    char prefix[16];
    snprintf(prefix, sizeof prefix, "btl_%s", btl);
    MPI_Sendrecv(NULL, 0, MPI_BYTE, peer, 0, NULL, 0, MPI_BYTE, peer, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_T_pvar_handle messages = watch(prefix, "messages", MPI_T_PVAR_CLASS_COUNTER);
    MPI_T_pvar_handle bytes = watch(prefix, "bytes", MPI_T_PVAR_CLASS_AGGREGATE);
    for (int each = 0; each < LENGTH(lengths); each++)
        MPI_Sendrecv_replace(data, lengths[each], MPI_BYTE, peer, 0, peer, 0, WORLD,
                             MPI_STATUS_IGNORE);
    EXPECT_EQUAL(reading(messages), LENGTH(lengths));
    EXPECT(amounts_to(reading(bytes), SHORT + MEDIUM + LARGE));
}

static void on_arrival(MPI_T_event_instance event, MPI_T_event_registration registration,
                       MPI_T_cb_safety safety, void *fields)
{
    (void)registration, (void)safety;
    OK(MPI_T_event_copy(event, fields));
}

/* On rank 0, while rank 1 sends nothing. */
static void measure_queues(void)
{
    MPI_T_pvar_handle posted = watch("pml_match", "posted_receives", MPI_T_PVAR_CLASS_LEVEL);
    MPI_T_pvar_handle early = watch("pml_match", "unexpected_messages", MPI_T_PVAR_CLASS_LEVEL);
    MPI_T_pvar_handle held = watch("pml_match", "unexpected_bytes", MPI_T_PVAR_CLASS_LEVEL);
    MPI_T_event_registration registration;
    MPI_Request requests[3];
    int64_t fields[3] = {-1, -1, -1};
    int index;
    OK(MPI_T_event_get_index("pml_match_unexpected", &index));
    OK(MPI_T_event_handle_alloc(index, NULL, MPI_INFO_NULL, &registration));
    OK(MPI_T_event_register_callback(registration, MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE,
                                     MPI_INFO_NULL, fields, on_arrival));
    for (int each = 0; each < 2; each++)
        MPI_Irecv(NULL, 0, MPI_BYTE, 0, 0, WORLD, &requests[each]);
    MPI_Isend(data, MEDIUM, MPI_BYTE, 0, TAG, WORLD, &requests[2]);
    MPI_Probe(0, TAG, WORLD, MPI_STATUS_IGNORE);
    EXPECT(reading(posted) == 2 && reading(early) == 1 && amounts_to(reading(held), MEDIUM));
    EXPECT(fields[0] == 0 && fields[1] == TAG && amounts_to(fields[2], MEDIUM));
    OK(MPI_T_event_handle_free(registration, NULL, NULL));

    for (int each = 0; each < 2; each++)
        MPI_Send(NULL, 0, MPI_BYTE, 0, 0, WORLD);
    MPI_Recv(data + MEDIUM, MEDIUM, MPI_BYTE, 0, TAG, WORLD, MPI_STATUS_IGNORE);
    MPI_Waitall(LENGTH(requests), requests, MPI_STATUSES_IGNORE);
    EXPECT(reading(posted) == 0 && reading(early) == 0 && reading(held) == 0);
}

int main(int argc, char **argv)
{
    EXPECT_EQUAL(argc, 2);
    start_test(MPI_THREAD_SINGLE);
    OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &(int){0}));
    OK(MPI_T_pvar_session_create(&session));
    if (rank == 0) {
        measure_queues();
        MPI_Send(NULL, 0, MPI_BYTE, 1, 0, WORLD);
    } else {
        MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    }
    count_traffic(argv[1], !rank);
    count_traffic("self", rank);
    OK(MPI_T_finalize());
    return MPI_Finalize();
}
