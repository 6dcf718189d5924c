/* PMI-1 over an inherited socket: our mpiexec, Hydra, and srun --mpi=pmi2.

   Our mpiexec extends it. Its answer to init has weft=1 and all that we would ask next, a get with
   weft_from=RANK says whether that rank may still put the key, and weft_active, which has no
   answer, replaces finalize. */
#include <common/pmi1/wire.h>
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <weft/boot.h>
#include <weft/util.h>

enum {
    NAME_BYTES = 257,
    MAX_PIECE_BYTES = 320,  /* Slurm reads requests of 1,024 bytes, job name and key included */
    PIECE_COUNT_BYTES = 12, /* "TOTAL:" in front of each piece */
};

static int launcher = -1;
static bool launcher_is_ours;
static int our_rank, job_size;
static char job_name[NAME_BYTES];
static char parent[WEFT_BOOT_NAME_BYTES];
static size_t piece_bytes = MAX_PIECE_BYTES;
static pmi_line answer; /* to the latest request */

/* Hydra's list of dead ranks, such as "1,4-6". We do not wait for the answer that brings it. */
static struct {
    bool is_awaited, is_refused;
    char list[PMI_LINE_BYTES], *rest;
    long next, last; /* of the range that is being read */
} dead = {.rest = dead.list, .last = -1};

static int send_line(const char *format, va_list arguments)
{
    char line[PMI_LINE_BYTES];
    int length = vsnprintf(line, sizeof line - 1, format, arguments);
    line[length++] = '\n';
    for (int done = 0; done < length;) {
        ssize_t sent = send(launcher, line + done, (size_t)(length - done), MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            return weft_error(WEFT_ERR_OTHER, "cannot write to the launcher: %m");
        done += sent > 0 ? (int)sent : 0;
    }
    return WEFT_SUCCESS;
}

/* There is one response to a request, so nothing follows its newline. */
static int receive_answer(void)
{
    static char text[PMI_LINE_BYTES];
    size_t length = 0;
    while (length == 0 || text[length - 1] != '\n') {
        if (length == sizeof text)
            return weft_error(WEFT_ERR_OTHER, "the launcher sent a line of over %d bytes",
                              PMI_LINE_BYTES);
        ssize_t got = recv(launcher, text + length, sizeof text - length, 0);
        if (got == 0)
            return weft_error(WEFT_ERR_OTHER, "the launcher has closed its connection");
        if (got < 0 && errno != EINTR)
            return weft_error(WEFT_ERR_OTHER, "cannot read from the launcher: %m");
        length += got > 0 ? (size_t)got : 0;
    }
    if (!pmi_parse_line(text, length - 1, &answer))
        return weft_error(WEFT_ERR_OTHER, "the launcher's answer is not PMI-1");
    return WEFT_SUCCESS;
}

WEFT_PRINTF(1, 2) static int send_request(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int result = send_line(format, arguments);
    va_end(arguments);
    return result;
}

static bool was_refused(void)
{
    return pmi_value(&answer, "rc") && !pmi_value_is(&answer, "rc", "0");
}

static int receive_dead_list(void)
{
    dead.is_awaited = false;
    WEFT_TRY(receive_answer());
    const char *list = pmi_value(&answer, "value");
    dead.is_refused = was_refused();
    snprintf(dead.rest = dead.list, sizeof dead.list, "%s", list && !dead.is_refused ? list : "");
    return WEFT_SUCCESS;
}

WEFT_PRINTF(2, 3) static int ask(const char *expected, const char *format, ...)
{
    va_list arguments;
    if (dead.is_awaited)
        WEFT_TRY(receive_dead_list());
    answer.count = 0;
    va_start(arguments, format);
    int result = send_line(format, arguments);
    va_end(arguments);
    WEFT_TRY(result);
    WEFT_TRY(receive_answer());
    if (!pmi_value_is(&answer, "cmd", expected))
        return weft_error(WEFT_ERR_OTHER, "the launcher did not answer with cmd=%s", expected);
    if (was_refused()) {
        const char *reason = pmi_value(&answer, "msg");
        return weft_error(WEFT_ERR_OTHER, "the launcher's %s reports a failure: %s", expected,
                          reason ? reason : "it gives no reason");
    }
    return WEFT_SUCCESS;
}

static int find_inherited_socket(void)
{
    const char *setting = getenv("PMI_FD");
    struct stat file;
    if (!setting)
        return weft_decline("PMI_FD is not set");
    if (!pmi_parse_int(setting, &launcher) || fstat(launcher, &file) != 0 ||
        !S_ISSOCK(file.st_mode))
        return weft_error(WEFT_ERR_OTHER,
                          "PMI_FD is \"%s\", which is no open socket. A wrapper must pass that "
                          "descriptor on; a program that a rank starts needs "
                          "WEFT_MCA_boot=singleton",
                          setting);
    return WEFT_SUCCESS;
}

static int adopt_socket(void)
{
    int result = weft_mpiexec_connect(&launcher);
    WEFT_TRY(result == WEFT_DECLINED ? find_inherited_socket() : result);
    if (!pmi_parse_int(getenv("PMI_RANK"), &our_rank) ||
        !pmi_parse_int(getenv("PMI_SIZE"), &job_size))
        return weft_error(WEFT_ERR_OTHER, "PMI_FD is set, but PMI_RANK or PMI_SIZE is no number");
    /* Our children are not ranks, and an exec shows the launcher that we are gone. */
    fcntl(launcher, F_SETFD, FD_CLOEXEC);
    return WEFT_SUCCESS;
}

static int note_job_name(void)
{
    const char *name = pmi_value(&answer, "kvsname");
    if (!name || snprintf(job_name, sizeof job_name, "%s", name) >= NAME_BYTES)
        return weft_error(WEFT_ERR_OTHER, "the launcher gave no job name of up to 256 bytes");
    return WEFT_SUCCESS;
}

static int ask_for_place(weft_boot_place *place)
{
    int value_bytes;
    WEFT_TRY(ask("maxes", "cmd=get_maxes"));
    if (!pmi_parse_int(pmi_value(&answer, "vallen_max"), &value_bytes) ||
        value_bytes < 2 * PIECE_COUNT_BYTES)
        return weft_error(WEFT_ERR_OTHER, "the launcher gave no usable vallen_max");
    if ((value_bytes - PIECE_COUNT_BYTES) / 2 < MAX_PIECE_BYTES)
        piece_bytes = (size_t)(value_bytes - PIECE_COUNT_BYTES) / 2;
    WEFT_TRY(ask("appnum", "cmd=get_appnum"));
    pmi_parse_int(pmi_value(&answer, "appnum"), &place->appnum);
    WEFT_TRY(ask("universe_size", "cmd=get_universe_size"));
    pmi_parse_int(pmi_value(&answer, "size"), &place->universe_size);
    return ask("my_kvsname", "cmd=get_my_kvsname");
}

static int open_launcher(weft_boot_place *place)
{
    WEFT_TRY(adopt_socket());
    WEFT_TRY(ask("response_to_init", "cmd=init pmi_version=1 pmi_subversion=1"));
    launcher_is_ours = pmi_value_is(&answer, "weft", "1");
    if (launcher_is_ours) {
        pmi_parse_int(pmi_value(&answer, "appnum"), &place->appnum);
        pmi_parse_int(pmi_value(&answer, "universe_size"), &place->universe_size);
        if (pmi_decode_text(pmi_value(&answer, "weft_parent"), parent, sizeof parent) && *parent)
            place->parent = parent;
    } else {
        WEFT_TRY(ask_for_place(place));
    }
    place->job_name = job_name;
    place->rank = our_rank;
    place->size = job_size;
    place->gets_wait = launcher_is_ours;
    place->closes_at_finalize = !launcher_is_ours;
    return note_job_name();
}

static int get_mapping(const char **mapping)
{
    *mapping = "(vector,(0,1,2147483647))";
    if (launcher_is_ours)
        return WEFT_SUCCESS;
    int result = ask("get_result", "cmd=get kvsname=%s key=PMI_process_mapping", job_name);
    if (result != WEFT_SUCCESS)
        return was_refused() ? WEFT_DECLINED : result;
    *mapping = pmi_value(&answer, "value");
    return *mapping ? WEFT_SUCCESS : weft_decline("the launcher has no PMI_process_mapping");
}

/* For tasks that were placed one by one, Slurm claims that each has a node to itself. */
static int check_node(int node)
{
    int nodes;
    if (node >= job_size ||
        (pmi_parse_int(getenv("SLURM_STEP_NUM_NODES"), &nodes) && node >= nodes))
        return weft_decline("PMI_process_mapping numbers nodes that the job does not use");
    return WEFT_SUCCESS;
}

static int map_blocks(weft_boot_block **blocks, int *count)
{
    enum { MAX_BLOCKS = 256 };
    weft_boot_block parsed[MAX_BLOCKS];
    const char *mapping;
    WEFT_TRY(get_mapping(&mapping));
    if ((*count = pmi_parse_blocks(mapping, parsed, MAX_BLOCKS)) == 0)
        return weft_decline("PMI_process_mapping is no plain list of blocks");
    for (int i = 0; i < *count; i++)
        WEFT_TRY(check_node(parsed[i].first_node + parsed[i].nodes - 1));
    size_t bytes = (size_t)*count * sizeof *parsed;
    if (!(*blocks = malloc(bytes)))
        return weft_out_of_memory();
    memcpy(*blocks, parsed, bytes);
    return WEFT_SUCCESS;
}

static int map_nodes(int32_t *node_of_rank)
{
    const char *mapping;
    WEFT_TRY(get_mapping(&mapping));
    if (!pmi_parse_mapping(mapping, job_size, node_of_rank))
        return weft_decline("the launcher has no readable PMI_process_mapping");
    int highest = 0;
    for (int rank = 0; rank < job_size; rank++)
        highest = (int)weft_max(highest, node_of_rank[rank]);
    return check_node(highest);
}

/* A value is stored in pieces: the key KEY-RANK-OFFSET holds TOTAL_BYTES:DIGITS. */
static int put(const char *key, const void *value, size_t bytes)
{
    size_t offset = 0;
    do {
        char digits[2 * MAX_PIECE_BYTES + 1];
        size_t count = weft_min(bytes - offset, piece_bytes);
        pmi_encode((const char *)value + offset, count, digits);
        WEFT_TRY(ask("put_result", "cmd=put kvsname=%s key=%s-%d-%zu value=%zu:%s", job_name, key,
                     our_rank, offset, bytes, digits));
        offset += count;
    } while (offset < bytes);
    return WEFT_SUCCESS;
}

static int fence(void)
{
    return ask("barrier_out", "cmd=barrier_in");
}

static int ask_for_piece(int rank, const char *key, size_t offset)
{
    char owner[32] = "";
    if (launcher_is_ours)
        snprintf(owner, sizeof owner, " weft_from=%d", rank);
    int result =
        ask("get_result", "cmd=get kvsname=%s key=%s-%d-%zu%s", job_name, key, rank, offset, owner);
    if (pmi_value_is(&answer, "msg", "not_yet"))
        return WEFT_AGAIN;
    if (pmi_value_is(&answer, "msg", "rank_has_ended"))
        return weft_error(WEFT_ERR_PROC_ABORTED, "rank %d has ended without starting MPI", rank);
    if (result != WEFT_SUCCESS)
        return weft_error(result, "cannot get the %s of rank %d: %s", key, rank, weft_message());
    return WEFT_SUCCESS;
}

/* Adds the piece in the answer to a value, which the first piece allocates. */
static int take_piece(char **value, size_t *bytes, size_t *offset)
{
    const char *text = pmi_value(&answer, "value");
    char *colon = NULL;
    size_t total = text ? strtoull(text, &colon, 10) : 0;
    if (colon && *colon == ':' && total <= INT32_MAX && (!*value || total == *bytes)) {
        size_t count = strlen(colon + 1) / 2;
        *bytes = total;
        *value = *value ? *value : malloc(total + 1);
        if (!*value)
            return weft_out_of_memory();
        if ((count > 0 || total == 0) && count <= total - *offset &&
            pmi_decode(colon + 1, count, *value + *offset)) {
            *offset += count;
            return WEFT_SUCCESS;
        }
    }
    return weft_error(WEFT_ERR_OTHER, "the launcher returned a damaged value");
}

static int get(int rank, const char *key, void **value, size_t *bytes)
{
    char *whole = NULL;
    size_t offset = 0;
    int result;
    do {
        result = ask_for_piece(rank, key, offset);
        if (result == WEFT_SUCCESS)
            result = take_piece(&whole, bytes, &offset);
    } while (result == WEFT_SUCCESS && offset < *bytes);
    if (result == WEFT_SUCCESS)
        *value = whole;
    else
        free(whole);
    return result;
}

static bool read_dead_rank(int *rank)
{
    if (dead.next > dead.last && isdigit((unsigned char)*dead.rest)) {
        dead.next = dead.last = strtol(dead.rest, &dead.rest, 10);
        if (*dead.rest == '-')
            dead.last = strtol(dead.rest + 1, &dead.rest, 10);
        dead.last = weft_min(dead.last, job_size - 1);
        dead.rest += *dead.rest == ',';
    }
    if (dead.next > dead.last)
        return false;
    *rank = (int)dead.next++;
    return true;
}

/* Our own mpiexec ends the job when a rank dies. Slurm has no such key. */
static int next_dead_rank(int *rank)
{
    if (dead.is_awaited && poll(&(struct pollfd){.fd = launcher, .events = POLLIN}, 1, 0) == 1)
        WEFT_TRY(receive_dead_list());
    if (launcher_is_ours || dead.is_refused)
        return weft_decline("the launcher keeps no list of dead ranks");
    if (read_dead_rank(rank))
        return WEFT_SUCCESS;
    if (!dead.is_awaited)
        WEFT_TRY(send_request("cmd=get kvsname=%s key=PMI_dead_processes", job_name));
    dead.is_awaited = true;
    return WEFT_AGAIN;
}

static void set_active(bool active)
{
    if (launcher_is_ours)
        send_request("cmd=weft_active value=%d", active);
}

static void abort_job(int status)
{
    send_request("cmd=abort exitcode=%d", status);
}

static void close_launcher(void)
{
    if (launcher_is_ours)
        set_active(false);
    else
        ask("finalize_ack", "cmd=finalize");
}

WEFT_COMPONENT(boot, pmi1, .summary = "PMI-1: Weft's mpiexec, Hydra and srun --mpi=pmi2",
               .priority = 50,
               .ops = &(const weft_boot_ops){.open = open_launcher,
                                             .map_nodes = map_nodes,
                                             .map_blocks = map_blocks,
                                             .put = put,
                                             .fence = fence,
                                             .get = get,
                                             .set_active = set_active,
                                             .abort = abort_job,
                                             .close = close_launcher,
                                             .next_dead_rank = next_dead_rank});
