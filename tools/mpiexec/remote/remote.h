/* Jobs on other hosts. Another launcher starts mpiexec there, once for each rank, which reads its
   launch specification from the environment and becomes the rank. So no launcher has to quote the
   user's words, and programs, folders and binding work as they do on one host. */
#ifndef WEFT_MPIEXEC_REMOTE_H
#define WEFT_MPIEXEC_REMOTE_H

#include "../job/output.h"
#include "../mapping/layout.h"

#define REMOTE_RANK_OPTION "--weft-remote-rank"
#define REMOTE_QUERY_OPTION "--weft-remote-query"

/* Tells the job's processes from all others. In a rank, its node's number is appended. */
#define JOB_KEY_VARIABLE "WEFT_MPIEXEC_JOB_KEY"

/* monitor.c: runs the launcher, and gives the exit status. The programs have been found. */
int monitor_run(layout places);

/* launchers.c: replace this process with the launcher, to run the job or the query. */
_Noreturn void launcher_exec_job(layout places);
_Noreturn void launcher_exec_query(layout places);

/* launch_spec.c: the specification's writer, and its reader on the rank's host. */
void launch_spec_export(layout places);
_Noreturn void launch_spec_exec(void);

/* The rank that the other launcher has given this process. */
int launcher_given_rank(void);

/* query.c: sends SIGURG to the job's processes on this node, which then report their state. */
int query_node(void);

/* forwarder.c: returns in a child, whose output this process handles as the options say. */
void forwarder_start(const output_owner *owner);

#endif
