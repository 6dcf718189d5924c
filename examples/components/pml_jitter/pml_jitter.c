/* Holds sends back for random times, and so shakes out programs that count on one order of arrival
   from different ranks. It wraps the next pml. One queue keeps this process's sends in order. */
#include <weft/pml.h>
#include <weft/util.h>

enum { NEXT, DUE }; /* words of a request's scratch, which is ours until we pass the request on */

static int64_t percent, longest_us, seed;
static weft_pml_ops next;
static weft_request *first, *last;
static int sleepers; /* blocking sends that wait for their time */

static uint64_t now_us(void)
{
    return (uint64_t)(weft_now() / WEFT_MICROSECOND);
}

static uint64_t random_below(int64_t limit)
{
    static uint64_t state;
    state = state * 6364136223846793005U + 2 * ((uint64_t)seed << 24 | weft_our_job->rank) + 1;
    return (state >> 24) % (uint64_t)limit;
}

/* When a send may go. 0 means at once. */
static uint64_t draw_time(void)
{
    return random_below(100) < (uint64_t)percent ? now_us() + random_below(longest_us) : 0;
}

static weft_request *after(const weft_request *request)
{
    return (weft_request *)(uintptr_t)request->scratch[NEXT];
}

static bool release_until(uint64_t time)
{
    bool released = false;
    while (first && first->scratch[DUE] <= time) {
        weft_request *request = first;
        first = after(request);
        next.start_send(request);
        released = true;
    }
    return released;
}

static void start_send(weft_request *request)
{
    request->scratch[NEXT] = 0;
    request->scratch[DUE] = draw_time();
    if (first)
        last->scratch[NEXT] = (uintptr_t)request;
    else
        first = request;
    last = request;
    release_until(0);
}

static bool may_go(void *time)
{
    return now_us() >= *(uint64_t *)time;
}

static void describe(void *time, weft_report *report)
{
    (void)time;
    weft_report_add(report, -1, "a delay by pml/jitter");
}

/* Earlier sends go first, whether they are due or not. */
static int send(const weft_transfer *transfer)
{
    uint64_t time = draw_time();
    sleepers++;
    weft_wait(&(const weft_condition){may_go, describe}, &time);
    sleepers--;
    release_until(UINT64_MAX);
    return next.send(transfer);
}

/* MPI lets the cancellation of a send fail, so one that we still hold goes its way. */
static void cancel(weft_request *request)
{
    for (const weft_request *held = first; held; held = after(held))
        if (held == request)
            return;
    next.cancel(request);
}

static bool poll(void)
{
    return first && release_until(now_us());
}

static bool holds_nothing(void)
{
    return !first && sleepers == 0;
}

static int arm(void)
{
    return holds_nothing() ? WEFT_ARM_DOORBELL : WEFT_ARM_POLL_ME;
}

static bool flushed(void)
{
    return !first && next.flushed();
}

static weft_source source = {.poll = poll, .arm = arm, .settled = holds_nothing};

static int open_jitter(weft_pml_limits *limits)
{
    WEFT_TRY(weft_pml_open_next(limits, &next));
    weft_source_add(&source);
    return WEFT_SUCCESS;
}

static void close_jitter(void)
{
    weft_source_remove(&source);
    next.close();
}

static int receive(const weft_transfer *transfer, weft_status *status)
{
    return next.receive(transfer, status);
}

static void start_receive(weft_request *request)
{
    next.start_receive(request);
}

static int probe(const weft_transfer *pattern, weft_status *status, void **claim)
{
    return next.probe(pattern, status, claim);
}

static void start_claimed(weft_request *request, void *claim)
{
    next.start_claimed(request, claim);
}

static void forget(uint32_t context)
{
    next.forget(context);
}

static const weft_param params[] = {
    {"percent", WEFT_PARAM_INT, "10", &percent, "How many sends are delayed", .most = 100},
    {"longest_us", WEFT_PARAM_INT, "200", &longest_us, "The longest delay, in microseconds",
     .least = 1, .most = 60000000},
    {"seed", WEFT_PARAM_INT, "0", &seed, .help = "Another seed gives other delays"},
    {0}};

WEFT_COMPONENT(pml, jitter, .summary = "Delays sends at random", .priority = 100, .params = params,
               .ops = &(const weft_pml_ops){.open = open_jitter,
                                            .close = close_jitter,
                                            .send = send,
                                            .receive = receive,
                                            .start_send = start_send,
                                            .start_receive = start_receive,
                                            .probe = probe,
                                            .start_claimed = start_claimed,
                                            .cancel = cancel,
                                            .forget = forget,
                                            .flushed = flushed});
