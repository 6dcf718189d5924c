/* The contract of a btl's one-sided operations: btl_rma NAME. MPI only carries the keys and the
   barriers. A btl that lacks these operations has no rule to keep. */
#include <mpi.h>
#include <sys/mman.h>
#include <weft/peer.h>

#include "rules.h"

enum { LONGEST = 3 << 20, BYTES = LONGEST + 64, IN_FLIGHT = 256, ADDITIONS = 50 };

typedef struct operation {
    weft_btl_rma rma;
    int ends;
} operation;

static const weft_btl_ops *btl;
static unsigned features;
static unsigned char *exposed;
static void *region, **remotes;
static int next, previous;

static void require_success(int result, const char *what)
{
    require(result == WEFT_SUCCESS, "%s fails: %s", what, weft_message());
}

static void meet(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    note_progress();
}

static void on_done(weft_btl_rma *rma, int result)
{
    require_success(result, "an operation");
    require_equal(++((operation *)rma)->ends, 1, "the number of calls of done");
}

static operation operation_on(int target, int64_t offset, void *buffer, int64_t bytes)
{
    return (operation){.rma = {.remote = remotes[target],
                               .offset = offset,
                               .buffer = buffer,
                               .bytes = (size_t)bytes,
                               .done = on_done}};
}

static void await(const operation *awaited)
{
    for (unsigned idle = 0; !awaited->ends;)
        if (!weft_progress() && ++idle % 16 == 0)
            usleep(1);
    note_progress();
}

static void run(int (*start)(weft_btl_rma *), operation self)
{
    require_success(start(&self.rma), "starting an operation");
    await(&self);
}

static void flush(int target)
{
    if (btl->flush)
        run(btl->flush, operation_on(target, 0, NULL, 0));
}

static void register_memory(void)
{
    weft_btl_ticket ours = {0}, *keys = (weft_btl_ticket *)new_zeroes(size * (int64_t)sizeof ours);
    exposed = mmap(exposed, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(exposed != MAP_FAILED, "mmap fails");
    require_success(btl->register_memory(exposed, BYTES, &region, &ours), "register_memory");
    require(ours.bytes > 0 && ours.bytes <= sizeof ours.words, "a key has %zu bytes", ours.bytes);
    MPI_Allgather(&ours, sizeof ours, MPI_BYTE, keys, sizeof ours, MPI_BYTE, MPI_COMM_WORLD);
    for (int other = 0; other < size; other++) {
        require_success(weft_card_fetch(other), "fetching a card");
        require_success(btl->unpack_key(other, &keys[other], &remotes[other]), "unpack_key");
    }
    free(keys);
}

static void deregister_memory(void)
{
    for (int other = 0; other < size; other++)
        btl->release_key(remotes[other]);
    meet();
    btl->deregister_memory(region);
    munmap(exposed, BYTES);
}

static void moves_every_length(void)
{
    unsigned char *buffer = new_zeroes(LONGEST + 2);
    for (int64_t bytes = 1; bytes <= LONGEST; bytes = 3 * bytes + 1) {
        int64_t offset = 1 + bytes % 13;
        write_pattern(buffer, bytes, 1, (uint64_t)(bytes + rank));
        run(btl->put, operation_on(next, offset, buffer, bytes));
        memset(buffer, 0, (size_t)bytes + 2); /* it is ours again */
        flush(next);
        meet();
        require_pattern(exposed + offset, bytes, 1, (uint64_t)(bytes + previous));
        require(!exposed[offset - 1] && !exposed[offset + bytes], "a put has left its range");
        run(btl->get, operation_on(next, offset, buffer + 1, bytes));
        require_pattern(buffer + 1, bytes, 1, (uint64_t)(bytes + rank));
        require(!buffer[0] && !buffer[bytes + 1], "a get has left its buffer");
        meet();
        memset(exposed + offset, 0, (size_t)bytes);
        meet();
    }
    free(buffer);
}

static void queues_operations(void)
{
    static operation all[IN_FLIGHT];
    static int words[IN_FLIGHT];
    for (int i = 0; i < IN_FLIGHT; i++) {
        words[i] = i * size + rank;
        all[i] = operation_on(next, i * (int64_t)sizeof(int), &words[i], sizeof(int));
        require_success(btl->put(&all[i].rma), "put");
    }
    for (int i = 0; i < IN_FLIGHT; i++)
        await(&all[i]);
    flush(next);
    meet();
    for (int i = 0; i < IN_FLIGHT; i++)
        require_equal(((int *)exposed)[i], i * size + previous, "a word that was put");
}

static void takes_or_declines_constants(void)
{
    enum { LENGTH = 1 << 17 };
    unsigned char *table =
        mmap(NULL, LENGTH, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(table != MAP_FAILED, "mmap fails");
    write_pattern(table, LENGTH, 1, 5);
    require(mprotect(table, LENGTH, PROT_READ) == 0, "mprotect fails");
    for (int64_t bytes = 8; bytes <= LENGTH; bytes *= 4) {
        operation put = operation_on(next, 0, table, bytes);
        int result = btl->put(&put.rma), results[2] = {result};
        require_success(result == WEFT_DECLINED ? WEFT_SUCCESS : result, "put");
        if (result == WEFT_SUCCESS)
            await(&put);
        flush(next);
        require_equal(put.ends, result == WEFT_SUCCESS, "the number of calls of done");
        MPI_Sendrecv(&results[0], 1, MPI_INT, next, 0, &results[1], 1, MPI_INT, previous, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (results[1] == WEFT_SUCCESS)
            require_pattern(exposed, bytes, 1, 5);
        meet();
    }
    munmap(table, LENGTH);
}

static uint64_t update(bool compares, uint64_t operand, uint64_t expected)
{
    uint64_t before = UINT64_MAX;
    operation self = operation_on(0, sizeof before, &before, sizeof before);
    self.rma.compares = compares;
    self.rma.operand = operand;
    self.rma.expected = expected;
    run(btl->atomic, self);
    return before;
}

/* Every rank, the owner too, draws tickets from one counter, by both operations in turn. */
static void counts_atomically(void)
{
    const uint64_t step = (UINT64_C(1) << 32) + 1;
    if (!(features & WEFT_BTL_RMA_ATOMICS))
        return;
    uint64_t sum = 0, total = (uint64_t)size * 2 * ADDITIONS;
    for (int round = 0; round < ADDITIONS; round++) {
        uint64_t ticket = update(false, step, 0), found;
        sum += ticket;
        while ((found = update(true, ticket + step, ticket)) != ticket)
            ticket = found;
        sum += ticket;
    }
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    require(sum == step * total * (total - 1) / 2, "a ticket was drawn twice");
    require(update(false, 0, 0) == step * total, "the counter has lost an addition");
}

/* The new memory has the address of the old where the kernel allows, as a stale cache would need.
 */
static void renew_memory(void)
{
    meet();
    deregister_memory();
    register_memory();
}

static const rule contract[] = {
    {"put and get move just their bytes, and a flushed put has taken effect", moves_every_length},
    {"many operations may be in flight", queues_operations},
    {"a put from read-only memory works, or is declined", takes_or_declines_constants},
    {"atomics of all processes are atomic with each other", counts_atomically},
};

int main(int argc, char **argv)
{
    if (argc != 2)
        return fprintf(stderr, "usage: %s COMPONENT\n", argv[0]), 2;
    framework = "btl";
    component = argv[1];
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    next = (rank + 1) % size, previous = (rank + size - 1) % size;
    const char *name;
    features = weft_btl_find_rma(&btl, &name);
    if (features && strcmp(name, component) == 0) {
        if (rank == 0)
            printf("One-sided operations, %s atomics:\n",
                   features & WEFT_BTL_RMA_ATOMICS ? "with" : "without");
        remotes = (void **)new_zeroes(size * (int64_t)sizeof *remotes);
        hold_to("memory can be registered, and every process can use its key");
        register_memory();
        check_rules(contract, sizeof contract / sizeof *contract, renew_memory);
        deregister_memory();
        free(remotes);
    }
    return MPI_Finalize();
}
