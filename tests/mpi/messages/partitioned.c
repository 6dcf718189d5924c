/* Partitioned transfers, where the two sides cut the buffer differently. */
// run: -n 2
// run: -n 2 --mca btl self,unix
// run: -n 1
#include "messages.h"

static int peer;

static bool has_arrived(MPI_Request receive, int partition)
{
    int flag;
    MPI_Parrived(receive, partition, &flag);
    return flag;
}

static void transfer(int sent, int received, int unit)
{
    int bytes = sent * received * unit, last = received - 1;
    char *out = allocate((size_t)bytes), *in = allocate((size_t)bytes);
    MPI_Request both[2];
    MPI_Status statuses[2];
    MPI_Psend_init(out, sent, bytes / sent, MPI_BYTE, peer, 4, WORLD, MPI_INFO_NULL, &both[0]);
    MPI_Precv_init(in, received, bytes / received, MPI_BYTE, peer, 4, WORLD, MPI_INFO_NULL,
                   &both[1]);
    for (uint64_t round = 0; round < 3; round++) {
        MPI_Startall(2, both);
        EXPECT(!unit || !has_arrived(both[1], 0));
        MPI_Barrier(WORLD);
        fill(out, bytes, round);
        MPI_Pready_range(sent / 2, sent - 1, both[0]);
        while (received > 1 && !has_arrived(both[1], last)) {
        }
        for (int place = last * bytes / received; received > 1 && place < bytes; place++)
            EXPECT_EQUAL((unsigned char)in[place], pattern_at(place, round));
        EXPECT(!is_finished(both[0]));
        MPI_Pready(0, both[0]);
        for (int partition = 1; partition < sent / 2; partition++)
            MPI_Pready_list(1, &partition, both[0]);
        MPI_Waitall(2, both, statuses);
        expect_status(&statuses[1], peer, 4, bytes);
        EXPECT(holds(in, bytes, round) && has_arrived(both[1], 0));
    }
    MPI_Request_free(&both[0]);
    MPI_Request_free(&both[1]);
    free(out);
    free(in);
}

/* They pair in the order of their making, and never with an ordinary message. */
static void pair_in_order(void)
{
    int out[2] = {10, 20}, in[2] = {0}, plain = 0;
    MPI_Request requests[4];
    for (int which = 0; which < 2; which++) {
        MPI_Psend_init(&out[which], 1, 1, MPI_INT, peer, 0, WORLD, MPI_INFO_NULL, &requests[which]);
        MPI_Precv_init(&in[which], 1, 1, MPI_INT, peer, 0, WORLD, MPI_INFO_NULL,
                       &requests[2 + which]);
    }
    MPI_Startall(4, requests);
    MPI_Pready(0, requests[1]);
    MPI_Pready(0, requests[0]);
    MPI_Sendrecv(&(int){30}, 1, MPI_INT, peer, 0, &plain, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG,
                 WORLD, MPI_STATUS_IGNORE);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    EXPECT(MPI_Pready(1, requests[0]) != MPI_SUCCESS);
    EXPECT_ERROR(MPI_Pready(0, requests[2]), MPI_ERR_REQUEST);
    EXPECT_ERROR(MPI_Waitall(4, requests, MPI_STATUSES_IGNORE), MPI_SUCCESS);
    EXPECT(in[0] == 10 && in[1] == 20 && plain == 30);
    for (int which = 0; which < 4; which++)
        MPI_Request_free(&requests[which]);
}

static void empty_partitions_wait_too(void)
{
    MPI_Request requests[2];
    int arrived = false;
    MPI_Psend_init(NULL, 2, 0, MPI_INT, rank, 0, WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Precv_init(NULL, 2, 0, MPI_INT, rank, 0, WORLD, MPI_INFO_NULL, &requests[1]);
    MPI_Startall(2, requests);
    MPI_Pready(0, requests[0]);
    while (!arrived)
        MPI_Parrived(requests[1], 0, &arrived);
    MPI_Parrived(requests[1], 1, &arrived);
    EXPECT(!arrived);
    MPI_Pready(1, requests[0]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

int main(void)
{
    start_test(MPI_THREAD_SINGLE);
    peer = size - 1 - rank;
    transfer(2, 2, 0);
    transfer(4, 4, 1);
    transfer(8, 3, 5);
    transfer(2, 16, 9000);
    transfer(6, 1, 50000);
    transfer(64, 10, 100);
    empty_partitions_wait_too();
    pair_in_order();
    return MPI_Finalize();
}
