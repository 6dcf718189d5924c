/* Jobs on other hosts. Another launcher starts mpiexec there, once for each rank, which reads its
   launch specification from the environment and becomes the rank. So no launcher has to quote the
   user's words, and programs, folders and binding work as they do on one host. */
#ifndef WEFT_MPIEXEC_REMOTE_H
#define WEFT_MPIEXEC_REMOTE_H

#include "../job/output.h"
#include "../mapping/layout.h"

#include <sys/types.h>

#define REMOTE_RANK_OPTION "--weft-remote-rank"

/* What a query does for the job's processes on each node. */
typedef enum query_kind {
    QUERY_STATE,   /* sends SIGURG, on which they report their state */
    QUERY_PIDS,    /* prints a line for each rank: PID_LINE_START and its RANK_PID_VARIABLE */
    QUERY_RELEASE, /* opens the debugger's gate */
    QUERY_KINDS,
} query_kind;

#define PID_LINE_START "weft-rank "

/* A rank's number, a colon and its pid. Its children inherit that, and so can be told from it. */
#define RANK_PID_VARIABLE "WEFT_MPIEXEC_RANK_PID"

/* Tells the job's processes from all others. In a rank, its node's number is appended. */
#define JOB_KEY_VARIABLE "WEFT_MPIEXEC_JOB_KEY"

/* monitor.c: runs the launcher, and gives the exit status. The programs have been found. */
int monitor_run(layout places);

/* launchers.c: replace this process with the launcher, to run the job or the query. */
_Noreturn void launcher_exec_job(layout places);
_Noreturn void launcher_exec_query(layout places, query_kind kind);

/* launch_spec.c: the specification's writer, and its reader on the rank's host. */
void launch_spec_export(layout places);
_Noreturn void launch_spec_exec(void);

/* The rank that the other launcher has given this process. */
int launcher_given_rank(void);

/* query.c: mpiexec's option for each kind, the kind of an option or QUERY_KINDS, and the query. */
extern const char *const query_options[QUERY_KINDS];
query_kind query_find(const char *option);
int query_node(query_kind kind);

/* query.c: if the text is `start` and then a value of RANK_PID_VARIABLE, stores its two parts. */
bool query_parse_pid(const char *text, const char *start, int *number, pid_t *pid);

/* forwarder.c: returns in a child, whose output this process handles as the options say. */
void forwarder_start(const output_owner *owner);

#endif
