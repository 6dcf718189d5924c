/* The forms of read and write, each as a description of its call. */
#include "io/calls.h"

enum {
    AT_ALL = WEFT_IO_COLLECTIVE,
    ALL = WEFT_IO_COLLECTIVE | WEFT_IO_INDIVIDUAL,
    ORDERED = WEFT_IO_COLLECTIVE | WEFT_IO_ORDERED,
};

int weft_file_read_at(weft_file *file, int64_t offset, void *buffer, int64_t count,
                      weft_datatype *type, weft_status *status)
{
    return weft_file_access(
        &(weft_file_call){file, WEFT_IO_READ, offset, buffer, count, type, status, NULL});
}

int weft_file_iread_at(weft_file *file, int64_t offset, void *buffer, int64_t count,
                       weft_datatype *type, weft_request **request)
{
    return weft_file_access(
        &(weft_file_call){file, WEFT_IO_READ, offset, buffer, count, type, NULL, request});
}

int weft_file_read(weft_file *file, void *buffer, int64_t count, weft_datatype *type,
                   weft_status *status)
{
    return weft_file_access(&(weft_file_call){file, WEFT_IO_READ | WEFT_IO_INDIVIDUAL, 0, buffer,
                                              count, type, status, NULL});
}

int weft_file_iread(weft_file *file, void *buffer, int64_t count, weft_datatype *type,
                    weft_request **request)
{
    return weft_file_access(&(weft_file_call){file, WEFT_IO_READ | WEFT_IO_INDIVIDUAL, 0, buffer,
                                              count, type, NULL, request});
}

int weft_file_read_shared(weft_file *file, void *buffer, int64_t count, weft_datatype *type,
                          weft_status *status)
{
    return weft_file_access(&(weft_file_call){file, WEFT_IO_READ | WEFT_IO_SHARED, 0, buffer, count,
                                              type, status, NULL});
}

int weft_file_iread_shared(weft_file *file, void *buffer, int64_t count, weft_datatype *type,
                           weft_request **request)
{
    return weft_file_access(&(weft_file_call){file, WEFT_IO_READ | WEFT_IO_SHARED, 0, buffer, count,
                                              type, NULL, request});
}

int weft_file_read_at_all(weft_file *file, int64_t offset, void *buffer, int64_t count,
                          weft_datatype *type, weft_status *status)
{
    return weft_file_access(
        &(weft_file_call){file, WEFT_IO_READ | AT_ALL, offset, buffer, count, type, status, NULL});
}

int weft_file_iread_at_all(weft_file *file, int64_t offset, void *buffer, int64_t count,
                           weft_datatype *type, weft_request **request)
{
    return weft_file_access(
        &(weft_file_call){file, WEFT_IO_READ | AT_ALL, offset, buffer, count, type, NULL, request});
}

int weft_file_read_at_all_begin(weft_file *file, int64_t offset, void *buffer, int64_t count,
                                weft_datatype *type)
{
    return weft_file_split_begin(
        &(weft_file_call){file, WEFT_IO_READ | AT_ALL, offset, buffer, count, type, NULL, NULL},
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
        &(weft_file_call){file, WEFT_IO_READ | ALL, 0, buffer, count, type, status, NULL});
}

int weft_file_iread_all(weft_file *file, void *buffer, int64_t count, weft_datatype *type,
                        weft_request **request)
{
    return weft_file_access(
        &(weft_file_call){file, WEFT_IO_READ | ALL, 0, buffer, count, type, NULL, request});
}

int weft_file_read_all_begin(weft_file *file, void *buffer, int64_t count, weft_datatype *type)
{
    return weft_file_split_begin(
        &(weft_file_call){file, WEFT_IO_READ | ALL, 0, buffer, count, type, NULL, NULL},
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
        &(weft_file_call){file, WEFT_IO_READ | ORDERED, 0, buffer, count, type, status, NULL});
}

int weft_file_read_ordered_begin(weft_file *file, void *buffer, int64_t count, weft_datatype *type)
{
    return weft_file_split_begin(
        &(weft_file_call){file, WEFT_IO_READ | ORDERED, 0, buffer, count, type, NULL, NULL},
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
        &(weft_file_call){file, WEFT_IO_WRITE, offset, buffer, count, type, status, NULL});
}

int weft_file_iwrite_at(weft_file *file, int64_t offset, const void *buffer, int64_t count,
                        weft_datatype *type, weft_request **request)
{
    return weft_file_access(
        &(weft_file_call){file, WEFT_IO_WRITE, offset, buffer, count, type, NULL, request});
}

int weft_file_write(weft_file *file, const void *buffer, int64_t count, weft_datatype *type,
                    weft_status *status)
{
    return weft_file_access(&(weft_file_call){file, WEFT_IO_WRITE | WEFT_IO_INDIVIDUAL, 0, buffer,
                                              count, type, status, NULL});
}

int weft_file_iwrite(weft_file *file, const void *buffer, int64_t count, weft_datatype *type,
                     weft_request **request)
{
    return weft_file_access(&(weft_file_call){file, WEFT_IO_WRITE | WEFT_IO_INDIVIDUAL, 0, buffer,
                                              count, type, NULL, request});
}

int weft_file_write_shared(weft_file *file, const void *buffer, int64_t count, weft_datatype *type,
                           weft_status *status)
{
    return weft_file_access(&(weft_file_call){file, WEFT_IO_WRITE | WEFT_IO_SHARED, 0, buffer,
                                              count, type, status, NULL});
}

int weft_file_iwrite_shared(weft_file *file, const void *buffer, int64_t count, weft_datatype *type,
                            weft_request **request)
{
    return weft_file_access(&(weft_file_call){file, WEFT_IO_WRITE | WEFT_IO_SHARED, 0, buffer,
                                              count, type, NULL, request});
}

int weft_file_write_at_all(weft_file *file, int64_t offset, const void *buffer, int64_t count,
                           weft_datatype *type, weft_status *status)
{
    return weft_file_access(
        &(weft_file_call){file, WEFT_IO_WRITE | AT_ALL, offset, buffer, count, type, status, NULL});
}

int weft_file_iwrite_at_all(weft_file *file, int64_t offset, const void *buffer, int64_t count,
                            weft_datatype *type, weft_request **request)
{
    return weft_file_access(&(weft_file_call){file, WEFT_IO_WRITE | AT_ALL, offset, buffer, count,
                                              type, NULL, request});
}

int weft_file_write_at_all_begin(weft_file *file, int64_t offset, const void *buffer, int64_t count,
                                 weft_datatype *type)
{
    return weft_file_split_begin(
        &(weft_file_call){file, WEFT_IO_WRITE | AT_ALL, offset, buffer, count, type, NULL, NULL},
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
        &(weft_file_call){file, WEFT_IO_WRITE | ALL, 0, buffer, count, type, status, NULL});
}

int weft_file_iwrite_all(weft_file *file, const void *buffer, int64_t count, weft_datatype *type,
                         weft_request **request)
{
    return weft_file_access(
        &(weft_file_call){file, WEFT_IO_WRITE | ALL, 0, buffer, count, type, NULL, request});
}

int weft_file_write_all_begin(weft_file *file, const void *buffer, int64_t count,
                              weft_datatype *type)
{
    return weft_file_split_begin(
        &(weft_file_call){file, WEFT_IO_WRITE | ALL, 0, buffer, count, type, NULL, NULL},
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
        &(weft_file_call){file, WEFT_IO_WRITE | ORDERED, 0, buffer, count, type, status, NULL});
}

int weft_file_write_ordered_begin(weft_file *file, const void *buffer, int64_t count,
                                  weft_datatype *type)
{
    return weft_file_split_begin(
        &(weft_file_call){file, WEFT_IO_WRITE | ORDERED, 0, buffer, count, type, NULL, NULL},
        weft_file_access_ordered);
}

int weft_file_write_ordered_end(weft_file *file, const void *buffer, weft_status *status)
{
    (void)buffer;
    return weft_file_split_end(file, WEFT_IO_WRITE | ORDERED, status);
}
