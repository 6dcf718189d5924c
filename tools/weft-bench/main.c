/* weft-bench: measures one job, or starts one for each component and compares them. */
#include "columns.h"
#include "measure.h"
#include "results.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Without `print` it only tries the file, so that a long run does not end in a surprise. */
static bool write_file(const char *path, void (*print)(FILE *to))
{
    if (!path)
        return true;
    FILE *file = fopen(path, print ? "w" : "a");
    if (file && print)
        print(file);
    bool written = file && !ferror(file);
    if (file && fclose(file) == 0 && written)
        return true;
    complain("cannot write %s: %s", path, strerror(errno));
    return false;
}

static int check_use(const options *given, int size)
{
    bool starts_jobs = given->ranks || given->launcher || given->components || given->command_count;
    const char *fault = NULL;
    if (size > 1 && starts_jobs)
        fault = "--ranks, --launcher, --components and --column start jobs, so they go without "
                "mpiexec in front";
    else if (given->ranks && given->launcher)
        fault = "--launcher has its own number of ranks, so it goes without --ranks";
    else if (size > 1 && !given->raw && given->chosen == only(start_up))
        fault = "start-up is timed from outside, so it goes without mpiexec in front";
    else if (given->raw && size == 1)
        fault = "a job needs at least 2 ranks";
    else if (given->raw && (given->csv || given->svg))
        fault = "--raw goes without --csv and --svg";
    if (fault) {
        complain("%s", fault);
        return EXIT_USAGE;
    }
    if (!write_file(given->csv, NULL) || !write_file(given->svg, NULL))
        return EXIT_FAILURE;
    return size == 1 ? plan_columns(given) : GO_ON;
}

static int publish(const options *given, int status)
{
    end_progress();
    if (!has_figures()) {
        complain("nothing was measured%s",
                 status ? "" : ": no job ran these benchmarks at these sizes");
        return EXIT_FAILURE;
    }
    print_table(stdout);
    if (!write_file(given->csv, print_csv))
        status = EXIT_FAILURE;
    return write_file(given->svg, print_plot) ? status : EXIT_FAILURE;
}

static int run(const options *given, int rank, int size, char **environment)
{
    if (size == 1)
        return publish(given, run_columns(given, environment));
    if (given->raw && rank == 0)
        print_raw_start();
    start_column("job", !given->quiet);
    measure_all(given, given->raw ? print_raw_figure : add_figure);
    return given->raw || rank != 0 ? EXIT_SUCCESS : publish(given, EXIT_SUCCESS);
}

/* Some libraries add variables to it in MPI_Init, and their launchers then refuse to start. */
static char **copy_environment(void)
{
    size_t count = 1;
    while (environ[count - 1])
        count++;
    return memcpy(resize(NULL, count * sizeof *environ), environ, count * sizeof *environ);
}

int main(int argc, char **argv)
{
    char **environment = copy_environment();
    int rank, size;
    benchmarks_init();
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    options given;
    int status = parse_options(argc, argv, rank == 0, &given);
    if (status == GO_ON && rank == 0)
        status = check_use(&given, size);
    MPI_Bcast(&status, 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (status == GO_ON)
        status = run(&given, rank, size, environment);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        complain("cannot write the output: %s", strerror(errno));
        status = EXIT_FAILURE;
    }
    free(environment);
    MPI_Finalize();
    return status;
}
