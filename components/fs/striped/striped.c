/* Lustre and GPFS: sets and finds a file's stripes. Lustre's layout is the extended attribute
 * "lustre.lov", so no library is needed. Its format is in Lustre's lustre_user.h. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>
#include <weft/fs.h>
#include <weft/util.h>

#define LAYOUT_ATTRIBUTE "lustre.lov"

enum { LUSTRE_TYPE = 0x0bd00bd0, GPFS_TYPE = 0x47504653 };
enum { PLAIN_MAGIC = 0x0bd10bd0, POOL_MAGIC = 0x0bd30bd0, COMPOSITE_MAGIC = 0x0bd60bd0 };
enum { RAID0 = 1, ANY_TARGET = 0xffff, EXTENSION_FLAG = 0x40 };
enum { STRIPE_MULTIPLE = 64 << 10, MAX_STRIPE_BYTES = 1 << 30, MAX_STRIPE_COUNT = 2000 };
enum { MAX_ATTRIBUTE_BYTES = 64 << 10 };

/* With these flags, Lustre creates a file that has no layout yet. */
enum { DELAY_LAYOUT = O_NOCTTY | O_ASYNC };

/* lov_user_md_v1. A layout with a pool starts in the same way. A 0 stands for the default. */
typedef struct plain_layout {
    uint32_t magic, pattern;
    uint8_t object[16];
    uint32_t stripe_bytes;
    uint16_t stripe_count, first_target;
} plain_layout;

/* lov_comp_md_v1: a plain layout for each of several ranges of the file. */
typedef struct composite_layout {
    uint32_t magic, bytes, generation;
    uint16_t flags, entry_count;
    uint8_t unused[16];
    struct composite_entry {
        uint32_t id, flags;
        uint64_t start, end;
        uint32_t layout_offset;
        uint8_t unused[20];
    } entries[];
} composite_layout;

/* A prefix overrides the type, as in ROMIO. */
static bool is_kind(const weft_fs_file *file, const char *prefix, uint32_t type)
{
    return file->prefix[0] ? strcmp(file->prefix, prefix) == 0 : file->type == type;
}

static int query(const weft_fs_file *file)
{
    if (is_kind(file, "lustre:", LUSTRE_TYPE) || is_kind(file, "gpfs:", GPFS_TYPE) ||
        weft_component_requested(&weft_this_component))
        return WEFT_SUCCESS;
    return weft_decline("the file is not on Lustre or GPFS");
}

static int64_t round_up(int64_t bytes, int64_t multiple)
{
    return (weft_min(bytes, MAX_STRIPE_BYTES) + multiple - 1) / multiple * multiple;
}

/* Only a new file can be given a layout. False, with nothing open, if it was not. */
static bool create_with_layout(weft_fs_file *file)
{
    const plain_layout layout = {
        .magic = PLAIN_MAGIC,
        .pattern = RAID0,
        .stripe_bytes = (uint32_t)round_up(file->wanted_stripe_bytes, STRIPE_MULTIPLE),
        .stripe_count = (uint16_t)weft_min(file->wanted_stripe_count, MAX_STRIPE_COUNT),
        .first_target = ANY_TARGET};
    if (!weft_posix_open(file, file->flags | O_EXCL | DELAY_LAYOUT))
        return false;
    if (fsetxattr(file->descriptor, LAYOUT_ATTRIBUTE, &layout, sizeof layout, 0) == 0)
        return true;
    weft_log(&weft_this_component, 0, "the striping hints for \"%s\" are ignored: %s", file->path,
             strerror(errno));
    close(file->descriptor);
    file->flags &= ~O_EXCL;
    return false;
}

static int64_t least_common_multiple(int64_t one, int64_t other)
{
    int64_t divisor = one;
    for (int64_t rest = other, next; rest; divisor = rest, rest = next)
        next = divisor % rest;
    return one / divisor * other;
}

/* Where ranges differ, the file's stripe size is a multiple of all of theirs. */
static void add_layout(weft_fs_file *file, const char *attribute, size_t bytes, size_t offset)
{
    plain_layout layout;
    if (offset + sizeof layout > bytes)
        return;
    memcpy(&layout, attribute + offset, sizeof layout);
    if ((layout.magic != PLAIN_MAGIC && layout.magic != POOL_MAGIC) || layout.stripe_bytes == 0)
        return;
    file->stripe_bytes = weft_min(
        least_common_multiple(weft_max(file->stripe_bytes, 1), layout.stripe_bytes), UINT32_MAX);
    if (layout.stripe_count <= MAX_STRIPE_COUNT) /* a larger one stands for all targets */
        file->stripe_count = weft_max(file->stripe_count, layout.stripe_count);
}

static void parse_layout(weft_fs_file *file, const void *attribute, size_t bytes)
{
    const composite_layout *composite = attribute;
    if (bytes < sizeof *composite || composite->magic != COMPOSITE_MAGIC) {
        add_layout(file, attribute, bytes, 0);
        return;
    }
    size_t present = (bytes - sizeof *composite) / sizeof *composite->entries;
    for (size_t each = 0; each < composite->entry_count && each < present; each++)
        if (!(composite->entries[each].flags & EXTENSION_FLAG))
            add_layout(file, attribute, bytes, composite->entries[each].layout_offset);
}

static void read_layout(weft_fs_file *file)
{
    void *attribute = malloc(MAX_ATTRIBUTE_BYTES);
    ssize_t bytes =
        attribute ? fgetxattr(file->descriptor, LAYOUT_ATTRIBUTE, attribute, MAX_ATTRIBUTE_BYTES)
                  : -1;
    if (bytes > 0)
        parse_layout(file, attribute, (size_t)bytes);
    free(attribute);
}

/* GPFS stripes every file in blocks of one size. The hints can only group those blocks. */
static void use_block_size(weft_fs_file *file)
{
    struct stat status;
    if (fstat(file->descriptor, &status) != 0 || status.st_blksize <= 0)
        return;
    file->stripe_bytes = round_up(weft_max(file->wanted_stripe_bytes, 1), status.st_blksize);
    file->stripe_count = weft_max(file->wanted_stripe_count, 0);
}

static int open_file(weft_fs_file *file)
{
    bool is_lustre = is_kind(file, "lustre:", LUSTRE_TYPE);
    bool sets_layout = is_lustre && file->flags & O_CREAT &&
                       (file->wanted_stripe_bytes || file->wanted_stripe_count);
    if (!(sets_layout && create_with_layout(file)) && !weft_posix_open(file, file->flags))
        return weft_posix_error("open", file->path);
    if (file->is_first && is_lustre)
        read_layout(file);
    if (file->is_first && file->stripe_bytes == 0)
        use_block_size(file);
    return WEFT_SUCCESS;
}

WEFT_COMPONENT(fs, striped, .aliases = "lustre,gpfs", .summary = "Lustre and GPFS", .priority = 20,
               .ops = &(const weft_fs_ops){.query = query, .open = open_file});
