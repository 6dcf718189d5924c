! What differs between ABIs, in a program for another MPI whose C part is mixed.c. With F08 it uses
! mpi_f08, with MODULE mpi, and else mpif.h.
#include "expect.F90"

#ifdef F08
#define HANDLE(name) type(name)
#define STATUS(name) type(MPI_Status) :: name
#else
#define HANDLE(name) integer
#define STATUS(name) integer :: name(MPI_STATUS_SIZE)
#endif

program mixed
    use checks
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
    logical, external :: are_predefined, is_status, is_status_ignore, is_f08_status_ignore

    call MPI_Init(ierror)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
    call shared_with_c
    call predefined_attributes
    call null_file
#ifdef F08
    call polymorphism
#else
    call removed_subroutines
#endif
#if defined F08 || defined MODULE
    call sizes
#endif
    call MPI_Finalize(ierror)
contains
    subroutine shared_with_c
        HANDLE(MPI_Comm) :: comm
        HANDLE(MPI_Request) :: request
        STATUS(status)
        integer :: got(5), count
        EXPECT(are_predefined(MPI_COMM_WORLD, MPI_REAL, MPI_MAXLOC, MPI_ERRORS_RETURN, MPI_WIN_NULL))
        call MPI_Comm_dup(MPI_COMM_WORLD, comm, ierror)
        call send_three(comm, 1 - rank, request)
        call MPI_Recv(got, 5, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, status, ierror)
        call MPI_Get_count(status, MPI_INTEGER, count, ierror)
        EXPECT(count == 3 .and. all(got(:3) == [1, 2, 3]) .and. is_status(status, 1 - rank))
        call MPI_Wait(request, status, ierror)
        EXPECT(request == MPI_REQUEST_NULL)
#ifdef F08
        EXPECT(is_f08_status_ignore(MPI_STATUS_IGNORE))
#else
        EXPECT(is_status_ignore(MPI_STATUS_IGNORE, MPI_STATUSES_IGNORE))
#endif
    end subroutine

    subroutine predefined_attributes
        HANDLE(MPI_Win) :: win
        integer(MPI_ADDRESS_KIND) :: value
        integer :: memory(3), class
        logical :: found
        call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, value, found, ierror)
        EXPECT(found .and. value >= 32767)
        call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_HOST, value, found, ierror)
        EXPECT(found .and. value == MPI_PROC_NULL)
        call MPI_Add_error_class(class, ierror)
        call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_LASTUSEDCODE, value, found, ierror)
        EXPECT(found .and. value == class)
        call MPI_Win_create(memory, 12_8, 4, MPI_INFO_NULL, MPI_COMM_WORLD, win, ierror)
        call MPI_Win_get_attr(win, MPI_WIN_SIZE, value, found, ierror)
        EXPECT(found .and. value == 12)
        call MPI_Win_get_attr(win, MPI_WIN_CREATE_FLAVOR, value, found, ierror)
        EXPECT(found .and. value == MPI_WIN_FLAVOR_CREATE)
        call MPI_Win_get_attr(win, MPI_WIN_MODEL, value, found, ierror)
        EXPECT(found .and. value == MPI_WIN_UNIFIED)
        call MPI_Win_free(win, ierror)
        EXPECT(win == MPI_WIN_NULL)
    end subroutine

    ! In MPICH's ABI, MPI_FILE_NULL is 0 in C.
    subroutine null_file
        HANDLE(MPI_File) :: file
        integer, parameter :: mode = MPI_MODE_CREATE + MPI_MODE_RDWR + MPI_MODE_DELETE_ON_CLOSE
        call MPI_File_open(MPI_COMM_WORLD, 'file', mode, MPI_INFO_NULL, file, ierror)
        EXPECT(ierror == MPI_SUCCESS .and. file /= MPI_FILE_NULL)
        call MPI_File_close(file, ierror)
        EXPECT(file == MPI_FILE_NULL)
    end subroutine

#ifdef F08
    subroutine polymorphism
        class(*), allocatable :: comm, same, other
        allocate (comm, source=MPI_COMM_SELF)
        allocate (same, source=comm)
        allocate (other, source=MPI_REAL)
        EXPECT(same_type_as(comm, same) .and. .not. same_type_as(comm, other))
        EXPECT(transfer(same, 0) == MPI_COMM_SELF%MPI_VAL)
    end subroutine
#else
    subroutine removed_subroutines
        integer :: array(9), first, last, type, spread, lb, ub, extent, handler
        call MPI_Address(array(1), first, ierror)
        call MPI_Address(array(9), last, ierror)
        call MPI_Type_struct(2, [1, 1], [-4, last - first], [MPI_INTEGER, MPI_REAL], type, ierror)
        call MPI_Type_lb(type, lb, ierror)
        call MPI_Type_ub(type, ub, ierror)
        EXPECT(lb == -4 .and. ub == 36)
        call MPI_Type_hvector(2, 1, 100, type, spread, ierror)
        call MPI_Type_hindexed(2, [1, 1], [0, 1000], spread, type, ierror)
        call MPI_Type_extent(type, extent, ierror)
        EXPECT(extent == 1140)
        call MPI_Errhandler_set(MPI_COMM_SELF, MPI_ERRORS_RETURN, ierror)
        call MPI_Errhandler_get(MPI_COMM_SELF, handler, ierror)
        EXPECT(handler == MPI_ERRORS_RETURN)
    end subroutine
#endif

#if defined F08 || defined MODULE
    subroutine sizes
        integer :: bytes(4)
        call MPI_Sizeof(1_2, bytes(1), ierror)
        call MPI_Sizeof([1d0, 2d0], bytes(2), ierror)
        call MPI_Sizeof((1.0, 2.0), bytes(3), ierror)
        call MPI_Sizeof('x', bytes(4), ierror)
        EXPECT(all(bytes == [2, 8, 8, 1]))
    end subroutine
#endif
end program
