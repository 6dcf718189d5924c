/* Loads and configures UCX, and makes a worker and its endpoints. */
#include "ucx.h"

#include <common/net/hardware.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft/descriptor.h>

#define UCX_TRY(function, ...)                                                                     \
    do {                                                                                           \
        ucs_status_t status_ = weft_ucx.function(__VA_ARGS__);                                     \
        if (status_ != UCS_OK)                                                                     \
            return weft_decline(#function " fails: %s", weft_ucx.ucs_status_string(status_));      \
    } while (0)

struct ucx_library weft_ucx;

static _Thread_local bool is_registering;
static bool kernel_copies_on_fork;

static ucs_log_func_rc_t filter_log(const char *file, unsigned line, const char *function,
                                    ucs_log_level_t level, const ucs_log_component_config_t *config,
                                    const char *format, va_list arguments)
{
    (void)file, (void)line, (void)config, (void)format, (void)arguments;
    bool is_harmless =
        is_registering || (kernel_copies_on_fork && strcmp(function, "uct_ib_fork_warn") == 0);
    return is_harmless && level != UCS_LOG_LEVEL_FATAL ? UCS_LOG_FUNC_RC_STOP
                                                       : UCS_LOG_FUNC_RC_CONTINUE;
}

ucs_status_t weft_ucx_register(ucx_transport *self, const void *address, size_t bytes,
                               unsigned protection, ucp_mem_h *memory)
{
    ucp_mem_map_params_t params = {.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS |
                                                 UCP_MEM_MAP_PARAM_FIELD_LENGTH |
                                                 UCP_MEM_MAP_PARAM_FIELD_PROT,
                                   .address = (void *)address,
                                   .length = bytes,
                                   .prot = protection};
    is_registering = true;
    ucs_status_t status = weft_ucx.ucp_mem_map(self->context, &params, memory);
    is_registering = false;
    return status;
}

/* Whether UCX_TLS allows one of these transports, which are given as ",a,b,". */
static bool allows_one_of(const char *names)
{
    const char *list = getenv("UCX_TLS");
    if (!list || strcmp(list, "all") == 0)
        return true;
    bool excludes = *list == '^', is_listed = false;
    for (list += excludes; *list && !is_listed; list += strspn(list, ",")) {
        char name[32];
        snprintf(name, sizeof name, ",%.*s,", (int)strcspn(list, ",:"), list);
        is_listed = strstr(names, name) != NULL;
        list += strcspn(list, ",");
    }
    return is_listed != excludes;
}

/* Our host's name if we may use shared memory, and else empty. Our card has it in front of the
   worker's address. */
static const char *shared_memory_host(void)
{
    return allows_one_of(",sm,shm,mm,posix,sysv,xpmem,") ? weft_our_job->host : "";
}

static bool shares_memory_with(weft_proc proc, const char *host)
{
    if (!*host || !*shared_memory_host())
        return false;
    return weft_proc_node(proc) >= 0 ? weft_proc_local_rank(proc) >= 0
                                     : strcmp(host, weft_our_job->host) == 0;
}

static void on_failure(void *endpoint, ucp_ep_h handle, ucs_status_t status)
{
    (void)handle;
    weft_ucx_fail(endpoint, status);
}

static int connect_endpoint(net_endpoint *to)
{
    ucx_transport *self = (ucx_transport *)to->transport;
    weft_proc proc = net_proc(to);
    size_t bytes;
    const char *host = weft_card_address(proc, self->card_name, &bytes);
    if (!host || !memchr(host, '\0', bytes))
        return weft_decline("%s does not use UCX", weft_proc_label(proc));
    ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                              .address = (const ucp_address_t *)(host + strlen(host) + 1),
                              .err_mode = UCP_ERR_HANDLING_MODE_PEER,
                              .err_handler = {on_failure, to}};
    /* Without error handling, a send over a network to a peer that has exited is fatal in UCX. With
       it, UCX would not use shared memory. */
    if (proc != weft_our_job->rank && !shares_memory_with(proc, host))
        params.field_mask |= UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER;
    ucs_status_t status =
        weft_ucx.ucp_ep_create(self->worker, &params, &((ucx_endpoint *)to)->handle);
    if (status != UCS_OK)
        return weft_decline("UCX cannot reach %s: %s", weft_proc_label(proc),
                            weft_ucx.ucs_status_string(status));
    return WEFT_SUCCESS;
}

/* Unless told otherwise, UCX 1.13 has libibverbs keep registered pages from a forked child, which
   then crashes if it touches them. That protects the parent only where the kernel does not copy
   pinned pages at a fork. */
static void allow_fork(void)
{
    enum { IBV_FORK_UNNEEDED = 2 };
    int (*fork_status)(void);
    kernel_copies_on_fork =
        weft_library_load("libibverbs.so.1", (const char *[]){"ibv_is_fork_initialized", NULL},
                          &fork_status) == WEFT_SUCCESS &&
        fork_status() == IBV_FORK_UNNEEDED;
    if (kernel_copies_on_fork)
        setenv("UCX_IB_FORK_INIT", "no", false);
}

static int load(const ucx_transport *self)
{
    static const char *const names[] = {UCX_FUNCTIONS(LIBRARY_NAME) NULL};
    if (weft_ucx.ucs_log_push_handler)
        return WEFT_SUCCESS;
    /* UCX patches munmap for its registration cache, which only verbs need. */
    if (self->uses_verbs)
        allow_fork();
    else
        setenv("UCX_MEM_EVENTS", "no", false);
    WEFT_TRY(weft_library_load("libucp.so.0", names, &weft_ucx));
    weft_ucx.ucs_log_push_handler(filter_log);
    return WEFT_SUCCESS;
}

static int start_context(ucx_transport *self)
{
    /* A job on one node stays on loopback, unless there is RDMA hardware or the user has chosen. */
    rdma_hardware hardware = weft_rdma_hardware_find();
    bool stays_on_loopback = weft_our_job->node_count == 1 && !getenv("UCX_NET_DEVICES") &&
                             hardware <= (getenv("UCX_TLS") ? NO_RDMA : SOFTWARE_RDMA);
    self->uses_verbs = hardware != NO_RDMA && !stays_on_loopback;
    WEFT_TRY(load(self));
    ucp_config_t *config;
    UCX_TRY(ucp_config_read, NULL, NULL, &config);
    if (stays_on_loopback)
        weft_ucx.ucp_config_modify(config, "NET_DEVICES", "lo");
    ucp_params_t params = {
        .field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_TAG_SENDER_MASK |
                      UCP_PARAM_FIELD_ESTIMATED_NUM_EPS | UCP_PARAM_FIELD_ESTIMATED_NUM_PPN,
        .features = self->features | UCP_FEATURE_AM | UCP_FEATURE_WAKEUP,
        .tag_sender_mask = self->tag_sender_mask,
        .estimated_num_eps = (size_t)weft_our_job->size,
        .estimated_num_ppn = (size_t)weft_our_job->local_size};
    ucs_status_t status =
        weft_ucx.ucp_init_version(UCP_API_MAJOR, UCP_API_MINOR, &params, config, &self->context);
    weft_ucx.ucp_config_release(config);
    if (status != UCS_OK)
        return weft_decline("ucp_init fails: %s", weft_ucx.ucs_status_string(status));
    return WEFT_SUCCESS;
}

static ucs_status_t on_datagram(void *transport, const void *header, size_t header_bytes,
                                void *data, size_t bytes, const ucp_am_recv_param_t *param)
{
    (void)header, (void)header_bytes;
    if (!(param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV))
        weft_datagram_receive(transport, data, bytes);
    return UCS_OK;
}

static int publish_address(ucx_transport *self)
{
    ucp_address_t *address;
    size_t bytes, host_bytes = strlen(shared_memory_host()) + 1;
    UCX_TRY(ucp_worker_get_address, self->worker, &address, &bytes);
    char *both = malloc(host_bytes + bytes);
    if (both)
        memcpy(mempcpy(both, shared_memory_host(), host_bytes), address, bytes);
    int result =
        both ? weft_card_add(self->card_name, both, host_bytes + bytes) : weft_out_of_memory();
    free(both);
    weft_ucx.ucp_worker_release_address(self->worker, address);
    return result;
}

static int start_worker(ucx_transport *self)
{
    ucp_worker_params_t params = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                  .thread_mode = UCS_THREAD_MODE_SERIALIZED};
    ucp_am_handler_param_t handler = {
        .field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
                      UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG,
        .id = UCX_DATAGRAM_ID,
        .flags = UCP_AM_FLAG_WHOLE_MSG,
        .cb = on_datagram,
        .arg = &self->net};
    UCX_TRY(ucp_worker_create, self->context, &params, &self->worker);
    UCX_TRY(ucp_worker_set_am_recv_handler, self->worker, &handler);
    UCX_TRY(ucp_worker_get_efd, self->worker, &self->wait_descriptor);
    return publish_address(self);
}

/* UCX calls its own thread "async". Tells whether a thread has that name, and may rename it. */
static bool find_async_thread(bool renames)
{
    glob_t threads = {0};
    bool found = false;
    glob("/proc/self/task/*/comm", GLOB_NOSORT, NULL, &threads);
    for (size_t i = 0; i < threads.gl_pathc && !found; i++) {
        char name[16] = "";
        int file = weft_descriptor(open(threads.gl_pathv[i], O_RDWR | O_CLOEXEC));
        found = read(file, name, sizeof name - 1) > 0 && strcmp(name, "async\n") == 0;
        if (found && renames)
            (void)!write(file, WEFT_THREAD_NAME, strlen(WEFT_THREAD_NAME));
        close(file);
    }
    globfree(&threads);
    return found;
}

int weft_ucx_open(ucx_transport *self)
{
    static const net_ops ops = {connect_endpoint, weft_ucx_send};
    bool name_was_taken = find_async_thread(false);
    signal_actions saved;
    weft_library_save_signals(&saved);
    int result = start_context(self);
    if (result == WEFT_SUCCESS)
        result = start_worker(self);
    weft_library_restore_signals(&saved);
    find_async_thread(!name_was_taken);
    if (result == WEFT_SUCCESS)
        weft_net_open(&self->net, &ops, sizeof(ucx_endpoint));
    return result;
}

/* UCX 1.13 can fail an assertion on the events of the queue pairs that it destroys. All is flushed
   and the process is exiting, so over verbs they are left to the kernel. */
void weft_ucx_close(ucx_transport *self)
{
    if (self->uses_verbs)
        return;
    weft_ucx.ucp_worker_destroy(self->worker);
    weft_ucx.ucp_cleanup(self->context);
}

/* UCX stays busy for as long as a send waits for a peer that computes. That must not keep a core
   spinning, nor the checks for dead peers from running. */
int weft_ucx_arm(ucx_transport *self)
{
    enum { MAX_BUSY_TURNS = 16 };
    static int busy_turns;
    ucs_status_t status = weft_ucx.ucp_worker_arm(self->worker);
    busy_turns = status == UCS_ERR_BUSY ? busy_turns + (busy_turns <= MAX_BUSY_TURNS) : 0;
    if (busy_turns > 0 && busy_turns <= MAX_BUSY_TURNS)
        return WEFT_ARM_BUSY;
    return status != UCS_OK || net_has_due(&self->net) ? WEFT_ARM_POLL_ME : self->wait_descriptor;
}
