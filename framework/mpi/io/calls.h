/* The core functions of MPI's chapter on I/O. */
#ifndef WEFT_MPI_IO_CALLS_H
#define WEFT_MPI_IO_CALLS_H

#include "mpi/io/access.h"

int weft_file_open(weft_comm *comm, const char *name, int mode, weft_info *info,
                   weft_file **opened);
int weft_file_close(weft_file **handle);
int weft_file_delete(const char *name, weft_info *info);
int weft_file_get_amode(weft_file *file, int *mode);
int weft_file_get_group(weft_file *file, weft_group **group);
int weft_file_set_size(weft_file *file, int64_t size);
int weft_file_preallocate(weft_file *file, int64_t size);
int weft_file_sync(weft_file *file);
int weft_file_get_atomicity(weft_file *file, bool *atomic);
int weft_file_set_atomicity(weft_file *file, bool atomic);
int weft_file_set_info(weft_file *file, weft_info *info);
int weft_file_get_info(weft_file *file, weft_info **used);

int weft_file_set_view(weft_file *file, int64_t displacement, weft_datatype *etype,
                       weft_datatype *filetype, const char *datarep, weft_info *info);
int weft_file_get_view(weft_file *file, int64_t *displacement, weft_datatype **etype,
                       weft_datatype **filetype, weft_text datarep);
int weft_file_get_type_extent(weft_file *file, weft_datatype *type, int64_t *extent);
int weft_register_datarep(const char *name, weft_conversion_closure read,
                          weft_conversion_closure write, weft_extent_closure extent, void *state);

int weft_file_seek(weft_file *file, int64_t offset, int whence);
int weft_file_get_position(weft_file *file, int64_t *offset);
int weft_file_get_byte_offset(weft_file *file, int64_t offset, int64_t *byte);
int weft_file_seek_shared(weft_file *file, int64_t offset, int whence);
int weft_file_get_position_shared(weft_file *file, int64_t *offset);

int weft_file_read_at(weft_file *file, int64_t offset, void *buffer, int64_t count,
                      weft_datatype *type, weft_status *status);
int weft_file_iread_at(weft_file *file, int64_t offset, void *buffer, int64_t count,
                       weft_datatype *type, weft_request **request);
int weft_file_read(weft_file *file, void *buffer, int64_t count, weft_datatype *type,
                   weft_status *status);
int weft_file_iread(weft_file *file, void *buffer, int64_t count, weft_datatype *type,
                    weft_request **request);
int weft_file_read_shared(weft_file *file, void *buffer, int64_t count, weft_datatype *type,
                          weft_status *status);
int weft_file_iread_shared(weft_file *file, void *buffer, int64_t count, weft_datatype *type,
                           weft_request **request);
int weft_file_read_at_all(weft_file *file, int64_t offset, void *buffer, int64_t count,
                          weft_datatype *type, weft_status *status);
int weft_file_iread_at_all(weft_file *file, int64_t offset, void *buffer, int64_t count,
                           weft_datatype *type, weft_request **request);
int weft_file_read_at_all_begin(weft_file *file, int64_t offset, void *buffer, int64_t count,
                                weft_datatype *type);
int weft_file_read_at_all_end(weft_file *file, void *buffer, weft_status *status);
int weft_file_read_all(weft_file *file, void *buffer, int64_t count, weft_datatype *type,
                       weft_status *status);
int weft_file_iread_all(weft_file *file, void *buffer, int64_t count, weft_datatype *type,
                        weft_request **request);
int weft_file_read_all_begin(weft_file *file, void *buffer, int64_t count, weft_datatype *type);
int weft_file_read_all_end(weft_file *file, void *buffer, weft_status *status);
int weft_file_read_ordered(weft_file *file, void *buffer, int64_t count, weft_datatype *type,
                           weft_status *status);
int weft_file_read_ordered_begin(weft_file *file, void *buffer, int64_t count, weft_datatype *type);
int weft_file_read_ordered_end(weft_file *file, void *buffer, weft_status *status);
int weft_file_write_at(weft_file *file, int64_t offset, const void *buffer, int64_t count,
                       weft_datatype *type, weft_status *status);
int weft_file_iwrite_at(weft_file *file, int64_t offset, const void *buffer, int64_t count,
                        weft_datatype *type, weft_request **request);
int weft_file_write(weft_file *file, const void *buffer, int64_t count, weft_datatype *type,
                    weft_status *status);
int weft_file_iwrite(weft_file *file, const void *buffer, int64_t count, weft_datatype *type,
                     weft_request **request);
int weft_file_write_shared(weft_file *file, const void *buffer, int64_t count, weft_datatype *type,
                           weft_status *status);
int weft_file_iwrite_shared(weft_file *file, const void *buffer, int64_t count, weft_datatype *type,
                            weft_request **request);
int weft_file_write_at_all(weft_file *file, int64_t offset, const void *buffer, int64_t count,
                           weft_datatype *type, weft_status *status);
int weft_file_iwrite_at_all(weft_file *file, int64_t offset, const void *buffer, int64_t count,
                            weft_datatype *type, weft_request **request);
int weft_file_write_at_all_begin(weft_file *file, int64_t offset, const void *buffer, int64_t count,
                                 weft_datatype *type);
int weft_file_write_at_all_end(weft_file *file, const void *buffer, weft_status *status);
int weft_file_write_all(weft_file *file, const void *buffer, int64_t count, weft_datatype *type,
                        weft_status *status);
int weft_file_iwrite_all(weft_file *file, const void *buffer, int64_t count, weft_datatype *type,
                         weft_request **request);
int weft_file_write_all_begin(weft_file *file, const void *buffer, int64_t count,
                              weft_datatype *type);
int weft_file_write_all_end(weft_file *file, const void *buffer, weft_status *status);
int weft_file_write_ordered(weft_file *file, const void *buffer, int64_t count, weft_datatype *type,
                            weft_status *status);
int weft_file_write_ordered_begin(weft_file *file, const void *buffer, int64_t count,
                                  weft_datatype *type);
int weft_file_write_ordered_end(weft_file *file, const void *buffer, weft_status *status);

/* In place of a collective call whose arguments the binding has refused with `error`, so that it
   fails on the other ranks too. */
int weft_fail_open(weft_comm *comm, int error);
int weft_fail_set_info(weft_file *file, int error);
int weft_fail_set_view(weft_file *file, int error);
int weft_fail_read_all(weft_file *file, int error);
int weft_fail_iread_all(weft_file *file, int error);
int weft_fail_read_ordered(weft_file *file, int error);
int weft_fail_write_all(weft_file *file, int error);
int weft_fail_iwrite_all(weft_file *file, int error);
int weft_fail_write_ordered(weft_file *file, int error);

#endif
