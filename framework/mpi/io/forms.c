/* The forms of read and write, each as a description of its call. */
#include "mpi/io/calls.h"

enum {
    AT_ALL = WEFT_IO_COLLECTIVE,
    ALL = WEFT_IO_COLLECTIVE | WEFT_IO_INDIVIDUAL,
    ORDERED = WEFT_IO_COLLECTIVE | WEFT_IO_ORDERED,
};

int weft_file_read_at(weft_file *file, int64_t offset, void *buffer, int64_t count,
                      weft_datatype *type, weft_status *status)
{
    return weft_file_access(
        &(weft_file_call){file, WEFT_IO_READ, offset, buffer, count, type, .status = status});
}

int weft_file_iread_at(weft_file *file, int64_t offset, void *buffer, int64_t count,
                       weft_datatype *type, weft_request **request)
{
    return weft_file_access(
        &(weft_file_call){file, WEFT_IO_READ, offset, buffer, count, type, .request = request});
}

int weft_file_read(weft_file *file, void *buffer, int64_t count, weft_datatype *type,
                   weft_status *status)
{
    return weft_file_access(&(weft_file_call){file, WEFT_IO_READ | WEFT_IO_INDIVIDUAL, 0, buffer,
                                              count, type, .status = status});
}

int weft_file_iread(weft_file *file, void *buffer, int64_t count, weft_datatype *type,
                    weft_request **request)
{
    return weft_file_access(&(weft_file_call){file, WEFT_IO_READ | WEFT_IO_INDIVIDUAL, 0, buffer,
                                              count, type, .request = request});
}

int weft_file_read_shared(weft_file *file, void *buffer, int64_t count, weft_datatype *type,
                          weft_status *status)
{
    return weft_file_access(&(weft_file_call){file, WEFT_IO_READ | WEFT_IO_SHARED, 0, buffer, count,
                                              type, .status = status});
}

int weft_file_iread_shared(weft_file *file, void *buffer, int64_t count, weft_datatype *type,
                           weft_request **request)
{
    return weft_file_access(&(weft_file_call){file, WEFT_IO_READ | WEFT_IO_SHARED, 0, buffer, count,
                                              type, .request = request});
}

int weft_file_read_at_all(weft_file *file, int64_t offset, void *buffer, int64_t count,
                          weft_datatype *type, weft_status *status)
{
    return weft_file_access(&(weft_file_call){file, WEFT_IO_READ | AT_ALL, offset, buffer, count,
                                              type, .status = status});
}

int weft_file_iread_at_all(weft_file *file, int64_t offset, void *buffer, int64_t count,
                           weft_datatype *type, weft_request **request)
{
    return weft_file_access(&(weft_file_call){file, WEFT_IO_READ | AT_ALL, offset, buffer, count,
                                              type, .request = request});
}

int weft_file_read_at_all_begin(weft_file *file, int64_t offset, void *buffer, int64_t count,
                                weft_datatype *type)
{
    return weft_file_split_begin(
        &(weft_file_call){file, WEFT_IO_READ | AT_ALL, offset, buffer, count, .type = type},
        weft_file_access);
}

int weft_file_read_at_all_end(weft_file *file, void *buffer, weft_status *status)
{
    (void)buffer;
    return weft_file_split_end(file, WEFT_IO_READ | AT_ALL, status);
}

int weft_file_read_all(weft_file *file, void *buffer, int64_t count, weft_datatype *type,
                       weft_status *status)
{
    return weft_file_access(
        &(weft_file_call){file, WEFT_IO_READ | ALL, 0, buffer, count, type, .status = status});
}

int weft_file_iread_all(weft_file *file, void *buffer, int64_t count, weft_datatype *type,
                        weft_request **request)
{
    return weft_file_access(
        &(weft_file_call){file, WEFT_IO_READ | ALL, 0, buffer, count, type, .request = request});
}

int weft_file_read_all_begin(weft_file *file, void *buffer, int64_t count, weft_datatype *type)
{
    return weft_file_split_begin(
        &(weft_file_call){file, WEFT_IO_READ | ALL, 0, buffer, count, .type = type},
        weft_file_access);
}

int weft_file_read_all_end(weft_file *file, void *buffer, weft_status *status)
{
    (void)buffer;
    return weft_file_split_end(file, WEFT_IO_READ | ALL, status);
}

int weft_file_read_ordered(weft_file *file, void *buffer, int64_t count, weft_datatype *type,
                           weft_status *status)
{
    return weft_file_access_ordered(
        &(weft_file_call){file, WEFT_IO_READ | ORDERED, 0, buffer, count, type, .status = status});
}

int weft_file_read_ordered_begin(weft_file *file, void *buffer, int64_t count, weft_datatype *type)
{
    return weft_file_split_begin(
        &(weft_file_call){file, WEFT_IO_READ | ORDERED, 0, buffer, count, .type = type},
        weft_file_access_ordered);
}

int weft_file_read_ordered_end(weft_file *file, void *buffer, weft_status *status)
{
    (void)buffer;
    return weft_file_split_end(file, WEFT_IO_READ | ORDERED, status);
}

int weft_file_write_at(weft_file *file, int64_t offset, const void *buffer, int64_t count,
                       weft_datatype *type, weft_status *status)
{
    return weft_file_access(
        &(weft_file_call){file, WEFT_IO_WRITE, offset, buffer, count, type, .status = status});
}

int weft_file_iwrite_at(weft_file *file, int64_t offset, const void *buffer, int64_t count,
                        weft_datatype *type, weft_request **request)
{
    return weft_file_access(
        &(weft_file_call){file, WEFT_IO_WRITE, offset, buffer, count, type, .request = request});
}

int weft_file_write(weft_file *file, const void *buffer, int64_t count, weft_datatype *type,
                    weft_status *status)
{
    return weft_file_access(&(weft_file_call){file, WEFT_IO_WRITE | WEFT_IO_INDIVIDUAL, 0, buffer,
                                              count, type, .status = status});
}

int weft_file_iwrite(weft_file *file, const void *buffer, int64_t count, weft_datatype *type,
                     weft_request **request)
{
    return weft_file_access(&(weft_file_call){file, WEFT_IO_WRITE | WEFT_IO_INDIVIDUAL, 0, buffer,
                                              count, type, .request = request});
}

int weft_file_write_shared(weft_file *file, const void *buffer, int64_t count, weft_datatype *type,
                           weft_status *status)
{
    return weft_file_access(&(weft_file_call){file, WEFT_IO_WRITE | WEFT_IO_SHARED, 0, buffer,
                                              count, type, .status = status});
}

int weft_file_iwrite_shared(weft_file *file, const void *buffer, int64_t count, weft_datatype *type,
                            weft_request **request)
{
    return weft_file_access(&(weft_file_call){file, WEFT_IO_WRITE | WEFT_IO_SHARED, 0, buffer,
                                              count, type, .request = request});
}

int weft_file_write_at_all(weft_file *file, int64_t offset, const void *buffer, int64_t count,
                           weft_datatype *type, weft_status *status)
{
    return weft_file_access(&(weft_file_call){file, WEFT_IO_WRITE | AT_ALL, offset, buffer, count,
                                              type, .status = status});
}

int weft_file_iwrite_at_all(weft_file *file, int64_t offset, const void *buffer, int64_t count,
                            weft_datatype *type, weft_request **request)
{
    return weft_file_access(&(weft_file_call){file, WEFT_IO_WRITE | AT_ALL, offset, buffer, count,
                                              type, .request = request});
}

int weft_file_write_at_all_begin(weft_file *file, int64_t offset, const void *buffer, int64_t count,
                                 weft_datatype *type)
{
    return weft_file_split_begin(
        &(weft_file_call){file, WEFT_IO_WRITE | AT_ALL, offset, buffer, count, .type = type},
        weft_file_access);
}

int weft_file_write_at_all_end(weft_file *file, const void *buffer, weft_status *status)
{
    (void)buffer;
    return weft_file_split_end(file, WEFT_IO_WRITE | AT_ALL, status);
}

int weft_file_write_all(weft_file *file, const void *buffer, int64_t count, weft_datatype *type,
                        weft_status *status)
{
    return weft_file_access(
        &(weft_file_call){file, WEFT_IO_WRITE | ALL, 0, buffer, count, type, .status = status});
}

int weft_file_iwrite_all(weft_file *file, const void *buffer, int64_t count, weft_datatype *type,
                         weft_request **request)
{
    return weft_file_access(
        &(weft_file_call){file, WEFT_IO_WRITE | ALL, 0, buffer, count, type, .request = request});
}

int weft_file_write_all_begin(weft_file *file, const void *buffer, int64_t count,
                              weft_datatype *type)
{
    return weft_file_split_begin(
        &(weft_file_call){file, WEFT_IO_WRITE | ALL, 0, buffer, count, .type = type},
        weft_file_access);
}

int weft_file_write_all_end(weft_file *file, const void *buffer, weft_status *status)
{
    (void)buffer;
    return weft_file_split_end(file, WEFT_IO_WRITE | ALL, status);
}

int weft_file_write_ordered(weft_file *file, const void *buffer, int64_t count, weft_datatype *type,
                            weft_status *status)
{
    return weft_file_access_ordered(
        &(weft_file_call){file, WEFT_IO_WRITE | ORDERED, 0, buffer, count, type, .status = status});
}

int weft_file_write_ordered_begin(weft_file *file, const void *buffer, int64_t count,
                                  weft_datatype *type)
{
    return weft_file_split_begin(
        &(weft_file_call){file, WEFT_IO_WRITE | ORDERED, 0, buffer, count, .type = type},
        weft_file_access_ordered);
}

int weft_file_write_ordered_end(weft_file *file, const void *buffer, weft_status *status)
{
    (void)buffer;
    return weft_file_split_end(file, WEFT_IO_WRITE | ORDERED, status);
}

/* A rank whose arguments were refused takes its part with no data. */
static int fail(weft_file *file, unsigned form, int error)
{
    weft_file_call call = {file, form, .type = WEFT_TYPE(BYTE), .status = &(weft_status){0},
                           .argument_error = error};
    return (form & WEFT_IO_ORDERED ? weft_file_access_ordered : weft_file_access)(&call);
}

static void drop(weft_request *request)
{
    weft_request_result(request);
    weft_release(&request->object);
}

static int fail_nonblocking(weft_file *file, unsigned form, int error)
{
    weft_request *request;
    WEFT_TRY(weft_file_access(&(weft_file_call){file, form, .type = WEFT_TYPE(BYTE),
                                                .request = &request, .argument_error = error}));
    weft_request_then(request, drop);
    return error;
}

int weft_fail_read_all(weft_file *file, int error)
{
    return fail(file, WEFT_IO_READ | AT_ALL, error);
}

int weft_fail_iread_all(weft_file *file, int error)
{
    return fail_nonblocking(file, WEFT_IO_READ | AT_ALL, error);
}

int weft_fail_read_ordered(weft_file *file, int error)
{
    return fail(file, WEFT_IO_READ | ORDERED, error);
}

int weft_fail_write_all(weft_file *file, int error)
{
    return fail(file, WEFT_IO_WRITE | AT_ALL, error);
}

int weft_fail_iwrite_all(weft_file *file, int error)
{
    return fail_nonblocking(file, WEFT_IO_WRITE | AT_ALL, error);
}

int weft_fail_write_ordered(weft_file *file, int error)
{
    return fail(file, WEFT_IO_WRITE | ORDERED, error);
}
