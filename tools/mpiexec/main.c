/* mpiexec: runs an MPI job on this host, or hands it to a launcher that reaches others. */
#include "diagnosis/debugger.h"
#include "diagnosis/report.h"
#include "diagnosis/stack.h"
#include "job/ending.h"
#include "job/signals.h"
#include "job/supervisor.h"
#include "remote/remote.h"
#include "server/listener.h"
#include "server/universe.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Otherwise a rank's pipe could take the number of a standard descriptor. */
static void fill_standard_descriptors(void)
{
    for (int descriptor = 0; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            die(STATUS_FAILED, "cannot open /dev/null: %m");
}

static void find_programs(void)
{
    for (program *each = options.programs; each; each = each->next) {
        char *error;
        int status = program_find(each, &error);
        if (status != 0)
            die(status, "%s", error);
    }
}

static layout lay_out(const placement *wanted)
{
    layout places = layout_make(wanted);
    int size = programs_size(options.programs);
    if (options.input_rank >= size)
        die(STATUS_USAGE, "--stdin is %d, but the job has ranks 0 to %d", options.input_rank,
            size - 1);
    FOR_EACH_PLACED_RANK (number, where, places, options.display_map ? size : 0)
        fprintf(stderr, "mpiexec: rank %d runs on %s\n", number, where->host);
    options.report_bindings |= options.display_map;
    return places;
}

static void prepare_to_serve(void)
{
    supervisor_start();
    signals_start();
    ending_prepare();
    output_start();
    listener_start();
}

static int run_here(const placement *wanted, int size)
{
    char *error = job_check_file_limit(size);
    if (error)
        die(STATUS_FAILED, "%s", error);
    binding *bindings =
        options.rank_file ? binding_plan_slots(0, size) : binding_plan(wanted, size);
    for (int number = 0; number < size && options.report_bindings; number++)
        binding_report(number, bindings ? &bindings[number] : NULL);
    prepare_to_serve();
    const job *started = job_start(options.programs, bindings);
    for (int number = 0; started && number < size; number++)
        debugger_note_rank(number, started->ranks[number].pid);
    supervisor_wake();
    free(bindings);
    return ending_await();
}

/* For a process whose launcher cannot spawn: see framework/proc/singleton_daemon.c. */
static int run_singleton_daemon(const char *spawners_job)
{
    /* The children are a job on one node, but their parents on other hosts must reach them. */
    if (strcmp(spawners_job, "many-nodes") == 0)
        universe_span_hosts();
    pid_t spawner = getppid();
    jobs_prepare();
    prepare_to_serve();
    job_adopt(spawner);
    return ending_await();
}

int main(int argc, char **argv)
{
    fill_standard_descriptors();
    if (argc == 2 && strcmp(argv[1], REMOTE_RANK_OPTION) == 0)
        launch_spec_exec();
    if (argc == 3 && strcmp(argv[1], "--weft-singleton-daemon") == 0)
        return run_singleton_daemon(argv[2]);
    if (argc == 3 && strcmp(argv[1], "--weft-stack") == 0)
        return stack_print(argv[2]);
    if (argc == 3 && strcmp(argv[1], "--weft-state") == 0)
        return report_one_rank(argv[2]);
    if (argc == 2 && query_find(argv[1]) != QUERY_KINDS)
        return query_node(query_find(argv[1]));
    if (argc == 2 && strcmp(argv[1], REMOTE_SPAWN_OPTION) == 0)
        universe_take_spawn_request();
    else
        options_parse(argv);
    placement wanted = binding_parse();
    find_programs();
    layout places = lay_out(&wanted);
    universe_export(places);
    debugger_make_table(places);
    if (!layout_is_local(places))
        _exit(monitor_run(places));
    layout_free(places);
    jobs_prepare();
    return run_here(&wanted, programs_size(options.programs));
}
