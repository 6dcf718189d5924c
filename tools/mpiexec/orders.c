/* What a rank on another host is to do. The orders are words in hexadecimal, each ending in a zero:
   the binding options, the layout, and then each program. */
#include "remote.h"

#include "boot/pmi1/wire.h"
#include "job.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_BYTES = 60 << 10 }; /* Linux allows a variable 128 KiB */

static buffer orders;

static void put(const char *word)
{
    buffer_add(&orders, word ? word : "", word ? strlen(word) + 1 : 1);
}

static void put_number(size_t number)
{
    char *word = formatted("%zu", number);
    put(word);
    free(word);
}

static void put_all(char *const *words)
{
    size_t count = 0;
    while (words && words[count])
        count++;
    put_number(count);
    for (size_t i = 0; i < count; i++)
        put(words[i]);
}

static void put_program(const program *each, const char *our_folder)
{
    bool is_relative = each->folder && *each->folder != '/';
    char *folder = is_relative ? formatted("%s/%s", our_folder, each->folder) : NULL;
    put_number((size_t)each->ranks);
    put(folder ? folder : each->folder ? each->folder : our_folder);
    put(each->path);
    put_all(each->argv);
    put_all(each->environment.items);
    free(folder);
}

void orders_write(layout places)
{
    char *our_folder = getcwd(NULL, 0);
    if (!our_folder)
        die(STATUS_FAILED, "cannot find the working folder: %m");
    put(options.bind_to);
    put(options.map_by);
    put_number(options.report_bindings);
    put_all(options.environment.items);
    put_number((size_t)programs_size(options.programs));
    put_number(places.count);
    for (const run *each = places.runs; each < places.runs + places.count; each++) {
        put_number((size_t)each->node);
        put_number((size_t)each->ranks);
    }
    for (const program *each = options.programs; each; each = each->next)
        put_program(each, our_folder);
    if (orders.count > MOST_BYTES)
        die(STATUS_USAGE,
            "the arguments, variables and hosts take %zu bytes, of at most %d for a job on other "
            "hosts",
            orders.count, MOST_BYTES);
    char *digits = allocate(2 * orders.count + 1, 1);
    pmi_encode(buffer_front(&orders), orders.count, digits);
    setenv(ORDERS_VARIABLE, digits, true);
    free(digits);
    free(our_folder);
}

_Noreturn static void refuse(void)
{
    die(STATUS_FAILED,
        "%s has no orders that it can read: is the same Weft installed on every host?", our_host());
}

static char *take(void)
{
    if (orders.count == 0)
        refuse();
    char *word = buffer_front(&orders);
    size_t bytes = strnlen(word, orders.count - 1) + 1;
    orders.start += bytes;
    orders.count -= bytes;
    return word;
}

static const char *take_optional(void)
{
    const char *word = take();
    return *word ? word : NULL;
}

static int take_number(void)
{
    int number;
    if (!pmi_parse_int(take(), &number) || number < 0 || number > MOST_RANKS)
        refuse();
    return number;
}

static strings take_all(void)
{
    strings list = {0};
    for (int count = take_number(); count > 0; count--)
        strings_add(&list, take());
    return list;
}

static void fetch_orders(void)
{
    const char *digits = getenv(ORDERS_VARIABLE);
    orders.count = digits ? strlen(digits) / 2 : 0;
    orders.memory = allocate(orders.count + 1, 1);
    if (!digits || !pmi_decode(digits, orders.count, orders.memory))
        refuse();
    unsetenv(ORDERS_VARIABLE);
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
        taken.folder = take();
        taken.path = take();
        taken.argv = take_all().items;
        taken.environment = take_all();
        if (!taken.argv)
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

void orders_obey(void)
{
    int number;
    if (!pmi_parse_int(getenv(getenv("PMI_FD") ? "PMI_RANK" : "PMIX_RANK"), &number) || number < 0)
        die(STATUS_FAILED, "the launcher has given a process on %s no rank", our_host());
    fetch_orders();
    options.bind_to = take_optional();
    options.map_by = take_optional();
    options.report_bindings = take_number();
    options.environment = take_all();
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
