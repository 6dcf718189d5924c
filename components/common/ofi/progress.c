/* Posts operations, reads their completions, and prepares for sleep. */
#include "private.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/timerfd.h>
#include <weft/descriptor.h>

/* A provider takes up to 32 messages from the network in each read, and keeps a large buffer for
   each one that finds no receive. Taking more than that keeps its backlog from growing. */
enum { ENTRIES_PER_READ = 64 };

/* The core polls a few more times between `arm` and its sleep. */
enum { POLLS_BEFORE_SLEEP = 4 };

enum { IDLE_POLLS_PER_CLOCK_READING = 4096 };

static bool is_routine(int error)
{
    return error == FI_ECANCELED || error == FI_ENOMSG || error == FI_ETRUNC;
}

int weft_ofi_explain(const ofi_endpoint *peer, int error)
{
    const ofi_transport *self = (ofi_transport *)peer->net.transport;
    char address[OFI_TEXT_BYTES] = "";
    fi_av_straddr(self->addresses, card_of(peer)->name, address, &(size_t){sizeof address - 1});
    return weft_error(WEFT_ERR_PROC_ABORTED, "libfabric's provider %s has lost %s at %s: %s",
                      provider_of(self->info), weft_proc_label(net_proc(&peer->net)), address,
                      is_routine(error) ? weft_ofi_error_text(error) : weft_message());
}

void weft_ofi_post(ofi_transport *self, ofi_operation *operation)
{
    ssize_t error = operation->post(operation);
    if (error == -FI_EAGAIN) {
        STAILQ_INSERT_TAIL(&self->unposted, operation, link);
    } else if (error) {
        weft_set_message("%s", weft_ofi_error_text(error));
        operation->done(operation, NULL, (int)-error);
    }
}

static void post_again(ofi_transport *self)
{
    ofi_operation_list again = STAILQ_HEAD_INITIALIZER(again);
    STAILQ_CONCAT(&again, &self->unposted);
    for (ofi_operation *first; (first = STAILQ_FIRST(&again));) {
        STAILQ_REMOVE_HEAD(&again, link);
        weft_ofi_post(self, first);
    }
}

static void describe_error(const ofi_transport *self, const struct fi_cq_err_entry *entry)
{
    char buffer[OFI_TEXT_BYTES] = "";
    const char *detail = NULL;
    if (entry->prov_errno && abs(entry->prov_errno) != abs(entry->err))
        detail = fi_cq_strerror(self->completions, entry->prov_errno, entry->err_data, buffer,
                                sizeof buffer);
    weft_set_message("%s%s%s", weft_ofi_error_text(entry->err), detail ? "; " : "",
                     detail ? detail : "");
}

static __attribute__((noinline)) void read_error(ofi_transport *self)
{
    /* The entry is longer in libfabric 2, which may be loaded in place of the one we know. */
    struct fi_cq_err_entry entries[2] = {{0}}, *entry = entries;
    if (fi_cq_readerr(self->completions, entry, 0) != 1)
        return;
    int error = abs(entry->err);
    if (!is_routine(error) || !entry->op_context)
        describe_error(self, entry);
    ofi_operation *operation = entry->op_context;
    struct fi_cq_tagged_entry plain = {.len = entry->len, .data = entry->data, .tag = entry->tag};
    plain.flags = entry->flags;
    if (operation)
        operation->done(operation, &plain, error);
    else /* An injected send has no context. The next send to that peer fails too, and names it. */
        weft_log(self->component, 1, "an operation has failed: %s", weft_message());
}

int weft_ofi_read_completions(ofi_transport *self)
{
    struct fi_cq_tagged_entry entries[ENTRIES_PER_READ];
    ssize_t count = fi_cq_read(self->completions, entries, ENTRIES_PER_READ);
    /* Each format of entry starts as the next smaller one does. */
    for (ssize_t i = 0; i < count; i++) {
        const struct fi_cq_tagged_entry *entry =
            (const void *)((const char *)entries + (size_t)i * self->entry_bytes);
        ofi_operation *operation = entry->op_context;
        operation->done(operation, entry, 0);
    }
    if (WEFT_UNLIKELY(count == -FI_EAVAIL))
        read_error(self);
    return count > 0 ? (int)count : count == -FI_EAVAIL;
}

static int try_wait(ofi_transport *self)
{
    return fi_trywait(self->fabric, &(struct fid *){&self->completions->fid}, 1);
}

bool weft_ofi_poll(ofi_transport *self)
{
    bool worked = weft_ofi_read_completions(self) > 0;
    if (!worked && WEFT_UNLIKELY(++self->idle_polls >= IDLE_POLLS_PER_CLOCK_READING))
        check_liveness(self);
    if (WEFT_UNLIKELY(!STAILQ_EMPTY(&self->unposted)))
        post_again(self);
    if (WEFT_UNLIKELY(net_has_due(&self->net)))
        worked |= weft_net_serve_due(&self->net);
    /* On cxi every read of the queue disarms the wait object, so fi_trywait has to come last. */
    if (WEFT_UNLIKELY(self->polls_to_rearm)) {
        worked = worked || try_wait(self) == -FI_EAGAIN;
        self->polls_to_rearm = worked ? 0 : self->polls_to_rearm - 1;
    }
    return worked;
}

int weft_ofi_arm(ofi_transport *self)
{
    bool must_poll =
        self->send_was_refused || !STAILQ_EMPTY(&self->unposted) || net_has_due(&self->net);
    self->send_was_refused = false;
    self->idle_polls = IDLE_POLLS_PER_CLOCK_READING;
    /* A long transfer has no completions until its end, but it moves only while we poll. */
    if (self->wait_descriptor < 0)
        return self->transfers || self->net.reads_served ? WEFT_ARM_BUSY : WEFT_ARM_POLL_ME;
    int error = must_poll ? -FI_ENOSYS : try_wait(self);
    if (error)
        return error == -FI_EAGAIN ? WEFT_ARM_BUSY : WEFT_ARM_POLL_ME;
    self->polls_to_rearm = POLLS_BEFORE_SLEEP;
    return self->wait_descriptor;
}

static int timer = -1;

static bool poll_timer(void)
{
    return false;
}

/* The core sleeps again after each of its own idle periods, so this ends only a sleep that has no
   other limit. Setting the timer also clears an earlier expiry. */
static int arm_timer(void)
{
    timerfd_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = 1}, NULL);
    return timer;
}

static bool timer_is_settled(void)
{
    return true;
}

int limit_sleeps(void)
{
    static weft_source source = {.poll = poll_timer, .arm = arm_timer, .settled = timer_is_settled};
    if (timer < 0 && (timer = weft_descriptor(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC))) < 0)
        return weft_error(WEFT_ERR_OTHER, "cannot make a timer: %m");
    weft_source_add(&source);
    return WEFT_SUCCESS;
}
