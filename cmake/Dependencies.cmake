find_package(PkgConfig REQUIRED)
pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET glib-2.0>=2.74 gio-2.0)
pkg_check_modules(JSONC REQUIRED IMPORTED_TARGET json-c)
pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw libelf)
pkg_check_modules(BABELTRACE REQUIRED IMPORTED_TARGET babeltrace2)
pkg_check_modules(GSL REQUIRED IMPORTED_TARGET gsl)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3>=3.38)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(PROTOBUF REQUIRED IMPORTED_TARGET libprotobuf-c)
find_program(PROTOC_C protoc-c REQUIRED)
find_library(GLPK_LIBRARY glpk REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)
find_library(PFM_LIBRARY pfm REQUIRED)
find_library(IBERTY_LIBRARY iberty REQUIRED)
find_package(Zydis 4 REQUIRED)
if(KERF_BUILD_TESTS)
	pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
	enable_testing()
endif()

# The system calls' names, as initialisers of an array.
execute_process(COMMAND ${CMAKE_C_COMPILER} -dM -E -include sys/syscall.h -x c /dev/null
	OUTPUT_VARIABLE macros COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "__NR_[a-z0-9_]+ [0-9]+" numbers "${macros}")
list(TRANSFORM numbers REPLACE "__NR_(.+) (.+)" "[\\2] = \"\\1\",\n")
list(JOIN numbers "" names)
file(CONFIGURE OUTPUT embedded/system_calls.inc CONTENT "@names@" @ONLY)

# The encoder of pprof's messages.
set(pprof_dir ${PROJECT_BINARY_DIR}/pprof)
file(MAKE_DIRECTORY ${pprof_dir})
add_custom_command(OUTPUT ${pprof_dir}/pprof.pb-c.c ${pprof_dir}/pprof.pb-c.h
	COMMAND ${PROTOC_C} --c_out=${pprof_dir} pprof.proto
	WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/src/exchange/stacks
	DEPENDS src/exchange/stacks/pprof.proto VERBATIM)
add_library(kerf_pprof STATIC ${pprof_dir}/pprof.pb-c.c)
target_include_directories(kerf_pprof SYSTEM PUBLIC ${pprof_dir})
target_link_libraries(kerf_pprof PUBLIC PkgConfig::PROTOBUF PRIVATE kerf_host_settings)
