/* Finds, opens and ranks the components of a framework. */
#ifndef WEFT_MCA_LOADER_H
#define WEFT_MCA_LOADER_H

#include <sys/queue.h>
#include <weft/component.h>

/* A component that may be chosen. It stays loaded until exit. */
typedef struct weft_candidate {
    const weft_component *component;
    const void *ops; /* a full-size copy, in which the entries that a component lacks are NULL */
    int priority;
    struct weft_candidate *next; /* in falling priority */
} weft_candidate;

typedef struct weft_framework {
    const char *name, *summary;
    uint32_t version, ops_size;
    struct weft_framework_state *state; /* private to the loader */
    SLIST_ENTRY(weft_framework) link;
} weft_framework;

void weft_framework_register(weft_framework *framework);

/* Defines weft_NAME_framework, with the parameters NAME and NAME_base_verbose. */
#define WEFT_FRAMEWORK(name_, summary_)                                                            \
    weft_framework weft_##name_##_framework = {.name = #name_,                                     \
                                               .summary = (summary_),                              \
                                               .version = weft_##name_##_version,                  \
                                               .ops_size = sizeof(weft_##name_##_ops)};            \
    __attribute__((constructor)) static void register_framework(void)                              \
    {                                                                                              \
        weft_framework_register(&weft_##name_##_framework);                                        \
    }

/* Gives the components that the settings allow, opened on the first call, with their parameters
   filled. The list may be empty. */
int weft_framework_open(weft_framework *framework, const weft_candidate **ranked);

/* A reduction over some ranks. It fails on all unless `result` is a success on all, and then tells
   whether all gave the same `value`. */
typedef int weft_compare_ranks(int result, uint64_t value, bool *equal, void *context);

/* weft_framework_open as a blocking collective call. It succeeds only where every rank has the same
   components in the same order, so that the ranks can try each in turn. */
int weft_framework_open_collective(weft_framework *framework, weft_compare_ranks *compare,
                                   void *context, const weft_candidate **ranked);

/* The components that a wrapper may wrap: those that rank below it. Where an include list names
   none, they are the unnamed ones of a lower priority. */
int weft_candidates_below(const weft_candidate *wrapper, const weft_candidate **ranked);

/* A selection calls these two for its candidates, and then
   weft_framework_explain or weft_framework_none. */
void weft_candidate_chosen(const weft_candidate *candidate);
void weft_candidate_declined(const weft_candidate *candidate); /* this thread's message says why */

/* Records that a component has carried the program's data, for --profile's list of transports. */
void weft_candidate_carries(const weft_candidate *candidate);

/* Under the parameter `explain`, prints on rank 0 what was chosen and why each other component
   was not, unless it has printed the same line before. `subject` is NULL, or says what the choice
   was for: "a window of MPI_Win_create". */
void weft_framework_explain(weft_framework *framework, const char *subject);

/* An error that says why no component serves `subject`, and names the parameter to change. */
int weft_framework_none(weft_framework *framework, const char *subject);

/* Asks each candidate in turn until one succeeds or fails, and explains the choice. Where all
   decline it returns weft_framework_none's error. */
int weft_framework_select(weft_framework *framework, const char *subject,
                          int (*ask)(const weft_candidate *candidate, void *context), void *context,
                          const weft_candidate **chosen);

/* At the first start, once the rank is known: checks every setting against its table, opening the
   components that settings name. Rank 0 warns of unknown names. */
int weft_settings_check(void);

/* Whether that has happened, after which only live parameters may change. */
bool weft_settings_are_fixed(void);

/* For tools: opens every component, the excluded ones too, so that the registry of parameters is
   complete. */
int weft_components_open_all(void);

/* The same without the excluded ones. It makes no choice, so the settings may still change. */
int weft_components_open_allowed(void);

/* Hashes the names of this candidate and those after it, so that ranks can compare their lists. */
uint64_t weft_candidates_hash(const weft_candidate *candidate);

#endif
