/* PMIx: srun --mpi=pmix, prterun and Open MPI's mpirun. The library is loaded only under those.
   Its macros for values became functions in version 5, so none of them is used here. */
#include <common/net/library.h>
#include <common/pmi1/wire.h>
#include <pmix.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>
#include <unistd.h>
#include <weft/boot.h>
#include <weft/process.h>
#include <weft/table.h>
#include <weft/util.h>

/* clang-format off */
#define PMIX_FUNCTIONS(X) \
    X(PMIx_Init) X(PMIx_Finalize) X(PMIx_Abort) X(PMIx_Put) X(PMIx_Commit) X(PMIx_Fence) \
    X(PMIx_Get) X(PMIx_Get_nb) X(PMIx_Register_event_handler) \
    X(PMIx_Publish) X(PMIx_Lookup) X(PMIx_Unpublish) X(PMIx_Spawn) X(PMIx_Error_string)
/* clang-format on */

#define PMIX_TRY(function, ...)                                                                    \
    do {                                                                                           \
        pmix_status_t status_ = pmix.function(__VA_ARGS__);                                        \
        if (status_ != PMIX_SUCCESS)                                                               \
            return failure(WEFT_ERR_OTHER, #function, status_);                                    \
    } while (0)

static struct {
    PMIX_FUNCTIONS(LIBRARY_POINTER)
} pmix;

static pmix_proc_t us;
static int job_size;
static bool is_connected, listens_for_deaths;

static int failure(int class, const char *what, pmix_status_t status)
{
    return weft_error(class, "%s fails: %s", what, pmix.PMIx_Error_string(status));
}

static pmix_info_t flag(const char *key)
{
    pmix_info_t info = {.value = {.type = PMIX_BOOL, .data.flag = true}};
    snprintf(info.key, sizeof info.key, "%s", key);
    return info;
}

/* What the launcher told us at the start, or NULL. The caller frees it, and what it points to. */
static pmix_value_t *get_job_info(pmix_rank_t rank, const char *key)
{
    pmix_proc_t about = us;
    pmix_info_t optional = flag(PMIX_OPTIONAL);
    pmix_value_t *value = NULL;
    about.rank = rank;
    return pmix.PMIx_Get(&about, key, &optional, 1, &value) == PMIX_SUCCESS ? value : NULL;
}

/* Launchers differ in the types that they use. */
static int number(pmix_rank_t rank, const char *key)
{
    pmix_value_t *value = get_job_info(rank, key);
    int result = !value                       ? -1
                 : value->type == PMIX_UINT32 ? (int)value->data.uint32
                 : value->type == PMIX_INT    ? value->data.integer
                                              : -1;
    free(value);
    return result;
}

static int open_launcher(weft_boot_place *place)
{
    static const char *const names[] = {PMIX_FUNCTIONS(LIBRARY_NAME) NULL};
    if (!getenv("PMIX_NAMESPACE") || !getenv("PMIX_RANK"))
        return weft_decline("PMIX_NAMESPACE and PMIX_RANK are not set");
    if (weft_library_load("libpmix.so.2", names, &pmix) != WEFT_SUCCESS)
        return WEFT_ERR_OTHER;
    pmix_status_t status = pmix.PMIx_Init(&us, NULL, 0);
    if (status != PMIX_SUCCESS)
        return weft_error(WEFT_ERR_OTHER,
                          "PMIX_NAMESPACE is set, but PMIx_Init fails: %s. A program that a rank "
                          "starts needs WEFT_MCA_boot=singleton",
                          pmix.PMIx_Error_string(status));
    is_connected = true;
    if ((job_size = number(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE)) < 1)
        return weft_error(WEFT_ERR_OTHER, "the PMIx launcher gives no size for the job");
    *place = (weft_boot_place){.job_name = us.nspace,
                               .rank = (int)us.rank,
                               .size = job_size,
                               .appnum = number(us.rank, PMIX_APPNUM),
                               .universe_size = number(PMIX_RANK_WILDCARD, PMIX_UNIV_SIZE),
                               .gets_wait = true};
    return WEFT_SUCCESS;
}

/* Slurm gives the placement in PMI-1's notation too. */
static int map_blocks(weft_boot_block **blocks, int *count)
{
    enum { MAX_BLOCKS = 256 };
    if (!(*blocks = malloc(MAX_BLOCKS * sizeof **blocks)))
        return weft_out_of_memory();
    pmix_value_t *value = get_job_info(PMIX_RANK_WILDCARD, PMIX_ANL_MAP);
    char *mapping = value && value->type == PMIX_STRING ? value->data.string : NULL;
    *count = mapping ? pmi_parse_blocks(mapping, *blocks, MAX_BLOCKS) : 0;
    free(mapping);
    free(value);
    if (*count > 0)
        return WEFT_SUCCESS;
    free(*blocks);
    return weft_decline("the launcher gives no PMIX_ANL_MAP that is a plain list of blocks");
}

/* By host name, as PMIX_NODEID of a remote rank is missing or wrong in some versions. */
static int map_nodes(int32_t *node_of_rank)
{
    char **hosts = calloc((size_t)job_size, sizeof *hosts);
    int count = 0, result = hosts ? WEFT_SUCCESS : weft_out_of_memory();
    for (int rank = 0; rank < job_size && result == WEFT_SUCCESS; rank++) {
        pmix_value_t *value = get_job_info((pmix_rank_t)rank, PMIX_HOSTNAME);
        char *name = value && value->type == PMIX_STRING ? value->data.string : NULL;
        free(value);
        if (!name) {
            result = weft_decline("the launcher does not name the host of rank %d", rank);
            break;
        }
        int node = count - 1; /* the latest host is the likeliest */
        while (node >= 0 && strcmp(hosts[node], name) != 0)
            node--;
        if (node < 0)
            hosts[node = count++] = name;
        else
            free(name);
        node_of_rank[rank] = node;
    }
    while (count > 0)
        free(hosts[--count]);
    free(hosts);
    return result;
}

static int put(const char *key, const void *bytes, size_t count)
{
    pmix_key_t whole;
    snprintf(whole, sizeof whole, "weft.%s", key);
    pmix_value_t value = {.type = PMIX_BYTE_OBJECT, .data.bo = {(char *)bytes, count}};
    PMIX_TRY(PMIx_Put, PMIX_GLOBAL, whole, &value);
    pmix_status_t status = pmix.PMIx_Commit();
    return status == PMIX_SUCCESS ? WEFT_SUCCESS : failure(WEFT_ERR_OTHER, "PMIx_Commit", status);
}

static int fence(void)
{
    PMIX_TRY(PMIx_Fence, NULL, 0, NULL, 0);
    return WEFT_SUCCESS;
}

/* A get that PMIx completes on its own thread. */
typedef struct lookup {
    weft_table_entry entry; /* by rank */
    pmix_proc_t owner;
    pmix_key_t key;
    int64_t first_asked, last_asked;
    atomic_bool is_done;
    pmix_status_t status;
    void *bytes;
    size_t count;
} lookup;

static weft_table lookups = WEFT_TABLE_INIT(lookups);

/* The value stays PMIx's. */
static void on_value(pmix_status_t status, pmix_value_t *value, void *subject)
{
    lookup *self = subject;
    if (status == PMIX_SUCCESS && (!value || value->type != PMIX_BYTE_OBJECT))
        status = PMIX_ERR_TYPE_MISMATCH;
    else if (status == PMIX_SUCCESS && !(self->bytes = malloc(value->data.bo.size + 1)))
        status = PMIX_ERR_NOMEM;
    else if (status == PMIX_SUCCESS)
        memcpy(self->bytes, value->data.bo.bytes, self->count = value->data.bo.size);
    self->status = status;
    atomic_store(&self->is_done, true);
}

static void ask(lookup *self)
{
    self->last_asked = weft_now();
    atomic_store(&self->is_done, false);
    pmix_status_t status = pmix.PMIx_Get_nb(&self->owner, self->key, NULL, 0, on_value, self);
    if (status != PMIX_SUCCESS)
        on_value(status, NULL, self);
}

/* A server gives up after a while, but a rank may take any time to start MPI. Slurm's says so with
   a plain error, and has also denied the value of a rank that was only just starting. */
static bool is_worth_repeating(const lookup *self)
{
    return self->status == PMIX_ERR_TIMEOUT ||
           (self->status == PMIX_ERROR && weft_now() - self->last_asked > WEFT_SECOND) ||
           (self->status == PMIX_ERR_NOT_FOUND &&
            weft_now() - self->first_asked < 30 * WEFT_SECOND);
}

/* The core finishes its gets of one key before it starts those of another. */
static int get(int rank, const char *key, void **bytes, size_t *count)
{
    lookup *self = (lookup *)weft_table_find(&lookups, (uint64_t)rank, 0);
    if (!self) {
        if (!(self = calloc(1, sizeof *self)))
            return weft_out_of_memory();
        self->owner = us;
        self->owner.rank = (pmix_rank_t)rank;
        self->first_asked = weft_now();
        snprintf(self->key, sizeof self->key, "weft.%s", key);
        weft_table_add(&lookups, &self->entry, (uint64_t)rank, 0);
        ask(self);
    }
    if (!atomic_load(&self->is_done))
        return WEFT_AGAIN;
    if (is_worth_repeating(self)) {
        ask(self);
        return WEFT_AGAIN;
    }
    pmix_status_t status = self->status;
    *bytes = self->bytes;
    *count = self->count;
    weft_table_remove(&lookups, &self->entry);
    free(self);
    if (status != PMIX_SUCCESS)
        return weft_error(WEFT_ERR_OTHER, "cannot get the %s of rank %d through PMIx: %s", key,
                          rank, pmix.PMIx_Error_string(status));
    return WEFT_SUCCESS;
}

typedef struct death {
    int rank;
    SLIST_ENTRY(death) link;
} death;

/* PMIx's thread adds to it. */
static SLIST_HEAD(, death) deaths;
static pthread_mutex_t deaths_lock = PTHREAD_MUTEX_INITIALIZER;

static void note_death(const pmix_proc_t *dead)
{
    bool is_ours = strncmp(dead->nspace, us.nspace, sizeof us.nspace) == 0 &&
                   dead->rank < (pmix_rank_t)job_size;
    death *noted = is_ours ? malloc(sizeof *noted) : NULL;
    if (!noted)
        return;
    noted->rank = (int)dead->rank;
    pthread_mutex_lock(&deaths_lock);
    SLIST_INSERT_HEAD(&deaths, noted, link);
    pthread_mutex_unlock(&deaths_lock);
}

static void on_death(size_t handler, pmix_status_t event, const pmix_proc_t *source,
                     pmix_info_t details[], size_t count, pmix_info_t *results, size_t result_count,
                     pmix_event_notification_cbfunc_fn_t done, void *subject)
{
    (void)handler, (void)event, (void)source, (void)results, (void)result_count;
    for (size_t i = 0; i < count; i++)
        if (strcmp(details[i].key, PMIX_EVENT_AFFECTED_PROC) == 0 &&
            details[i].value.type == PMIX_PROC)
            note_death(details[i].value.data.proc);
    if (done)
        done(PMIX_SUCCESS, NULL, 0, NULL, NULL, subject);
}

/* With a callback, the registration does not block. */
static void on_registered(pmix_status_t status, size_t handler, void *subject)
{
    (void)status, (void)handler, (void)subject;
}

/* The server keeps events for a client that registers later, so MPI_Init need not. */
static int next_dead_rank(int *rank)
{
    static pmix_status_t events[] = {PMIX_ERR_PROC_ABORTED_BY_SIG, PMIX_ERR_PROC_TERM_WO_SYNC,
                                     PMIX_ERR_PROC_ABORTED};
    if (is_connected && !listens_for_deaths) {
        listens_for_deaths = true;
        PMIX_TRY(PMIx_Register_event_handler, events, sizeof events / sizeof *events, NULL, 0,
                 on_death, on_registered, NULL);
    }
    pthread_mutex_lock(&deaths_lock);
    death *first = SLIST_FIRST(&deaths);
    if (first)
        SLIST_REMOVE_HEAD(&deaths, link);
    pthread_mutex_unlock(&deaths_lock);
    if (!first)
        return WEFT_AGAIN;
    *rank = first->rank;
    free(first);
    return WEFT_SUCCESS;
}

/* Only PMIx_Finalize tells the launcher that we may exit, and a later session connects again. Gets
   that were under way are forgotten, but not freed, since PMIx may still answer them. */
static void set_active(bool active)
{
    if (active == is_connected)
        return;
    is_connected = active && pmix.PMIx_Init(&(pmix_proc_t){0}, NULL, 0) == PMIX_SUCCESS;
    if (!active) {
        pmix.PMIx_Finalize(NULL, 0);
        weft_table_reset(&lookups);
        listens_for_deaths = false;
    }
}

static void abort_job(int status)
{
    pmix.PMIx_Abort(status, "MPI_Abort", NULL, 0);
}

static int name_key(const char *service, pmix_key_t key, int class)
{
    if (snprintf(key, sizeof(pmix_key_t), "weft.%s", service) >= (int)sizeof(pmix_key_t))
        return weft_error(class, "under PMIx a service's name has at most %d bytes",
                          PMIX_MAX_KEYLEN - (int)strlen("weft."));
    return WEFT_SUCCESS;
}

static int look_up(const char *service, char port[WEFT_BOOT_NAME_BYTES])
{
    pmix_pdata_t found = {0};
    WEFT_TRY(name_key(service, found.key, WEFT_ERR_NAME));
    pmix_status_t status = pmix.PMIx_Lookup(&found, 1, NULL, 0);
    if (status == PMIX_ERR_NOT_SUPPORTED)
        return weft_decline("this launcher has no name service");
    if (status != PMIX_SUCCESS || found.value.type != PMIX_STRING)
        return weft_error(WEFT_ERR_NAME, "no service \"%s\" is published", service);
    snprintf(port, WEFT_BOOT_NAME_BYTES, "%s", found.value.data.string);
    free(found.value.data.string);
    return WEFT_SUCCESS;
}

/* The servers accept a name twice, and unpublish one that they do not know. */
static int check_published(const char *service, bool expected)
{
    int result = look_up(service, (char[WEFT_BOOT_NAME_BYTES]){0});
    if (result == WEFT_DECLINED || (result == WEFT_SUCCESS) == expected)
        return result == WEFT_DECLINED ? result : WEFT_SUCCESS;
    return weft_error(WEFT_ERR_SERVICE, "the service \"%s\" is %s published", service,
                      expected ? "not" : "already");
}

static int publish(const char *service, const char *port)
{
    pmix_info_t entry = {.value = {.type = PMIX_STRING, .data.string = (char *)port}};
    WEFT_TRY(name_key(service, entry.key, WEFT_ERR_SERVICE));
    WEFT_TRY(check_published(service, false));
    pmix_status_t status = pmix.PMIx_Publish(&entry, 1);
    return status == PMIX_SUCCESS ? WEFT_SUCCESS
                                  : failure(WEFT_ERR_SERVICE, "PMIx_Publish", status);
}

static int unpublish(const char *service)
{
    pmix_key_t key;
    WEFT_TRY(name_key(service, key, WEFT_ERR_SERVICE));
    WEFT_TRY(check_published(service, true));
    pmix_status_t status = pmix.PMIx_Unpublish((char *[]){key, NULL}, NULL, 0);
    return status == PMIX_SUCCESS ? WEFT_SUCCESS
                                  : failure(WEFT_ERR_SERVICE, "PMIx_Unpublish", status);
}

static pmix_info_t text_info(const char *key, const char *text)
{
    pmix_info_t info = flag(key);
    info.value = (pmix_value_t){.type = PMIX_STRING, .data.string = (char *)text};
    return info;
}

static bool is_for_children(const char *assignment)
{
    static const char *const ours_alone[] = {"PMIX_", "PRTE_", "OMPI_", "WEFT_MPIEXEC_"};
    for (size_t i = 0; i < sizeof ours_alone / sizeof *ours_alone; i++)
        if (strncmp(assignment, ours_alone[i], strlen(ours_alone[i])) == 0)
            return false;
    return true;
}

static size_t length_of(char *const *list)
{
    size_t count = 0;
    while (list[count])
        count++;
    return count;
}

/* The variables are those with which Weft's mpiexec starts children on other hosts. */
static char **children_environment(char *parent)
{
    char **all = calloc(length_of(environ) + 4, sizeof *all), **next = all;
    if (!all)
        return NULL;
    for (char **each = environ; *each; each++)
        if (is_for_children(*each))
            *next++ = *each;
    *next++ = parent;
    *next++ = "WEFT_MPIEXEC_MANY_HOSTS=1";
    if (!getenv("WEFT_MCA_btl_tcp_serve_other_hosts"))
        *next = "WEFT_MCA_btl_tcp_serve_other_hosts=true";
    return all;
}

/* The caller frees `argv` and `info`. */
static bool describe_app(const weft_boot_program *program, char **environment, pmix_app_t *app)
{
    size_t arguments = length_of(program->arguments);
    *app = (pmix_app_t){.cmd = (char *)program->command,
                        .argv = calloc(arguments + 2, sizeof(char *)),
                        .env = environment,
                        .cwd = (char *)program->folder,
                        .maxprocs = program->ranks,
                        .info = program->host ? malloc(sizeof *app->info) : NULL};
    if (!app->argv || (program->host && !app->info))
        return false;
    app->argv[0] = app->cmd;
    memcpy(app->argv + 1, program->arguments, arguments * sizeof(char *));
    if (program->host)
        app->info[app->ninfo++] = text_info(PMIX_HOST, program->host);
    return true;
}

static int start_apps(const pmix_app_t *apps, int count)
{
    pmix_info_t wishes[] = {text_info(PMIX_MAPBY, "slot:oversubscribe"),
                            text_info(PMIX_BINDTO, "none")};
    pmix_status_t status = pmix.PMIx_Spawn(wishes, 2, apps, (size_t)count, (pmix_nspace_t){0});
    if (status == PMIX_ERR_NOT_SUPPORTED)
        return weft_decline("this launcher cannot spawn");
    return status == PMIX_SUCCESS ? WEFT_SUCCESS : failure(WEFT_ERR_SPAWN, "PMIx_Spawn", status);
}

/* The singleton daemon spawns where Weft's mpiexec has told it the free slots, and for a job that
   listens on loopback alone. It also searches `path`, and reports a program that is missing. The
   ranks of a job that Open MPI 4 has spawned fail to get each other's values across hosts. */
static bool suits_launcher(const weft_boot_program *programs, int count)
{
    for (int i = 0; i < count; i++)
        if (programs[i].search || access(programs[i].command, X_OK) != 0 ||
            *programs[i].command != '/')
            return false;
    return !getenv("WEFT_MPIEXEC_JOB_KEY") && !getenv("OMPI_MCA_orte_launch") &&
           (weft_our_job->node_count > 1 || getenv("WEFT_MPIEXEC_MANY_HOSTS"));
}

static int spawn(const weft_boot_program *programs, int count, const char *parent)
{
    if (!suits_launcher(programs, count))
        return weft_decline("this is for the singleton daemon to spawn");
    char assignment[32 + WEFT_BOOT_NAME_BYTES];
    snprintf(assignment, sizeof assignment, "WEFT_MPIEXEC_PARENT=%s", parent);
    char **environment = children_environment(assignment);
    pmix_app_t *apps = calloc((size_t)count, sizeof *apps);
    bool has_memory = environment && apps;
    for (int i = 0; i < count && has_memory; i++)
        has_memory = describe_app(&programs[i], environment, &apps[i]);
    int result = has_memory ? start_apps(apps, count) : weft_out_of_memory();
    for (int i = 0; i < count && apps; i++) {
        free(apps[i].argv);
        free(apps[i].info);
    }
    free(apps);
    free(environment);
    return result;
}

static const weft_boot_ops ops = {.open = open_launcher,
                                  .map_nodes = map_nodes,
                                  .put = put,
                                  .fence = fence,
                                  .get = get,
                                  .abort = abort_job,
                                  .set_active = set_active,
                                  .publish = publish,
                                  .unpublish = unpublish,
                                  .look_up = look_up,
                                  .spawn = spawn,
                                  .map_blocks = map_blocks,
                                  .next_dead_rank = next_dead_rank};

WEFT_COMPONENT(boot, pmix, .summary = "PMIx: srun --mpi=pmix, prterun and Open MPI's mpirun",
               .priority = 40, .ops = &ops);
