! Fortran procedures with every kind of name. Each is called a different number of times.
module solver
  implicit none
contains
  subroutine relax(x, steps)
    real(8), intent(inout) :: x
    integer, intent(in) :: steps
    x = x / 2 + steps ! the line of relax
  end subroutine
end module

subroutine Smooth(cells, x)
  integer(8), intent(in) :: cells
  real(8), intent(inout) :: x
  x = x + cells
end subroutine

program heat
  use solver
  implicit none
  real(8) :: x = 1
  integer :: i

  do i = 1, 2
    call relax(x, -7)
  end do
  do i = 1, 3
    call Smooth(5000000000_8, x)
  end do
  do i = 1, 4
    call inner()
  end do
  print *, x
contains
  subroutine inner()
    x = x + 1
  end subroutine
end program
