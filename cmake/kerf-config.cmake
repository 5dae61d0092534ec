# find_package(kerf) gives kerf::ctf, which is shared, and kerf::ctf_static.
include("${CMAKE_CURRENT_LIST_DIR}/kerf-targets.cmake")
