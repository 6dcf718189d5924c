/* The one function that waits: poll, spin, yield, arm, check again, sleep. Of the threads that
   wait, one polls for all, and the others follow: they sleep until it wakes them. */
#include <sched.h>
#include <semaphore.h>
#include <sys/eventfd.h>
#include <weft/descriptor.h>

#include "mca/param.h"
#include "progress/idle.h"
#include "progress/lock.h"
#include "progress/progress.h"
#include "progress/sleep.h"
#include "shmem/doorbell.h"
#include "util/clock.h"

enum { POLLS_A_CLOCK_READING = 1024 };

/* A yield that lasts this long gave the core to something that computes. Yielding again would
   cost a whole time slice each time, whereas a sleeper gets the core back as soon as it is woken.
   Ranks that wake each other also make a yield slow, and would so keep each other sleeping. Hence
   all try again at the same moment, when the clock reaches a multiple of the period. */
static const int64_t SLOW_YIELD_NS = 500 * WEFT_MICROSECOND;
static const int64_t YIELD_RETRY_NS = 20 * WEFT_MILLISECOND;

static int64_t spin_us, yield_us;

WEFT_CORE_PARAMS({"wait_spin_us", WEFT_PARAM_INT, "30", &spin_us,
                  "Microseconds that a waiting rank spins, where each rank has a core",
                  .most = INT32_MAX, .live = true},
                 {"wait_yield_us", WEFT_PARAM_INT, "1000", &yield_us,
                  "Microseconds that it then goes on polling, offering its core, before it sleeps",
                  .most = INT32_MAX, .live = true})

typedef struct waiter {
    const weft_condition *condition;
    void *subject;
    bool satisfied;
    const weft_call_site *call; /* of a follower */
    sem_t woken;
    struct waiter *next;
} waiter;

void (*weft_idle_check)(void);
void (*weft_idle_watcher)(int64_t since, int64_t until);

static waiter *poller, *followers;
static int64_t no_yields_until;

static void wake_satisfied_followers(void)
{
    for (waiter **place = &followers; *place;) {
        waiter *follower = *place;
        if (follower->condition->holds(follower->subject)) {
            *place = follower->next;
            follower->satisfied = true;
            sem_post(&follower->woken);
        } else {
            place = &follower->next;
        }
    }
}

/* One round for every waiter. Tells whether anything happened. */
static inline bool poll_for_all(waiter *self, bool thorough)
{
    bool worked = thorough ? weft_progress() : weft_poll_sources(false);
    if (WEFT_UNLIKELY(followers))
        wake_satisfied_followers();
    self->satisfied = self->condition->holds(self->subject);
    return worked || self->satisfied;
}

static bool poll_once(waiter *self)
{
    return poll_for_all(self, true);
}

static void yield(void)
{
    weft_leave_to_wait();
    sched_yield();
    weft_enter();
}

static bool spin(waiter *self)
{
    if (weft_node_is_crowded())
        return false;
    static unsigned turn; /* it goes on from wait to wait, so that unused sources never starve */
    for (int64_t end = 0;;) {
        while (++turn % POLLS_A_CLOCK_READING) {
            if (poll_for_all(self, false))
                return true;
            weft_lock_offer();
        }
        if (poll_once(self))
            return true;
        int64_t now = weft_now();
        if (!end)
            end = now + spin_us * WEFT_MICROSECOND;
        if (now >= end)
            return false;
        weft_relax();
    }
}

static bool poll_and_yield(waiter *self)
{
    if (poll_once(self))
        return true;
    int64_t now = weft_now();
    int64_t end = now + yield_us * WEFT_MICROSECOND;
    while (now < end && now >= no_yields_until) {
        int64_t before = now;
        yield();
        now = weft_now();
        if (now - before > SLOW_YIELD_NS)
            no_yields_until = (now / YIELD_RETRY_NS + 1) * YIELD_RETRY_NS;
        if (poll_once(self))
            return true;
    }
    return false;
}

/* The descriptor by which other threads wake the poller. */
static int wake_descriptor(void)
{
    static int descriptor = -1;
    if (descriptor < 0)
        descriptor = weft_descriptor(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    return descriptor < 0 ? WEFT_ARM_POLL_ME : descriptor;
}

static bool sleep_on(weft_sleep_set *set, int wake, int64_t nanoseconds)
{
    weft_leave_to_sleep(wake);
    weft_sleep(set, nanoseconds);
    weft_enter_from_sleep();
    if (wake >= 0 && set->descriptors[0].revents)
        eventfd_read(wake, &(eventfd_t){0});
    return set->was_woken;
}

/* Doorbells are rung without a fence, so a store may race with our falling asleep. Hence the first
   sleep is short, and we look again before the long one. */
static bool arm_and_sleep(waiter *self)
{
    struct pollfd descriptors[weft_sleep_set_size()];
    int wake = wake_descriptor();
    weft_sleep_set set = weft_arm_all(descriptors, wake);
    bool has_work = poll_once(self) || set.is_busy || sleep_on(&set, wake, WEFT_STORES_LAND_NS);
    int64_t period =
        weft_idle_check || weft_idle_watcher ? WEFT_IDLE_PERIOD_MS * WEFT_MILLISECOND : -1;
    if (!has_work && !set.must_poll)
        has_work = poll_once(self) || sleep_on(&set, wake, period);
    weft_doorbell_disarm();
    return has_work;
}

static __attribute__((noinline)) void sleep_until_work(waiter *self)
{
    for (int64_t since = weft_now(), told = since; !arm_and_sleep(self);) {
        int64_t now = weft_now();
        if (now - told < WEFT_IDLE_PERIOD_MS * WEFT_MILLISECOND)
            continue;
        told = now;
        if (weft_idle_check)
            weft_idle_check();
        if (poll_once(self))
            return;
        if (weft_idle_watcher)
            weft_idle_watcher(since, now);
    }
}

bool weft_has_waiter(void)
{
    return poller != NULL;
}

void weft_waiters_visit(weft_waiter_visitor *visit, void *context)
{
    visit(&weft_current_call, poller->condition, poller->subject, context);
    for (const waiter *follower = followers; follower; follower = follower->next)
        visit(follower->call, follower->condition, follower->subject, context);
}

static void lead(waiter *self)
{
    while (!self->satisfied) {
        if (!spin(self) && !poll_and_yield(self))
            sleep_until_work(self);
        else if (!self->satisfied)
            weft_lock_offer();
    }
}

/* Returns once the condition holds, or this thread has been made the poller. */
static void follow(waiter *self)
{
    sem_init(&self->woken, 0, 0);
    self->call = &weft_current_call;
    self->next = followers;
    followers = self;
    weft_leave_to_wait();
    while (sem_wait(&self->woken) != 0) {
    }
    weft_enter();
    sem_destroy(&self->woken);
}

static void hand_over(void)
{
    poller = followers;
    if (WEFT_UNLIKELY(poller)) {
        followers = poller->next;
        sem_post(&poller->woken);
    }
}

void weft_wait(const weft_condition *condition, void *subject)
{
    if (condition->holds(subject))
        return;
    waiter self;
    self.condition = condition;
    self.subject = subject;
    self.satisfied = false;
    if (WEFT_UNLIKELY(poller)) {
        follow(&self);
        if (self.satisfied)
            return;
    }
    poller = &self;
    lead(&self);
    hand_over();
}

/* A program that waits by calling MPI_Test never sleeps in here. */
static __attribute__((noinline)) void check_if_due(void)
{
    static int64_t due;
    if (!weft_idle_check || weft_now() < due)
        return;
    due = weft_now() + WEFT_IDLE_PERIOD_MS * WEFT_MILLISECOND;
    weft_idle_check();
}

void weft_progress_or_yield(void)
{
    static unsigned idle_calls;
    if (weft_progress())
        return;
    if (WEFT_UNLIKELY(++idle_calls % POLLS_A_CLOCK_READING == 0))
        check_if_due();
    if (weft_node_is_crowded())
        yield();
    else
        weft_lock_offer();
}
