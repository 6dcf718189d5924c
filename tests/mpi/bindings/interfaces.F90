! Each way in which an argument is converted, on 2 ranks. With F08 it uses mpi_f08, with MODULE
! mpi, and else mpif.h. Other MPIs lack what the macros WITHOUT_... name.
#include "expect.F90"

#ifdef F08
#define HANDLE(name) type(name)
#define STATUS(name) type(MPI_Status) :: name
#define STATUSES(name, count) type(MPI_Status) :: name(count)
#define TAG_OF(status) status%MPI_TAG
#define TAG_AT(statuses, place) statuses(place)%MPI_TAG
#else
#define HANDLE(name) integer
#define STATUS(name) integer :: name(MPI_STATUS_SIZE)
#define STATUSES(name, count) integer :: name(MPI_STATUS_SIZE, count)
#define TAG_OF(status) status(MPI_TAG)
#define TAG_AT(statuses, place) statuses(MPI_TAG, place)
#endif

module callbacks
    use checks
    use, intrinsic :: iso_c_binding
#if defined F08
    use mpi_f08
    implicit none
#elif defined MODULE
    use mpi
    implicit none
#else
    implicit none
    include 'mpif.h'
#endif
#if defined WITHOUT_SOME_EXTERNALS && defined MODULE
    external MPI_CONVERSION_FN_NULL
#elif defined WITHOUT_SOME_EXTERNALS && !defined F08
    integer(MPI_ADDRESS_KIND), external :: MPI_Aint_add, MPI_Aint_diff
#endif
    integer(MPI_ADDRESS_KIND), parameter :: wide = 2_8**40
    integer :: deleted = 0, handled = 0
contains
    subroutine add_state(comm, keyval, state, old, new, keep, error)
        HANDLE(MPI_Comm) :: comm
        integer :: keyval, error
        integer(MPI_ADDRESS_KIND) :: state, old, new
        logical :: keep
        EXPECT(comm == MPI_COMM_WORLD)
        new = old + state
        keep = .true.
        error = MPI_SUCCESS
    end subroutine

    subroutine count_deletion(comm, keyval, value, state, error)
        HANDLE(MPI_Comm) :: comm
        integer :: keyval, error
        integer(MPI_ADDRESS_KIND) :: value, state
        EXPECT(state == wide .and. value > wide)
        deleted = deleted + 1
        error = MPI_SUCCESS
    end subroutine

    subroutine note_error(comm, code)
        HANDLE(MPI_Comm) :: comm
        integer :: code
        EXPECT(comm == MPI_COMM_SELF)
        handled = code
    end subroutine

    subroutine append_digit(in, inout, count, datatype)
        type(c_ptr), value :: in, inout
        integer :: count
        HANDLE(MPI_Datatype) :: datatype
        integer, pointer :: left(:), right(:)
        call c_f_pointer(in, left, [count])
        call c_f_pointer(inout, right, [count])
        EXPECT(datatype == MPI_INTEGER)
        right = 10 * left + right
    end subroutine

    subroutine query(state, status, error)
        integer(MPI_ADDRESS_KIND) :: state
        STATUS(status)
        integer :: error
        TAG_OF(status) = int(state)
        error = MPI_SUCCESS
    end subroutine

    subroutine release(state, error)
        integer(MPI_ADDRESS_KIND) :: state
        integer :: error
        deleted = int(state)
        error = MPI_SUCCESS
    end subroutine

    subroutine cancel(state, complete, error)
        integer(MPI_ADDRESS_KIND) :: state
        logical :: complete
        integer :: error
        EXPECT(.not. complete)
        handled = int(state)
        error = MPI_SUCCESS
    end subroutine

    subroutine write_scaled(memory, datatype, count, file, position, state, error)
        type(c_ptr), value :: memory, file
        HANDLE(MPI_Datatype) :: datatype
        integer :: count, error
        integer(MPI_OFFSET_KIND) :: position
        integer(MPI_ADDRESS_KIND) :: state
        integer, pointer :: from(:), to(:)
        call c_f_pointer(memory, from, [position + count])
        call c_f_pointer(file, to, [count])
        to = int(state) * from(position + 1:)
        error = MPI_SUCCESS
    end subroutine

    subroutine four_bytes(datatype, extent, state, error)
        HANDLE(MPI_Datatype) :: datatype
        integer(MPI_ADDRESS_KIND) :: extent, state
        integer :: error
        extent = 4
        error = MPI_SUCCESS
    end subroutine
end module

program interfaces
    use callbacks
    implicit none
    HANDLE(MPI_Comm) :: parent
    integer :: provided

    call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, ierror)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
    call MPI_Comm_get_parent(parent, ierror)
    if (parent /= MPI_COMM_NULL) then
        call report_arguments
    else
        call requests
        call sentinels
        call strings
        call logicals
        call attributes
        call other_callbacks
        call representation
        call addresses
        call spawn
#ifndef F08
        call old_attributes
#elif !defined WITHOUT_MPI_4
        call large_counts
#endif
    end if
    call MPI_Finalize(ierror)
contains
    subroutine requests
        HANDLE(MPI_Request) :: list(3)
        STATUS(status)
        STATUSES(statuses, 3)
        integer, volatile :: got(2)
        integer :: which, count, places(3)
        list(1) = MPI_REQUEST_NULL
        call MPI_Irecv(got(1), 1, MPI_INTEGER, 1 - rank, 5, MPI_COMM_WORLD, list(2), ierror)
        call MPI_Irecv(got(2), 1, MPI_INTEGER, MPI_ANY_SOURCE, 6, MPI_COMM_WORLD, list(3), ierror)
        call MPI_Send(50 + rank, 1, MPI_INTEGER, 1 - rank, 5, MPI_COMM_WORLD, ierror)
        call MPI_Waitany(3, list, which, status, ierror)
        EXPECT(which == 2 .and. TAG_OF(status) == 5 .and. got(1) == 51 - rank)
        EXPECT(list(2) == MPI_REQUEST_NULL .and. list(3) /= MPI_REQUEST_NULL)
        call MPI_Barrier(MPI_COMM_WORLD, ierror)
        call MPI_Send(60, 1, MPI_INTEGER, 1 - rank, 6, MPI_COMM_WORLD, ierror)
        call MPI_Waitsome(3, list, count, places, statuses, ierror)
        EXPECT(count == 1 .and. places(1) == 3 .and. TAG_AT(statuses, 1) == 6 .and. got(2) == 60)
        call MPI_Waitany(3, list, which, MPI_STATUS_IGNORE, ierror)
        EXPECT(which == MPI_UNDEFINED .and. TAG_OF(MPI_STATUS_IGNORE) == 0)
        call MPI_Waitall(3, list, MPI_STATUSES_IGNORE, ierror)
        EXPECT(TAG_AT(MPI_STATUSES_IGNORE, 1) == 0)
    end subroutine

    subroutine sentinels
        HANDLE(MPI_Datatype) :: types(2), unread(1)
        HANDLE(MPI_Comm) :: graph
        integer :: values(2), sources, destinations
        logical :: weighted
        values = [1, 2] + 10 * rank
        types = MPI_INTEGER
        call MPI_Alltoallw(MPI_IN_PLACE, [0], [0], unread, values, [1, 1], [0, 4], types, &
                           MPI_COMM_WORLD, ierror)
        EXPECT(all(values == [1, 11] + rank))
        call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, [1 - rank], MPI_UNWEIGHTED, 1, &
                                            [1 - rank], MPI_UNWEIGHTED, MPI_INFO_NULL, .false., &
                                            graph, ierror)
        call MPI_Dist_graph_neighbors_count(graph, sources, destinations, weighted, ierror)
        EXPECT(.not. weighted)
        call MPI_Neighbor_alltoallw(rank, [1], [0_8], types, values, [1], [4_8], types, graph, ierror)
        EXPECT(values(2) == 1 - rank)
        call MPI_Comm_free(graph, ierror)
        EXPECT(graph == MPI_COMM_NULL)
    end subroutine

    subroutine strings
        HANDLE(MPI_Info) :: info
        character(MPI_MAX_OBJECT_NAME) :: name
        character(8) :: value
        integer :: length
        logical :: found
        call MPI_Comm_set_name(MPI_COMM_SELF, ' a name  ', ierror)
        name = repeat('x', len(name))
        call MPI_Comm_get_name(MPI_COMM_SELF, name, length, ierror)
        EXPECT(name == ' a name' .and. length == 7)
        call MPI_Info_create(info, ierror)
        call MPI_Info_set(info, '  key ', '  two words  ', ierror)
        value = 'kept'
        call MPI_Info_get(info, 'other', 8, value, found, ierror)
        EXPECT(.not. found .and. value == 'kept')
#ifndef WITHOUT_MPI_4
        length = 0
        call MPI_Info_get_string(info, 'key', length, value, found, ierror)
        EXPECT(found .and. length == 9 .and. value == 'kept')
        length = 5
        call MPI_Info_get_string(info, 'key', length, value, found, ierror)
        EXPECT(length == 9 .and. value == 'two w')
#endif
        call MPI_Info_get(info, 'key', 100, value, found, ierror)
        EXPECT(value == 'two word')
        call MPI_Info_free(info, ierror)
    end subroutine

    subroutine logicals
        HANDLE(MPI_Comm) :: grid
        logical :: periods(2), truth
        integer :: extents(2), place(2)
        call MPI_Cart_create(MPI_COMM_WORLD, 2, [2, 1], [.false., .true.], .false., grid, ierror)
        call MPI_Cart_get(grid, 2, extents, periods, place, ierror)
        EXPECT(all(periods .eqv. [.false., .true.]))
        call MPI_Allreduce(rank == 1, truth, 1, MPI_LOGICAL, MPI_LXOR, grid, ierror)
        EXPECT(truth .eqv. .true.)
        call MPI_Comm_free(grid, ierror)
    end subroutine

    subroutine attributes
        HANDLE(MPI_Comm) :: copy
        integer :: own, plain
        integer(MPI_ADDRESS_KIND) :: value
        logical :: found
        call MPI_Comm_create_keyval(add_state, count_deletion, own, wide, ierror)
        call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, plain, wide, ierror)
        call MPI_Comm_set_attr(MPI_COMM_WORLD, own, wide + 1, ierror)
        call MPI_Comm_set_attr(MPI_COMM_WORLD, plain, -wide, ierror)
        call MPI_Comm_dup(MPI_COMM_WORLD, copy, ierror)
        call MPI_Comm_get_attr(copy, own, value, found, ierror)
        EXPECT(found .and. value == 2 * wide + 1)
        call MPI_Comm_get_attr(copy, plain, value, found, ierror)
        EXPECT(found .and. value == -wide)
        call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_IO, value, found, ierror)
        EXPECT(found .and. value == MPI_ANY_SOURCE)
        call MPI_Comm_free(copy, ierror)
        call MPI_Comm_delete_attr(MPI_COMM_WORLD, own, ierror)
        EXPECT(deleted == 2)
    end subroutine

    subroutine other_callbacks
        HANDLE(MPI_Errhandler) :: handler
        HANDLE(MPI_Op) :: op
        HANDLE(MPI_Request) :: request
        STATUS(status)
        integer(MPI_ADDRESS_KIND), volatile :: state
        integer :: digits(2)
        call MPI_Comm_create_errhandler(note_error, handler, ierror)
        call MPI_Comm_set_errhandler(MPI_COMM_SELF, handler, ierror)
        call MPI_Send(digits, 1, MPI_INTEGER, 7, 0, MPI_COMM_SELF, ierror)
        EXPECT(ierror == MPI_ERR_RANK .and. handled == MPI_ERR_RANK)
        call MPI_Op_create(append_digit, .false., op, ierror)
        call MPI_Allreduce([1, 3] + rank, digits, 2, MPI_INTEGER, op, MPI_COMM_WORLD, ierror)
        EXPECT(all(digits == [12, 34]))
        state = 77
        call MPI_Grequest_start(query, release, cancel, state, request, ierror)
        state = 0
        call MPI_Cancel(request, ierror)
        call MPI_Grequest_complete(request, ierror)
        call MPI_Wait(request, status, ierror)
        EXPECT(TAG_OF(status) == 77 .and. deleted == 77 .and. handled == 77 .and. state == 0)
    end subroutine

    subroutine representation
        HANDLE(MPI_File) :: file
        integer :: back(2)
        integer, parameter :: mode = MPI_MODE_CREATE + MPI_MODE_RDWR + MPI_MODE_DELETE_ON_CLOSE
        call MPI_Register_datarep('scaled ', MPI_CONVERSION_FN_NULL, write_scaled, four_bytes, 3_8, &
                                  ierror)
        call MPI_File_open(MPI_COMM_WORLD, 'file  ', mode, MPI_INFO_NULL, file, ierror)
        call MPI_File_set_view(file, 8_8 * rank, MPI_INTEGER, MPI_INTEGER, 'scaled', MPI_INFO_NULL, &
                               ierror)
        call MPI_File_write_at(file, 0_8, [1, 2], 2, MPI_INTEGER, MPI_STATUS_IGNORE, ierror)
        call MPI_File_read_at(file, 0_8, back, 2, MPI_INTEGER, MPI_STATUS_IGNORE, ierror)
        EXPECT(ierror == MPI_SUCCESS .and. all(back == [3, 6]))
        call MPI_File_close(file, ierror)
    end subroutine

    subroutine addresses
        HANDLE(MPI_Datatype) :: absolute, parts(2)
        integer(MPI_ADDRESS_KIND) :: places(1)
        integer, volatile :: number
        integer :: integers(2), bytes, memory(100)
#ifdef F08
        type(c_ptr) :: detached
#else
        integer :: detached(2)
        detached = 5
#endif
        number = 7 + rank
        call MPI_Get_address(number, places(1), ierror)
        EXPECT(MPI_Aint_diff(MPI_Aint_add(places(1), wide), places(1)) == wide)
        call MPI_Type_create_struct(1, [1], places, [MPI_INTEGER], absolute, ierror)
        call MPI_Type_commit(absolute, ierror)
        call MPI_Bcast(MPI_BOTTOM, 1, absolute, 1, MPI_COMM_WORLD, ierror)
        EXPECT(number == 8)
        parts = MPI_REAL
        call MPI_Type_get_contents(absolute, 2, 1, 2, integers, places, parts, ierror)
        EXPECT(parts(1) == MPI_INTEGER .and. parts(2) == MPI_REAL)
#ifdef WITHOUT_AUTOMATIC_BUFFER
#define MPI_BUFFER_AUTOMATIC memory
        call MPI_Buffer_attach(memory, 4 * size(memory), ierror)
#else
        call MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0, ierror)
#endif
        call MPI_Bsend(number, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF, ierror)
        call MPI_Recv(integers, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE, ierror)
        call MPI_Buffer_detach(detached, bytes, ierror)
#ifdef F08
        EXPECT(transfer(detached, wide) == loc(MPI_BUFFER_AUTOMATIC))
#else
        EXPECT(all(detached == 5))
#endif
        EXPECT(MPI_Wtime() > 0 .and. MPI_Wtick() < 1)
    end subroutine

    subroutine spawn
        HANDLE(MPI_Comm) :: children
        character(200) :: commands(2)
        character(8) :: arguments(2, 3)
        character(20) :: heard(2)
        call get_command_argument(0, commands(1))
        commands(2) = commands(1)
        arguments(1, :) = [character(8) :: ' a b', 'c', '']
        arguments(2, :) = [character(8) :: 'd', '', 'unread']
        call MPI_Comm_spawn_multiple(2, commands, arguments, [1, 1], [MPI_INFO_NULL, MPI_INFO_NULL], &
                                     1, MPI_COMM_WORLD, children, MPI_ERRCODES_IGNORE, ierror)
        call MPI_Allgather(rank, 0, MPI_CHARACTER, heard, 20, MPI_CHARACTER, children, ierror)
        EXPECT(heard(1) == 'a b|c|' .and. heard(2) == 'd|')
        call MPI_Comm_disconnect(children, ierror)
    end subroutine

    subroutine report_arguments
        character(20) :: said, word
        integer :: place
        said = ''
        do place = 1, command_argument_count()
            call get_command_argument(place, word)
            said = trim(said) // trim(word) // '|'
        end do
        call MPI_Allgather(said, 20, MPI_CHARACTER, word, 0, MPI_CHARACTER, parent, ierror)
        call MPI_Comm_disconnect(parent, ierror)
    end subroutine

#if defined F08 && !defined WITHOUT_MPI_4
    subroutine large_counts
        type(MPI_Datatype) :: huge_type
        type(MPI_Status) :: status
        integer(MPI_COUNT_KIND) :: bytes
        integer :: small, array(MPI_STATUS_SIZE), both(2)
        call MPI_Type_contiguous(wide, MPI_INTEGER, huge_type)
        call MPI_Type_size(huge_type, bytes)
        call MPI_Type_size(huge_type, small)
        EXPECT(bytes == 4 * wide .and. small == MPI_UNDEFINED)
        call MPI_Sendrecv(rank, 1_8, MPI_INTEGER, 1 - rank, 9, small, 1_8, MPI_INTEGER, 1 - rank, 9, &
                          MPI_COMM_WORLD, status)
        call MPI_Get_count(status, MPI_BYTE, bytes)
        call MPI_Status_f082f(status, array)
        EXPECT(small == 1 - rank .and. bytes == 4 .and. array(MPI_TAG) == 9)
        call MPI_Allgatherv(rank, 1_8, MPI_INTEGER, both, [1_8, 1_8], [1_8, 0_8], MPI_INTEGER, &
                            MPI_COMM_WORLD)
        call MPI_Sizeof((1d0, 0d0), small)
        EXPECT(all(both == [1, 0]) .and. small == 16)
    end subroutine
#elif !defined F08
    subroutine old_attributes
        integer :: keyval, copy, values(2)
        integer(MPI_ADDRESS_KIND) :: widened
        logical :: found
        call MPI_Keyval_create(MPI_DUP_FN, MPI_NULL_DELETE_FN, keyval, 0, ierror)
        call MPI_Attr_put(MPI_COMM_WORLD, keyval, -3, ierror)
        call MPI_Comm_dup(MPI_COMM_WORLD, copy, ierror)
        values = 9
        call MPI_Attr_get(copy, keyval, values(1), found, ierror)
        call MPI_Comm_get_attr(copy, keyval, widened, found, ierror)
        EXPECT(all(values == [-3, 9]) .and. widened == -3)
    end subroutine
#endif
end program
