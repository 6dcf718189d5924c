/* Protocol selection: chooses between bulk transfer and packets where either may be faster, as in
   shared memory. That depends on the size, on how near the two cores are, and on whether the sender
   is inside MPI, so both are timed. One sample covers all long messages that are in flight from a
   peer at the same time, and they all use the same protocol. */
#include <stdlib.h>
#include <weft/util.h>

#include "match.h"

enum {
    SIZE_CLASSES = 13, /* one for each power of two */
    SMALLEST_CLASS_BITS = 14,
    TRIAL_SAMPLES = 3, /* the first ones find the caches as the other protocol left them */
    TRIAL_SHARE = 64,  /* trials of the slower protocol may cost one part in this many */
};

/* When both sides send at once, a sample of packets also includes our own sending. And a bulk
   transfer leaves the send buffer in the peer's cache, which the sample does not show. */
static const float EXCHANGE_HANDICAP = 2;

typedef struct estimate {
    float cost[2];     /* nanoseconds a byte, by whether it is in bulk; 0 before the first sample */
    float until_trial; /* nanoseconds that the faster protocol runs before the next trial */
    uint8_t trial_left; /* samples */
    bool bulk_wins;
} estimate;

struct selector {
    int running; /* messages in the present sample */
    bool bulk, is_exchange;
    int64_t start, bytes;
    estimate *size_class;
    estimate estimates[SIZE_CLASSES][2]; /* by whether it is an exchange */
};

static estimate *estimate_for(struct selector *self, int64_t bytes)
{
    int class = 63 - __builtin_clzll((uint64_t)bytes >> SMALLEST_CLASS_BITS | 1);
    return &self->estimates[class < SIZE_CLASSES ? class : SIZE_CLASSES - 1][self->is_exchange];
}

static struct selector *new_selector(void)
{
    struct selector *self = calloc(1, sizeof *self);
    for (int class = 0; self && class < SIZE_CLASSES; class ++)
        for (int is_exchange = 0; is_exchange < 2; is_exchange++)
            self->estimates[class][is_exchange] =
                (estimate){.until_trial = 200e3F, .bulk_wins = !is_exchange};
    return self;
}

bool protocol_choose_bulk(operation *op)
{
    if (!op->peer->selector && !(op->peer->selector = new_selector()))
        return true;
    struct selector *self = op->peer->selector;
    int64_t bytes = weft_cursor_left(&op->bulk.data);
    if (self->running++ == 0) {
        self->is_exchange = op->peer->offers > 0;
        self->size_class = estimate_for(self, bytes);
        self->bulk = self->size_class->bulk_wins != (self->size_class->trial_left > 0);
        self->bytes = 0;
        self->start = weft_now();
    }
    self->bytes += bytes;
    op->sampled = true;
    return self->bulk;
}

static void pick_faster(estimate *class)
{
    float *winner = &class->cost[class->bulk_wins], *loser = &class->cost[!class->bulk_wins];
    if (*loser > 0 && *loser < *winner)
        class->bulk_wins = !class->bulk_wins;
}

static void record_trial(estimate *class, float cost, float time)
{
    float *best = &class->cost[!class->bulk_wins], winning = class->cost[class->bulk_wins];
    if (class->trial_left == TRIAL_SAMPLES || cost < *best)
        *best = cost;
    float lost = cost > winning ? time * (1 - winning / cost) : 0;
    class->until_trial += TRIAL_SHARE * (lost + time / 16);
    if (--class->trial_left == 0)
        pick_faster(class);
}

static void record(estimate *class, float cost, float time)
{
    /* One interrupted sample must not decide. */
    float *usual = &class->cost[class->bulk_wins];
    cost = *usual > 0 && cost > 2 * *usual ? 2 * *usual : cost;
    *usual = *usual > 0 ? *usual + (cost - *usual) / (cost < *usual ? 2.0F : 8.0F) : cost;
    pick_faster(class);
    class->until_trial -= time;
    if (class->until_trial < 0) {
        class->until_trial = 0;
        class->trial_left = TRIAL_SAMPLES;
    }
}

void protocol_end(operation *op)
{
    struct selector *self = op->peer->selector;
    op->sampled = false;
    if (--self->running > 0)
        return;
    float time = (float)(weft_now() - self->start + 1);
    float cost = time / (float)self->bytes;
    if (self->bulk && self->is_exchange)
        cost *= EXCHANGE_HANDICAP;
    (self->size_class->trial_left ? record_trial : record)(self->size_class, cost, time);
}
