! Spends its time in a Fortran subroutine, in a module.
module solver
contains
  subroutine relax(x)
    real(8), intent(inout) :: x
    integer :: turn
    do turn = 1, 40000000
      x = 1 / (x + 1)
    end do
  end subroutine
end module

program names
  use solver
  real(8) :: x = 1
  call relax(x)
  print *, x
end program
