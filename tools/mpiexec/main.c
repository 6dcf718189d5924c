/* mpiexec: runs an MPI job on this host, or hands it to a launcher that reaches others. */
#include "ending.h"
#include "keeper.h"

#include <fcntl.h>
#include <stdlib.h>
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
        char *complaint;
        int status = program_find(each, &complaint);
        if (status != 0)
            die(status, "%s", complaint);
    }
}

/* A lone program without -n fills the slots; any other has one rank. */
static int count_ranks(int slots)
{
    for (program *each = options.programs; each; each = each->next)
        if (each->ranks == 0)
            each->ranks = options.programs->next ? 1 : slots;
    int size = programs_size(options.programs);
    if (options.input_rank >= size)
        die(STATUS_USAGE, "--stdin is %d, but the job has ranks 0 to %d", options.input_rank,
            size - 1);
    return size;
}

static int run_here(const placement *wanted, int size)
{
    binding *bindings = binding_plan(wanted, size);
    if (options.report_bindings)
        binding_report(bindings, size);
    keeper_start();
    jobs_prepare();
    ending_prepare();
    output_start();
    job_start(options.programs, bindings);
    free(bindings);
    return ending_await();
}

int main(int argc, char **argv)
{
    (void)argc;
    fill_standard_descriptors();
    options_parse(argv);
    placement wanted = binding_parse();
    find_programs();
    return run_here(&wanted, count_ranks(wanted.ranks_each ? binding_count_ranks(&wanted) : 1));
}
