/* Chooses between bulk transfer and packets where either may be faster, as in shared memory: that
   depends on the size, on how near the two cores are, and on whether the sender is inside MPI.
   A heat lasts while any long message from the peer is under way, and uses one way throughout. */
#include <stdlib.h>
#include <support/clock.h>

#include "match.h"

enum {
    SIZE_CLASSES = 13, /* one for each power of two */
    SMALLEST_CLASS_BITS = 14,
    TRIAL_HEATS = 3,  /* the first ones find the caches as the other way left them */
    TRIAL_SHARE = 64, /* trials of the slower way may cost one part in this many */
};

/* In an exchange, a heat of packets also holds our own sending, or the peer's fetching. And a bulk
   one leaves the buffer in the peer's cache, from where the program must take it back. */
static const float EXCHANGE_HANDICAP = 2;

typedef struct standing {
    float cost[2];      /* nanoseconds a byte, by whether it is in bulk; 0 before the first */
    float until_trial;  /* nanoseconds that the winner has still to run */
    uint8_t trial_left; /* heats */
    bool bulk_wins;
} standing;

struct race {
    int running; /* messages */
    bool bulk, is_exchange;
    int64_t start, bytes;
    standing *size_class;
    standing standings[SIZE_CLASSES][2]; /* by whether it is an exchange */
};

static standing *standing_for(struct race *race, int64_t bytes)
{
    int class = 63 - __builtin_clzll((uint64_t)bytes >> SMALLEST_CLASS_BITS | 1);
    return &race->standings[class < SIZE_CLASSES ? class : SIZE_CLASSES - 1][race->is_exchange];
}

static struct race *new_race(void)
{
    struct race *race = calloc(1, sizeof *race);
    for (int class = 0; race && class < SIZE_CLASSES; class ++)
        for (int is_exchange = 0; is_exchange < 2; is_exchange++)
            race->standings[class][is_exchange] =
                (standing){.until_trial = 200e3F, .bulk_wins = !is_exchange};
    return race;
}

bool race_start(operation *op)
{
    if (!op->peer->race && !(op->peer->race = new_race()))
        return true;
    struct race *race = op->peer->race;
    int64_t bytes = weft_cursor_left(&op->bulk.data);
    if (race->running++ == 0) {
        race->is_exchange = op->peer->offers > 0;
        race->size_class = standing_for(race, bytes);
        race->bulk = race->size_class->bulk_wins != (race->size_class->trial_left > 0);
        race->bytes = 0;
        race->start = now();
    }
    race->bytes += bytes;
    op->raced = true;
    return race->bulk;
}

static void judge(standing *class)
{
    float *winner = &class->cost[class->bulk_wins], *loser = &class->cost[!class->bulk_wins];
    if (*loser > 0 && *loser < *winner)
        class->bulk_wins = !class->bulk_wins;
}

static void record_trial(standing *class, float cost, float time)
{
    float *best = &class->cost[!class->bulk_wins], winning = class->cost[class->bulk_wins];
    if (class->trial_left == TRIAL_HEATS || cost < *best)
        *best = cost;
    float lost = cost > winning ? time * (1 - winning / cost) : 0;
    class->until_trial += TRIAL_SHARE * (lost + time / 16);
    if (--class->trial_left == 0)
        judge(class);
}

static void record(standing *class, float cost, float time)
{
    /* One interrupted heat must not decide. */
    float *usual = &class->cost[class->bulk_wins];
    cost = *usual > 0 && cost > 2 * *usual ? 2 * *usual : cost;
    *usual = *usual > 0 ? *usual + (cost - *usual) / (cost < *usual ? 2.0F : 8.0F) : cost;
    judge(class);
    class->until_trial -= time;
    if (class->until_trial < 0) {
        class->until_trial = 0;
        class->trial_left = TRIAL_HEATS;
    }
}

void race_end(operation *op)
{
    struct race *race = op->peer->race;
    op->raced = false;
    if (--race->running > 0)
        return;
    float time = (float)(now() - race->start + 1);
    float cost = time / (float)race->bytes;
    if (race->bulk && race->is_exchange)
        cost *= EXCHANGE_HANDICAP;
    (race->size_class->trial_left ? record_trial : record)(race->size_class, cost, time);
}
