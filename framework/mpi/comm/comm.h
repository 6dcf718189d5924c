/* Communicators as MPI has them: inquiries, hints, constructors and freeing. */
#ifndef WEFT_MPI_COMM_COMM_H
#define WEFT_MPI_COMM_COMM_H

#include "mpi/comm/metadata.h"
#include "mpi/info/info.h"

#include <weft/request.h>

static inline int weft_comm_rank(const weft_comm *comm, int *rank)
{
    *rank = comm->rank;
    return WEFT_SUCCESS;
}

static inline int weft_comm_size(const weft_comm *comm, int *size)
{
    *size = comm->size;
    return WEFT_SUCCESS;
}

static inline int weft_comm_test_inter(const weft_comm *comm, bool *flag)
{
    *flag = comm->local != NULL;
    return WEFT_SUCCESS;
}

int weft_comm_group(weft_comm *comm, weft_group **group);
int weft_comm_remote_group(weft_comm *comm, weft_group **group);
int weft_comm_remote_size(const weft_comm *comm, int *size);
int weft_comm_compare(const weft_comm *first, const weft_comm *second, int *result);
int weft_comm_set_info(weft_comm *comm, const weft_info *info);
int weft_comm_get_info(const weft_comm *comm, weft_info **used);
int weft_comm_free(weft_comm **comm);

int weft_comm_dup(weft_comm *comm, weft_comm **made);
int weft_comm_dup_with_info(weft_comm *comm, const weft_info *info, weft_comm **made);
int weft_comm_idup(weft_comm *comm, weft_comm **made, weft_request **request);
int weft_comm_idup_with_info(weft_comm *comm, const weft_info *info, weft_comm **made,
                             weft_request **request);

int weft_comm_split(weft_comm *comm, int color, int key, weft_comm **made);
int weft_comm_split_type(weft_comm *comm, int type, int key, weft_info *info, weft_comm **made);
int weft_comm_create(weft_comm *comm, const weft_group *group, weft_comm **made);
int weft_intercomm_merge(weft_comm *comm, bool high, weft_comm **made);

int weft_comm_create_group(weft_comm *comm, weft_group *group, int tag, weft_comm **made);
int weft_comm_create_from_group(weft_group *group, const char *stringtag, const weft_info *info,
                                weft_errhandler *errhandler, weft_comm **made);
int weft_intercomm_create(weft_comm *local, int leader, weft_comm *peer_comm, int remote_leader,
                          int tag, weft_comm **made);
int weft_intercomm_create_from_groups(weft_group *local, int leader, const weft_group *remote,
                                      int remote_leader, const char *stringtag,
                                      const weft_info *info, weft_errhandler *errhandler,
                                      weft_comm **made);

#endif
