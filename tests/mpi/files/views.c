/* Seeded random views, memory types and hints, in every form of access, against a naive model. */
// run: -n 1 -- 50
// run: -n 3 -- 150
// run: -n 4 -- 100
// long: -n 2 -- 3000
// long: -n 7 -- 1500
#include "files.h"

enum { MOST_RANKS = 8, MOST_SLOTS = 96, MOST_ITEMS = 90000, FILE_BYTES = 4 << 20, FILLER = 0xee };
enum { AT = 1, ALL = 2, NONBLOCKING = 4, SPLIT = 8 };

/* A tile is a row of slots of one integer. Every rank knows all of a case. */
typedef struct scenario {
    int slots, owner[MOST_SLOTS]; /* a rank, or `size` for a hole */
    int displacement, offset[MOST_RANKS], count[MOST_RANKS];
    bool external;
} scenario;

static uint64_t seed;
static unsigned char model[FILE_BYTES], actual[FILE_BYTES + 1];
static int memory[3 * MOST_ITEMS + 1];

static int pick(int limit)
{
    return (int)random_below(&seed, (uint64_t)limit);
}

static int slots_of(const scenario *scene, int who, int *slots)
{
    int count = 0;
    for (int slot = 0; slot < scene->slots; slot++)
        if (scene->owner[slot] == who)
            slots[count++] = slot;
    return count;
}

static scenario invent(void)
{
    scenario scene = {
        .slots = 1 + pick(MOST_SLOTS), .displacement = pick(5000), .external = !pick(4)};
    int longest = 1 + pick(12), owners = size + pick(2);
    for (int slot = 0, left = 0, owner = 0; slot < scene.slots; slot++, left--) {
        if (left == 0) {
            left = 1 + pick(longest);
            owner = pick(owners);
        }
        scene.owner[slot] = owner;
    }
    int tiles = pick(12) ? 1 + pick(40) : MOST_ITEMS / MOST_SLOTS, slots[MOST_SLOTS];
    for (int who = 0; who < size; who++) {
        int own = slots_of(&scene, who, slots);
        scene.offset[who] = pick(3 * own + 1);
        scene.count[who] = pick(8) ? pick(tiles * own + 1) : 0;
    }
    return scene;
}

/* The same slots, from one of three constructors. */
static void set_view(MPI_File file, const scenario *scene)
{
    int slots[MOST_SLOTS], lengths[MOST_SLOTS], count = slots_of(scene, rank, slots), runs = 0;
    MPI_Aint bytes[MOST_SLOTS];
    MPI_Datatype types[MOST_SLOTS], blocks, tile;
    int constructor = (pick(3) + rank) % 3;
    for (int each = 0; each < count; each++) {
        if (constructor && runs && slots[runs - 1] + lengths[runs - 1] == slots[each]) {
            lengths[runs - 1]++;
            continue;
        }
        slots[runs] = slots[each];
        bytes[runs] = slots[each] * (MPI_Aint)sizeof(int);
        types[runs] = MPI_INT;
        lengths[runs++] = 1;
    }
    if (constructor == 0)
        MPI_Type_create_indexed_block(runs, 1, slots, MPI_INT, &blocks);
    else if (constructor == 1)
        MPI_Type_indexed(runs, lengths, slots, MPI_INT, &blocks);
    else
        MPI_Type_create_struct(runs, lengths, bytes, types, &blocks);
    MPI_Type_create_resized(blocks, 0, scene->slots * (MPI_Aint)sizeof(int), &tile);
    MPI_Type_commit(&tile);
    OK(MPI_File_set_view(file, scene->displacement, MPI_INT, tile,
                         scene->external ? "external32" : "native", MPI_INFO_NULL));
    MPI_Type_free(&blocks);
    MPI_Type_free(&tile);
}

static int byte_of(const scenario *scene, const int *slots, int own, int offset)
{
    return scene->displacement + (offset / own * scene->slots + slots[offset % own]) * 4;
}

static int value_of(int who, int item)
{
    return who << 24 | (item + 1);
}

/* Gives the file's new size. */
static int write_model(const scenario *scene, int bytes)
{
    for (int who = 0, slots[MOST_SLOTS]; who < size; who++) {
        int own = slots_of(scene, who, slots);
        for (int item = 0; item < scene->count[who]; item++) {
            int at = byte_of(scene, slots, own, scene->offset[who] + item);
            int value = value_of(who, item);
            memcpy(model + at, &value, 4);
            for (int byte = 0; scene->external && byte < 4; byte++)
                model[at + byte] = (unsigned char)(value >> (24 - 8 * byte));
            bytes = at + 4 > bytes ? at + 4 : bytes;
        }
    }
    return bytes;
}

#define ACCESS(verb)                                                                               \
    switch (form) {                                                                                \
    case 0:                                                                                        \
        return MPI_File_##verb(file, memory, count, type, status);                                 \
    case AT:                                                                                       \
        return MPI_File_##verb##_at(file, offset, memory, count, type, status);                    \
    case ALL:                                                                                      \
        return MPI_File_##verb##_all(file, memory, count, type, status);                           \
    case AT | ALL:                                                                                 \
        return MPI_File_##verb##_at_all(file, offset, memory, count, type, status);                \
    case NONBLOCKING:                                                                              \
        return MPI_File_i##verb(file, memory, count, type, request);                               \
    case NONBLOCKING | AT:                                                                         \
        return MPI_File_i##verb##_at(file, offset, memory, count, type, request);                  \
    case NONBLOCKING | ALL:                                                                        \
        return MPI_File_i##verb##_all(file, memory, count, type, request);                         \
    case NONBLOCKING | AT | ALL:                                                                   \
        return MPI_File_i##verb##_at_all(file, offset, memory, count, type, request);              \
    case SPLIT:                                                                                    \
        OK(MPI_File_##verb##_all_begin(file, memory, count, type));                                \
        return MPI_File_##verb##_all_end(file, memory, status);                                    \
    default:                                                                                       \
        OK(MPI_File_##verb##_at_all_begin(file, offset, memory, count, type));                     \
        return MPI_File_##verb##_at_all_end(file, memory, status);                                 \
    }

/* Both halves expand to the ten calls of their verb. */
static int call(MPI_File file, bool writing, int form, int offset, int count, MPI_Datatype type,
                MPI_Status *status, MPI_Request *request)
{
    if (writing)
        ACCESS(write)
    ACCESS(read)
}

/* In a random form, with the items `spacing` apart in memory. Gives the bytes that were moved. */
static MPI_Count access_file(MPI_File file, bool writing, int offset, int count, int spacing)
{
    int form = pick(SPLIT + 2);
    MPI_Datatype type;
    MPI_Type_create_resized(MPI_INT, 0, spacing * (MPI_Aint)sizeof(int), &type);
    MPI_Type_commit(&type);
    OK(MPI_File_seek(file, form & AT ? 5 : offset, MPI_SEEK_SET));
    MPI_Status status;
    MPI_Request request = MPI_REQUEST_NULL;
    OK(call(file, writing, form, offset, count, type, &status, &request));
    MPI_Type_free(&type);
    MPI_Offset position;
    OK(MPI_File_get_position(file, &position));
    EXPECT_EQUAL(position, form & AT ? 5 : offset + count);
    if (form & NONBLOCKING)
        OK(MPI_Wait(&request, &status));
    return count_of(&status, MPI_BYTE);
}

static void choose_hints(MPI_File file, const scenario *scene)
{
    static const char *const buffers[] = {"5000", "64k", "1M", "333", "64"};
    static const char *const nodes[] = {"1", "2", "3", "100"};
    int most = 0;
    for (int who = 0; who < size; who++)
        most = scene->count[who] > most ? scene->count[who] : most;
    set_hint(file, "cb_buffer_size", buffers[pick(most > 100 ? 3 : 5)]);
    set_hint(file, "cb_nodes", nodes[pick(LENGTH(nodes))]);
    set_hint(file, "collective_buffering", pick(8) ? "true" : "false");
    OK(MPI_File_set_atomicity(file, !pick(10) && !getenv("FILES_LACK_LOCKS")));
}

/* What was in the file before must stay in the holes. */
static int check_write(MPI_File file, const scenario *scene)
{
    int bytes = pick(20000), count = scene->count[rank], spacing = 1 + (pick(3) + rank) % 3;
    memset(model, FILLER, (size_t)bytes);
    OK(MPI_File_set_size(file, 0));
    OK(MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL));
    OK(MPI_File_write_at_all(file, 0, model, rank == 0 ? bytes : 0, MPI_BYTE, MPI_STATUS_IGNORE));
    set_view(file, scene);
    for (int item = 0; item < count; item++)
        memory[(size_t)item * spacing] = value_of(rank, item);
    EXPECT_EQUAL(access_file(file, true, scene->offset[rank], count, spacing), count * 4);
    MPI_Barrier(MPI_COMM_WORLD);
    if (getenv("FILES_NEED_SYNC")) /* an NFS client that has the file open keeps its cached pages */
        publish(file);
    bytes = write_model(scene, bytes);
    EXPECT_EQUAL(read_plainly("data", actual, sizeof actual), bytes);
    EXPECT(memcmp(actual, model, (size_t)bytes) == 0);
    return bytes;
}

/* The file is cut between two slots, so some reads cross its end. */
static void check_read(MPI_File file, const scenario *scene, int bytes)
{
    int count = scene->count[rank], spacing = 1 + (pick(3) + rank) % 3, slots[MOST_SLOTS];
    int own = slots_of(scene, rank, slots), offset = scene->offset[rank], held = 0;
    if (pick(2))
        bytes = scene->displacement + pick(bytes / 4 + 1) * 4;
    OK(MPI_File_set_size(file, bytes));
    while (own && byte_of(scene, slots, own, held) < bytes)
        held++;
    MPI_Offset found;
    OK(MPI_File_seek(file, 0, MPI_SEEK_END));
    OK(MPI_File_get_position(file, &found));
    EXPECT_EQUAL(found, held);
    OK(MPI_File_get_byte_offset(file, offset, &found));
    EXPECT(!own || found == byte_of(scene, slots, own, offset));

    int wanted = held < offset ? 0 : held - offset < count ? held - offset : count;
    memset(memory, 0, (3 * (size_t)count + 1) * sizeof(int));
    EXPECT_EQUAL(access_file(file, false, offset, count, spacing), wanted * 4);
    for (int word = 0; word <= 3 * count; word++)
        EXPECT_EQUAL(memory[word], word % spacing == 0 && word / spacing < wanted
                                       ? value_of(rank, word / spacing)
                                       : 0);
}

int main(int argc, char **argv)
{
    start_in_new_folder(MPI_THREAD_SINGLE);
    EXPECT(argc == 2 && size <= MOST_RANKS);
    MPI_File file = open_file("data", SCRATCH);
    for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
        seed = (uint64_t)left * 7919 + (uint64_t)size;
        scenario scene = invent();
        choose_hints(file, &scene);
        int bytes = check_write(file, &scene);
        check_read(file, &scene, bytes);
        memset(model, 0, (size_t)bytes);
    }
    OK(MPI_File_close(&file));
    return finish_in_folder();
}
