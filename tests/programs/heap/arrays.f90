! The library allocates the result of pack.
program arrays
  real(8), allocatable :: a(:), b(:)
  allocate(a(100000))
  call random_number(a)
  b = pack(a, a >= 0)
  if (sum(b) < 0) stop 1
end program
