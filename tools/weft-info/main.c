/* weft-info: lists components and parameters, with each value and where it came from. */
#include "listing.h"

#include "util/installation.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_USAGE = 2 };

static const char usage[] =
    "Usage: weft-info [OPTION]... [NAME]...\n"
    "Lists Weft's components and parameters, with each value and where it came from.\n"
    "A NAME narrows the list to a framework (btl), a component (btl/sm) or a parameter.\n"
    "\n"
    "  --json      print one JSON object\n"
    "  --version   print Weft's version\n"
    "  --help      print this text\n";

static int complain(int status)
{
    fprintf(stderr, "weft-info: %s\n", weft_message());
    return status;
}

static int list(void (*print)(const char *libdir), char **names, int count)
{
    char libdir[PATH_MAX];
    if (weft_installation_path("", libdir) != WEFT_SUCCESS ||
        weft_components_open_all() != WEFT_SUCCESS)
        return complain(EXIT_FAILURE);
    *strrchr(libdir, '/') = '\0';
    if (listing_narrow(names, count) != WEFT_SUCCESS)
        return complain(EXIT_USAGE);
    /* A choice that would stop a job is an error, but the list helps to correct it. */
    int status = weft_settings_check() == WEFT_SUCCESS ? EXIT_SUCCESS : complain(EXIT_FAILURE);
    print(libdir);
    return status;
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {{"json", no_argument, NULL, 'j'},
                                            {"version", no_argument, NULL, 'V'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    void (*print)(const char *libdir) = print_plain;
    for (int option; (option = getopt_long_only(argc, argv, "hV", options, NULL)) != -1;) {
        if (option == 'j') {
            print = print_json;
        } else if (option == '?') {
            fputs("weft-info --help lists the options.\n", stderr);
            return EXIT_USAGE;
        } else {
            fputs(option == 'h' ? usage : PACKAGE_STRING "\n", stdout);
            return EXIT_SUCCESS;
        }
    }
    return list(print, argv + optind, argc - optind);
}

int main(int argc, char **argv)
{
    int status = run(argc, argv);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    perror("weft-info: cannot write the list");
    return EXIT_FAILURE;
}
