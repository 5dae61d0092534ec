# The runtime runs between any two instructions of the program: no vector registers, no calls that
# the compiler invents, and every symbol bound before it starts.
file(GLOB_RECURSE runtime_sources CONFIGURE_DEPENDS src/runtime/*.c)
add_library(kerf-rt MODULE ${runtime_sources} src/arch/x86_64/walk.c src/arch/x86_64/hooks.S
	src/arch/x86_64/system_call.S)
target_link_libraries(kerf-rt PRIVATE kerf_common_settings)
target_compile_options(kerf-rt PRIVATE
	$<$<COMPILE_LANGUAGE:C>:-O2 -ffreestanding -mgeneral-regs-only -fno-stack-protector
		-fasynchronous-unwind-tables -fvisibility=hidden -U_FORTIFY_SOURCE>
	$<$<COMPILE_LANGUAGE:ASM>:-g0>)
# The entry point is how Kerf finds the structure of wire/attach.h in a running program.
target_link_options(kerf-rt PRIVATE -nostartfiles LINKER:-z,now,-z,initfirst,-z,nodelete,-z,defs
	LINKER:-e,kerf_rt_control)
set_target_properties(kerf-rt PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/kerf)
install(TARGETS kerf-rt LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/kerf)
