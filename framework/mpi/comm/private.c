/* The private communicator of a window or a file. */
#include <weft/collectives.h>

#include "mpi/comm/attribute.h"
#include "mpi/comm/construct.h"
#include "mpi/init/session.h"

static int clone_as(weft_comm *comm, const char *name, weft_comm **clone)
{
    WEFT_TRY(weft_comm_clone(comm, clone));
    (*clone)->is_private = true;
    WEFT_TRY(weft_object_set_session(&(*clone)->object, weft_session_of(&comm->object)));
    return weft_object_set_name(*clone, name);
}

int weft_comm_clone_private(int result, weft_comm *comm, const char *name, weft_comm **clone)
{
    *clone = NULL;
    WEFT_TRY(weft_agree(result, comm));
    return weft_comm_keep_if(weft_agree(clone_as(comm, name, clone), comm), clone);
}
