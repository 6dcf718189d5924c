! Array sections as buffers in mpi_f08, on 2 ranks. Fortran's own assignments give the right values.
#include "expect.F90"

program sections
    use checks
    use mpi_f08
    implicit none
    type particle
        character(3) :: label
        real(8) :: x
        integer :: id
    end type
    type(MPI_Comm), parameter :: world = MPI_COMM_WORLD
    integer, asynchronous :: a(7, 6, 5), b(7, 6, 5)
    integer :: theirs(7, 6, 5), wanted(7, 6, 5), other
    type(MPI_Request) :: requests(2)

    call MPI_Init()
    call MPI_Comm_rank(world, rank)
    other = 1 - rank
    call every_count
    call components
    call derived_types
    call restarts
    call collectives
    call blocks
    call window
    call located_maxima
    call partitions
    call refusals
    call MPI_Finalize()
contains
    subroutine reset
        integer :: i
        a = reshape([(1000 * rank + i, i = 1, size(a))], shape(a))
        theirs = a + 1000 * (other - rank)
        b = -1
        wanted = -1
    end subroutine

    subroutine finish_both
        call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
    end subroutine

    ! The receive is posted long before its data comes, so a copy would be gone.
    subroutine every_count
        integer :: count, sent(36), got(36)
        do count = 0, 36
            call reset
            call MPI_Irecv(b(2:4, 6:1:-2, 2:5), count, MPI_INTEGER, other, 0, world, requests(1))
            call MPI_Barrier(world)
            call MPI_Isend(a(::2, 2:4, ::2), count, MPI_INTEGER, other, 0, world, requests(2))
            call finish_both
            sent = reshape(theirs(::2, 2:4, ::2), [36])
            got = -1
            got(:count) = sent(:count)
            wanted(2:4, 6:1:-2, 2:5) = reshape(got, [3, 3, 4])
            EXPECT(all(b == wanted))
        end do
    end subroutine

    subroutine components
        type(particle), asynchronous :: p(4), q(4)
        integer :: i
        p = [(particle('p' // achar(48 + i), i + rank, i), i = 1, 4)]
        q = particle('', 0, -1)
        call MPI_Irecv(q(:)%x, 4, MPI_REAL8, other, 0, world, requests(1))
        call MPI_Irecv(q(4:1:-1)%label, 12_8, MPI_CHARACTER, other, 1, world, requests(2))
        call MPI_Barrier(world)
        call MPI_Send(p%x, 4, MPI_REAL8, other, 0, world)
        call MPI_Send(p%label, 12, MPI_CHARACTER, other, 1, world)
        call finish_both
        EXPECT(all(q%x == [1, 2, 3, 4] + other) .and. all(q%id == -1))
        EXPECT(all(q%label == ['p4', 'p3', 'p2', 'p1']))
    end subroutine

    subroutine derived_types
        type(MPI_Datatype) :: holes, triple
        integer :: all_sent(18), position, packed(12)
        call reset
        call MPI_Type_indexed(2, [3, 1], [2, 0], MPI_INTEGER, holes)
        call MPI_Type_contiguous(3, MPI_INTEGER, triple)
        call MPI_Type_commit(holes)
        call MPI_Type_commit(triple)
        call MPI_Isend(a(1:3, :, 2), 3, holes, other, 0, world, requests(1))
        call MPI_Irecv(b(1:2, :, 1), 4, triple, other, 0, world, requests(2))
        call MPI_Type_free(holes)
        call finish_both
        all_sent = reshape(theirs(1:3, :, 2), [18])
        wanted(1:2, :, 1) = reshape(all_sent([3, 4, 5, 1, 8, 9, 10, 6, 13, 14, 15, 11]), [2, 6])
        EXPECT(all(b == wanted))
        position = 0
        packed = 0
        call MPI_Pack(a(1, :, 1), 2, triple, packed(::2), 24, position, world)
        EXPECT(all(packed(::2) == a(1, :, 1)) .and. all(packed(2::2) == 0))
    end subroutine

    subroutine restarts
        integer :: turn
        call reset
        call MPI_Allreduce_init(a(1, :, 1), b(2, :, 1), 6, MPI_INTEGER, MPI_SUM, world, &
                                MPI_INFO_NULL, requests(1))
        call MPI_Bcast_init(a(3, :, 1), 6, MPI_INTEGER, 0, world, MPI_INFO_NULL, requests(2))
        do turn = 1, 3
            a(1:3, :, 1) = turn + rank
            b = -1
            call MPI_Startall(2, requests)
            call finish_both
            wanted(2, :, 1) = 2 * turn + 1
            EXPECT(all(b == wanted) .and. all(a(3, :, 1) == turn))
        end do
        call MPI_Request_free(requests(1))
        call MPI_Request_free(requests(2))
    end subroutine

    subroutine collectives
        call reset
        call MPI_Iallgatherv(a(1, 1:2, 1), 2, MPI_INTEGER, b(1, :, 1), [2, 2], [4, 0], MPI_INTEGER, &
                             world, requests(1))
        call MPI_Iallreduce(MPI_IN_PLACE, a(2, :, 1), 6, MPI_INTEGER, MPI_MAX, world, requests(2))
        b(1, 3, 1) = 5 ! between the blocks, so it is ours
        call finish_both
        EXPECT(all(b(1, :, 1) == [1001, 1008, 5, -1, 1, 8]) .and. all(b(2:, :, :) == -1))
        EXPECT(all(a(2, :, 1) == [1002, 1009, 1016, 1023, 1030, 1037]))
        call MPI_Alltoall(a(3, :, 2), 3, MPI_INTEGER, b(3, :, 2), 3, MPI_INTEGER, world)
        EXPECT(all(b(3, 3 * other + 1:3 * other + 3, 2) == theirs(3, 3 * rank + 1:3 * rank + 3, 2)))
    end subroutine

    ! Blocks that are whole steps of the last dimension go straight into the array, and others not.
    subroutine blocks
        integer :: mine(8), turn
        call reset
        call MPI_Ialltoall(a(1:2, 6:1:-1, 1), 6, MPI_INTEGER, b(2:6:2, 1, 4:1:-1), 6, MPI_INTEGER, &
                           world, requests(1))
        call MPI_Igather(a(::2, 1, 2), 3, MPI_INTEGER, b(1:2, 2:4, 5), 3, MPI_INTEGER, 1, world, &
                         requests(2))
        call finish_both
        do turn = 0, 1
            wanted(2:6:2, 1, 4 - 2 * turn:3 - 2 * turn:-1) = &
                reshape(a(1:2, 6 - 3 * rank:4 - 3 * rank:-1, 1) + 1000 * (turn - rank), [3, 2])
        end do
        if (rank == 1) wanted(1:2, 2:4, 5) = reshape([theirs(:5:2, 1, 2), a(:5:2, 1, 2)], [2, 3])
        EXPECT(all(b == wanted))
        mine = 0
        call MPI_Scatterv(a(7:1:-1, 1, 1), [2_8, 3_8], [5_8, 1_8], MPI_INTEGER, mine(::3), &
                          2_8 + rank, MPI_INTEGER, 0, world)
        EXPECT(all(mine(::3) == merge([2, 1, 0], [6, 5, 4], rank == 0)) .and. sum(mine) == sum(mine(::3)))
        call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, a(4, :, 3), 3, MPI_INTEGER, world)
        EXPECT(all(a(4, :, 3) == [88, 95, 102, 1109, 1116, 1123]))
    end subroutine

    subroutine window
        type(MPI_Win) :: win
        call reset
        call MPI_Win_create(b, 4_8 * size(b), 4, MPI_INFO_NULL, world, win)
        call MPI_Win_fence(0, win)
        call MPI_Accumulate(a(1, :, 1), 6, MPI_INTEGER, other, 0_8, 6, MPI_INTEGER, MPI_SUM, win)
        call MPI_Win_fence(0, win)
        EXPECT(all(b(1:6, 1, 1) == theirs(1, :, 1) - 1))
        call MPI_Get(a(2, :, 1), 6, MPI_INTEGER, rank, 0_8, 6, MPI_INTEGER, win)
        call MPI_Win_fence(0, win)
        EXPECT(all(a(2, :, 1) == b(1:6, 1, 1)))
        call MPI_Win_free(win)
    end subroutine

    subroutine located_maxima
        type, bind(C) :: pair
            real(8) :: value
            integer :: place
        end type
        type(pair), asynchronous :: mine(6), best(3)
        type(MPI_Win) :: win
        integer :: i
        mine = [(pair(i, 10 * i), i = 1, 6)]
        best = pair(2, 0)
        call MPI_Win_create(best, 48_8, 16, MPI_INFO_NULL, world, win)
        call MPI_Win_fence(0, win)
        call MPI_Accumulate(mine(::2), 3, MPI_DOUBLE_INT, other, 0_8, 3, MPI_DOUBLE_INT, MPI_MAXLOC, win)
        call MPI_Win_fence(0, win)
        EXPECT(all(nint(best%value) == [2, 3, 5]) .and. all(best%place == [0, 30, 50]))
        call MPI_Win_free(win)
    end subroutine

    subroutine partitions
        call reset
        call MPI_Psend_init(a(2:3, :, 1), 3, 4_8, MPI_INTEGER, other, 0, world, MPI_INFO_NULL, &
                            requests(1))
        call MPI_Precv_init(b(1, 1:4, 1:3), 3, 4_8, MPI_INTEGER, other, 0, world, MPI_INFO_NULL, &
                            requests(2))
        call MPI_Startall(2, requests)
        call MPI_Pready_list(3, [2, 0, 1], requests(1))
        call finish_both
        wanted(1, 1:4, 1:3) = reshape(theirs(2:3, :, 1), [4, 3])
        EXPECT(all(b == wanted))
        call MPI_Request_free(requests(1))
        call MPI_Request_free(requests(2))
    end subroutine

    subroutine refusals
        character(MPI_MAX_ERROR_STRING) :: text
        type(MPI_Win) :: win
        integer :: length
        call MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN)
        call MPI_Send(a(1, :, 1), 7, MPI_INTEGER, other, 0, world, ierror)
        call MPI_Error_string(ierror, text, length)
        EXPECT(ierror == MPI_ERR_BUFFER .and. index(text, 'buf is an array section of 24 bytes') > 0)
        call MPI_Send(a(1, :, 1), 1, MPI_REAL8, other, 0, world, ierror)
        EXPECT(ierror == MPI_ERR_TYPE)
        call MPI_Send(a(1, :, 1), -1, MPI_INTEGER, other, 0, world, ierror)
        EXPECT(ierror == MPI_ERR_COUNT)
        call MPI_Send(a(1, :, 1), 1, MPI_Datatype(123456), other, 0, world, ierror)
        EXPECT(ierror == MPI_ERR_TYPE)
        call MPI_Win_create(a(1, :, 1), 24_8, 4, MPI_INFO_NULL, world, win, ierror)
        EXPECT(ierror == MPI_ERR_BUFFER)
        call MPI_Psend_init(a(1:2, :, 1), 4, 3_8, MPI_INTEGER, other, 0, world, MPI_INFO_NULL, &
                            requests(1), ierror)
        EXPECT(ierror == MPI_ERR_BUFFER)
    end subroutine
end program
