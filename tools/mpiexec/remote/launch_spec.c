/* The launch specification tells a rank on another host what to run. It is a record in hexadecimal:
   the binding options, the layout, and then each program. */
#include "remote.h"

#include "../base/record.h"
#include "../job/job.h"
#include <common/pmi1/wire.h>

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_BYTES = 60 << 10 }; /* Linux allows a variable 128 KiB */

static buffer spec;
static reader received;

static void put_program(const program *each, const char *our_folder)
{
    bool is_relative = each->folder && *each->folder != '/';
    char *folder = is_relative ? formatted("%s/%s", our_folder, each->folder) : NULL;
    write_number(&spec, each->ranks);
    write_word(&spec, folder ? folder : each->folder ? each->folder : our_folder);
    write_word(&spec, each->path);
    write_list(&spec, each->argv);
    write_list(&spec, each->environment.items);
    free(folder);
}

void launch_spec_export(layout places)
{
    char *our_folder = getcwd(NULL, 0);
    if (!our_folder)
        die(STATUS_FAILED, "cannot find the working folder: %m");
    write_word(&spec, options.bind_to);
    write_word(&spec, options.map_by);
    write_number(&spec, options.report_bindings);
    write_list(&spec, options.environment.items);
    write_number(&spec, programs_size(options.programs));
    write_number(&spec, (int)places.count);
    for (const run *each = places.runs; each < places.runs + places.count; each++) {
        write_number(&spec, each->node);
        write_number(&spec, each->ranks);
    }
    for (const program *each = options.programs; each; each = each->next)
        put_program(each, our_folder);
    if (spec.count > MAX_BYTES)
        die(STATUS_USAGE,
            "the arguments, variables and hosts take %zu bytes, of at most %d for a job on other "
            "hosts",
            spec.count, MAX_BYTES);
    char *digits = allocate(2 * spec.count + 1, 1);
    pmi_encode(buffer_front(&spec), spec.count, digits);
    setenv(LAUNCH_SPEC_VARIABLE, digits, true);
    free(digits);
    free(our_folder);
}

_Noreturn static void refuse(void)
{
    die(STATUS_FAILED,
        "%s cannot read the launch specification: is the same Weft installed on every host?",
        our_host());
}

static int take_number(void)
{
    int number = read_number(&received);
    if (received.is_malformed || number > MAX_RANKS)
        refuse();
    return number;
}

static void import_spec(void)
{
    const char *digits = getenv(LAUNCH_SPEC_VARIABLE);
    size_t bytes = digits ? strlen(digits) / 2 : 0;
    received.next = allocate(bytes + 1, 1);
    received.end = received.next + bytes;
    if (!digits || !pmi_decode(digits, bytes, received.next))
        refuse();
    unsetenv(LAUNCH_SPEC_VARIABLE);
}

/* A rank's place among those of its host. */
typedef struct local_place {
    int rank, size;
} local_place;

static local_place take_local_place(int number)
{
    int size = take_number(), count = take_number(), our_node = -1;
    run *runs = allocate((size_t)count + 1, sizeof *runs);
    for (int i = 0; i < count; i++) {
        runs[i].node = take_number();
        if ((runs[i].ranks = take_number()) == 0)
            refuse();
    }
    if (count == 0 || number >= size)
        refuse();
    layout places = {runs, (size_t)count};
    for (int first = 0, turn = 0; first <= number; first += layout_run(places, turn++)->ranks)
        our_node = layout_run(places, turn)->node;
    local_place place = {0};
    for (int each = 0, turn = 0; each < size; turn++)
        for (int i = 0; i < layout_run(places, turn)->ranks && each < size; i++, each++) {
            place.size += layout_run(places, turn)->node == our_node;
            place.rank += layout_run(places, turn)->node == our_node && each < number;
        }
    free(runs);
    return place;
}

static program take_our_program(int number)
{
    for (int appnum = 0;; appnum++) {
        program taken = {.ranks = take_number()};
        taken.folder = read_word(&received);
        taken.path = read_word(&received);
        taken.argv = read_list(&received).items;
        taken.environment = read_list(&received);
        if (!taken.argv || received.is_malformed)
            refuse();
        if ((number -= taken.ranks) < 0) {
            strings_add(&taken.environment, formatted("WEFT_MPIEXEC_APPNUM=%d", appnum));
            return taken;
        }
    }
}

static void bind_to_our_share(int number, local_place place)
{
    placement wanted = binding_parse();
    binding *bindings = binding_plan(&wanted, place.size);
    if (options.report_bindings)
        binding_report(number, bindings ? &bindings[place.rank] : NULL);
    if (bindings)
        binding_apply(&bindings[place.rank]);
    free(bindings);
}

void launch_spec_exec(void)
{
    int number;
    if (!pmi_parse_int(getenv(getenv("PMI_FD") ? "PMI_RANK" : "PMIX_RANK"), &number) || number < 0)
        die(STATUS_FAILED, "the launcher has given a process on %s no rank", our_host());
    import_spec();
    options.bind_to = read_optional(&received);
    options.map_by = read_optional(&received);
    options.report_bindings = take_number();
    options.environment = read_list(&received);
    local_place place = take_local_place(number);
    program ours = take_our_program(number);
    strings_add(&ours.environment, formatted("MPI_LOCALRANKID=%d", place.rank));
    strings_add(&ours.environment, formatted("MPI_LOCALNRANKS=%d", place.size));
    bind_to_our_share(number, place);
    if (!program_enter(&ours))
        die(STATUS_CANNOT_RUN, "rank %d cannot enter the folder \"%s\" on %s: %m", number,
            ours.folder, our_host());
    execvp(ours.path, ours.argv); /* the p runs a script with no #! line */
    die(access(ours.path, F_OK) == 0 ? STATUS_CANNOT_RUN : STATUS_NOT_FOUND,
        "rank %d cannot run \"%s\" on %s: %m", number, ours.path, our_host());
}
