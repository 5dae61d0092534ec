module solver
  implicit none
  real(8) :: grid(64, 64) = 1
  integer, private :: sweeps = 0
contains
  subroutine relax(weight)
    real(8), intent(in) :: weight
    integer, save :: calls = 0
    integer :: i, j
    do j = 2, 63
      do i = 2, 63
        grid(i, j) = weight * (grid(i - 1, j) + grid(i, j + 1)) + calls + sweeps
      end do
    end do
    calls = calls + 1
    sweeps = sweeps + 2
  end subroutine
end module

program main
  use solver
  implicit none
  integer :: round
  do round = 1, 6
    call relax(0.25d0 / round)
  end do
  print *, sum(grid)
  print '(a)', 'done'
end program
