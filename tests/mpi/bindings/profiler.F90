! A profiler in the standard's form intercepts a call of mpi_f08, and passes a section on.
#include "expect.F90"

subroutine MPI_Bcast_f08ts(buffer, count, datatype, root, comm, error)
    use checks
    use mpi_f08, only: MPI_Comm, MPI_Datatype, PMPI_Bcast
    type(*) :: buffer(..)
    integer, intent(in) :: count, root
    type(MPI_Datatype), intent(in) :: datatype
    type(MPI_Comm), intent(in) :: comm
    integer, optional, intent(out) :: error
    ierror = ierror + size(buffer)
    call PMPI_Bcast(buffer, count, datatype, root, comm, error)
end subroutine

program profiler
    use checks
    use mpi_f08
    implicit none
    type odd
        complex :: z
        integer :: id
    end type
    type(odd) :: p(3)
    integer :: a(4, 3)

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    ierror = 0
    a = rank
    p = odd(rank, rank)
    call MPI_Bcast(a(::2, 3:1:-2), 4, MPI_INTEGER, 1, MPI_COMM_WORLD)
    call MPI_Bcast(p%z, 3, MPI_COMPLEX, 1, MPI_COMM_WORLD)
    EXPECT(ierror == 7 .and. all(a(::2, ::2) == 1) .and. sum(a) == 4 + 8 * rank)
    EXPECT(all(p%z == 1) .and. all(p%id == rank))
    call MPI_Finalize()
end program
