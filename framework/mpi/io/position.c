/* The calls on a file's view, and on positions in it. */
#include <inttypes.h>
#include <stdio.h>

#include "datatype/layout.h"
#include "datatype/types.h"
#include "mpi/io/calls.h"

static int find_displacement(weft_file *file, int64_t *displacement)
{
    bool current = *displacement == WEFT_DISPLACEMENT_CURRENT;
    if (current != !!(file->mode & WEFT_MODE_SEQUENTIAL))
        return weft_error(WEFT_ERR_ARG,
                          "disp is %" PRId64 ", but must be MPI_DISPLACEMENT_CURRENT if and only "
                          "if the file is open with MPI_MODE_SEQUENTIAL",
                          *displacement);
    if (current) {
        int64_t position;
        WEFT_TRY(weft_pointer_peek(&file->shared, &position));
        return weft_view_byte_offset(&file->view, position, displacement);
    }
    if (*displacement < 0)
        return weft_error(WEFT_ERR_ARG, "disp is %" PRId64 ", but must not be negative",
                          *displacement);
    return WEFT_SUCCESS;
}

static int make_view(weft_file *file, int64_t displacement, weft_datatype *etype,
                     weft_datatype *filetype, const char *datarep, weft_view *view)
{
    const weft_representation *representation;
    WEFT_TRY(find_displacement(file, &displacement));
    WEFT_TRY(weft_representation_find(datarep, &representation));
    return weft_view_make(view, displacement, etype, filetype, representation,
                          !(file->mode & WEFT_MODE_RDONLY));
}

static int agree_on_view(weft_file *file, const weft_view *view, int result, const weft_info *info)
{
    WEFT_TRY(weft_agree(result, file->comm));
    int64_t encoding = view->representation->encoding;
    if (weft_check_same(encoding, "datarep", file->comm) != WEFT_SUCCESS)
        return weft_error(WEFT_ERR_NOT_SAME, "datarep must be the same on all ranks");
    WEFT_TRY(weft_file_apply_hints(file, info));
    return weft_pointer_move(&file->shared, 0);
}

static int leave_view(weft_file *file)
{
    weft_file_wait_idle(file);
    return weft_pointer_synchronize(&file->shared);
}

int weft_fail_set_view(weft_file *file, int error)
{
    WEFT_TRY(leave_view(file));
    return weft_agree(error, file->comm);
}

int weft_file_set_view(weft_file *file, int64_t displacement, weft_datatype *etype,
                       weft_datatype *filetype, const char *datarep, weft_info *info)
{
    WEFT_TRY(leave_view(file));
    weft_view view = {0};
    int result = make_view(file, displacement, etype, filetype, datarep, &view);
    result = agree_on_view(file, &view, result, info);
    if (result == WEFT_SUCCESS) {
        weft_view old = file->view;
        file->view = view;
        file->position = 0;
        view = old;
    }
    weft_view_clear(&view);
    return result;
}

/* What the program does to the copy of a derived type must not reach the original. */
static int copy_of(weft_datatype *type, weft_datatype **copy)
{
    *copy = type;
    return weft_datatype_is_predefined(type) ? WEFT_SUCCESS : weft_datatype_dup(type, copy);
}

int weft_file_get_view(weft_file *file, int64_t *displacement, weft_datatype **etype,
                       weft_datatype **filetype, weft_text datarep)
{
    const weft_view *view = &file->view;
    *displacement = view->displacement;
    snprintf(datarep.characters, (size_t)datarep.capacity, "%s", view->representation->name);
    WEFT_TRY(copy_of(view->etype, etype));
    int result = copy_of(view->filetype, filetype);
    if (result != WEFT_SUCCESS && *etype != view->etype)
        weft_release(&(*etype)->object);
    return result;
}

int weft_file_get_type_extent(weft_file *file, weft_datatype *type, int64_t *extent)
{
    weft_datatype *stored;
    WEFT_TRY(weft_representation_lay_out(file->view.representation, type, &stored));
    *extent = stored->extent;
    weft_release(&stored->object);
    return WEFT_SUCCESS;
}

int weft_file_seek_target(weft_file *file, int64_t current, int64_t offset, int whence,
                          int64_t *target)
{
    int64_t from = whence == WEFT_SEEK_CUR ? current : 0;
    if (whence == WEFT_SEEK_END) {
        int64_t size;
        WEFT_TRY(weft_file_get_size(file, &size));
        WEFT_TRY(weft_view_end(&file->view, size, &from));
    } else if (whence != WEFT_SEEK_SET && whence != WEFT_SEEK_CUR) {
        return weft_error(WEFT_ERR_ARG,
                          "whence is %d, which is not MPI_SEEK_SET, MPI_SEEK_CUR or MPI_SEEK_END",
                          whence);
    }
    if (__builtin_add_overflow(from, offset, target) || *target < 0)
        return weft_error(WEFT_ERR_ARG,
                          "a seek by %" PRId64 " from position %" PRId64 " leaves the view", offset,
                          from);
    return WEFT_SUCCESS;
}

int weft_file_seek(weft_file *file, int64_t offset, int whence)
{
    int64_t target;
    WEFT_TRY(weft_file_check_seekable(file, "a seek"));
    WEFT_TRY(weft_file_seek_target(file, file->position, offset, whence, &target));
    file->position = target;
    return WEFT_SUCCESS;
}

int weft_file_get_position(weft_file *file, int64_t *offset)
{
    WEFT_TRY(weft_file_check_seekable(file, "an individual pointer"));
    *offset = file->position;
    return WEFT_SUCCESS;
}

int weft_file_get_byte_offset(weft_file *file, int64_t offset, int64_t *byte)
{
    return weft_view_byte_offset(&file->view, offset, byte);
}
