! What the Fortran tests share. It starts each of them.
#define EXPECT(condition) call expect(condition, __LINE__)

module checks
    implicit none
    integer :: rank, ranks, ierror
contains
    subroutine expect(holds, line)
        logical, intent(in) :: holds
        integer, intent(in) :: line
        if (holds) return
        write (0, '(a, i0, a, i0)') 'rank ', rank, ': wrong at line ', line
        error stop 1
    end subroutine
end module
