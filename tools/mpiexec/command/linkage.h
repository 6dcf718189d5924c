/* What the dynamic loader would do with a program, in that program's environment and folder. */
#ifndef WEFT_MPIEXEC_LINKAGE_H
#define WEFT_MPIEXEC_LINKAGE_H

#include "options.h"

typedef struct linkage {
    strings libraries; /* all that it needs at its start, found or not, by the names it asks for */
    strings paths;     /* for each, what the loader says of its file: the path comes first */
    strings missing;   /* the symbols that nothing defines */
    strings users;     /* for each, the file that needs it */
    const char *refusal; /* the reason that redirect.so gave, or NULL */
    buffer text;         /* where the strings lie */
} linkage;

/* The lists are empty for a script or a static program. Symbols take longer, so `missing` is
   filled only on request. */
linkage linkage_of(const program *examined, bool with_symbols);
void linkage_free(linkage *freed);

#endif
