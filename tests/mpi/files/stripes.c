/* Striping, against mocks of Lustre and GPFS: this program's statfs, extended attributes and pwrite
   stand in for the C library's. The layouts are written out as lustre_user.h defines them. */
// run: -n 4
#include <errno.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

#include "files.h"

enum { LUSTRE = 0x0bd00bd0, GPFS = 0x47504653 };
enum { PLAIN = 0x0bd10bd0, POOL = 0x0bd30bd0, COMPOSITE = 0x0bd60bd0 };
enum { KIB = 1024, WORDS = 150000, MAX_STRIPES = 1000 };

static long mocked_type;
static uint32_t layout[100]; /* the attribute of the one file */
static size_t layout_bytes;
static bool refuses_layouts;
static int64_t stripe_bytes; /* while writes are watched */
static int wrote_stripe[MAX_STRIPES], words[WORDS];

static int with_mocked_type(long result, struct statfs *system)
{
    if (result == 0 && mocked_type)
        system->f_type = mocked_type;
    return (int)result;
}

int statfs(const char *path, struct statfs *system)
{
    return with_mocked_type(syscall(SYS_statfs, path, system), system);
}

int fstatfs(int descriptor, struct statfs *system)
{
    return with_mocked_type(syscall(SYS_fstatfs, descriptor, system), system);
}

/* Lustre has already given a file the default layout unless it was opened with O_ASYNC. */
int fsetxattr(int descriptor, const char *name, const void *value, size_t bytes, int flags)
{
    EXPECT(strcmp(name, "lustre.lov") == 0 && bytes == 32 && flags == 0 && layout_bytes == 0);
    EXPECT(fcntl(descriptor, F_GETFL) & O_ASYNC);
    memcpy(layout, value, bytes);
    EXPECT(layout[0] == PLAIN && layout[1] == 1 && layout[6] % (64 * KIB) == 0);
    EXPECT_EQUAL(layout[7] >> 16, 0xffff);
    layout[6] = layout[6] ? layout[6] : KIB * KIB;
    layout_bytes = refuses_layouts ? 0 : bytes;
    errno = ENOSPC;
    return refuses_layouts ? -1 : 0;
}

ssize_t fgetxattr(int descriptor, const char *name, void *value, size_t capacity)
{
    EXPECT(descriptor >= 0 && strcmp(name, "lustre.lov") == 0 && capacity >= layout_bytes);
    memcpy(value, layout, layout_bytes);
    errno = ENODATA;
    return layout_bytes ? (ssize_t)layout_bytes : -1;
}

ssize_t pwrite(int descriptor, const void *data, size_t bytes, off_t offset)
{
    for (off_t at = offset; stripe_bytes && at < offset + (off_t)bytes; at++)
        wrote_stripe[at / stripe_bytes] = 1;
    return syscall(SYS_pwrite64, descriptor, data, bytes, offset);
}

static MPI_File open_with(const char *name, int mode, const char *unit, const char *factor)
{
    MPI_Info info;
    MPI_File file;
    MPI_Info_create(&info);
    if (unit)
        MPI_Info_set(info, "striping_unit", unit);
    if (factor)
        MPI_Info_set(info, "striping_factor", factor);
    OK(MPI_File_open(MPI_COMM_WORLD, name, mode, info, &file));
    MPI_Info_free(&info);
    return file;
}

static void expect_hint(MPI_File file, const char *key, long wanted)
{
    EXPECT_EQUAL(strtol(hint_of(file, key), NULL, 10), wanted);
}

/* The write starts and ends inside a stripe. Gives the number of ranks that wrote. */
static int check_one_writer_per_stripe(MPI_File file, int64_t unit, int block, int count)
{
    enum { SKIPPED = 777 };
    interleave(file, block, MPI_INT, "native");
    for (int word = 0; word < count; word++)
        words[word] = word * size + rank;
    memset(wrote_stripe, 0, sizeof wrote_stripe);
    stripe_bytes = unit;
    OK(MPI_File_write_at_all(file, SKIPPED, words, count, MPI_INT, MPI_STATUS_IGNORE));
    stripe_bytes = 0;
    int writers = 0;
    for (int stripe = 0; stripe < MAX_STRIPES; stripe++)
        writers |= wrote_stripe[stripe];
    MPI_Allreduce(MPI_IN_PLACE, &writers, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, wrote_stripe, MAX_STRIPES, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    for (int stripe = 0; stripe < MAX_STRIPES; stripe++)
        EXPECT(wrote_stripe[stripe] <= 1);

    memset(words, 0, sizeof words);
    OK(MPI_File_read_at_all(file, SKIPPED, words, count, MPI_INT, MPI_STATUS_IGNORE));
    for (int word = 0; word < count; word++)
        EXPECT_EQUAL(words[word], word * size + rank);
    return writers;
}

static void test_new_lustre_file(void)
{
    const int64_t unit = 192 * KIB;
    MPI_File file = open_with("data", MAKE | MPI_MODE_EXCL, "150000", "3");
    EXPECT(strcmp(hint_of(file, "weft_fs"), "striped") == 0);
    EXPECT(rank == 0 ? layout[6] == unit && (layout[7] & 0xffff) == 3 : layout_bytes == 0);
    expect_hint(file, "striping_unit", unit);
    expect_hint(file, "striping_factor", 3);
    EXPECT_EQUAL(check_one_writer_per_stripe(file, unit, 5, WORDS), 3);
    EXPECT_EQUAL(check_one_writer_per_stripe(file, unit, 10000, WORDS), 3);
    /* Buffers smaller than a stripe; and rank 0 alone, whose cycles end inside stripes. */
    set_hint(file, "cb_buffer_size", "10k");
    set_hint(file, "cb_nodes", "4");
    EXPECT_EQUAL(check_one_writer_per_stripe(file, unit, 5, WORDS), 4);
    set_hint(file, "cb_buffer_size", "200k");
    EXPECT_EQUAL(check_one_writer_per_stripe(file, unit, 1000, rank ? 0 : WORDS), 4);
    OK(MPI_File_close(&file));

    file = open_with("data", SCRATCH, "1m", "2");
    expect_hint(file, "striping_unit", unit);
    expect_hint(file, "striping_factor", 3);
    OK(MPI_File_close(&file));
}

static void test_all_targets(void)
{
    layout_bytes = 0;
    MPI_File file = open_with("data", SCRATCH, NULL, "-1");
    EXPECT(rank != 0 || (layout[7] & 0xffff) == 0xffff);
    expect_hint(file, "striping_unit", KIB * KIB);
    expect_hint(file, "cb_nodes", size);
    OK(MPI_File_close(&file));
}

static void test_composite_layout(void)
{
    const uint32_t sizes[] = {128 * KIB, 192 * KIB, 1024 * KIB}, counts[] = {2, 0xffff, 9};
    memset(layout, 0, sizeof layout);
    layout[0] = COMPOSITE;
    layout[3] = 3 << 16;
    for (uint32_t entry = 0; entry < 3; entry++) {
        uint32_t *header = layout + 8 + 12 * entry, place = 44 + 12 * entry;
        header[1] = entry == 2 ? 0x40 : 0x10; /* the last is an extension, which holds no data */
        header[6] = 4 * place;
        layout[place] = entry ? POOL : PLAIN;
        layout[place + 6] = sizes[entry];
        layout[place + 7] = counts[entry];
    }
    layout_bytes = 4 * 80;
    MPI_File file = open_with("data", SCRATCH, NULL, NULL);
    expect_hint(file, "striping_unit", 384 * KIB);
    expect_hint(file, "striping_factor", 2);
    OK(MPI_File_close(&file));
}

static void test_refused_layout(void)
{
    layout_bytes = 0;
    refuses_layouts = true;
    MPI_File file = open_with("data", SCRATCH | MPI_MODE_EXCL, NULL, "2");
    EXPECT(check_one_writer_per_stripe(file, 4 * KIB, 5, WORDS) > 0);
    OK(MPI_File_close(&file));
}

static void test_gpfs(const char *name)
{
    struct stat status;
    MPI_File file = open_with(name, SCRATCH, NULL, NULL);
    EXPECT(stat("data", &status) == 0);
    int64_t block = status.st_blksize, unit = (100000 + block - 1) / block * block;
    expect_hint(file, "striping_unit", block);
    OK(MPI_File_close(&file));
    file = open_with(name, SCRATCH, "100000", "2");
    expect_hint(file, "striping_unit", unit);
    EXPECT_EQUAL(check_one_writer_per_stripe(file, unit, 5, WORDS), 2);
    OK(MPI_File_close(&file));
}

static void expect_no_stripes(const char *name)
{
    MPI_File file = open_with(name, SCRATCH, "1m", "2");
    EXPECT(!hint_of(file, "striping_unit")[0] && !hint_of(file, "striping_factor")[0]);
    OK(MPI_File_close(&file));
}

int main(void)
{
    start_in_new_folder(MPI_THREAD_SINGLE);
    mocked_type = LUSTRE;
    test_new_lustre_file();
    test_all_targets();
    test_composite_layout();
    test_refused_layout();
    expect_no_stripes("ufs:data");
    mocked_type = GPFS;
    test_gpfs("data");
    mocked_type = 0xef53;
    test_gpfs("gpfs:data");
    expect_no_stripes("data");
    return finish_in_folder();
}
