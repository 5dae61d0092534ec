module shop
  implicit none
contains
  function total(prices) result(sum_of_all)
    real(8), intent(inout) :: prices(:)
    real(8), allocatable :: taxed(:)
    real(8) :: sum_of_all
    character(20) :: text
    taxed = prices * 1.2d0 + sqrt(prices)
    prices = taxed
    write (text, '(f20.3)') sum(taxed)
    read (text, *) sum_of_all
  end function
end module

program till
  use shop
  implicit none
  real(8) :: prices(5000)
  integer :: round
  prices = 2
  do round = 1, 5
    print *, total(prices)
  end do
  print '(a)', 'done'
end program
