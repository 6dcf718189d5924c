/* Puts each rank's state into words, joins equal ones, and looks for a cycle of waits. */
#include "report.h"

#include "../job/descendants.h"
#include "deadlock.h"
#include "progress/call.h"
#include "stack.h"
#include "util/source_line.h"

#include <ctype.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <weft/process.h>

enum { MAX_SHOWN_OF_CYCLE = 12 };

/* Names come from the program, and must not forge a line or steer the terminal. */
WEFT_PRINTF(2, 3) static void add(buffer *line, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (const char *letter = text; *letter; letter++)
        buffer_add(line, iscntrl((unsigned char)*letter) ? "?" : letter, 1);
}

/* The caller frees the text. */
static char *finish(buffer *line)
{
    buffer_add(line, "", 1);
    return line->memory;
}

static void show(buffer *line)
{
    say("  %s", finish(line));
    buffer_free(line);
}

static bool peek(pid_t pid, uintptr_t address, void *copy, size_t bytes)
{
    return process_vm_readv(pid, &(struct iovec){copy, bytes}, 1,
                            &(struct iovec){(void *)address, bytes}, 1, 0) == (ssize_t)bytes;
}

/* 0 where we may not look, or where the rank's number for itself is another process's to us. */
static pid_t process_of(const rank_state *state)
{
    weft_job seen;
    bool is_it = peek(state->pid, state->job_address, &seen, sizeof seen) &&
                 seen.id == state->job && seen.rank == state->rank;
    return is_it ? state->pid : 0;
}

static void add_latest_call(buffer *line, const rank_state *state)
{
    pid_t pid = process_of(state);
    weft_call_site call;
    char function[48] = "";
    add(line, "%s", pid && process_is_stopped(pid) ? "stopped" : "running");
    if (pid && peek(pid, state->call_address, &call, sizeof call) &&
        peek(pid, (uintptr_t)call.function, function, sizeof function - 1))
        add(line, "; the latest call is %s at %s", function,
            weft_source_line(pid, (uintptr_t)weft_caller_of(&call)));
}

static void add_wait(buffer *line, const waiting_thread *thread, pid_t pid)
{
    add(line, "%s at %s waits", thread->function, weft_source_line(pid, thread->caller));
    for (int place = 0; place < thread->count; place++)
        if (place == 0 || strcmp(thread->items[place].text, thread->items[place - 1].text) != 0)
            add(line, "%s %s", place ? "," : " for", thread->items[place].text);
    if (thread->more > 0)
        add(line, ", and %d more", thread->more);
}

static char *state_of(const rank *asked)
{
    const rank_state *state = asked->state;
    buffer line = {0};
    if (asked->has_ended) {
        add(&line, "ended");
    } else if (!state) {
        add(&line, "running, and MPI has not started");
    } else if (!rank_is_idle(asked)) {
        add_latest_call(&line, state);
    } else {
        for (int thread = 0; thread < state->thread_count; thread++) {
            add(&line, "%s", thread ? "; in another thread, " : "");
            add_wait(&line, &state->threads[thread], process_of(state));
        }
        if (state->activity || state->doubt)
            add(&line, " (%s)", state->activity ? state->activity : state->doubt);
    }
    return finish(&line);
}

/* Shows the state of rank `first` for all that share it, and takes it from them. */
static void show_equals(const job *shown, char **states, int first)
{
    char *state = states[first];
    buffer numbers = {0}, line = {0};
    int equals = 0;
    for (int number = first; number < shown->size; number++) {
        int start = number;
        for (; number < shown->size && states[number] && strcmp(states[number], state) == 0;
             number++) {
            if (number > first)
                free(states[number]);
            states[number] = NULL;
        }
        if (number > start)
            add(&numbers, "%s%d", equals ? "," : "", start);
        if (number > start + 1)
            add(&numbers, "-%d", number - 1);
        equals += number - start;
    }
    if (shown != jobs)
        add(&line, " of job %d", shown->number);
    say("  rank%s %s%s: %s", equals > 1 ? "s" : "", finish(&numbers), finish(&line), state);
    buffer_free(&numbers);
    buffer_free(&line);
    free(state);
}

static void show_states(job *shown)
{
    char **states = allocate((size_t)shown->size, sizeof *states);
    for (int number = 0; number < shown->size; number++)
        states[number] = state_of(&shown->ranks[number]);
    for (int number = 0; number < shown->size; number++)
        if (states[number])
            show_equals(shown, states, number);
    free(states);
}

/* A step of the search through who waits for whom. */
typedef struct step {
    rank *rank;
    int next_item;
} step;

static rank *next_awaited(step *from)
{
    const rank_state *state = rank_is_idle(from->rank) ? from->rank->state : NULL;
    while (state && from->next_item < state->thread_count * MAX_AWAITED) {
        const waiting_thread *thread = &state->threads[from->next_item / MAX_AWAITED];
        int place = from->next_item++ % MAX_AWAITED;
        const awaited *item = &thread->items[place];
        rank *actor = place < thread->count ? rank_known_as(item->job, item->rank) : NULL;
        if (actor)
            return actor;
    }
    return NULL;
}

static void show_cycle(const step *path, int length, const rank *closing)
{
    buffer line = {0};
    for (; path->rank != closing; path++)
        length--;
    add(&line, "cycle: ");
    for (int place = 0; place < length; place++)
        if (place < MAX_SHOWN_OF_CYCLE || place == length - 1)
            add(&line, "%s -> ", rank_label(path[place].rank));
        else if (place == MAX_SHOWN_OF_CYCLE)
            add(&line, "(%d more) -> ", length - 1 - place);
    add(&line, "%s", rank_label(closing));
    show(&line);
}

/* Depth first. Shows a cycle if there is one, and leaves the first wait for an ended rank in
   `dead_end`. */
static bool search_from(rank *start, step *path, buffer *dead_end)
{
    int length = 0;
    for (rank *next = start;; next = next_awaited(&path[length - 1])) {
        if (!next) {
            path[--length].rank->mark = SEARCHED;
        } else if (next->mark == ON_PATH) {
            show_cycle(path, length, next);
            return true;
        } else if (next->has_ended && length > 0 && dead_end->count == 0) {
            add(dead_end, "no cycle: %s waits for ", rank_label(path[length - 1].rank));
            add(dead_end, "%s, which has ended", rank_label(next));
        } else if (next->mark == UNSEEN) {
            next->mark = ON_PATH;
            path[length++] = (step){.rank = next};
        }
        if (length == 0)
            return false;
    }
}

static void show_cause(bool is_deadlock)
{
    size_t ranks = 0;
    for (job *each = jobs; each; each = each->next)
        for (int number = 0; number < each->size; number++, ranks++)
            each->ranks[number].mark = UNSEEN;
    step *path = allocate(ranks, sizeof *path);
    buffer dead_end = {0};
    bool has_cycle = false;
    for (job *each = jobs; each; each = each->next)
        for (int number = 0; number < each->size && !has_cycle; number++)
            has_cycle = search_from(&each->ranks[number], path, &dead_end);
    if (!has_cycle && dead_end.count > 0)
        show(&dead_end);
    else if (!has_cycle && is_deadlock)
        say("  no cycle: the waits lead to one that names no rank");
    buffer_free(&dead_end);
    free(path);
}

static void show_remark(void)
{
    FOR_EACH_RANK (asked)
        if (rank_is_idle(asked) && asked->state->remark) {
            say("  %s", asked->state->remark);
            return;
        }
}

void report_show(const char *title, bool is_deadlock)
{
    bool uses_mpi = false;
    for (job *each = jobs; each; each = each->next) {
        uses_mpi |= each->uses_mpi;
        for (int number = 0; number < each->size; number++)
            rank_drain(&each->ranks[number]);
    }
    say("%s", title);
    if (!uses_mpi)
        return;
    for (job *each = jobs; each; each = each->next)
        show_states(each);
    show_cause(is_deadlock);
    show_remark();
}

/* The rank keeps its latest idle record in a file. */
static void read_saved_state(rank *asked, int descriptor)
{
    enum { MAX_RECORD_BYTES = 4 << 20 };
    char *path = formatted("/proc/%d/fd/%d", asked->state->pid, descriptor);
    FILE *file = fopen(path, "re");
    free(path);
    if (!file)
        return;
    char *record = allocate(MAX_RECORD_BYTES, 1);
    reader from = {.next = record, .end = record + fread(record, 1, MAX_RECORD_BYTES, file)};
    fclose(file);
    read_word(&from);
    deadlock_take_state(asked, &from, record, true);
}

int report_one_rank(char *facts)
{
    static rank asked;
    limit_handler_time();
    reader from = {.next = facts, .end = facts + strlen(facts) + 1};
    for (char *colon = facts; (colon = memchr(colon, ':', (size_t)(from.end - colon)));)
        *colon = '\0';
    deadlock_take_identity(&asked, &from);
    int signal = read_number(&from), descriptor = read_number(&from);
    if (descriptor > 0)
        read_saved_state(&asked, descriptor);
    char *state = state_of(&asked);
    fprintf(stderr, "weft: rank %d on %s: %s%s\n", asked.state->rank, our_host(),
            signal == SIGTERM ? "ended by SIGTERM while " : "", state);
    free(state);
    return 0;
}
