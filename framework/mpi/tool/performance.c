/* Performance variables: each handle is one tool's own view of a pvar. */
#include "mpi/tool/catalog.h"
#include "mpi/tool/interface.h"

/* MPI_T_PVAR_ALL_HANDLES, as the bindings of every ABI pass it. */
enum { ALL_HANDLES = 1 };

struct weft_t_session {
    weft_t_handle handle;
    weft_t_handles variables;
};

struct weft_t_pvar {
    weft_t_handle handle;
    const weft_instrument *pvar;
    bool running;
    uint64_t base; /* its value, less the pvar's while it runs */
};

static weft_t_handles sessions;

/* A level always runs and cannot be written. The others count from zero, while they run. */
static bool is_level(const weft_instrument *pvar)
{
    return pvar->kind == WEFT_PVAR_LEVEL;
}

static int class_of(const weft_instrument *pvar)
{
    return is_level(pvar)                  ? WEFT_T_PVAR_CLASS_LEVEL
           : pvar->kind == WEFT_PVAR_COUNT ? WEFT_T_PVAR_CLASS_COUNTER
                                           : WEFT_T_PVAR_CLASS_AGGREGATE;
}

int weft_t_pvar_get_num(int *num_pvar)
{
    return weft_t_count(WEFT_T_PVARS, num_pvar);
}

int weft_t_pvar_get_index(const char *name, int var_class, int *pvar_index)
{
    int index;
    weft_t_entry *entry;
    WEFT_TRY(weft_t_find(WEFT_T_PVARS, name, &index));
    WEFT_TRY(weft_t_entry_at(WEFT_T_PVARS, index, &entry));
    if (class_of(entry->instrument) != var_class)
        return WEFT_T_ERR_INVALID_NAME;
    *pvar_index = index;
    return WEFT_SUCCESS;
}

int weft_t_pvar_get_info(int pvar_index, weft_text name, int *name_len, int *verbosity,
                         int *var_class, weft_datatype **datatype, weft_t_enum **enumtype,
                         weft_text desc, int *desc_len, int *bind, bool *readonly, bool *continuous,
                         bool *atomic)
{
    weft_t_entry *entry;
    WEFT_TRY(weft_t_entry_at(WEFT_T_PVARS, pvar_index, &entry));
    weft_t_return_string(entry->name, name, name_len);
    weft_t_return_string(entry->help, desc, desc_len);
    weft_t_return_type(WEFT_TYPE(UNSIGNED_LONG_LONG), datatype);
    *verbosity = WEFT_T_VERBOSITY_USER_BASIC;
    *var_class = class_of(entry->instrument);
    *enumtype = NULL;
    *bind = WEFT_T_BIND_NO_OBJECT;
    *readonly = *continuous = is_level(entry->instrument);
    *atomic = !*readonly;
    return WEFT_SUCCESS;
}

int weft_t_pvar_session_create(weft_t_session **pe_session)
{
    WEFT_TRY(weft_t_check_initialized());
    *pe_session = weft_t_handle_new(&sessions, sizeof **pe_session);
    return *pe_session ? WEFT_SUCCESS : WEFT_T_ERR_OUT_OF_SESSIONS;
}

static int check_session(const weft_t_session *session)
{
    int result = weft_t_handle_check(&sessions, session);
    return result == WEFT_T_ERR_INVALID_HANDLE ? WEFT_T_ERR_INVALID_SESSION : result;
}

static int check_variable(const weft_t_session *session, const weft_t_pvar *variable)
{
    WEFT_TRY(check_session(session));
    return weft_t_handle_check(&session->variables, variable);
}

static void free_session(weft_t_session *session)
{
    while (!LIST_EMPTY(&session->variables))
        weft_t_handle_free(LIST_FIRST(&session->variables));
    weft_t_handle_free(session);
}

int weft_t_pvar_session_free(weft_t_session **pe_session)
{
    WEFT_TRY(check_session(*pe_session));
    free_session(*pe_session);
    *pe_session = NULL;
    return WEFT_SUCCESS;
}

void weft_t_performance_stop(void)
{
    while (!LIST_EMPTY(&sessions))
        free_session((weft_t_session *)LIST_FIRST(&sessions));
}

int weft_t_pvar_handle_alloc(weft_t_session *pe_session, int pvar_index, void *obj_handle,
                             weft_t_pvar **handle, int *count)
{
    (void)obj_handle;
    weft_t_entry *entry;
    WEFT_TRY(check_session(pe_session));
    WEFT_TRY(weft_t_entry_at(WEFT_T_PVARS, pvar_index, &entry));
    *handle = weft_t_handle_new(&pe_session->variables, sizeof **handle);
    if (!*handle)
        return WEFT_T_ERR_OUT_OF_HANDLES;
    (*handle)->pvar = entry->instrument;
    (*handle)->running = is_level(entry->instrument);
    *count = 1;
    return WEFT_SUCCESS;
}

int weft_t_pvar_handle_free(weft_t_session *pe_session, weft_t_pvar **handle)
{
    WEFT_TRY(check_variable(pe_session, *handle));
    weft_t_handle_free(*handle);
    *handle = NULL;
    return WEFT_SUCCESS;
}

static uint64_t value_of(const weft_t_pvar *variable)
{
    return variable->base + (variable->running ? (uint64_t)*variable->pvar->value : 0);
}

static void set(weft_t_pvar *variable, uint64_t value, bool running)
{
    variable->running = running;
    variable->base = value - (running ? (uint64_t)*variable->pvar->value : 0);
}

static void start(weft_t_pvar *variable)
{
    set(variable, value_of(variable), true);
}

static void stop(weft_t_pvar *variable)
{
    set(variable, value_of(variable), false);
}

static void reset(weft_t_pvar *variable)
{
    set(variable, 0, variable->running);
}

/* A single pvar of the level class gives the error `refusal`. Among all of a session's handles,
 * levels are skipped. */
static int change(weft_t_session *session, weft_t_pvar *which, void (*action)(weft_t_pvar *),
                  int refusal)
{
    if ((uintptr_t)which != ALL_HANDLES) {
        WEFT_TRY(check_variable(session, which));
        if (is_level(which->pvar))
            return refusal;
        action(which);
        return WEFT_SUCCESS;
    }
    WEFT_TRY(check_session(session));
    weft_t_handle *each;
    LIST_FOREACH (each, &session->variables, link)
        if (!is_level(((weft_t_pvar *)each)->pvar))
            action((weft_t_pvar *)each);
    return WEFT_SUCCESS;
}

int weft_t_pvar_start(weft_t_session *pe_session, weft_t_pvar *handle)
{
    return change(pe_session, handle, start, WEFT_T_ERR_PVAR_NO_STARTSTOP);
}

int weft_t_pvar_stop(weft_t_session *pe_session, weft_t_pvar *handle)
{
    return change(pe_session, handle, stop, WEFT_T_ERR_PVAR_NO_STARTSTOP);
}

int weft_t_pvar_reset(weft_t_session *pe_session, weft_t_pvar *handle)
{
    return change(pe_session, handle, reset, WEFT_T_ERR_PVAR_NO_WRITE);
}

int weft_t_pvar_read(weft_t_session *pe_session, weft_t_pvar *handle, void *buf)
{
    WEFT_TRY(check_variable(pe_session, handle));
    *(unsigned long long *)buf = value_of(handle);
    return WEFT_SUCCESS;
}

int weft_t_pvar_write(weft_t_session *pe_session, weft_t_pvar *handle, const void *buf)
{
    WEFT_TRY(check_variable(pe_session, handle));
    if (is_level(handle->pvar))
        return WEFT_T_ERR_PVAR_NO_WRITE;
    set(handle, *(const unsigned long long *)buf, handle->running);
    return WEFT_SUCCESS;
}

int weft_t_pvar_readreset(weft_t_session *pe_session, weft_t_pvar *handle, void *buf)
{
    WEFT_TRY(weft_t_pvar_read(pe_session, handle, buf));
    return weft_t_pvar_reset(pe_session, handle);
}
